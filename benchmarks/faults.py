"""Find faults in public series with the detector's defaults, over several seeds.

FOLDER is as for series.py, and also holds series/logan (Jones, Jones and Horsburgh, 2022). Finished
runs are kept in runs/faults.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from series import OURS, Scores, dated, main, river, road

from sortweave import data, estimators, evaluation

Network = tuple[pd.DataFrame, Any]


def scores_of(found: evaluation.Evaluation) -> Scores:
    scores = found.scores[["average_precision", "recall"]].to_dict("index")
    scores[OURS]["flagged sound"] = found.to_dict()["flagged_sound_readings"]
    return scores


def logan(folder: Path, seed: int) -> Scores:
    """The technicians' marks are only scored against."""
    read = partial(data.read_series, channels=["temp", "cond", "ph", "do"], missing=-9999)
    series, marks = (read(folder / f"series/logan/{name}.csv") for name in ("readings", "faulty"))
    model = estimators.ReceptiveGraphDetector(random_state=seed)
    return scores_of(evaluation.evaluate(model, series, test=(series, marks)))


def planted(network: Callable[[Path], Network], folder: Path, seed: int) -> Scores:
    series, graph = network(folder)
    model = estimators.ReceptiveGraphDetector(graph, random_state=seed)
    return scores_of(evaluation.evaluate(model, series))


def without_graph(file: str, folder: Path) -> Network:
    return dated(folder / "series" / file), None


def flagged(series: pd.DataFrame, graph: Any, seed: int) -> pd.DataFrame:
    model = estimators.ReceptiveGraphDetector(graph, random_state=seed)
    return model.fit_transform(series).isna() & series.notna()


def floods(folder: Path, seed: int) -> Scores:
    series, graph = river(folder)
    faulty, flow = flagged(series, graph, seed).mean(axis=1), series.sum(axis=1)
    top = flow >= flow.quantile(0.99)
    return {OURS: {"top days %": 100 * faulty[top].mean(), "others %": 100 * faulty[~top].mean()}}


def simulated(rows: int, sensors: int, seed: int) -> pd.DataFrame:
    """A daily cycle, weather that nearby sensors share, slow local errors, and noise."""
    random, hours = np.random.default_rng(seed), np.arange(rows)[:, None]

    def slow(columns: int) -> np.ndarray:
        return lfilter([0.25], [1, -0.97], random.normal(size=(rows, columns)), axis=0)

    distances = np.abs(np.arange(sensors) - np.linspace(0, sensors, 2 + sensors // 8)[:, None])
    values = slow(len(distances)) @ np.exp(-distances / 8) + np.sin(2 * np.pi * hours / 24)
    values += 0.2 * slow(sensors) + random.normal(0, 0.1, values.shape)
    return pd.DataFrame(values, pd.date_range("2024-01-01", periods=rows, freq="h"))


def sound(rows: int, sensors: int, folder: Path, seed: int) -> Scores:
    faulty = flagged(simulated(rows, sensors, seed), None, seed)
    return {OURS: {"flagged %": 100 * faulty.to_numpy().mean()}}


WORK = {
    "logan": logan,
    "aqi": partial(planted, partial(without_graph, "aqi36/pm25_ground.txt")),
    "los": partial(planted, road),
    "danube": partial(planted, river),
    "beijing": partial(planted, partial(without_graph, "beijing/pm25.csv")),
    "floods": floods,
    "sound": partial(sound, 4_000, 24),
    "sound-rows-x10": partial(sound, 40_000, 24),
    "sound-sensors-x10": partial(sound, 4_000, 240),
}

if __name__ == "__main__":
    main(WORK, Path("runs/faults"), __doc__)
