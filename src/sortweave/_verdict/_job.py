"""What each kind of estimator needs to be evaluated: a job, and what that finds."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from numbers import Integral
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd
from sklearn.base import clone

from sortweave._estimator import seed_of
from sortweave._files import write_atomically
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

    def files(self, table: Any) -> Mapping[str, bytes | Iterable[bytes]]:
        """The CSV files of the job's command, in the layout of the table that it read."""
        return {}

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
    history_files: ClassVar[tuple[str, ...]] = ()  # any others, from which `update` goes on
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

    def check_folder(self, path: Path) -> None:  # noqa: B027
        """With `history_files`, refuse to replace a result that has what the new one lacks."""

    def decided(self) -> dict[str, Any]:
        """What it trains by, beside the estimator's arguments and the request."""
        return {"measures": self.measures}

    @abstractmethod
    def run(self) -> Findings: ...

    def write_files(
        self, findings: Any, evaluation: Any, table: Any, draft: Path
    ) -> dict[str, Any]:
        """Write the tables of its command, and return the keys of a result that tell of them."""
        for name, content in findings.files(table).items():
            write_atomically(draft / name, content)
        return findings.files_record()
