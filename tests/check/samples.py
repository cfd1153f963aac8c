"""Small networks to check."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from sortweave import estimators


def detector(**options):
    return estimators.ReceptiveGraphDetector(**{"max_epochs": 2, "random_state": 0} | options)


def timed(values, step="h"):
    times = pd.date_range("2024-01-01", periods=len(values), freq=step, name="time")
    return pd.DataFrame(values, times, list("abcdefgh"[: values.shape[1]]))


def weather(rows=720, sensors=6, seed=0, noise=0.2, mean=15):
    """Temperatures with a daily cycle, each a little warmer than the one before."""
    random = np.random.default_rng(seed)
    slow = lfilter([0.4], [1, -0.97], random.normal(size=rows))
    shared = mean + slow + 4 * np.sin(np.arange(rows) / 24 * 2 * np.pi)
    values = shared[:, None] + np.arange(sensors) / 3 + random.normal(0, noise, (rows, sensors))
    return timed(values.round(2))


def rain(rows=1_440, seed=0):
    """Six gauges that share their storms, and are dry in most hours."""
    random = np.random.default_rng(seed)
    storms = (lfilter([0.45], [1, -0.9], random.normal(size=rows)) - 1).clip(0)
    caught = random.gamma(2, 1.5, (rows, 6)) * (random.random((rows, 6)) > 0.15)
    return timed((storms[:, None] * caught).round(1))


def checked(series, **options):
    """The flags and the faults."""
    model = detector(**options).fit(series)
    return model.flags(series), model.faults(series)


def assert_kept(flags, most_suspect=0.02):
    assert (flags.to_numpy() == 4).sum() == 0
    assert (flags.to_numpy() == 3).mean() <= most_suspect
