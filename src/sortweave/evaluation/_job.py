"""What each kind of estimator needs to be evaluated: a job, and what that finds."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import pandas as pd

from sortweave._reports import Section
from sortweave.evaluation._scores import Scores


@dataclass(frozen=True)
class Request:
    """The arguments of `evaluate`. The estimator is a copy, with a whole number for its seed."""

    estimator: Any
    X: Any
    y: Any
    groups: Any
    split: str | None
    folds: int | None
    test: Any
    test_share: float
    baselines: Mapping[str, Any]
    refit: bool
    graph_control: bool


class Findings(ABC):
    """What a job found. Whatever takes time to lay out is made on request."""

    title: str
    estimator: Any
    scores: Scores
    cautions: list[str]

    @abstractmethod
    def predictions(self) -> pd.DataFrame: ...

    @abstractmethod
    def sections(self) -> list[Section]: ...

    @abstractmethod
    def record(self) -> dict[str, Any]:
        """The job's own keys of a result."""

    def further_tables(self) -> list[str]:
        return []

    def remarks(self) -> list[str]:
        """The sentences that follow the verdict."""
        return []

    def importance(self) -> pd.DataFrame | None:
        return None


class Job(ABC):
    """Making one checks the request and holds the test data out. Only `run` trains."""

    noun: ClassVar[str]
    options: ClassVar[tuple[str, ...]]  # the optional arguments of `evaluate` that it takes
    usual_test_share: ClassVar[float] = 0.2
    summary: str

    @abstractmethod
    def __init__(self, request: Request) -> None: ...

    @abstractmethod
    def run(self) -> Findings: ...
