"""Find faults in public series with the detector's defaults, over several seeds.

FOLDER is as for series.py. Under series/ it also holds six records whose faults technicians have
marked, each as readings.csv and faulty.csv, and the raw table of the VLINDER network; results.md
credits them. The marks are only scored against. Finished runs are kept in runs/faults.
"""

import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from ioos_qc import qartod
from scipy.signal import lfilter
from series import OURS, Scores, dated, main, river, road
from sklearn.metrics import average_precision_score

from sortweave import data, estimators, evaluation
from sortweave._check._thresholds import thresholds_by_column

Network = tuple[pd.DataFrame, Any]

MARKED = {
    "logan": "temp,cond,ph,do",
    "logan-stage": "turb,stage",
    "gtm-estuary": "temp,cond,do,ph,depth",
    "queensland-rivers": "level,cond,tur",
    "madrid-ozone": None,
    "wind-mast": None,
}
SUSPECT, FAIL = 3, 4
FREEZE_ROWS = 12  # an hour of VLINDER's


def ioos_flags(series: pd.DataFrame) -> pd.DataFrame:
    """The worst flag of ioos_qc's three tests. It has no thresholds of its own, so every record
    gets the same rule. A reading is suspect at 4 and fails at 8 standard deviations from its
    column's mean. A spike is so at 2 and 5 times the 99th percentile of the changes, and a flat
    line at 3 and 6 rows or hours, whichever is longer."""
    times = series.index.tz_localize(None).to_numpy()
    unit = max(np.median(np.diff(times)) / np.timedelta64(1, "s"), 3_600)

    def flags(column: pd.Series) -> np.ndarray:
        x, jump = column.to_numpy(), column.diff().abs().quantile(0.99) or np.inf
        fail, suspect = (tuple(column.mean() + column.std() * np.array([-k, k])) for k in (8, 4))
        tests = [
            qartod.gross_range_test(x, fail, suspect),
            qartod.spike_test(x, 2 * jump, 5 * jump, method="differential"),
            qartod.flat_line_test(x, times, 3 * unit, 6 * unit, tolerance=1e-9),
        ]
        return np.array(qartod.qartod_compare(tests))

    return series.apply(flags)


def plain_scores(model: estimators.ReceptiveGraphDetector, table: pd.DataFrame) -> np.ndarray:
    """What the detector says before its network has run."""
    series = model._read(table)
    grades = model._plain.grades(series, thresholds_by_column(None, series.layout))
    return series.on_rows(grades.scores.reshape(series.values.shape))


def marked(name: str, folder: Path, seed: int) -> Scores:
    read = partial(data.read_series, channels=MARKED[name])
    series, marks = (read(folder / f"series/{name}/{file}.csv") for file in ("readings", "faulty"))
    seen = (series.notna() & marks.notna()).to_numpy()
    faulty = marks.to_numpy()[seen] == 1

    def figures(scores: Any, failing: float = 10) -> dict[str, float]:
        scores = np.nan_to_num(np.asarray(scores, float)[seen], nan=99)  # a code is emptied too
        return {
            "average_precision": average_precision_score(faulty, scores),
            "unmarked emptied %": 100 * (scores[~faulty] >= failing).mean(),
            "marked emptied %": 100 * (scores[faulty] >= failing).mean(),
        }

    detector = partial(estimators.ReceptiveGraphDetector, random_state=seed)
    others = dict.fromkeys(["Hampel filter", "regression on neighbours", "PCA"])
    found = evaluation.evaluate(detector(), series, test=(series, marks), baselines=others)
    model, flags = found.estimator, found.estimator.flags(series).to_numpy()[seen]
    return {
        OURS: figures(model.fault_scores(series))
        | {"unmarked suspect %": 100 * (flags[~faulty] == SUSPECT).mean()},
        "without OWA": figures(detector(owa_features=0).fit(series).fault_scores(series)),
        "plain tests": figures(plain_scores(model, series)),
        "ioos_qc": figures(ioos_flags(series), FAIL),
        "neighbours' median": found.scores.loc[
            "neighbours' median", ["average_precision"]
        ].to_dict(),
    }


def vlinder(folder: Path, seed: int) -> Scores:
    """A freeze is an hour or more in which a station repeats all its readings. Its daily total of
    rain does not count, since that is reset even then."""
    series = data.read_series(folder / "series/vlinder/readings.csv.gz")
    repeats = (series.drop(columns="rain_sum", level=0).diff() == 0).T.groupby(level=1).all().T
    lengths = repeats.apply(lambda own: own * own.groupby((~own).cumsum()).transform("sum"))
    frozen, wet = lengths >= FREEZE_ROWS, series["rain_rate"] > 0

    def figures(emptied: Any) -> dict[str, float]:
        emptied = pd.DataFrame(emptied, series.index, series.columns)

        def percent(channel: str, where: pd.DataFrame) -> float:
            return 100 * (emptied[channel] & where).sum().sum() / where.sum().sum()

        return {
            "frozen temperatures emptied %": percent("temp", frozen),
            "other temperatures emptied %": percent("temp", ~frozen),
            "other wet readings emptied %": percent("rain_rate", wet & ~frozen),
            "other calm readings emptied %": percent("wind", (series["wind"] == 0) & ~frozen),
        }

    model = estimators.ReceptiveGraphDetector(random_state=seed).fit(series)
    return {
        OURS: figures(model.flags(series) == FAIL) | {"faults": len(model.faults(series))},
        "plain tests": figures(plain_scores(model, series) >= 10),
        "ioos_qc": figures(ioos_flags(series) == FAIL),
    }


def planted(network: Callable[[Path], Network], folder: Path, seed: int) -> Scores:
    series, graph = network(folder)
    model = estimators.ReceptiveGraphDetector(graph, random_state=seed)
    found = evaluation.evaluate(model, series)
    scores, result = found.scores[["average_precision", "recall"]].to_dict("index"), found.to_dict()
    scores[OURS] |= {
        f"{k} sound %": 100 * result[f"{k}_sound_readings"] for k in ("flagged", "failed")
    }
    return scores


def without_graph(file: str, folder: Path) -> Network:
    return dated(folder / "series" / file), None


def shares(flags: pd.DataFrame) -> dict[str, float]:
    return {
        "suspect %": 100 * (flags == SUSPECT).mean(axis=None),
        "fail %": 100 * (flags == FAIL).mean(axis=None),
    }


def floods(folder: Path, seed: int) -> Scores:
    series, graph = river(folder)
    flags = estimators.ReceptiveGraphDetector(graph, random_state=seed).fit(series).flags(series)
    flow = series.sum(axis=1)
    return {OURS: shares(flags), "top 1% of days": shares(flags[flow >= flow.quantile(0.99)])}


def simulated(rows: int, sensors: int, seed: int, a_day: int = 24) -> pd.DataFrame:
    """A daily cycle, weather that nearby sensors share, slow local errors, and noise."""
    random, days = np.random.default_rng(seed), np.arange(rows)[:, None] / a_day

    def slow(columns: int) -> np.ndarray:
        return lfilter([0.25], [1, -0.97], random.normal(size=(rows, columns)), axis=0)

    distances = np.abs(np.arange(sensors) - np.linspace(0, sensors, 2 + sensors // 8)[:, None])
    values = slow(len(distances)) @ np.exp(-distances / 8) + np.sin(2 * np.pi * days)
    values += 0.2 * slow(sensors) + random.normal(0, 0.1, values.shape)
    times = pd.date_range("2024-01-01", periods=rows, freq=pd.Timedelta("1D") / a_day, name="time")
    return pd.DataFrame(values, times).add_prefix("s")


def sound(rows: int, sensors: int, folder: Path, seed: int) -> Scores:
    series = simulated(rows, sensors, seed)
    return {
        OURS: shares(estimators.ReceptiveGraphDetector(random_state=seed).fit(series).flags(series))
    }


def size(rows: int, folder: Path, seed: int) -> Scores:
    """The whole command on 100 sensors at 5 minutes."""
    with TemporaryDirectory() as scratch:
        simulated(rows, 100, seed, 288).round(3).to_csv(table := Path(scratch, "table.csv"))
        command = ["sortweave", "check", table, "--out", Path(scratch, "out"), "--quiet"]
        process = subprocess.Popen([sys.executable, "-m", *command], stdout=sys.stderr)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("The command failed.")
    return {OURS: {"processor s": usage.ru_utime + usage.ru_stime, "MiB": usage.ru_maxrss / 1024}}


WORK = {
    **{f"marked-{name}": partial(marked, name) for name in MARKED},
    "vlinder": vlinder,
    "aqi": partial(planted, partial(without_graph, "aqi36/pm25_ground.txt")),
    "los": partial(planted, road),
    "danube": partial(planted, river),
    "beijing": partial(planted, partial(without_graph, "beijing/pm25.csv")),
    "floods": floods,
    "sound": partial(sound, 4_000, 24),
    "size-million": partial(size, 10_000),
    "size-year": partial(size, 105_120),
}

if __name__ == "__main__":
    main(WORK, Path("runs/faults"), __doc__)
