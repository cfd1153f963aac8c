"""Measuring predicted classes and amounts, over the test samples of all folds together."""

import numpy as np
import pandas as pd
from sklearn import metrics

from sortweave._arrays import Array
from sortweave._supervised._class_weights import sample_weights
from sortweave._supervised._predicted import Predicted
from sortweave._tasks import ACCURACY, BALANCED_ACCURACY, MAE, R2, RMSE, Metric, measure
from sortweave._verdict import OURS, Figures, SampleUnits, Scores, Scoring
from sortweave._wording import points

_OF_A_CLASS = (Metric("f1", "F1"), Metric("roc_auc", "ROC AUC"), Metric("average_precision", "AP"))
_RARE = 0.5  # of an equal share. With a class below it, always guessing the largest scores well


def has_rare_class(labels: Array) -> bool:
    shares = pd.Series(labels).value_counts(normalize=True)
    return bool(shares.min() * len(shares) < _RARE)


class AmountScoring(Scoring):
    metric = R2
    units: SampleUnits

    def __init__(self, truth: Array, units: SampleUnits) -> None:
        self.truth, self.units, self.weights = truth, units, np.ones(len(truth))

    def terms(self, predicted: Predicted) -> Array:
        variance = np.where(self.truth.var(0) > 0, self.truth.var(0), np.nan)
        return 1 - ((predicted.values - self.truth) ** 2 / variance).mean(1)

    def figures(self, predicted: Predicted) -> Figures:
        return {each.name: measure(each, self.truth, predicted.values) for each in (R2, RMSE, MAE)}

    def cells(self, figures: Figures) -> dict[str, str]:
        return {each.heading: each.number(figures[each.name]) for each in (R2, RMSE, MAE)}

    def definitions(self) -> list[str]:
        return [f"R² is 1 for exact predictions, and 0 for the test {self.units.noun}s' own mean."]


class ClassScoring(Scoring):
    """`classes` are the sorted labels, and `folds` the fold of each test sample."""

    shows_gaps = False  # each accuracy has an interval of its own
    units: SampleUnits

    def __init__(
        self, truth: Array, units: SampleUnits, *, classes: Array, folds: Array, balanced: bool
    ) -> None:
        self.truth, self.units, self._classes, self._folds = truth, units, classes, folds
        self._weights = {"": np.ones(len(truth)), "balanced_": sample_weights("balanced", truth)}
        self.metric = BALANCED_ACCURACY if balanced else ACCURACY
        self._prefix = "balanced_" if balanced else ""
        self.weights = self._weights[self._prefix]
        counts = np.bincount(classes.searchsorted(truth), minlength=len(classes))
        # Of two classes the rarer is judged, or else the later. Of more, each that is tested.
        of_two = len(counts) == 2 and counts.all()
        self._judged = [int(counts[1] <= counts[0])] if of_two else np.flatnonzero(counts).tolist()

    def terms(self, predicted: Predicted) -> Array:
        return (predicted.values == self.truth).astype(float)

    def figures(self, predicted: Predicted) -> Figures:
        right, figures = self.terms(predicted), {}
        for prefix, weights in self._weights.items():
            figures[f"{prefix}accuracy"] = float(np.average(right, weights=weights))
            low, high = self.units.accuracy_interval(right, weights)
            figures |= {f"{prefix}ci_low": low, f"{prefix}ci_high": high}
        means = np.mean([self._of_class(predicted, place) for place in self._judged], 0).tolist()
        return figures | {each.name: mean for each, mean in zip(_OF_A_CLASS, means, strict=True)}

    def _of_class(self, predicted: Predicted, place: int) -> tuple[float, float, float]:
        """F1, ROC AUC and AP of one class against the rest."""
        truth = self.truth == self._classes[place]
        f1 = metrics.f1_score(truth, predicted.values == self._classes[place])
        if truth.all() or predicted.ranks is None or np.isnan(predicted.ranks).any():
            return f1, np.nan, np.nan
        # Folds are ranked apart if they can be, since their models differ.
        parts = [self._folds == fold for fold in np.unique(self._folds)]
        if any(truth[part].all() or not truth[part].any() for part in parts):
            parts = [np.ones(len(truth), bool)]
        area, precision = (
            float(np.mean([score(truth[part], predicted.ranks[part, place]) for part in parts]))
            for score in (metrics.roc_auc_score, metrics.average_precision_score)
        )
        return f1, area, precision

    def cells(self, figures: Figures) -> dict[str, str]:
        cells = {}
        for prefix, heading in [("", "Accuracy %"), ("balanced_", "Balanced %")]:
            cells[heading] = points(figures[f"{prefix}accuracy"])
            if prefix == self._prefix:
                low, high = figures[f"{prefix}ci_low"], figures[f"{prefix}ci_high"]
                cells["95% interval"] = f"{points(low)} to {points(high)}"
        for each in _OF_A_CLASS:
            cells[each.title] = "" if np.isnan(figures[each.name]) else f"{figures[each.name]:.3f}"
        return cells

    def definitions(self) -> list[str]:
        whose = "means over the classes, each against the rest"
        if len(self._judged) == 1:
            whose = f"for the class {self._classes.tolist()[self._judged[0]]!r}"
        return [
            "Balanced accuracy is the mean of each class's accuracy. The interval is Wilson's, and "
            f"counts {self.units}.",
            f"F1, ROC AUC and average precision (AP) are {whose}.",
        ]

    def cautions(self, scores: Scores) -> list[str]:
        if self.metric == BALANCED_ACCURACY:
            return []
        models = list(scores.predictions)
        best = scores.best(BALANCED_ACCURACY, models)
        if scores.best(ACCURACY, models) == OURS != best:
            return [f"In balanced accuracy a baseline is higher: the {best}."]
        return []
