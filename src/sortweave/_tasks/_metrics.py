"""Metrics, which carry their name, unit and direction. scikit-learn computes them."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from sortweave._arrays import Array
from sortweave._wording import points, with_spread


@dataclass(frozen=True)
class Metric:
    name: str  # in result files
    title: str  # in sentences
    unit: str = ""  # "%" shows a fraction as a percentage, and a difference in points
    lower_is_better: bool = False
    worst: float | None = None  # what a diverged run scores, if the metric has such a bound

    def number(self, value: float, sign: str = "") -> str:
        """The value without its unit. A number that is not known is left blank."""
        if self.unit == "%" or math.isnan(value):
            return points(value, sign)
        return (
            f"{value:{sign},.0f}"
            if 1e3 <= abs(value) < 1e9
            else f"{value + 0:{sign}#.4g}".rstrip(".")
        )

    def with_spread(self, mean: float, spread: float) -> str:
        """A mean and its spread, to the same decimal place unless that would round it away."""
        center, decimals = self.number(mean), len(self.number(mean).partition(".")[2])
        alike = self.unit != "%" and "e" not in center and spread >= 10**-decimals
        return with_spread(center, f"{spread:,.{decimals}f}" if alike else self.number(spread))

    def text(self, value: float) -> str:
        return self.number(value) + self.unit

    @property
    def difference_unit(self) -> str:
        """The unit of a difference, with the space before it."""
        return " points" if self.unit == "%" else self.unit

    def span(self, low: float, high: float) -> str:
        return "" if math.isnan(low) else f"{self.number(low, '+')} to {self.number(high, '+')}"

    @property
    def heading(self) -> str:
        """A name that the user chose keeps its letter case."""
        title = self.title.capitalize() if self.unit == "%" else self.title
        return f"{title} {self.unit}".strip()


ACCURACY = Metric("accuracy", "accuracy", "%", worst=0.0)
BALANCED_ACCURACY = Metric("balanced_accuracy", "balanced accuracy", "%", worst=0.0)
RMSE = Metric("rmse", "RMSE", lower_is_better=True)
MAE = Metric("mae", "MAE", lower_is_better=True)
R2 = Metric("r2", "R²")


def measure(metric: Metric, truth: Array, predicted: Array) -> float:
    from sklearn import metrics

    if metric == ACCURACY:
        return float(metrics.accuracy_score(truth, predicted))
    if metric == BALANCED_ACCURACY:  # balanced_accuracy_score warns of classes absent from truth
        classes = np.unique(truth)
        return float(metrics.recall_score(truth, predicted, labels=classes, average="macro"))
    truth, predicted = (each.reshape(len(truth), -1).astype(float) for each in (truth, predicted))
    if metric == R2:
        return float(metrics.r2_score(truth, predicted)) if truth.var(0).all() else math.nan
    error = {RMSE: metrics.root_mean_squared_error, MAE: metrics.mean_absolute_error}[metric]
    return float(error(truth.ravel(), predicted.ravel()))


def mean_of(values: Array, axis: Any = None) -> Array:
    """The mean of the values that are not NaN. If all are, it is NaN, with no warning."""
    counts = (~np.isnan(values)).sum(axis)
    return np.nansum(values, axis) / np.where(counts > 0, counts, np.nan)
