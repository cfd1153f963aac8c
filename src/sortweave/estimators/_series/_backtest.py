"""Scoring a forecaster on later rows, beside simple baselines."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.ensemble import HistGradientBoostingRegressor
from torch import Tensor

from sortweave._placement import cpu_by_default
from sortweave.estimators._series._forecaster import ReceptiveGraphForecaster
from sortweave.estimators._series._past import Past, spread_evenly
from sortweave.graphs import Array

_MOST_CELLS, _FEWEST_ORIGINS = 2**20, 48
_TREE_SAMPLES = 2**17


@dataclass(frozen=True)
class Backtest:
    """Forecasts are (origins, horizon, channels, sensors), in the user's units."""

    origins: Array  # steps of `times`
    times: pd.Index
    readings: Array  # (steps, channels, sensors)
    truth: Array  # NaN where nothing is scored
    point: Array
    quantiles: dict[float, Array]
    baselines: dict[str, Array]


@cpu_by_default()
def backtest(
    model: ReceptiveGraphForecaster, series: Any, first: int, trees: bool = True
) -> Backtest:
    """From each origin from step `first` on, for a model that was fitted on the steps before it."""
    readings, encoding, horizon = model._read(series, "The series"), model._encoding, model.horizon
    past = Past(encoding.signals(readings), model.window_, horizon)
    origins = past.usable(torch.arange(first, readings.timeline.size - horizon + 1))
    if not len(origins):
        raise ValueError(
            "The backtest needs readings in the last rows, of sensors that varied before them; "
            "found none. Give more rows, or another --test-share."
        )
    most = max(_FEWEST_ORIGINS, _MOST_CELLS // (horizon * past.signals.targets[0].numel()))
    stride = math.ceil(len(origins) / most)
    while math.gcd(stride, model.season_ or 1) > 1:  # or some times of day would never be scored
        stride += 1
    origins, history = origins[::stride], readings.values[:first]
    baselines = {"last value": (last := past.last_value(origins))}
    if model.season_:
        baselines["season earlier"] = past.season_earlier(origins)
        baselines["seasonal mean"] = past.seasonal_mean(origins)
    batches = origins.split(model._batch_steps)
    baselines["ridge regression"] = torch.cat(
        [model._linear.predict(past, each) for each in batches]
    )
    if trees:
        before = encoding.signals(readings._replace(values=history))
        training = Past(before, model.window_, horizon, hindsight=True)
        baselines["boosted trees"] = last + _tree_changes(
            training, past, origins, model.random_state
        )
    point, quantiles = model._forecast(past, origins, history)
    values = readings.values[:, : past.channels]
    truth = values[origins[:, None] + torch.arange(horizon)]
    return Backtest(
        *(origins.numpy(), readings.timeline.times(), values),
        np.where(encoding.target_scale.varies.numpy(), truth, np.nan),
        point.numpy(),
        dict(zip(model._levels, quantiles.numpy(), strict=True)),
        {
            name: encoding.in_units(torch.where(each.isnan(), last, each), history).numpy()
            for name, each in baselines.items()
        },
    )


def _tree_changes(training: Past, past: Past, origins: Tensor, seed: Any) -> Tensor:
    """From the last value. Each channel has one model, which is told the step ahead."""
    horizon, sensors = past.horizon, past.signals.values.shape[2]
    known = training.usable(torch.arange(training.window, len(training.signals.values)))
    known = spread_evenly(known, max(128, 8 * _TREE_SAMPLES // sensors))
    batch, random = max(1, 2**16 // (horizon * sensors)), np.random.default_rng(seed)
    kept = _TREE_SAMPLES / (len(known) * horizon * sensors)
    changes = torch.zeros(len(origins), horizon, past.channels, sensors)
    for channel in range(past.channels):
        samples = []
        for some in known.split(batch):
            y = (training.truth(some) - training.last_value(some))[:, :, channel].flatten().numpy()
            taken = ~np.isnan(y) & (random.random(len(y)) < kept)
            samples.append((_tree_features(training, some, channel)[taken], y[taken]))
        x, y = map(np.concatenate, zip(*samples, strict=True))
        if len(y):
            trees = HistGradientBoostingRegressor(
                "absolute_error", early_stopping=False, random_state=seed
            ).fit(x, y)
            found = [
                trees.predict(_tree_features(past, some, channel)) for some in origins.split(batch)
            ]
            changes[:, :, channel] = torch.from_numpy(np.concatenate(found)).view(
                -1, horizon, sensors
            )
    return changes


def _tree_features(past: Past, origins: Tensor, channel: int) -> Array:
    """Those of ridge regression, with differences from the last value, which trees cannot form."""
    shared, by_step = past.table(origins)
    shared, by_step = shared[:, None, channel], by_step[:, :, channel]
    last, readings = shared[..., past.window - 1, None], past.reading_features
    shape = (*by_step.shape[:3], 1)
    columns = [shared[..., :readings] - last, shared[..., readings:], last, by_step, by_step - last]
    columns.append(torch.arange(past.horizon)[:, None, None].float())
    columns.append(past.signals.encoding.scale.center[channel, :, None].float())
    return torch.cat([each.expand(*shape[:3], -1) for each in columns], -1).flatten(0, 2).numpy()
