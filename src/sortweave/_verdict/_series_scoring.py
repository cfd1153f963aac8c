"""Measuring estimates of a series, and the band around them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sortweave._arrays import Array
from sortweave._quantities import Quantities
from sortweave._series import channel_units
from sortweave._tasks import MAE, RMSE, mean_of
from sortweave._verdict._intervals import SerialUnits
from sortweave._verdict._scores import OURS, Figures, Scores, Scoring

BAND_TOLERANCE = 0.05


class SeriesScoring(Scoring):
    """Arrays are (times, ..., channels, sensors). The truth is NaN where nothing is scored."""

    def __init__(
        self, truth: Array, channels: list[str], units: SerialUnits, quantities: Quantities
    ) -> None:
        self.quantities = quantities
        self.truth, self.units, self._channels = truth, units, channels
        self.metric = replace(MAE, title="scaled MAE") if len(channels) > 1 else MAE
        self._scale = channel_units(truth, quantities)
        counts = (~np.isnan(truth)).reshape(len(truth), -1).sum(1)
        self._scored, self.weights = counts > 0, counts[counts > 0]

    def errors(self, estimates: Array) -> Array:
        """The absolute errors, with several channels each in its standard deviations."""
        return self.distances(estimates, self.truth)

    def distances(self, a: Array, b: Array) -> Array:
        return np.abs(self.quantities.difference(a, b)) / self._scale

    def terms(self, predicted: Array) -> Array:
        return mean_of(self.errors(predicted).reshape(len(predicted), -1), 1)[self._scored]

    def figures(self, predicted: Array) -> Figures:
        errors = self.errors(predicted)
        if len(self._channels) == 1:
            return _sizes(errors)
        in_units = np.moveaxis(errors * self._scale, -2, 0)
        by_channel = dict(zip(self._channels, map(_sizes, in_units), strict=True))
        return {**_sizes(errors), "channels": by_channel}

    def cells(self, figures: Figures) -> dict[str, str]:
        if "channels" not in figures:
            return {metric.title: metric.number(figures[metric.name]) for metric in (MAE, RMSE)}
        return {
            f"{metric.title} of {channel}": metric.number(sizes[metric.name])
            for channel, sizes in figures["channels"].items()
            for metric in (MAE, RMSE)
        }

    def definitions(self) -> list[str]:
        if len(self._channels) == 1:
            return []
        return ["The scaled MAE counts each channel in its standard deviations."]

    def cautions(self, scores: Scores) -> list[str]:
        models = list(scores.predictions)
        if scores.best(MAE, models) == OURS != (best := scores.best(RMSE, models)):
            return [f"In RMSE, which stresses large errors, a baseline is lower: the {best}."]
        return []


def _sizes(errors: Array) -> dict[str, float]:
    return {"mae": float(mean_of(errors)), "rmse": float(np.sqrt(mean_of(errors**2)))}


@dataclass(frozen=True)
class Band:
    """The band from the lowest quantile to the highest, on the test data."""

    level: float
    held: Array  # 1 or 0 for each estimate, and NaN where nothing is scored

    @classmethod
    def of(cls, quantiles: dict[float, Array], scoring: SeriesScoring) -> Self | None:
        low, high, truth = min(quantiles), max(quantiles), scoring.truth
        inside = scoring.quantities.between(quantiles[low], truth, quantiles[high])
        held = np.where(np.isnan(truth), np.nan, inside)
        return cls(round(high - low, 9), held) if low < high else None

    @property
    def coverage(self) -> float:
        return float(mean_of(self.held))

    @property
    def name(self) -> str:
        return f"{100 * self.level:g}% band"

    def __str__(self) -> str:
        return f"The {self.name} held {self.coverage:.1%} of the test readings."

    def cautions(self) -> list[str]:
        if abs(self.coverage - self.level) <= BAND_TOLERANCE:
            return []
        width = "narrow" if self.coverage < self.level else "wide"
        return [f"The {self.name} was too {width} in the test, so do not take its level as exact."]
