"""The ways of finding faulty readings that the detector must beat.

The built-in ones get its scale and its choice of sources, so that only the method differs.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd
import torch
from sklearn.base import clone
from sklearn.utils.extmath import randomized_svd
from torch import Tensor

from sortweave._errors import UserTypeError
from sortweave.data import Readings, gathered, interpolated, running_median
from sortweave.estimators import ReceptiveGraphDetector, calibration_of
from sortweave.evaluation._baselines import as_matrix
from sortweave.graphs import Array

NAMES = ("Hampel filter", "neighbours' median", "regression on neighbours", "PCA")
_WINDOW = 13
_PENALTY = 1e-2  # for each row
_EXPLAINED, _MOST_COMPONENTS = 0.9, 32
_MOST_DEVIATIONS = 6  # in fitting, so that one wild reading does not decide


class CheckingBaseline(ABC):
    def fit(self, training: Readings) -> Self:
        return self

    @abstractmethod
    def scores(self, readings: Readings) -> Array:
        """How suspect each of (steps, channels, sensors) is."""


def built_in_baselines(ours: ReceptiveGraphDetector) -> dict[str, CheckingBaseline]:
    models = [Hampel(ours), NeighborsMedian(ours), Regression(ours), Components(ours)]
    return dict(zip(NAMES, models, strict=True))


def users_baseline(model: Any) -> CheckingBaseline:
    if isinstance(model, ReceptiveGraphDetector):
        return OtherDetector(model)
    if isinstance(model, type) or not callable(model):
        raise UserTypeError(
            "must be a function f(series) that returns a score for each reading, or a "
            f"ReceptiveGraphDetector; found {model!r}."
        )
    return Function(model)


class _Scaled(CheckingBaseline):
    def __init__(self, ours: ReceptiveGraphDetector) -> None:
        self._scale, self._calibration = calibration_of(ours)

    @abstractmethod
    def scaled_scores(self, x: Tensor) -> Tensor: ...

    def scores(self, readings: Readings) -> Array:
        found = self.scaled_scores(self._scale.apply(readings.values))
        return found.nan_to_num().reshape(readings.values.shape).numpy()


class Hampel(_Scaled):
    """A reading's distance from its window's median, over the window's usual distance."""

    def scaled_scores(self, x: Tensor) -> Tensor:
        distances = (x - running_median(x, _WINDOW)).abs()
        usual = running_median(distances, _WINDOW)
        return distances / (usual + distances.nanmean(0) + 1e-9)  # a flat window has no spread


class _Estimating(_Scaled):
    """The distance from an estimate, over the column's usual one, averaged over a window."""

    @abstractmethod
    def estimates(self, x: Tensor) -> Tensor: ...

    def scaled_scores(self, x: Tensor) -> Tensor:
        distances = pd.DataFrame((x - self.estimates(x)).abs().numpy())
        usual = distances.median().clip(distances.mean() / 10)
        means = (distances / usual).rolling(_WINDOW, min_periods=1, center=True).mean()
        return torch.tensor(means.to_numpy())


class NeighborsMedian(_Estimating):
    def estimates(self, x: Tensor) -> Tensor:
        return self._calibration.sources_median(x).where(self._calibration.counts > 0, 0)


class Regression(_Estimating):
    def fit(self, training: Readings) -> Self:
        x = self._scale.apply(training.values).clamp(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
        filled, self._weights = _filled(x), []
        for column, seen in enumerate(~x.isnan().T):
            inputs = self._inputs(filled, column)[seen]
            gram = inputs.T @ inputs + (_PENALTY * len(inputs) + 1) * torch.eye(inputs.shape[1])
            self._weights.append(torch.linalg.solve(gram, inputs.T @ x[seen, column]))
        return self

    def _inputs(self, filled: Tensor, column: int) -> Tensor:
        sources = self._calibration.sources[:, column]
        return torch.cat([filled[:, sources[sources != column]], torch.ones(len(filled), 1)], 1)

    def estimates(self, x: Tensor) -> Tensor:
        filled = _filled(x)
        return torch.stack([self._inputs(filled, i) @ w for i, w in enumerate(self._weights)], 1)


class Components(_Estimating):
    """The readings as the leading principal components rebuild them."""

    def fit(self, training: Readings) -> Self:
        x = _filled(self._scale.apply(training.values)).clamp(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
        self._mean, most = x.mean(0), min(_MOST_COMPONENTS, x.shape[1] // 4 + 1, x.shape[1] - 1)
        centered = (x - self._mean).numpy()
        _, sizes, axes = randomized_svd(centered, max(most, 1), random_state=0)
        needed = 1 + ((sizes**2).cumsum() < _EXPLAINED * (centered**2).sum()).sum()
        self._axes = torch.from_numpy(axes[: min(needed, most)].copy())
        return self

    def estimates(self, x: Tensor) -> Tensor:
        return (_filled(x) - self._mean) @ self._axes.T @ self._axes + self._mean


def _filled(x: Tensor) -> Tensor:
    return interpolated(x[None]).values[0]


@dataclass
class Function(CheckingBaseline):
    function: Callable[[Any], Any]

    def scores(self, readings: Readings) -> Array:
        series, found = readings.given.source, readings.values.copy()
        matrix = as_matrix(self.function(series.copy()), series)
        found[readings.timeline.steps] = gathered(matrix, readings.places)
        return found


@dataclass
class OtherDetector(CheckingBaseline):
    model: ReceptiveGraphDetector

    def fit(self, training: Readings) -> Self:
        self._fitted = clone(self.model).fit(training.given.source)
        return self

    def scores(self, readings: Readings) -> Array:
        return Function(self._fitted.fault_scores).scores(readings)
