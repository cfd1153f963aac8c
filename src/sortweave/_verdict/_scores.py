"""The scores of all models on the same test data, their gaps, and the verdict."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sortweave._arrays import Array
from sortweave._reports import TextTable
from sortweave._tasks import Metric
from sortweave._verdict._intervals import Units

OURS = "graph network"

Figures = dict[str, Any]  # one model's scores, by their keys in a result


class Scoring(ABC):
    """How a job's predictions are measured against its truth."""

    metric: Metric  # the one that the verdict goes by
    units: Units
    weights: Array  # of each term
    shows_gaps = True  # in the table

    @abstractmethod
    def terms(self, predicted: Any) -> Array:
        """What each sample or time adds to the metric, which is their weighted mean."""

    @abstractmethod
    def figures(self, predicted: Any) -> Figures: ...

    @abstractmethod
    def cells(self, figures: Figures) -> dict[str, str]:
        """One model's row of the table, by heading."""

    @abstractmethod
    def definitions(self) -> list[str]: ...

    def cautions(self, scores: "Scores") -> list[str]:
        return []


@dataclass(frozen=True)
class Scores:
    scoring: Scoring
    predictions: Mapping[str, Any]  # by model, with ours first

    @property
    def metric(self) -> Metric:
        return self.scoring.metric

    @cached_property
    def figures(self) -> dict[str, Figures]:
        return {model: self.scoring.figures(each) for model, each in self.predictions.items()}

    @cached_property
    def gaps(self) -> dict[str, tuple[float, float]]:
        """The 95% interval of how far each baseline is behind, or NaN if there can be none."""
        ours, weights = self.scoring.terms(self.predictions[OURS]), self.scoring.weights
        sign, gaps = -1 if self.metric.lower_is_better else 1, {}
        for model in (model for model in self.predictions if model != OURS):
            leads = sign * (ours - self.scoring.terms(self.predictions[model]))
            lead = float(np.average(leads, weights=weights))
            margin = self.scoring.units.margin(leads, weights)
            gaps[model] = lead - margin, lead + margin
        return gaps

    def best(self, metric: Metric, among: list[str]) -> str:
        pick = min if metric.lower_is_better else max
        return pick(among, key=lambda model: self.figures[model][metric.name])

    @cached_property
    def best_baseline(self) -> str | None:
        baselines = [model for model in self.predictions if model != OURS]
        return self.best(self.metric, baselines) if baselines else None

    def answer(self) -> str:
        title, units, best = self.metric.title, self.scoring.units, self.best_baseline
        if np.isnan(self.figures[OURS][self.metric.name]):
            return f"No verdict: a target never varies in the test data, so there is no {title}."
        ours = self.shown(OURS)
        if best is None:
            return f"No verdict: the {OURS} has {title} {ours}, and no baseline was scored."
        rival, (low, high) = self.shown(best), self.gaps[best]
        if np.isnan(low):
            return (
                f"No verdict: the {OURS} has {title} {ours} against {rival} for the best "
                f"baseline, the {best}, but no interval can be had from only {units}."
            )
        if low > 0:
            ahead = f"The {OURS} is ahead of the best baseline, the {best}"
            return f"{ahead}: {title} {ours} against {rival}."
        if high < 0:
            has = "have" if best.endswith(("trees", "kernels")) else "has"
            return f"A baseline wins: the {best} {has} {title} {rival} against {ours}."
        level = f"Level with the best baseline, the {best}"
        if ours == rival:
            return f"{level}: both have {title} {ours}."
        return (
            f"{level}: the {OURS} has {title} {ours} against {rival}, a gap that {units} cannot "
            "tell from chance."
        )

    def shown(self, model: str) -> str:
        score = self.figures[model][self.metric.name]
        if self.metric.unit == "%":
            return f"{score:.1%}"
        return self.metric.number(score) if self.metric.lower_is_better else f"{score:.3f}"

    def cautions(self) -> list[str]:
        return self.scoring.cautions(self)

    def table(self) -> TextTable:
        rows = {model: self.scoring.cells(figures) for model, figures in self.figures.items()}
        notes = self.scoring.definitions()
        if self.scoring.shows_gaps:
            for model, cells in rows.items():
                cells["Behind by"] = self.span(model)
            if any(cells["Behind by"] for cells in rows.values()):
                notes.append(
                    "The last column is the 95% interval of how far a baseline is behind in "
                    f"{self.metric.title}, from {self.scoring.units}."
                )
        headings = ["Model", *(f">{heading}" for heading in rows[OURS])]
        return TextTable("Scores", headings, [[m, *row.values()] for m, row in rows.items()], notes)

    def span(self, model: str) -> str:
        """A baseline's gap, to the decimals of the score itself."""
        low, high = self.gaps.get(model, (np.nan, np.nan))
        decimals = self.metric.number(self.figures[OURS][self.metric.name]).partition(".")[2]
        if "e" in decimals or np.isnan(low):
            return self.metric.span(low, high)
        return f"{low:+,.{len(decimals)}f} to {high:+,.{len(decimals)}f}"

    def record(self) -> dict[str, Figures]:
        """Each model's figures and its gap, with None for what is not known."""
        found = {model: dict(figures) for model, figures in self.figures.items()}
        for model, (low, high) in self.gaps.items():
            found[model] |= {"gap_low": low, "gap_high": high}
        return without_nan(found)


def without_nan(figures: dict[str, Any]) -> dict[str, Any]:
    """The same as JSON can hold it."""

    def plain(value: Any) -> Any:
        if isinstance(value, dict):
            return without_nan(value)
        return float(value) if np.isfinite(value) else None

    return {key: plain(value) for key, value in figures.items()}
