"""Small series with known properties."""

from types import SimpleNamespace

import numpy as np
import pandas as pd

from sortweave.estimators import ReceptiveGraphForecaster, ReceptiveGraphImputer

SMALL = {"members": 1, "max_epochs": 2, "maps": 8, "blocks": 1, "random_state": 0}


def waves(rows=160, sensors=4, start="2024-01-01", freq="h", seed=0, **options):
    """A daily wave that reaches each sensor an hour after the one before."""
    steps, noise = (
        np.arange(rows)[:, None],
        np.random.default_rng(seed).normal(size=(rows, sensors)),
    )
    values = 50 + 10 * np.sin(2 * np.pi * (steps - np.arange(sensors)) / 24) + noise
    index = pd.date_range(start, periods=rows, freq=freq, name="time", **options)
    return pd.DataFrame(values.round(2), index, [chr(97 + i) for i in range(sensors)])


def with_gaps(frame, fraction=0.1, seed=0):
    return frame.mask(np.random.default_rng(seed).random(frame.shape) < fraction)


def forecaster(graph=None, **options):
    return ReceptiveGraphForecaster(graph, **SMALL | {"horizon": 3} | options)


def imputer(graph=None, **options):
    return ReceptiveGraphImputer(graph, **SMALL | options)


def backtest(model, series, first):
    """A fitted model's forecasts from each origin on from step `first`."""
    history = model._history(model._signals(model._read(series), hindsight=False))
    point, quantiles = model._forecast(history, origins := history.test_origins(first))
    return SimpleNamespace(point=point, quantiles=quantiles, truth=history.readings(origins))
