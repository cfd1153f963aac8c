"""What `evaluate` gives."""

import html
import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from sortweave._files import write_atomically
from sortweave._placement import cpu_by_default
from sortweave._reports import Section, TextTable, page
from sortweave._verdict import Findings
from sortweave._wording import setting


@dataclass(repr=False, eq=False)
class Evaluation:
    """The scores of a graph network and its baselines on held-out data, and the verdict.

    Printing it gives the table and the verdict, and in a notebook it shows its report.

    Attributes:
        estimator: The fitted model that was scored, which after folds is the last fold's. With
            `refit`, it is the one that was fitted on all the data.
        title: The report's heading.
        cautions: Sentences that say why the scores may mislead, and which baselines failed.
        notes: Remarks on the data. Each was also a warning.
    """

    estimator: Any
    title: str
    cautions: list[str]
    notes: list[str]
    _findings: Findings

    @property
    def answer(self) -> str:
        """The verdict. It opens with "Level" if the gap could be chance."""
        return self._findings.answer()

    @property
    def scores(self) -> pd.DataFrame:
        """A row for each model, "graph network" first, and a column for each score.

        `gap_low` and `gap_high` are the 95% interval of how far a baseline is behind.
        """
        record = self._findings.scores.record()
        table = pd.json_normalize(list(record.values())).astype(float)
        return table.set_axis(pd.Index(record, name="model"))

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """The held-out predictions: a column for each model, after one for the `truth`.

        Samples keep their labels or positions in X as the index. A series has a row for each scored
        reading, with its `time` and `sensor`; a forecast also has its `origin`, which is the last
        time that it could read, its `step` ahead, and the network's quantiles.
        """
        return self._findings.predictions()

    @property
    def importance(self) -> pd.DataFrame | None:
        """How much a classifier or a regressor relies on each node. A series has None."""
        return self._findings.importance()

    def to_dict(self) -> dict[str, Any]:
        """The scores, the verdict and the sizes of the split, as `result.json` has them."""
        return {
            **self._findings.record(),
            "metric": self._findings.scores.metric.name,
            "answer": self.answer,
            "cautions": self.cautions,
            "notes": self.notes,
        }

    def write_html(self, path: str | os.PathLike[str]) -> None:
        """Write the report, as one page that needs no other file."""
        write_atomically(Path(path).expanduser(), self._page(self._sections))

    def __repr__(self) -> str:
        findings = self._findings
        tables = [*findings.opening(), findings.scores.table().text(), *findings.further_tables()]
        return "\n\n".join([*tables, "\n".join([self.answer, *findings.remarks(), *self.cautions])])

    def _repr_html_(self) -> str:
        # A frame of its own keeps the page's styles out of the notebook. It runs no scripts.
        content = self._page([replace(each, scripts=(), data="") for each in self._sections])
        return (
            f'<iframe srcdoc="{html.escape(content.decode())}" sandbox '
            f'title="{html.escape(self.title)}" style="width: 100%; height: 40rem; border: 0">'
            "</iframe>"
        )

    @cached_property
    def _sections(self) -> list[Section]:
        with cpu_by_default():
            return self._findings.sections()

    def _page(self, sections: list[Section]) -> bytes:
        sections = [*sections, *closing_sections(self)]
        return page(self.title, self._findings.headline(), self.cautions, sections)


def closing_sections(evaluation: Evaluation) -> list[Section]:
    graph = "inferred" if evaluation.estimator.graph is None else "given"
    settings = evaluation.estimator.get_params() | {"graph": graph}
    del settings["verbose"]
    tables = [
        TextTable("Notes on the data", ["Note"], [[note] for note in evaluation.notes]),
        TextTable("Settings", ["Key", "Value"], [[k, setting(v)] for k, v in settings.items()]),
    ]
    return [Section(table.title, tables=[table]) for table in tables]
