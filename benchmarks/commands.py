"""Time whole commands against another checkout, turn by turn.

FOLDER holds signals/ and series/ as for signals.py and series.py. SORTWEAVE_DATA leads to MNIST.
"""

import argparse
import shlex
import tempfile
from pathlib import Path
from statistics import median

from _timing import command_cost, median_ratio

COMMANDS = {
    "quickstart": "study quickstart",
    "fit, robot": "fit {folder}/signals/sensor_readings_24.data --target OUTPUT --split time",
    "forecast, Los-loop": "forecast {folder}/series/los-loop/los_speed.csv --horizon 12 "
    "--graph {folder}/series/los-loop/los_adj.csv",
    "forecast, Danube": "forecast {folder}/series/danube/discharge.csv --horizon 3 "
    "--graph {folder}/series/danube/edges.csv",
    "impute, AQI-36": "impute {folder}/series/aqi36/pm25_missing.txt",
    "MNIST study": "study scrambled-mnist --scale small --seeds 1 --set data.train_limit=1500 "
    "--set data.test_limit=500",
}
WARM_UP = {"study": " --seeds 1 --set training.epochs=1"}


def seconds(checkout: Path, arguments: str) -> float:
    with tempfile.TemporaryDirectory() as out:
        return command_cost(checkout, [*shlex.split(arguments), "--out", out])[0]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="the other checkout")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=3, help="after one that fills the caches")
    parser.add_argument("--only", nargs="+", choices=list(COMMANDS), default=list(COMMANDS))
    given, here = parser.parse_args(), Path(__file__).parents[1]
    for name in given.only:
        times: dict[Path, list[float]] = {here: [], given.other: []}
        for number in range(1 + given.rounds):
            for checkout in reversed(times) if number % 2 else times:
                line = COMMANDS[name].format(folder=shlex.quote(str(given.folder)))
                times[checkout].append(
                    seconds(
                        checkout,
                        line
                        if number
                        else line + WARM_UP.get(line.split()[0], " --set max_epochs=1"),
                    )
                )
        ours, theirs = (each[1:] for each in times.values())
        print(
            f"{name}: {median(ours):.1f} s, {median_ratio(ours, theirs):.2f}x",
            ours,
            theirs,
            flush=True,
        )
