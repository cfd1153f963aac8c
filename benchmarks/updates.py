"""Add a day at a time to a checked folder: how long that takes, and what it costs in accuracy.

FOLDER is as for faults.py. Finished runs are kept in runs/updates. Time on an idle machine.
"""

import subprocess
import sys
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
from faults import FAIL, MARKED, simulated
from series import OURS, Scores, main
from sklearn.metrics import average_precision_score

from sortweave import daily, data, estimators
from sortweave._daily._folder import History

DAYS = 5  # that are timed


def marked(name: str, folder: Path, seed: int) -> Scores:
    """Fit on the first half, and score the second: as the updates left it, and all at once."""
    read = partial(data.read_series, channels=MARKED[name])
    series, marks = (read(folder / f"series/{name}/{file}.csv") for file in ("readings", "faulty"))
    later = series.index >= series.index[len(series) // 2].normalize()
    with TemporaryDirectory() as scratch:
        detector = estimators.ReceptiveGraphDetector(random_state=seed)
        daily.check(series[~later], scratch, detector=detector)
        for _, day in series[later].groupby(series.index[later].normalize()):
            daily.update(scratch, day)
        history = History.open(Path(scratch))
    found, model = history.found, history.model
    names = [" ".join(key) if isinstance(key, tuple) else key for key in series]
    columns = list(map(found.series.layout.column_names.index, names))
    by_day = [found.on_rows(each)[:, columns] for each in (found.scores, found.flags)]
    at_once = [each.to_numpy() for each in (model.fault_scores(series), model.flags(series))]
    seen = (series.notna() & marks.notna()).to_numpy() & later[:, None]
    faulty = marks.to_numpy()[seen] == 1

    def figures(scores: np.ndarray, flags: np.ndarray) -> dict[str, float]:
        return {
            "average_precision": average_precision_score(
                faulty, np.nan_to_num(scores[seen], nan=99)
            ),
            "unmarked emptied %": 100 * (flags[seen][~faulty] == FAIL).mean(),
            "other flags %": 100 * (flags != at_once[1])[seen].mean(),
        }

    return {OURS: figures(*by_day), "at once": figures(*at_once)}


def seconds(*words: object) -> float:
    start = perf_counter()
    command = [sys.executable, "-m", "sortweave", *map(str, words)]
    subprocess.run(command, check=True, capture_output=True)
    return perf_counter() - start


def timed(sensors: int, a_day: int, folder: Path, seed: int) -> Scores:
    """A year is checked. Then `predict` and `update` take turns on each further day."""
    year = 365 * a_day
    series = simulated(year + DAYS * a_day, sensors, seed, a_day).round(3)
    with TemporaryDirectory() as scratch:
        table, out = Path(scratch, "table.csv"), Path(scratch, "out")
        series[:year].to_csv(table)
        check, days = seconds("check", table, "--out", out), []
        for start in range(year, len(series), a_day):
            series[start : start + a_day].to_csv(table)
            days.append((seconds("predict", out, table), seconds("update", out, table)))
    update = median(each for _, each in days)
    ratios = {"of predict": median(ours / its for its, ours in days), "of check": update / check}
    return {OURS: {"s": update, **ratios}}


WORK = {
    **{f"marked-{name}": partial(marked, name) for name in MARKED},
    "time-hourly": partial(timed, 20, 24),
    "time-minutes": partial(timed, 100, 288),
}

if __name__ == "__main__":
    main(WORK, Path("runs/updates"), __doc__)
