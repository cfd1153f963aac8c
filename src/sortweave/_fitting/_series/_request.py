"""The options of `sortweave forecast` and `impute`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from sortweave._checks import check_int
from sortweave._fitting._request import CoordinatesFile, GraphFile
from sortweave._io import Options


class SeriesColumns(BaseModel):
    """How a table holds a series. A model remembers it, so this is part of the stored format."""

    model_config = ConfigDict(extra="forbid")

    time: list[str] = []
    timezone: str | None = None
    day_first: bool | None = None
    sensor: str | None = None
    values: list[str] = []
    channels: list[str] = []
    past: list[str] = []
    known: list[str] = []
    ignored: list[str] = []
    missing: list[str] = []


@dataclass(frozen=True)
class SeriesRequest:
    table: Path
    columns: SeriesColumns = field(default_factory=SeriesColumns)
    graph: GraphFile | CoordinatesFile | None = None
    seed: int = 0
    settings: Mapping[str, Any] = field(default_factory=dict)
    reading: Options = field(default_factory=Options)

    def __post_init__(self) -> None:
        check_int("--seed", self.seed, 0, 2**32 - 1)
