"""What a study's folder says about the study: all that a report needs beside the runs."""

import hashlib
from dataclasses import replace
from typing import Any, Literal, Self

from pydantic import BaseModel, model_validator

from sortweave._tasks import ACCURACY, Metric
from sortweave.studies._direction import usually_lower
from sortweave.studies._study import Published

VERSION = 1
# The name of a function's number, when none was given.
UNNAMED = "score"


class Entry(BaseModel):
    """A variant. Its key is a digest of its settings, its data and its model's code."""

    name: str
    key: str
    references: list[str]
    settings: dict[str, Any] = {}
    published: Published | None = None
    held_out: int | None = None  # the samples that its score is measured on
    # Each setting that differs from those of the published figure: its value there, and here.
    departures: dict[str, tuple[Any, Any]] = {}

    def run_name(self, repeat: int) -> str:
        return f"{self.key}-{repeat}"

    def seed(self, repeat: int) -> int:
        """Variants share no seed, since the test takes their runs to be independent."""
        return int.from_bytes(hashlib.sha256(f"{self.key} {repeat}".encode()).digest()[:4]) >> 1


class Manifest(BaseModel):
    name: str
    description: str
    source: str
    scale: str
    seeds: int
    compare_on: Literal["test", "validation"] | None  # the split, in a study of recipes
    variants: list[Entry]
    metric: Metric = ACCURACY
    direction_given: bool = False  # by the user, which overrules the metric's name
    function: str | None = None
    paired_by: str | None = None
    cuda_keys: list[str] = []  # the recipe keys that the study set because it ran on CUDA

    @model_validator(mode="after")
    def _follow_the_name(self) -> Self:
        if not self.direction_given and usually_lower(self.metric.name):
            self.metric = replace(self.metric, lower_is_better=True)
        return self

    @property
    def measure(self) -> str:
        return " ".join(filter(None, [self.compare_on, self.metric.title]))

    @property
    def measure_heading(self) -> str:
        """A name that the user chose keeps its letter case."""
        return self.measure[0].upper() + self.measure[1:] if self.compare_on else self.measure
