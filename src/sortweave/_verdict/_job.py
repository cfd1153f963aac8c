"""What each kind of estimator needs to be evaluated: a job, and what that finds."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any, ClassVar

import pandas as pd
from sklearn.base import clone

from sortweave._estimator import seed_of
from sortweave._reports import Section
from sortweave._verdict._baselines import Baselines
from sortweave._verdict._request import Request
from sortweave._verdict._scores import Scores
from sortweave.training import Reporter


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

    @abstractmethod
    def files(self, table: Any) -> Mapping[str, bytes | Iterable[bytes]]:
        """The CSV files of the job's command, in the layout of the table that it read."""

    def answer(self) -> str:
        return self.scores.answer()

    def files_record(self) -> dict[str, Any]:
        """Further keys of a command's result, which tell of those files."""
        return {}

    def headline(self) -> str:
        """What the report opens with."""
        return self.answer()

    def opening(self) -> list[str]:
        """The paragraphs that are printed before the scores."""
        return []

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
    baseline_names: ClassVar[tuple[str, ...]]  # the built-in ones
    baseline_kinds: ClassVar[str]  # what a user's own may be, in words
    files: ClassVar[dict[str, str]]  # the tables of its command, and what the terminal calls them
    usual_test_share: ClassVar[float] = 0.2
    summary: str
    measures = ""  # a series' quantities in words, unless all are plain levels

    def __init__(self, estimator: Any, request: Request) -> None:
        request.check(self.noun, self.options)
        state = estimator.random_state
        self.seed = int(state or 0) if isinstance(state, Integral | None) else seed_of(state)
        self.estimator = clone(estimator).set_params(random_state=self.seed)
        self.estimator._check_options()
        self.request, self.test_share = request, request.test_share or self.usual_test_share
        self.say = Reporter(estimator.verbose).say
        self.baselines = Baselines(request.baselines, self.baseline_names, self.say)
        self.baselines.check_kinds(self.is_baseline, self.baseline_kinds)

    @staticmethod
    @abstractmethod
    def is_baseline(model: Any) -> bool: ...

    def check_files(self, table: Any) -> None:  # noqa: B027
        """Refuse now what could not be written beside this table after the fit."""

    @abstractmethod
    def run(self) -> Findings: ...
