"""The forecasts that the network must beat. Each is fitted on the rows before the first origin."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingRegressor
from torch import Tensor

from sortweave._errors import UserTypeError, UserValueError
from sortweave.data import Readings, gathered
from sortweave.estimators import (
    Autoregression,
    History,
    LinearForecast,
    ReceptiveGraphForecaster,
    RollingForecast,
    spread_evenly,
)
from sortweave.evaluation._baselines import as_matrix
from sortweave.graphs import Array

NAMES = (
    "last value",
    "season earlier",
    "seasonal mean",
    "weekly mean",
    "ridge regression",
    "autoregression",
    "boosted trees",
)
_TREE_SAMPLES = 2**17


@dataclass(frozen=True)
class Rows:
    """The first rows of a series, or all: in the user's units, and as our models read them."""

    readings: Readings
    history: History

    @cached_property
    def matrix(self) -> Array:
        """The user's columns, with a row for every step of time."""
        given, timeline, size = (
            self.readings.given,
            self.readings.timeline,
            len(self.readings.values),
        )
        matrix, kept = np.full((size, len(given.keys)), np.nan), timeline.steps < size
        matrix[timeline.steps[kept]] = given.matrix[kept]
        return matrix

    def before(self, step: int) -> Any:
        """A copy of the rows before this step, as the user's own kind of frame or array."""
        times = self.readings.timeline.times(0, step)
        return self.readings.given.with_values(self.matrix[:step].copy(), times)


class ForecastBaseline(ABC):
    def fit(self, training: Rows) -> Self:
        return self

    @abstractmethod
    def predict(self, rows: Rows, origins: Tensor) -> Array:
        """Forecasts of (origins, horizon, channels, sensors), in the user's units."""


def built_in_baselines(ours: RollingForecast, seed: int) -> dict[str, ForecastBaseline]:
    """Our own model has fitted the linear ones on the same rows, for its blend."""
    seasonal = {"season earlier": SeasonEarlier(), "seasonal mean": SeasonalMean()}
    return {
        "last value": LastValue(),
        **(seasonal if ours.encoding.season else {}),
        **({"weekly mean": WeeklyMean()} if ours.encoding.week else {}),
        "ridge regression": Linear(ours.ridge),
        "autoregression": Linear(ours.autoregression),
        "boosted trees": BoostedTrees(seed),
    }


def users_baseline(model: Any) -> ForecastBaseline:
    if isinstance(model, ReceptiveGraphForecaster):
        return OtherForecaster(model)
    if isinstance(model, type) or not callable(model):
        raise UserTypeError(
            "must be a function f(history, horizon) that returns the next rows, or a "
            f"ReceptiveGraphForecaster; found {model!r}."
        )
    return Function(model)


class _Scaled(ForecastBaseline):
    """One that works in the network's scale. Where it has no forecast, the last value stands."""

    @abstractmethod
    def scaled(self, history: History, origins: Tensor) -> Tensor: ...

    def predict(self, rows: Rows, origins: Tensor) -> Array:
        found, last = self.scaled(rows.history, origins), rows.history.last_value(origins)
        found, earlier = torch.where(found.isnan(), last, found), rows.readings.values[: origins[0]]
        return rows.history.signals.encoding.in_units(found, earlier).numpy()


class LastValue(_Scaled):
    def scaled(self, history: History, origins: Tensor) -> Tensor:
        return history.last_value(origins)


class SeasonEarlier(_Scaled):
    def scaled(self, history: History, origins: Tensor) -> Tensor:
        return history.season_earlier(origins)


class SeasonalMean(_Scaled):
    def scaled(self, history: History, origins: Tensor) -> Tensor:
        return history.seasonal_mean(origins)


class WeeklyMean(_Scaled):
    def scaled(self, history: History, origins: Tensor) -> Tensor:
        return history.weekly_mean(origins)


@dataclass
class Linear(_Scaled):
    model: LinearForecast | Autoregression | None  # a forecaster without a blend lacks the second

    def fit(self, training: Rows) -> Self:
        history, origins = training.history, training.history.training_origins()
        self._fitted = self.model or Autoregression.fit(
            history, origins, Autoregression.choose(history, origins)
        )
        return self

    def scaled(self, history: History, origins: Tensor) -> Tensor:
        return self._fitted.predict(history, origins)


@dataclass
class BoostedTrees(_Scaled):
    """Trees that learn the change from the last value: one model a channel, for all steps."""

    seed: int

    def fit(self, training: Rows) -> Self:
        history, random = training.history, np.random.default_rng(self.seed)
        sensors = history.signals.values.shape[2]
        origins = spread_evenly(history.training_origins(), max(128, 8 * _TREE_SAMPLES // sensors))
        kept = _TREE_SAMPLES / (len(origins) * history.horizon * sensors)
        self._trees = {}
        for channel in range(history.channels):
            samples = []
            for some in _batches(history, origins):
                y = (
                    (history.truth(some) - history.last_value(some))[:, :, channel]
                    .flatten()
                    .numpy()
                )
                taken = ~np.isnan(y) & (random.random(len(y)) < kept)
                samples.append((_tree_features(history, some, channel)[taken], y[taken]))
            x, y = map(np.concatenate, zip(*samples, strict=True))
            if len(y):
                self._trees[channel] = HistGradientBoostingRegressor(
                    loss="absolute_error", early_stopping=False, random_state=self.seed
                ).fit(x, y)
        return self

    def scaled(self, history: History, origins: Tensor) -> Tensor:
        found = history.last_value(origins).clone()
        for channel, trees in self._trees.items():
            batches = _batches(history, origins)
            changes = [trees.predict(_tree_features(history, some, channel)) for some in batches]
            into = found[:, :, channel]
            into += torch.from_numpy(np.concatenate(changes)).float().view_as(into)
        return found


def _batches(history: History, origins: Tensor) -> list[Tensor]:
    return origins.split(max(1, 2**16 // (history.horizon * history.signals.values.shape[2])))


def _tree_features(history: History, origins: Tensor, channel: int) -> Array:
    """Ridge regression's features, less the last value, since trees cannot form differences."""
    shared, by_step = history.table(origins)
    shared, by_step = shared[:, None, channel], by_step[:, :, channel]
    last, readings = shared[..., history.window - 1, None], history.reading_features
    shape = (*by_step.shape[:3], 1)
    columns = [shared[..., :readings] - last, shared[..., readings:], last, by_step, by_step - last]
    columns.append(torch.arange(history.horizon)[:, None, None].float())
    columns.append(history.signals.encoding.scale.center[channel, :, None].float())
    return torch.cat([each.expand(*shape[:3], -1) for each in columns], -1).flatten(0, 2).numpy()


@dataclass
class OtherForecaster(ForecastBaseline):
    """One of ours with other arguments. It gets the horizon of the one that it is set against."""

    model: ReceptiveGraphForecaster

    def fit(self, training: Rows) -> Self:
        self._fitted = clone(self.model).set_params(horizon=training.history.horizon)
        self._fitted.fit(training.before(len(training.readings.values)))
        return self

    def predict(self, rows: Rows, origins: Tensor) -> Array:
        other = RollingForecast(self._fitted, rows.readings.given.source)
        found = other.forecast(origins).point.numpy()
        if found.shape[2:] != (expected := rows.history.signals.targets.shape[1:]):
            raise UserValueError(
                f"Expected {tuple(expected)} channels and sensors; found {found.shape[2:]}. Give "
                "it the same covariates."
            )
        return found


@dataclass
class Function(ForecastBaseline):
    """A user's `f(history, horizon)`, which is called once for each origin."""

    function: Callable[[Any, int], Any]

    def predict(self, rows: Rows, origins: Tensor) -> Array:
        given, history = rows.readings.given, rows.history
        horizon, places = history.horizon, rows.readings.places[: history.channels]
        columns = history.signals.encoding.layout.target_columns(given)
        times = rows.readings.timeline.times(0, horizon)
        with_covariates = given.with_values(np.zeros((horizon, len(given.keys))), times)
        targets_alone = given.with_rows(np.zeros((horizon, len(columns))), columns, times)
        found = []
        for origin in origins.tolist():
            returned = self.function(rows.before(origin), horizon)
            if np.shape(returned) == with_covariates.shape:
                matrix = as_matrix(returned, with_covariates)
            else:
                matrix = np.full((horizon, len(given.keys)), np.nan)
                matrix[:, columns] = as_matrix(returned, targets_alone)
            found.append(gathered(matrix, places))
        return np.stack(found)
