"""Forecast and fill public series with the defaults, over several seeds, beside the baselines.

FOLDER holds series/los-loop (Zhao et al., 2019), series/flu-japan (Deng et al., 2020),
series/aqi36 (Yi et al., 2016), series/danube (Asadi et al., 2015), series/beijing (UCI no. 501),
series/bus (PyTorch Geometric Temporal) and signals/hungary_*.csv (UCI no. 580). Finished runs are
kept in runs/series. Times are only worth quoting from an idle machine.
"""

import argparse
import json
import os
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sortweave import estimators, evaluation, graphs

RUNS, OURS = Path("runs/series"), "graph network"
Scores = dict[str, dict[str, float]]
Work = Callable[[Path, int], Scores]


def errors(predictions: pd.DataFrame, models: Iterable[str]) -> Scores:
    gaps = {model: predictions[model] - predictions.truth for model in models}
    scores = {m: {"mae": e.abs().mean(), "rmse": (e**2).mean() ** 0.5} for m, e in gaps.items()}
    if f"{OURS}_q0.1" in predictions:
        band = predictions[f"{OURS}_q0.1"], predictions[f"{OURS}_q0.9"]
        scores[OURS]["coverage"] = predictions.truth.between(*band).mean()
    return scores


def backtest(
    series: pd.DataFrame,
    graph: Any,
    seed: int,
    *,
    horizon: int,
    test_share: float = 0.2,
    origins: slice = slice(None),
    last_step: bool = False,
) -> Scores:
    """A protocol may score only some of the `origins`, or only the `last_step`."""
    model = estimators.ReceptiveGraphForecaster(graph, horizon=horizon, random_state=seed)
    found = evaluation.evaluate(model, series, test_share=test_share)
    rows = found.predictions
    rows = rows[rows.origin.isin(rows.origin.unique()[origins])]
    return errors(rows[rows.step == horizon] if last_step else rows, found.scores.index)


def los_hour(folder: Path, seed: int) -> Scores:
    """The whole command, with both its fits and its report."""
    files, out = folder / "series/los-loop", RUNS / f"los-hour-{seed}"
    command = [sys.executable, "-m", "sortweave", "forecast", files / "los_speed.csv"]
    command += ["--graph", files / "los_adj.csv", "--horizon", 12, "--seed", seed, "--out", out]
    process = subprocess.Popen([*map(str, command), "--overwrite", "--quiet"], stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("The command failed.")
    result = json.loads((out / "result.json").read_text())
    scores = {k: {m: each[m] for m in ("mae", "rmse")} for k, each in result["scores"].items()}
    scores[OURS] |= {
        "coverage": result["band"]["coverage"],
        "MiB": usage.ru_maxrss / 1024,
    }
    return scores


def road(folder: Path) -> tuple[pd.DataFrame, np.ndarray]:
    series = pd.read_csv(folder / "series/los-loop/los_speed.csv")
    return series, np.loadtxt(folder / "series/los-loop/los_adj.csv", delimiter=",")


def los_quarter(folder: Path, seed: int) -> Scores:
    return backtest(*road(folder), seed, horizon=3, origins=slice(12, None))


def flu(weeks: int, folder: Path, seed: int) -> Scores:
    series = pd.read_csv(folder / "series/flu-japan/japan.txt", header=None)
    graph = np.loadtxt(folder / "series/flu-japan/japan-adj.txt", delimiter=",")
    return backtest(series, graph, seed, horizon=weeks, test_share=0.3, last_step=True)


def chickenpox(weeks: int, folder: Path, seed: int) -> Scores:
    series = pd.read_csv(folder / "signals/hungary_chickenpox.csv", index_col=0)
    graph = graphs.read(folder / "signals/hungary_county_edges.csv", nodes=list(series))
    return backtest(series, graph, seed, horizon=weeks)


def dated(file: Path) -> pd.DataFrame:
    return pd.read_csv(file, index_col=0, parse_dates=True)


def river(folder: Path) -> tuple[pd.DataFrame, graphs.Graph]:
    series = dated(folder / "series/danube/discharge.csv")
    return series, graphs.read(folder / "series/danube/edges.csv", nodes=list(series))


def danube(folder: Path, seed: int) -> Scores:
    return backtest(*river(folder), seed, horizon=3, origins=slice(None, None, 3))


def beijing(folder: Path, seed: int) -> Scores:
    series = dated(folder / "series/beijing/pm25.csv")
    return backtest(series, None, seed, horizon=12, origins=slice(None, None, 7))


def buses(folder: Path, seed: int) -> Scores:
    series = dated(folder / "series/bus/boardings.csv")
    return backtest(series, None, seed, horizon=24, origins=slice(None, None, 5))


def with_gaps(series: pd.DataFrame) -> pd.DataFrame:
    """The Danube has no gaps, so a tenth of it is hidden: single days, and 3 to 30 in a row."""
    random = np.random.default_rng(0)
    hidden = random.random(series.shape) < 0.02
    while hidden.mean() < 0.1:
        start, gauge = random.integers(series.shape)
        hidden[start : start + random.integers(3, 31), gauge] = True
    return series.mask(hidden)


def danube_gaps(folder: Path, seed: int) -> Scores:
    series, graph = river(folder)
    model, given = estimators.ReceptiveGraphImputer(graph, random_state=seed), with_gaps(series)
    found = evaluation.evaluate(model, given, test=(given, series))
    return errors(found.predictions, found.scores.index)


def air_quality(folder: Path, seed: int) -> Scores:
    given, truth = (
        dated(folder / f"series/aqi36/pm25_{name}.txt") for name in ("missing", "ground")
    )
    tested = given.index.month.isin([3, 6, 9, 12])
    model = estimators.ReceptiveGraphImputer(random_state=seed)
    found = evaluation.evaluate(
        model, given[~tested], test=(given, truth[tested].reindex(given.index))
    )
    return errors(found.predictions, found.scores.index)


WORK: dict[str, Work] = {
    "los-hour": los_hour,
    "los-quarter": los_quarter,
    "danube": danube,
    "beijing": beijing,
    "buses": buses,
    **{f"flu-{weeks}": partial(flu, weeks) for weeks in (3, 5, 10, 15)},
    **{f"chickenpox-{weeks}": partial(chickenpox, weeks) for weeks in (1, 4, 12)},
    "aqi": air_quality,
    "gaps-danube": danube_gaps,
}


def run(work: Work, folder: Path, seed: int, file: Path) -> pd.DataFrame:
    if not file.exists():
        start, scores = time.perf_counter(), work(folder, seed)
        scores[OURS]["seconds"] = time.perf_counter() - start
        file.write_text(json.dumps(scores))
    return pd.DataFrame(json.loads(file.read_text())).T


def main(works: Mapping[str, Work], kept: Path, description: str) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", nargs="+", default=[""], help="the work whose names start so")
    options = parser.parse_args()
    kept.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore", UserWarning)
    for name in (name for name in works if name.startswith(tuple(options.only))):
        runs = pd.concat(
            run(works[name], options.folder, seed, kept / f"{name}-{seed}.json")
            for seed in range(options.seeds)
        )
        table = runs.groupby(level=0, sort=False).agg(["mean", "std"]).round(3)
        print(f"\n{name}, {options.seeds} seeds\n{table.to_string(na_rep='')}", flush=True)


if __name__ == "__main__":
    main(WORK, RUNS, __doc__)
