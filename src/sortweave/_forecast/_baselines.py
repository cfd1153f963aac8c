"""The forecasts that the network must beat.

Each learns from the rows before the first origin, and forecasts in the network's scale, as
(origins, horizon, channels, sensors). Where it has no forecast, the last value stands.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingRegressor
from torch import Tensor

from sortweave._arrays import Array
from sortweave._errors import UserValueError
from sortweave._forecast._autoregression import Autoregression
from sortweave._forecast._forecaster import ReceptiveGraphForecaster
from sortweave._forecast._history import History
from sortweave._series import Preprocessor, Series, gathered, spread_evenly
from sortweave._verdict import UsersBaseline

_TREE_SAMPLES = 2**17


class Backtest(NamedTuple):
    ours: ReceptiveGraphForecaster  # its blend has fitted the linear baselines on the same rows
    training: History
    history: History
    origins: Tensor


def ridge_regression(test: Backtest) -> Tensor:
    return test.ours._linear.predict(test.history, test.origins)


def autoregression(test: Backtest) -> Tensor:
    training, origins = test.training, test.training.training_origins()
    model = test.ours._autoregression or Autoregression.fit(
        training, origins, Autoregression.choose(training, origins)
    )
    return model.predict(test.history, test.origins)


def boosted_trees(test: Backtest) -> Tensor:
    """Trees that learn the change from the last value: one model a channel, for all steps."""
    history, seed = test.history, test.ours.random_state
    found, random = history.last_value(test.origins).clone(), np.random.default_rng(seed)
    for channel in range(history.channels):
        x, y = _tree_samples(test.training, channel, random)
        if not len(y):
            continue
        trees = HistGradientBoostingRegressor(
            loss="absolute_error", early_stopping=False, random_state=seed
        ).fit(x, y)
        batches = _batches(history, test.origins)
        changes = [trees.predict(_tree_features(history, some, channel)) for some in batches]
        into = found[:, :, channel]
        into += torch.from_numpy(np.concatenate(changes)).float().view_as(into)
    return found


BASELINES: dict[str, Callable[[Backtest], Tensor]] = {
    "last value": lambda test: test.history.last_value(test.origins),
    "season earlier": lambda test: test.history.season_earlier(test.origins),
    "seasonal mean": lambda test: test.history.seasonal_mean(test.origins),
    "weekly mean": lambda test: test.history.weekly_mean(test.origins),
    "ridge regression": ridge_regression,
    "autoregression": autoregression,
    "boosted trees": boosted_trees,
}


def baselines_for(preprocessor: Preprocessor) -> dict[str, Callable[[Backtest], Tensor]]:
    """Those that suit the series."""
    season, week = preprocessor.season, preprocessor.week
    needs = {"season earlier": season, "seasonal mean": season, "weekly mean": week}
    return {name: baseline for name, baseline in BASELINES.items() if needs.get(name, True)}


def _tree_samples(
    history: History, channel: int, random: np.random.Generator
) -> tuple[Array, Array]:
    most = max(128, 8 * _TREE_SAMPLES // history.sensors)
    origins, x, y = spread_evenly(history.training_origins(), most), [], []
    kept = _TREE_SAMPLES / (len(origins) * history.horizon * history.sensors)
    for some in _batches(history, origins):
        changes = (history.truth(some) - history.last_value(some))[:, :, channel].flatten().numpy()
        taken = ~np.isnan(changes) & (random.random(len(changes)) < kept)
        x.append(_tree_features(history, some, channel)[taken])
        y.append(changes[taken])
    return np.concatenate(x), np.concatenate(y)


def _batches(history: History, origins: Tensor) -> list[Tensor]:
    return origins.split(max(1, 2**16 // (history.horizon * history.sensors)))


def _tree_features(history: History, origins: Tensor, channel: int) -> Array:
    """Ridge regression's features, less the last value, since trees cannot form differences."""
    shared, by_step = history.table(origins)
    shared, by_step = shared[:, None, channel], by_step[:, :, channel]
    last, readings = shared[..., history.window - 1, None], history.reading_features
    shape = (*by_step.shape[:3], 1)
    columns = [shared[..., :readings] - last, shared[..., readings:], last, by_step, by_step - last]
    columns.append(torch.arange(history.horizon)[:, None, None].float())
    columns.append(history.preprocessor.scale.center[channel, :, None].float())
    return torch.cat([each.expand(*shape[:3], -1) for each in columns], -1).flatten(0, 2).numpy()


def users_forecasts(baseline: UsersBaseline, test: Backtest) -> Array:
    """In the user's units. A forecaster of ours gets the horizon of the one it is set against."""
    series, horizon = test.history.signals.series, test.history.horizon
    if not isinstance(baseline.model, ReceptiveGraphForecaster):
        return _called_at_origins(baseline.model, series, test.origins, horizon)
    other = clone(baseline.model).set_params(horizon=horizon)
    other.fit(test.training.signals.series.to_table())
    history = other._history(other._signals(other._read(series.to_table()), hindsight=False))
    found, _ = other._forecast(history, test.origins)
    if found.shape[2:] != (expected := series.targets.shape[1:]):
        raise UserValueError(
            f"Expected {expected} channels and sensors; found {found.shape[2:]}. Give it the same "
            "covariates."
        )
    return found


def _called_at_origins(function: Any, series: Series, origins: Tensor, horizon: int) -> Array:
    """`function(history, horizon)` gets a row for every step. It may return the covariates too."""
    given, labels = series.given, series.step_labels()
    every_step = np.full((series.timeline.size, len(given.keys)), np.nan)
    every_step[series.timeline.steps] = series.matrix
    targets, found = series.layout.target_columns(given), []
    for origin in origins.tolist():
        returned = function(given.wrap(every_step[:origin].copy(), labels[:origin]), horizon)
        rows = np.full((horizon, len(given.keys)), np.nan)
        columns: Any = slice(None) if math.prod(np.shape(returned)) == rows.size else targets
        rows[:, columns] = given.unwrap(returned, horizon, columns)
        found.append(gathered(rows, series.places[: len(series.layout.targets)]))
    return np.stack(found)
