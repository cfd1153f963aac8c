"""Write a simulated sensor network, for `make demo` to forecast. Nothing in it was measured.

Twelve gauges stand on a branching river. Each has a daily cycle, its own rain, and what its
upstream neighbours held two hours before. The folder gets their hourly levels and their links.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

GAUGES, HOURS, DELAY = 12, 24 * 28, 2


def simulate(seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    random, names = np.random.default_rng(seed), [f"gauge{n}" for n in range(GAUGES)]
    rain = random.exponential(3, (HOURS, GAUGES)) * (random.random((HOURS, GAUGES)) < 0.05)
    flow, links = lfilter([1], [1, -0.85], rain, axis=0), []
    for upstream in range(GAUGES - 1, 0, -1):
        downstream = (upstream - 1) // 2
        flow[DELAY:, downstream] += 0.8 * flow[:-DELAY, upstream]
        links.append((names[upstream], names[downstream]))
    times = pd.date_range("2024-05-01", periods=HOURS, freq="h", name="time")
    daily = 2 * np.sin(2 * np.pi * times.hour.to_numpy() / 24)[:, None]
    levels = pd.DataFrame(40 + daily + flow + random.normal(0, 0.2, flow.shape), times, names)
    gaps = random.random(flow.shape) < 0.02
    return levels.mask(gaps).round(2), pd.DataFrame(links, columns=["from", "to"])


if __name__ == "__main__":
    (folder := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    levels, links = simulate()
    levels.to_csv(folder / "simulated_levels.csv")
    links.to_csv(folder / "simulated_links.csv", index=False)
