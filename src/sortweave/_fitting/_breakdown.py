"""The scores of each fold and of each group."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from sortweave._fitting._scores import OURS, Scores
from sortweave._reports import Section, TextTable, picture
from sortweave._tasks import MAE, R2, Metric, measure
from sortweave._wording import counted
from sortweave.graphs import Array

_MOST_NAMED = 30


@dataclass(frozen=True)
class Breakdown:
    part: str  # "fold", or the groups' column
    noun: str
    metric: Metric
    rival: str
    sizes: "pd.Series[int]"
    scores: pd.DataFrame  # parts by models

    @classmethod
    def of(cls, scores: Scores, part: str, members: Array, metric: Metric) -> "Breakdown":
        rows = pd.Series(members).groupby(members).indices
        names = sorted(rows, key=_natural_order)
        table = {
            model: [measure(metric, scores.truth[rows[n]], predicted[rows[n]]) for n in names]
            for model, predicted in scores.predictions.items()
        }
        sizes = pd.Series([len(rows[name]) for name in names], names)
        return cls(part, scores.noun, metric, scores.rival(), sizes, pd.DataFrame(table, names))

    def table(self, models: list[str]) -> TextTable:
        rows = [
            [str(name), f"{self.sizes[name]:,}", *map(self.metric.number, row[models])]
            for name, row in self.scores.iterrows()
        ]
        headings = [f"{self.metric.heading} by {self.part}", f">{self.noun.capitalize()}s"]
        return TextTable(f"By {self.part}", [*headings, *(f">{model}" for model in models)], rows)

    def text(self) -> str:
        if len(self.scores) > _MOST_NAMED:
            return self._tally()
        return self.table([OURS, self.rival]).text()

    def section(self) -> Section:
        caption = f"The {OURS} beside the best baseline, in each {self.part}."
        pictures = [picture(caption, (5.4, 3.2), self._draw)] if len(self.scores) > 1 else []
        return Section(
            f"By {self.part}", [self._tally()], [self.table(list(self.scores))], pictures
        )

    def record(self) -> list[dict[str, Any]]:
        return [
            {
                "name": name,
                "size": int(self.sizes[name]),
                self.metric.name: {m: None if np.isnan(s) else s for m, s in row.items()},
            }
            for name, row in self.scores.iterrows()
        ]

    def _tally(self) -> str:
        leads = (self.scores[OURS] - self.scores[self.rival]) * (-1) ** self.metric.lower_is_better
        return (
            f"By {self.part}, the {OURS} is ahead of the {self.rival} in {(leads > 0).sum():,} of "
            f"{counted(len(leads), 'case')}, and behind in {(leads < 0).sum():,}."
        )

    def _draw(self, figure: Figure) -> None:
        axes, places = figure.subplots(), np.arange(len(self.scores))
        shown = self.scores * (100 if self.metric.unit else 1)
        axes.vlines(places, shown[OURS], shown[self.rival], "0.75", linewidth=1)
        for model, style in [(OURS, "o"), (self.rival, "x")]:
            axes.plot(places, shown[model], style, label=model)
        names = [str(name)[:14] for name in self.scores.index] if len(places) <= _MOST_NAMED else []
        axes.set_xticks(places[: len(names)], names, rotation=90 * (len("".join(names)) > 40))
        axes.set(xlabel=self.part, ylabel=self.metric.heading)
        figure.legend(loc="outside upper center", ncols=2)


def breakdowns(scores: Scores, group: str | None) -> dict[str, Breakdown]:
    found = {}
    if scores.folds is not None and scores.folds.any():
        found["folds"] = Breakdown.of(scores, "fold", scores.folds + 1, scores.metric)
    if scores.groups is not None:
        # Within a group the target may never vary, which leaves R² undefined.
        metric = MAE if scores.metric == R2 else scores.metric
        found["groups"] = Breakdown.of(scores, str(group), scores.groups, metric)
    return found


def _natural_order(name: Any) -> list[str]:
    """s2 comes before s10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", str(name))]
