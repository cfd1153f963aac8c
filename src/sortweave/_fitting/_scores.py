"""Scoring predictions, and saying which model won."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from sklearn import metrics

from sortweave._fitting._folds import Units
from sortweave._fitting._intervals import accuracy_interval, margin_of
from sortweave._reports import TextTable
from sortweave._tasks import (
    ACCURACY,
    BALANCED_ACCURACY,
    CLASSIFICATION,
    MAE,
    R2,
    RMSE,
    Metric,
    measure,
)
from sortweave._wording import counted, points
from sortweave.graphs import Array

OURS = "graph network"
F1, ROC_AUC, AVERAGE_PRECISION = (
    Metric("f1", "F1"),
    Metric("roc_auc", "ROC AUC"),
    Metric("average_precision", "AP"),
)
_RARE = 0.1  # of an equal share


@dataclass(frozen=True)
class Scores:
    """Of the test samples of all folds together."""

    task: str
    truth: Array
    predictions: dict[str, Array]
    probabilities: dict[str, Array] = field(default_factory=dict)  # a column for each label
    labels: Array = field(default_factory=lambda: np.array([]))
    balanced: bool = False
    noun: str = "row"
    units: Units | None = None
    folds: Array | None = None
    groups: Array | None = None

    @property
    def metric(self) -> Metric:
        """The one that the answer goes by."""
        if self.task != CLASSIFICATION:
            return R2
        return BALANCED_ACCURACY if self.balanced else ACCURACY

    def _by_sample(self, model: str) -> Array:
        """What each sample adds to that score, which is their weighted mean."""
        predicted = self.predictions[model].reshape(self.truth.shape)
        if self.task == CLASSIFICATION:
            return (predicted == self.truth).astype(float)
        variance = np.where(self.truth.var(0) > 0, self.truth.var(0), np.nan)
        return 1 - ((predicted - self.truth) ** 2 / variance).mean(1)

    def _weights(self, balanced: bool) -> Array:
        if not balanced:
            return np.ones(len(self.truth))
        classes = pd.factorize(self.truth)[0]
        return 1 / np.bincount(classes)[classes]

    def of(self, model: str) -> dict[str, float]:
        return self._all[model]

    @cached_property
    def _all(self) -> dict[str, dict[str, float]]:
        if self.task == CLASSIFICATION:
            return {model: self._of_classifier(model) for model in self.predictions}
        return {
            model: {each.name: measure(each, self.truth, predicted) for each in (R2, RMSE, MAE)}
            for model, predicted in self.predictions.items()
        }

    def _of_classifier(self, model: str) -> dict[str, float]:
        right = self._by_sample(model)
        scores: dict[str, float] = {}
        for prefix, weights in [("", self._weights(False)), ("balanced_", self._weights(True))]:
            low, high = accuracy_interval(right, weights, self.units)
            mean = float(np.average(right, weights=weights))
            scores |= {f"{prefix}accuracy": mean, f"{prefix}ci_low": low, f"{prefix}ci_high": high}
        if self.probabilities:
            each = [self._of_class(model, place) for place in self._positives]
            names = (F1.name, ROC_AUC.name, AVERAGE_PRECISION.name)
            scores |= dict(zip(names, np.mean(each, 0).tolist(), strict=True))
        return scores

    @cached_property
    def _positives(self) -> list[int]:
        """Of two labels the rarer, or else the later. Of more, each that is tested."""
        counts = np.bincount(pd.Index(self.labels).get_indexer(self.truth), None, len(self.labels))
        if len(counts) == 2 and counts.all():
            return [int(counts[1] <= counts[0])]
        return np.flatnonzero(counts).tolist()

    def _of_class(self, model: str, place: int) -> tuple[float, float, float]:
        """Against the rest. Folds are ranked apart if they can be, since their models differ."""
        label, ranks = self.labels[place], self.probabilities[model][:, place]
        truth = self.truth == label
        f1 = metrics.f1_score(truth, self.predictions[model] == label)
        if truth.all():
            return f1, np.nan, np.nan
        parts = [] if self.folds is None else [self.folds == k for k in np.unique(self.folds)]
        if not parts or any(truth[part].all() or not truth[part].any() for part in parts):
            parts = [np.ones(len(truth), bool)]
        area, precision = (
            float(np.mean([score(truth[part], ranks[part]) for part in parts]))
            for score in (metrics.roc_auc_score, metrics.average_precision_score)
        )
        return f1, area, precision

    def table(self) -> TextTable:
        scores = list(map(self.of, self.predictions))
        if self.task != CLASSIFICATION:
            columns = [
                [f">{m.heading}", *(m.number(s[m.name]) for s in scores)] for m in (R2, RMSE, MAE)
            ]
            notes = [f"R² is 1 for exact predictions, and 0 for the test {self.noun}s' own mean."]
        else:
            columns = [
                [heading, *(points(s[metric.name]) for s in scores)]
                for heading, metric in [
                    (">Accuracy %", ACCURACY),
                    (">Balanced %", BALANCED_ACCURACY),
                ]
            ]
            low, high = (f"{'balanced_' * self.balanced}ci_{end}" for end in ("low", "high"))
            spans = (f"{points(s[low])} to {points(s[high])}" for s in scores)
            columns.insert(1 + self.balanced, [">95% interval", *spans])
            for metric in (F1, ROC_AUC, AVERAGE_PRECISION) if self.probabilities else ():
                cells = (f"{s[metric.name]:.3f}".replace("nan", "") for s in scores)
                columns.append([f">{metric.title}", *cells])
            notes = self._definitions()
        headings, *rows = zip(["Model", *self.predictions], *columns, strict=True)
        return TextTable("Scores", headings, rows, notes)

    def _definitions(self) -> list[str]:
        notes = [
            "Balanced accuracy is the mean of each class's accuracy. The interval is Wilson's, and "
            f"counts {self._evidence}."
        ]
        if self.probabilities:
            whose = "means over the classes, each against the rest"
            if len(self._positives) == 1:
                whose = f"for the class {self.labels[self._positives[0]]!r}"
            notes.append(f"F1, ROC AUC and average precision (AP) are {whose}.")
        return notes

    @property
    def _evidence(self) -> str:
        if not self.units:
            return counted(len(self.truth), f"test {self.noun}")
        units = counted(self.units.total, f"test {self.units.noun}")
        return units if self.units.natural else f"{units} of consecutive {self.noun}s"

    def rival(self) -> str:
        baselines = (model for model in self.predictions if model != OURS)
        return max(baselines, key=lambda model: self.of(model)[self.metric.name])

    def answer(self) -> str:
        if np.isnan(ours := self._by_sample(OURS)).any():
            return (
                f"The target never varies among the test {self.noun}s, so the models cannot be "
                "ranked by R²."
            )
        rival, weights = self.rival(), self._weights(self.balanced)
        one, other = (self.of(model)[self.metric.name] for model in (OURS, rival))
        shown = (f"{s:.1%}" if self.task == CLASSIFICATION else f"{s:.3f}" for s in (one, other))
        margin = margin_of(ours - self._by_sample(rival), weights, self.units)
        doubt = "" if abs(gap := one - other) > margin else self._evidence
        lead = 0 if abs(gap) < 1e-12 else gap
        return verdict(rival, self.metric.title, next(shown), next(shown), lead, doubt)

    def cautions(self) -> list[str]:
        if self.task != CLASSIFICATION or self.balanced:
            return []
        by = {
            key: max(self.predictions, key=lambda m: self.of(m)[key])
            for key in ("accuracy", "balanced_accuracy")
        }
        cautions = []
        if by["accuracy"] == OURS != by["balanced_accuracy"]:
            cautions.append(f"In balanced accuracy a baseline wins: the {by['balanced_accuracy']}.")
        shares = pd.Series(self.truth).value_counts(normalize=True)
        if shares.min() * len(shares) < _RARE:
            cautions.append(
                f"Only {shares.min():.1%} of the test {self.noun}s are {shares.idxmin()!r}, so "
                "accuracy says little about them. To weigh the classes alike, add --set "
                "class_weight=balanced."
            )
        return cautions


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
