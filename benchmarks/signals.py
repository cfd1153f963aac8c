"""Run `sortweave fit` with its defaults on eight public data sets, over several seeds.

SIGNALS holds sensor_readings_24.data (UCI no. 194), hungary_chickenpox.csv and
hungary_county_edges.csv (UCI no. 580), and pines/ (from brain-bzh/MCNN). TRIALS holds natops.npz
(x_train and x_test of (trials, frames, joints, axes), y_train, y_test and joint) and myo.npz (emg
of (subjects, sessions, recordings, steps, electrodes), length and label); and motor.npz
(PhysioNet), p300.npz (muse-lsl) and ering.npz (the UEA archive), each with X of (trials, sensors,
times), y, and the test fold, where -1 only trains.

Each run is a command of its own, and is timed whole. Finished runs are not repeated.
"""

import argparse
import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from _timing import command_cost

HERE, RUNS = Path(__file__).parents[1], Path("runs/signals").absolute()
SEEDS = {
    "robot": 5,
    "pines": 10,
    "chickenpox": 5,
    "natops": 5,
    "myo": 3,
    "motor": 3,
    "p300": 3,
    "ering": 3,
}
TABLES = {
    "robot": "sensor_readings_24.data --target OUTPUT --split time",
    "pines": (
        "pines/X_train_vol16_1_5.npy --labels pines/y_train_vol16_1_5.npy "
        "--test pines/X_test_vol16_1_5.npy --test-labels pines/y_test_vol16_1_5.npy "
        "--graph pines/iaps-radius-small"
    ),
    "chickenpox": (
        "hungary_chickenpox.csv --target BUDAPEST --split time --graph hungary_county_edges.csv"
    ),
}


def write_trials(name: str, trials: list[np.ndarray], labels: np.ndarray, names: list[str]) -> str:
    """As a scientist would hold them: a row for each step, with its trial and its label."""
    frames = (
        pd.DataFrame(steps.reshape(len(steps), -1), columns=names).assign(trial=number, label=label)
        for number, (steps, label) in enumerate(zip(trials, labels, strict=True))
    )
    pd.concat(frames).to_csv(RUNS / f"{name}.csv", index=False)
    return f"{name}.csv"


def natops(folder: Path) -> Iterator[str]:
    data = np.load(folder / "natops.npz")
    names = [f"{joint}_{axis}" for joint in data["joint"] for axis in "xyz"]
    train, test = (
        write_trials(f"natops-{part}", list(data[f"x_{part}"]), data[f"y_{part}"], names)
        for part in ("train", "test")
    )
    yield f"{train} --test {test} --target label --trial trial --channels x,y,z"


def myo(folder: Path) -> Iterator[str]:
    """A model for each subject, which learns from one session and is tested on the other two."""
    data, names = np.load(folder / "myo.npz"), [f"e{number}" for number in range(8)]
    for subject, (emg, lengths) in enumerate(zip(data["emg"], data["length"], strict=True)):
        whole = [emg[place][:length] for place, length in np.ndenumerate(lengths)]
        count = len(labels := data["label"])
        train = write_trials(f"myo-{subject}-train", whole[:count], labels, names)
        test = write_trials(f"myo-{subject}-test", whole[count:], np.tile(labels, 2), names)
        yield f"{train} --test {test} --target label --trial trial --window 52 --stride 5"


def in_folds(name: str, folder: Path) -> Iterator[str]:
    """A model for each of the file's own test folds."""
    data = np.load(folder / f"{name}.npz")
    trials, names = data["X"].swapaxes(1, 2), [f"s{n}" for n in range(data["X"].shape[1])]
    for fold in np.unique(data["fold"][data["fold"] >= 0]):
        tested = data["fold"] == fold
        train, test = (
            write_trials(f"{name}-{fold}-{part}", list(trials[rows]), data["y"][rows], names)
            for part, rows in [("train", ~tested), ("test", tested)]
        )
        yield f"{train} --test {test} --target label --trial trial"


def fitted(arguments: str, folder: Path, seed: int, out: Path) -> pd.DataFrame:
    """Each model's scores, and the seconds of the whole command."""
    if not (timing := out / "seconds.txt").exists():
        options = ["--seed", str(seed), "--out", str(out), "--overwrite", "--quiet"]
        cost = command_cost(HERE, ["fit", *arguments.split(), *options], folder)
        timing.write_text(str(cost.seconds))
    scores = pd.DataFrame(json.loads((out / "result.json").read_text())["scores"]).T
    shown = scores.columns.intersection(["accuracy", "balanced_accuracy", "roc_auc", "r2", "mae"])
    return scores[shown].assign(seconds=float(timing.read_text()))


def compare_costs(other: Path) -> None:
    """On 100,000 simulated rows: a smooth rule, and one of thresholds, which calls for bins."""
    random = np.random.default_rng(0)
    x = random.normal(size=(100_000, 100))
    x = (x + np.roll(x, 1, 1)).round(3)
    tables = {
        "smooth": (x, np.sin(x[:, 0]) + x[:, 5:40].mean(1) * 4 > random.normal(size=len(x))),
        "thresholds": (x[:, :24], (abs(x[:, 0] - 0.3) < 0.4) ^ (x[:, 3] > 1.1) ^ (x[:, 9] < 0.2)),
    }
    for name, (signals, labels) in tables.items():
        pd.DataFrame(signals).add_prefix("s").assign(y=labels).to_csv(
            RUNS / "large.csv", index=False
        )
        line = ["fit", "large.csv", "--target", "y", "--overwrite"]
        ours, theirs = (command_cost(each, line, RUNS) for each in (HERE, other))
        print(
            f"{name}, {signals.shape[1]} columns: "
            f"{ours.seconds:.0f} s, {ours.seconds / theirs.seconds:.2f}x; "
            f"{ours.mebibytes:,.0f} MiB, {ours.mebibytes / theirs.mebibytes:.2f}x",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("signals", type=Path)
    parser.add_argument("trials", type=Path)
    parser.add_argument("--only", nargs="*", choices=list(SEEDS), default=list(SEEDS))
    parser.add_argument("--seeds", type=int, help="By default from 3 to 10.")
    parser.add_argument("--against", type=Path, help="Another checkout, for a large table's cost.")
    given = parser.parse_args()
    RUNS.mkdir(parents=True, exist_ok=True)
    for name in given.only:
        if name in TABLES:
            folder, commands = given.signals, [TABLES[name]]
        else:
            write = {"natops": natops, "myo": myo}.get(name, partial(in_folds, name))
            folder, commands = RUNS, list(write(given.trials))
        seeds = range(given.seeds or SEEDS[name])
        runs = {
            (seed, part): fitted(arguments, folder, seed, RUNS / f"{name}-{part}-{seed}")
            for seed in seeds
            for part, arguments in enumerate(commands)
        }
        by_seed = pd.concat(runs).groupby(level=[0, 2], sort=False).mean()
        table = by_seed.groupby(level=1, sort=False).agg(["mean", "std"])
        print(f"\n{name}, {len(seeds)} seeds\n{table.round(4).to_string()}\n", flush=True)
    if given.against:
        compare_costs(given.against)


if __name__ == "__main__":
    main()
