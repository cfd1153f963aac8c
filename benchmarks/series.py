"""Forecast and fill public series with the defaults, over several seeds, beside the baselines.

FOLDER holds series/los-loop (Zhao et al., 2019), series/flu-japan (Deng et al., 2020),
series/aqi36 (Yi et al., 2016) and signals/hungary_*.csv (UCI no. 580). Finished runs are kept in
runs/series. Times are only worth quoting from an idle machine.
"""

import argparse
import json
import os
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sortweave import estimators, evaluation, graphs

RUNS, OURS = Path("runs/series"), "graph network"
Scores = dict[str, dict[str, float]]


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


def los_quarter(folder: Path, seed: int) -> Scores:
    series = pd.read_csv(folder / "series/los-loop/los_speed.csv")
    graph = np.loadtxt(folder / "series/los-loop/los_adj.csv", delimiter=",")
    return backtest(series, graph, seed, horizon=3, origins=slice(12, None))


def flu(weeks: int, folder: Path, seed: int) -> Scores:
    series = pd.read_csv(folder / "series/flu-japan/japan.txt", header=None)
    graph = np.loadtxt(folder / "series/flu-japan/japan-adj.txt", delimiter=",")
    return backtest(series, graph, seed, horizon=weeks, test_share=0.3, last_step=True)


def chickenpox(weeks: int, folder: Path, seed: int) -> Scores:
    series = pd.read_csv(folder / "signals/hungary_chickenpox.csv", index_col=0)
    graph = graphs.read(folder / "signals/hungary_county_edges.csv", nodes=list(series))
    return backtest(series, graph, seed, horizon=weeks)


def air_quality(folder: Path, seed: int) -> Scores:
    given, truth = (
        pd.read_csv(folder / f"series/aqi36/pm25_{name}.txt", index_col=0, parse_dates=True)
        for name in ("missing", "ground")
    )
    tested = given.index.month.isin([3, 6, 9, 12])
    model = estimators.ReceptiveGraphImputer(random_state=seed)
    found = evaluation.evaluate(
        model, given[~tested], test=(given, truth[tested].reindex(given.index))
    )
    return errors(found.predictions, found.scores.index)


WORK: dict[str, Callable[[Path, int], Scores]] = {
    "los-hour": los_hour,
    "los-quarter": los_quarter,
    **{f"flu-{weeks}": partial(flu, weeks) for weeks in (3, 5, 10, 15)},
    **{f"chickenpox-{weeks}": partial(chickenpox, weeks) for weeks in (1, 4, 12)},
    "aqi": air_quality,
}


def run(name: str, folder: Path, seed: int) -> pd.DataFrame:
    if not (file := RUNS / f"{name}-{seed}.json").exists():
        start, scores = time.perf_counter(), WORK[name](folder, seed)
        scores[OURS]["seconds"] = time.perf_counter() - start
        file.write_text(json.dumps(scores))
    return pd.DataFrame(json.loads(file.read_text())).T


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", nargs="+", default=[""], help="the work whose names start so")
    options = parser.parse_args()
    RUNS.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore", UserWarning)
    for name in (name for name in WORK if name.startswith(tuple(options.only))):
        runs = pd.concat(run(name, options.folder, seed) for seed in range(options.seeds))
        table = runs.groupby(level=0, sort=False).agg(["mean", "std"]).round(3)
        print(f"\n{name}, {options.seeds} seeds\n{table.to_string(na_rep='')}", flush=True)
