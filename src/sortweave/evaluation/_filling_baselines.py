"""The ways of filling gaps that the network must beat."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self, cast

import torch
from sklearn.base import clone
from torch import Tensor

from sortweave._errors import UserTypeError
from sortweave.data import Readings, gathered, interpolated
from sortweave.estimators import Encoding, Sources
from sortweave.evaluation._baselines import as_matrix
from sortweave.evaluation._filling_regression import regression_fill
from sortweave.graphs import Array

NAMES = ("linear interpolation", "neighbours' mean", "regression on other sensors")


class FillingBaseline(ABC):
    def fit(self, training: Readings) -> Self:
        return self

    @abstractmethod
    def transform(self, readings: Readings) -> Array:
        """The series' own rows as (rows, channels, sensors), filled in the user's units."""


def built_in_baselines(encoding: Encoding) -> dict[str, FillingBaseline]:
    return {
        "linear interpolation": Interpolation(encoding),
        "neighbours' mean": NeighborsMean(encoding),
        "regression on other sensors": Regression(encoding),
    }


def users_baseline(model: Any) -> FillingBaseline:
    if not isinstance(model, type) and hasattr(model, "fit") and hasattr(model, "transform"):
        return Transformer(model)
    if isinstance(model, type) or not callable(model):
        raise UserTypeError(
            "must be a transformer such as KNNImputer(), or a function f(series) that returns the "
            f"filled series; found {model!r}."
        )
    return Function(model)


@dataclass
class Interpolation(FillingBaseline):
    encoding: Encoding

    def transform(self, readings: Readings) -> Array:
        filled = self.filled(self.encoding.scale.apply(readings.values))
        return self.encoding.in_units(filled, readings.values).numpy()[readings.timeline.steps]

    def filled(self, scaled: Tensor) -> Tensor:
        return torch.cat([interpolated(part[None]).values[0] for part in scaled.split(64, 2)], 2)


class NeighborsMean(Interpolation):
    """The neighbours' mean, or the interpolation where no neighbour has a reading."""

    def filled(self, scaled: Tensor) -> Tensor:
        near = self.encoding.neighbors.mean(scaled, weighted=False)
        return torch.where(near.isnan(), super().filled(scaled), near)


class Regression(Interpolation):
    def filled(self, scaled: Tensor) -> Tensor:
        scale, sources = self.encoding.scale, cast(Sources, self.encoding.sources)
        return scale.unwarp(regression_fill(scale.warp(scaled), sources.ranked))


@dataclass
class Function(FillingBaseline):
    function: Callable[[Any], Any]

    def transform(self, readings: Readings) -> Array:
        series = readings.given.source
        return gathered(as_matrix(self.function(series.copy()), series), readings.places)


@dataclass
class Transformer(FillingBaseline):
    model: Any

    def fit(self, training: Readings) -> Self:
        self._fitted = clone(self.model, safe=False)
        self._fitted.fit(training.given.source.copy())
        return self

    def transform(self, readings: Readings) -> Array:
        return Function(self._fitted.transform).transform(readings)
