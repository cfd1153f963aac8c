"""Time whole commands, alone or turn by turn with another checkout.

FOLDER holds series/ and trials/, as for series.py and signals.py.
"""

import argparse
import shlex
from pathlib import Path
from statistics import median
from typing import NamedTuple

import series
import signals
from _timing import Cost, command_cost, median_ratio

HERE, RUNS = Path(__file__).parents[1], signals.RUNS


class Work(NamedTuple):
    command: str
    target: float  # the most time, as a multiple of that of commit 202c05d
    # It runs first and is not timed. By default it is the command with one epoch.
    preparation: str | None = None


def works(folder: Path) -> dict[str, Work]:
    files = shlex.quote(str(folder / "series"))
    roads, river = f"{files}/los-loop/los_speed.csv", f"--graph {files}/danube/edges.csv"
    hour = f"forecast {roads} --horizon 12 --graph {files}/los-loop/los_adj.csv"
    series.with_gaps(series.river(folder)[0]).to_csv(RUNS / "danube-gaps.csv")
    first_fold = next(signals.in_folds("motor", folder / "trials"))
    return {
        "impute, AQI-36": Work(f"impute {files}/aqi36/pm25_missing.txt", 0.4),
        "impute, Danube": Work(f"impute danube-gaps.csv {river}", 0.4),
        "forecast, Los-loop": Work(hour, 0.75),
        "forecast, Danube": Work(
            f"forecast {files}/danube/discharge.csv --horizon 3 {river}", 0.75
        ),
        "predict, Los-loop": Work(f"predict {{out}} {roads}", 0.7, hour),
        "fit, motor": Work(f"fit {first_fold}", 0.5),
    }


def cost(checkout: Path, command: str) -> Cost:
    out = "model-here" if checkout == HERE else "model-other"
    command = (
        command.replace("{out}", out)
        if "{out}" in command
        else f"{command} --out {out} --overwrite"
    )
    return command_cost(checkout, shlex.split(command), RUNS)


def summary(costs: list[Cost]) -> str:
    seconds, processor_seconds, mebibytes = zip(*costs, strict=True)
    return f"{median(seconds):.1f} | {median(processor_seconds):.1f} | {max(mebibytes):,.0f}"


def row(work: Work, other: Path | None, rounds: int) -> str:
    costs: dict[Path, list[Cost]] = {other: [], HERE: []} if other else {HERE: []}
    for checkout in costs:
        cost(checkout, f"{work.preparation or work.command} --set max_epochs=1")
    for number in range(rounds):
        for checkout in reversed(costs) if number % 2 else costs:
            costs[checkout].append(cost(checkout, work.command))
    if not other:
        return summary(costs[HERE])
    ratio = median_ratio(*([each.seconds for each in costs[side]] for side in (HERE, other)))
    target = f"{'missed: ' * (ratio > work.target)}{work.target}x"
    return f"{summary(costs[HERE])} | {summary(costs[other])} | {ratio:.2f}x | {target}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--against", type=Path, help="another checkout, to take turns with")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", default=[""], help="the work whose names start so")
    given = parser.parse_args()
    RUNS.mkdir(parents=True, exist_ok=True)
    headings = ["Seconds", "Processor seconds", "Peak MiB"]
    if given.against:
        headings += [*(f"Other: {heading}" for heading in headings), "Ratio", "Target"]
    print(f"| Command | {' | '.join(headings)} |\n|---|{'--:|' * len(headings)}")
    for name, work in works(given.folder.absolute()).items():
        if name.startswith(tuple(given.only)):
            print(f"| {name} | {row(work, given.against, given.rounds)} |", flush=True)
