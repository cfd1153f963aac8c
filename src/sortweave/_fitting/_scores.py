"""Scoring predictions, and saying which model won."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import stats

from sortweave._fitting._targets import CLASSIFICATION
from sortweave._reports import TextTable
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
        rows = self._by_row(model)
        if self.task != CLASSIFICATION:
            errors = self.predictions[model].reshape(self.truth.shape) - self.truth
            return {
                "r2": rows.mean(),
                "rmse": math.sqrt((errors**2).mean()),
                "mae": np.abs(errors).mean(),
            }
        classes = np.unique(self.truth, return_inverse=True)[1]
        low, high = stats.binomtest(int(rows.sum()), len(rows)).proportion_ci(method="wilson")
        balanced = (np.bincount(classes, rows) / np.bincount(classes)).mean()
        return {
            "accuracy": rows.mean(),
            "ci_low": low,
            "ci_high": high,
            "balanced_accuracy": balanced,
        }

    def table(self) -> TextTable:
        scores = {model: self.of(model) for model in self.predictions}
        if self.task != CLASSIFICATION:
            rows = [
                [model, f"{s['r2']:.3f}", f"{s['rmse']:.4g}", f"{s['mae']:.4g}"]
                for model, s in scores.items()
            ]
            note = "R² is 1 for exact predictions, and 0 for the test rows' own mean."
            return TextTable(
                "Scores", ["Model", ">R²", ">RMS error", ">Mean absolute error"], rows, [note]
            )
        rows = [
            [
                model,
                points(s["accuracy"]),
                f"{points(s['ci_low'])} to {points(s['ci_high'])}",
                points(s["balanced_accuracy"]),
            ]
            for model, s in scores.items()
        ]
        note = "Balanced accuracy is the mean of each class's accuracy. The interval is Wilson's."
        return TextTable(
            "Scores", ["Model", ">Accuracy %", ">95% interval", ">Balanced %"], rows, [note]
        )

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
        measure = "accuracy" if classifying else "R²"
        if abs(gap) < 1e-12:
            return f"The {OURS} ties with a baseline, the {rival}: {measure} {one}."
        clear = len(ours) > 1 and abs(gap) > stats.t.ppf(0.975, len(ours) - 1) * stats.sem(
            ours - theirs
        )
        doubt = "" if clear else f", a gap that {len(ours):,} test rows cannot tell from chance"
        if gap < 0:
            return f"A baseline wins: the {rival} has {measure} {other} against {one}{doubt}."
        lead = f"The {OURS} is ahead of the best baseline, the {rival}"
        return f"{lead}: {measure} {one} against {other}{doubt}."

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
