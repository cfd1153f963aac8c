"""Simulated networks of each quantity, hourly."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter


def frame(values, freq="h"):
    times = pd.date_range("2024-01-01", periods=len(values), freq=freq, name="time")
    return pd.DataFrame(values, times, [chr(97 + i) for i in range(values.shape[1])])


def weather(random, rows, sensors=1, memory=0.9):
    """Slow noise with a deviation of 1."""
    noise = random.normal(size=(rows, sensors))
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], noise, axis=0)


def daily(rows):
    return np.sin(2 * np.pi * np.arange(rows)[:, None] / 24)


def temperature(random, rows, sensors):
    shared = 4 + 4 * daily(rows) + 3 * weather(random, rows, memory=0.97)
    return (shared + random.normal(size=sensors) + 0.4 * weather(random, rows, sensors)).round(2)


def humidity(random, rows, sensors):
    shared = 88 - 14 * daily(rows) + 6 * weather(random, rows)
    return (shared + random.normal(0, 2, (rows, sensors))).clip(0, 100).round(1)


def rain(random, rows, sensors):
    """Dry in about 85% of the hours. The gauges share their storms, and not their sizes."""
    storms = weather(random, rows, memory=0.8)
    wet = (storms > np.quantile(storms, 0.8)) & (random.random((rows, sensors)) < 0.75)
    return (wet * (0.1 + random.gamma(0.8, 2, (rows, sensors)))).round(1)


def north_wind(random, rows, sensors):
    shared = 10 * weather(random, rows)
    return (shared + random.normal(0, 6, (rows, sensors))).round() % 360


def veering_wind(random, rows, sensors):
    shared = random.normal(0, 15, (rows, 1)).cumsum(0)
    return (shared + random.normal(0, 8, (rows, sensors))).round() % 360


def meter(random, rows, sensors):
    use = (2 + daily(rows)) * random.gamma(6, 1 / 6, (rows, sensors))
    return (random.uniform(1_000, 9_000, sensors) + use.cumsum(0)).round(2)


def daily_rain(random, rows, sensors):
    """A total that starts again each midnight."""
    amounts = frame(rain(random, rows, sensors))
    return amounts.groupby(amounts.index.date).cumsum().round(1).to_numpy()


def pump(random, rows, sensors):
    return (daily(rows) + 0.5 * weather(random, rows, sensors) > 0.3).astype(float)


def modes(random, rows, sensors):
    held = random.choice([0.0, 2, 3, 7], (rows // 6 + 1, sensors))
    return held.repeat(6, 0)[:rows]


def with_stretches_hidden(table, random, share=0.1, lengths=(1, 30)):
    hidden = np.zeros(table.shape, bool)
    while hidden.mean() < share:
        start, column = random.integers(table.shape)
        hidden[start : start + random.integers(lengths[0], lengths[1] + 1), column] = True
    return table.mask(hidden)
