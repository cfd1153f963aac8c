"""Fit three public data sets with the defaults, over several seeds, beside the baselines.

FOLDER holds sensor_readings_24.data (UCI no. 194), hungary_chickenpox.csv and
hungary_county_edges.csv (UCI no. 580), and pines/ (from brain-bzh/MCNN).
"""

import argparse
import json
import shlex
from contextlib import chdir
from pathlib import Path

import pandas as pd

from sortweave._cli import app

COMMANDS = {
    "robot": (5, "sensor_readings_24.data --target OUTPUT --split time"),
    "chickenpox": (
        5,
        "hungary_chickenpox.csv --target BUDAPEST --split time --graph hungary_county_edges.csv",
    ),
    "pines": (
        10,
        "pines/X_train_vol16_1_5.npy --labels pines/y_train_vol16_1_5.npy "
        "--test pines/X_test_vol16_1_5.npy --test-labels pines/y_test_vol16_1_5.npy "
        "--graph pines/iaps-radius-small",
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder, runs = parser.parse_args().folder, Path("runs/signals").absolute()
    for name, (seeds, arguments) in COMMANDS.items():
        scores = {}
        for seed in range(seeds):
            out = runs / f"{name}-{seed}"
            if not (out / "report.html").exists():
                options = ["--seed", str(seed), "--out", str(out), "--overwrite", "--quiet"]
                with chdir(folder):
                    app(["fit", *shlex.split(arguments), *options], standalone_mode=False)
            for model, each in json.loads((out / "result.json").read_text())["scores"].items():
                scores[model, seed] = each
        table = pd.DataFrame(scores).T.groupby(level=0, sort=False).agg(["mean", "std"])
        print(f"\n{name}, {seeds} seeds\n{table.round(4).to_string()}\n")


if __name__ == "__main__":
    main()
