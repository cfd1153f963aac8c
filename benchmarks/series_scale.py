"""How an epoch's time and a fit's memory grow with the rows and the sensors of a series."""

import argparse
import json
import resource
import subprocess
import sys
import time
from statistics import median

import numpy as np
from _timing import median_ratio

from sortweave import estimators

SIZES = [(1_000, 100), (10_000, 100), (1_000, 1_000)]
KINDS = {"forecaster": {"horizon": 12}, "imputer": {}}


def measure(kind: str, rows: int, sensors: int) -> tuple[float, float]:
    """The seconds of a fit of one epoch, and the process's peak MiB."""
    random = np.random.default_rng(0)
    values = np.sin(np.arange(rows)[:, None] / 24 * 2 * np.pi + random.random(sensors))
    values += random.normal(0, 0.3, values.shape)
    values[random.random(values.shape) < 0.05] = np.nan
    make = getattr(estimators, f"ReceptiveGraph{kind.capitalize()}")
    model = make(members=1, max_epochs=1, **KINDS[kind])
    model.fit(values[:100, :100])
    start = time.perf_counter()
    model.fit(values)
    return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--one", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.one:
        print(json.dumps(measure(*json.loads(options.one))))
        sys.exit()
    for kind in KINDS:
        found: dict[tuple[int, int], list[list[float]]] = {size: [] for size in SIZES}
        for size in SIZES * options.rounds:
            command = [sys.executable, __file__, "--one", json.dumps([kind, *size])]
            found[size].append(json.loads(subprocess.check_output(command)))
        for (rows, sensors), runs in found.items():
            (seconds, memory), (first, _) = (
                zip(*runs, strict=True),
                zip(*found[SIZES[0]], strict=True),
            )
            print(
                f"{kind}, {rows:,} x {sensors:,}: {median(seconds):.1f} s, "
                f"{median_ratio(list(seconds), list(first)):.1f}x; {median(memory):,.0f} MiB",
                flush=True,
            )
