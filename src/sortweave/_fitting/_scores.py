"""Scoring predictions, and saying which model won."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from sortweave._reports import TextTable
from sortweave._tasks import ACCURACY, BALANCED_ACCURACY, CLASSIFICATION, MAE, R2, RMSE, measure
from sortweave._wording import points
from sortweave.graphs import Array

OURS = "graph network"


@dataclass(frozen=True)
class Scores:
    task: str
    truth: Array
    predictions: dict[str, Array]

    def _by_row(self, model: str) -> Array:
        """What each row adds to the main score, which is their mean: accuracy or R²."""
        predicted = self.predictions[model].reshape(self.truth.shape)
        if self.task == CLASSIFICATION:
            return (predicted == self.truth).astype(float)
        variance = self.truth.var(0)
        return 1 - ((predicted - self.truth) ** 2 / np.where(variance > 0, variance, np.nan)).mean(
            1
        )

    def of(self, model: str) -> dict[str, float]:
        predicted = self.predictions[model]
        if self.task != CLASSIFICATION:
            return {each.name: measure(each, self.truth, predicted) for each in (R2, RMSE, MAE)}
        right = self._by_row(model)
        low, high = stats.binomtest(int(right.sum()), len(right)).proportion_ci(method="wilson")
        balanced = measure(BALANCED_ACCURACY, self.truth, predicted)
        return {
            "accuracy": right.mean(),
            "ci_low": low,
            "ci_high": high,
            "balanced_accuracy": balanced,
        }

    def table(self) -> TextTable:
        classifying, scores = self.task == CLASSIFICATION, list(map(self.of, self.predictions))
        metrics = (ACCURACY, BALANCED_ACCURACY) if classifying else (R2, RMSE, MAE)
        columns = [[f">{m.heading}", *(m.number(s[m.name]) for s in scores)] for m in metrics]
        note = "R² is 1 for exact predictions, and 0 for the test rows' own mean."
        if classifying:
            spans = (f"{points(s['ci_low'])} to {points(s['ci_high'])}" for s in scores)
            columns.insert(1, [">95% interval", *spans])
            note = (
                "Balanced accuracy is the mean of each class's accuracy. The interval is Wilson's."
            )
        headings, *rows = zip(["Model", *self.predictions], *columns, strict=True)
        return TextTable("Scores", headings, rows, [note])

    def answer(self) -> str:
        ours = self._by_row(OURS)
        if np.isnan(ours).any():
            return (
                "The target never varies among the test rows, so the models cannot be ranked by R²."
            )
        rival = max(
            (m for m in self.predictions if m != OURS), key=lambda m: self._by_row(m).mean()
        )
        theirs = self._by_row(rival)
        gap, classifying = (ours - theirs).mean(), self.task == CLASSIFICATION
        one, other = (
            f"{s.mean():.1%}" if classifying else f"{s.mean():.3f}" for s in (ours, theirs)
        )
        title = "accuracy" if classifying else "R²"
        margin = (
            stats.t.ppf(0.975, len(ours) - 1) * stats.sem(ours - theirs)
            if len(ours) > 1
            else np.inf
        )
        doubt = "" if abs(gap) > margin else f"{len(ours):,} test rows"
        return verdict(rival, title, one, other, 0 if abs(gap) < 1e-12 else gap, doubt)

    def cautions(self) -> list[str]:
        if self.task != CLASSIFICATION:
            return []
        by = {
            key: max(self.predictions, key=lambda m: self.of(m)[key])
            for key in ("accuracy", "balanced_accuracy")
        }
        if by["accuracy"] == OURS != by["balanced_accuracy"]:
            return [f"In balanced accuracy a baseline wins: the {by['balanced_accuracy']}."]
        return []


def verdict(rival: str, title: str, ours: str, theirs: str, lead: float, too_few: str) -> str:
    """`too_few` names the rows that were scored, if they cannot tell the two apart."""
    if not lead:
        return f"The {OURS} ties with a baseline, the {rival}: {title} {ours}."
    doubt = f", a gap that {too_few} cannot tell from chance" if too_few else ""
    if lead < 0:
        has = "have" if rival.endswith("trees") else "has"
        return f"A baseline wins: the {rival} {has} {title} {theirs} against {ours}{doubt}."
    ahead = f"The {OURS} is ahead of the best baseline, the {rival}"
    return f"{ahead}: {title} {ours} against {theirs}{doubt}."
