"""Write a simulated sensor network, for `make demo`. Nothing in it was measured.

Twelve gauges stand on a branching river. Each has a daily cycle, the region's rain and some of its
own, and what its upstream neighbours held two hours before. Four faults are planted. The folder
gets the hourly levels, the links, and a list of those faults.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

GAUGES, HOURS, DELAY = 12, 24 * 28, 2


def simulate(random: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    names = [f"gauge{n}" for n in range(GAUGES)]
    storms = random.exponential(2, (HOURS, 1)) * (random.random((HOURS, 1)) < 0.05)
    rain = storms * random.uniform(0.8, 1.2, (HOURS, GAUGES)) + random.exponential(
        0.1, (HOURS, GAUGES)
    )
    flow, links = lfilter([1], [1, -0.85], rain, axis=0), []
    for upstream in range(GAUGES - 1, 0, -1):
        downstream = (upstream - 1) // 2
        flow[DELAY:, downstream] += 0.4 * flow[:-DELAY, upstream]
        links.append((names[upstream], names[downstream]))
    times = pd.date_range("2024-05-01", periods=HOURS, freq="h", name="time")
    daily = 2 * np.sin(2 * np.pi * times.hour.to_numpy() / 24)[:, None]
    levels = pd.DataFrame(40 + daily + flow + random.normal(0, 0.2, flow.shape), times, names)
    gaps = random.random(flow.shape) < 0.02
    return levels.mask(gaps), pd.DataFrame(links, columns=["from", "to"])


def plant_faults(levels: pd.DataFrame) -> pd.DataFrame:
    """Change the levels in place, and return a list of what was done."""
    faults = [
        ("gauge2", 100, 148, "stuck", lambda readings: readings.dropna().iloc[0]),
        ("gauge5", 250, 346, "offset", lambda readings: readings + 3),
        ("gauge7", 400, 520, "drift", lambda readings: readings - np.linspace(0, 5, 120)),
        ("gauge9", 660, 661, "spike", lambda readings: readings * 10),
    ]
    rows = []
    for gauge, start, stop, kind, change in faults:
        times = levels.index[start:stop]
        levels.loc[times, gauge] = change(levels.loc[times, gauge])
        rows.append({"sensor": gauge, "start": times[0], "end": times[-1], "kind": kind})
    return pd.DataFrame(rows)


if __name__ == "__main__":
    (folder := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    levels, links = simulate(np.random.default_rng(0))
    plant_faults(levels).to_csv(folder / "planted_faults.csv", index=False)
    levels.round(2).to_csv(folder / "simulated_levels.csv")
    links.to_csv(folder / "simulated_links.csv", index=False)
