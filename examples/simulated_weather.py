"""Write a simulated network of weather stations, for `make demo`. Nothing in it was measured.

Eight stations stand in a row from west to east, and weather takes an hour from one pair to the
next. Each reports its temperature, its rain and the wind's direction, which is mostly northerly and
so often passes from 359 to 0. The folder gets four weeks of hours, the day after them, and a list
of the faults that were planted in both.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

STATIONS = ["airport", "bridge", "campus", "dam", "farm", "harbour", "hill", "park"]
TIMES = pd.date_range("2024-05-01", periods=29 * 24, freq="h", name="time")
LAST_DAY = TIMES[-24]

# The station, the channel, the first and the last hour, the kind, and how the readings change.
FAULTS = [
    ("bridge", "temperature", "05-05 04:00", "05-07 03:00", "stuck", lambda x: x.iloc[0]),
    ("farm", "temperature", "05-11 10:00", "05-15 09:00", "offset", lambda x: x + 4),
    ("hill", "wind_direction", "05-17 16:00", "05-19 15:00", "stuck", lambda x: x.iloc[0]),
    ("dam", "temperature", "05-21 08:00", "05-21 19:00", "silent", lambda x: -9999),
    ("park", "temperature", "05-25 12:00", "05-25 12:00", "spike", lambda x: x * 10),
    ("campus", "temperature", "05-29 06:00", "05-29 23:00", "stuck", lambda x: x.iloc[0]),
]


def passing_weather(random: np.random.Generator, memory: float) -> np.ndarray:
    """A smooth signal of (hours, stations) with a deviation of 1, which travels east."""
    delays = np.arange(len(STATIONS)) // 2
    shocks = random.normal(0, np.sqrt(1 - memory**2), len(TIMES) + delays.max())
    signal = lfilter([1], [1, -memory], shocks)
    return signal[np.arange(len(TIMES))[:, None] + delays.max() - delays]


def simulate(random: np.random.Generator) -> pd.DataFrame:
    """A row for each hour, and a column for each channel and station."""
    shape = (len(TIMES), len(STATIONS))
    daily = 4 * np.sin(2 * np.pi * (TIMES.hour.to_numpy()[:, None] - 9) / 24)
    climate = random.uniform(13, 17, len(STATIONS))
    temperature = climate + daily + 2 * passing_weather(random, 0.99) + random.normal(0, 0.2, shape)
    showers = np.maximum(passing_weather(random, 0.85) - 1, 0)
    rain = 4 * showers * random.uniform(0.6, 1.4, shape)
    wind = 350 + 45 * passing_weather(random, 0.97) + random.normal(0, 6, shape)
    channels = {
        "temperature": temperature.round(1),
        "rain": rain.round(1),
        "wind_direction": wind.round() % 360,
    }
    frames = {name: pd.DataFrame(values, TIMES, STATIONS) for name, values in channels.items()}
    return pd.concat(frames, axis=1, names=[None, "station"])


def plant_faults(readings: pd.DataFrame) -> pd.DataFrame:
    """Change the readings in place, and return a list of what was done."""
    rows = []
    for station, channel, first, last, kind, change in FAULTS:
        start, end = f"2024-{first}", f"2024-{last}"
        cells = (slice(start, end), (channel, station))
        readings.loc[cells] = change(readings.loc[cells])
        rows.append((station, channel, start, end, kind))
    return pd.DataFrame(rows, columns=["sensor", "channel", "start", "end", "kind"])


if __name__ == "__main__":
    (folder := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    readings = simulate(np.random.default_rng(0))
    plant_faults(readings).to_csv(folder / "planted_faults.csv", index=False)
    table = readings.stack("station", future_stack=True).round(1).reset_index()
    table[table.time < LAST_DAY].to_csv(folder / "stations.csv", index=False)
    table[table.time >= LAST_DAY].to_csv(folder / "next_day.csv", index=False)
