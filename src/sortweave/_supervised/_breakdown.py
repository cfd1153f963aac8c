"""The scores of each fold and of each group."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from sortweave._arrays import Array
from sortweave._reports import Section, TextTable, picture
from sortweave._supervised._predicted import Tested
from sortweave._tasks import MAE, R2, Metric, measure
from sortweave._verdict import OURS, Scores, without_nan
from sortweave._wording import counted

_MOST_NAMED = 30


@dataclass(frozen=True)
class Breakdown:
    part: str  # "fold", or the groups' column
    noun: str
    metric: Metric
    baseline: str | None
    sizes: "pd.Series[int]"
    scores: pd.DataFrame  # parts by models

    @classmethod
    def of(cls, scores: Scores, tested: Tested, part: str, members: Array) -> "Breakdown":
        # Within a group the target may never vary, which leaves R² undefined.
        metric = MAE if scores.metric == R2 and members is tested.samples.groups else scores.metric
        rows, truth = pd.Series(members).groupby(members).indices, tested.samples.y
        names = sorted(pd.Index(list(rows)).tolist(), key=_natural_order)
        table = {
            model: [measure(metric, truth[rows[n]], predicted.values[rows[n]]) for n in names]
            for model, predicted in scores.predictions.items()
        }
        return cls(
            part=part,
            noun=tested.samples.noun,
            metric=metric,
            baseline=scores.best_baseline,
            sizes=pd.Series([len(rows[name]) for name in names], names),
            scores=pd.DataFrame(table, names),
        )

    @property
    def _compared(self) -> list[str]:
        return [OURS, self.baseline] if self.baseline else [OURS]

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
        return self.table(self._compared).text()

    def section(self) -> Section:
        caption = f"The {OURS} beside the best baseline, in each {self.part}."
        drawn = len(self.scores) > 1 and self.baseline
        pictures = [picture(caption, (5.4, 3.2), self._draw)] if drawn else []
        return Section(
            f"By {self.part}", [self._tally()], [self.table(list(self.scores))], pictures
        )

    def record(self) -> list[dict[str, Any]]:
        return [
            {
                "name": name if isinstance(name, int | float) else str(name),
                "size": int(self.sizes[name]),
                self.metric.name: without_nan(row.to_dict()),
            }
            for name, row in self.scores.iterrows()
        ]

    def _tally(self) -> str:
        if not self.baseline:
            return f"By {self.part}, there are {counted(len(self.scores), 'case')}."
        leads = self.scores[OURS] - self.scores[self.baseline]
        leads = -leads if self.metric.lower_is_better else leads
        return (
            f"By {self.part}, the {OURS} is ahead of the {self.baseline} in {(leads > 0).sum():,} "
            f"of {counted(len(leads), 'case')}, and behind in {(leads < 0).sum():,}."
        )

    def _draw(self, figure: Figure) -> None:
        axes, places = figure.subplots(), np.arange(len(self.scores))
        shown = self.scores * (100 if self.metric.unit else 1)
        axes.vlines(places, shown[OURS], shown[self.baseline], "0.75", linewidth=1)
        for model, style in [(OURS, "o"), (self.baseline, "x")]:
            axes.plot(places, shown[model], style, label=model)
        names = [str(name)[:14] for name in self.scores.index] if len(places) <= _MOST_NAMED else []
        axes.set_xticks(places[: len(names)], names, rotation=90 if len("".join(names)) > 40 else 0)
        axes.set(xlabel=self.part, ylabel=self.metric.heading)
        figure.legend(loc="outside upper center", ncols=2)


def breakdowns(scores: Scores, tested: Tested) -> dict[str, Breakdown]:
    found, samples = {}, tested.samples
    if tested.folds.any():
        found["folds"] = Breakdown.of(scores, tested, "fold", tested.folds + 1)
    if samples.groups is not None:
        found["groups"] = Breakdown.of(scores, tested, samples.group_name, samples.groups)
    return found


def _natural_order(name: Any) -> list[str]:
    """s2 comes before s10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", str(name))]
