"""Check, time and print rows that set a backend beside a baseline."""

import argparse
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import median

import torch
from _timing import Step, median_ratio, milliseconds, peak_mebibytes

from sortweave._ops._cpu._target import TARGET
from sortweave.training._devices import hardware


@dataclass
class Row:
    work: str
    baseline: str
    baselines: Callable[[], list[Step]]  # the fastest of them counts
    ours: Callable[[str], Step]  # for a backend
    target: float | None  # the most time, as a multiple of the baseline's
    checked: bool = True  # the step returns gradients, to compare with the reference's


def _seeded(make: Callable[..., Step], backend: str) -> Step:
    torch.manual_seed(0)
    return make(backend)


def _disagreement(row: Row, backend: str) -> float:
    """The largest relative error of a gradient, by its norm."""
    found, expected = (_seeded(row.ours, name)() for name in (backend, "reference"))
    pairs = zip(found, expected, strict=True)
    return max(((a - b).double().norm() / b.double().norm()).item() for a, b in pairs)


def _time(ms: float) -> str:
    return f"{ms:.1f}" if ms >= 1 else f"{ms:.2f}"


def _as_ratio(cost: float, speed_up: bool) -> str:
    return f"{1 / cost:.1f}x as fast" if speed_up else f"{cost:.2f}x"


def main(description: str | None, rows: Iterable[Row]) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--backends", nargs="+", default=["auto"])
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=21)
    parser.add_argument("--only", default="", help="the rows whose work contains this text")
    parser.add_argument("--check", action="store_true", help="compare with the reference first")
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    if options.device != "cpu":  # a default device slows every call a little
        torch.set_default_device(options.device)
    # By default cuDNN may use TF32 and matrix products may not, which is no fair race.
    torch.backends.cudnn.conv.fp32_precision = torch.backends.cuda.matmul.fp32_precision = "ieee"
    torch.backends.cudnn.benchmark = True
    machine = hardware(torch.device(options.device))
    machine += f" ({TARGET.name})" if options.device == "cpu" else ""
    print(
        f"torch {torch.__version__}, {machine}, {options.threads} threads, float32, "
        f"forward + backward, medians of {options.rounds} interleaved rounds\n\n"
        "| Work | Baseline | Baseline ms | MiB | Ours ms | MiB | Ratio | Target |\n"
        "|---|---|--:|--:|--:|--:|--:|--:|"
    )
    for row in rows:
        if options.only in row.work:
            _print_row(row, options)


def _print_row(row: Row, options: argparse.Namespace) -> None:
    for backend in options.backends if options.check and row.checked else []:
        if not (error := _disagreement(row, backend)) < 1e-4:
            raise SystemExit(f"{row.work}: {backend} is {error:.1e} away from the reference.")
    torch.manual_seed(0)
    baselines = {f"baseline {number}": step for number, step in enumerate(row.baselines())}
    ours = {backend: _seeded(row.ours, backend) for backend in options.backends}
    rounds = milliseconds(baselines | ours, options.rounds)
    times = {name: median(each) for name, each in rounds.items()}
    best = min(baselines, key=times.__getitem__)
    for backend, step in ours.items():
        cost = median_ratio(rounds[backend], rounds[best])
        speed_up, target = False, ""
        if row.target is not None:
            speed_up = row.target <= 1
            target = "missed: " * (cost > row.target) + _as_ratio(row.target, speed_up)
        print(
            f"| {row.work}{f' ({backend})' * (len(ours) > 1)} | {row.baseline} "
            f"| {_time(times[best])} | {peak_mebibytes(baselines[best]):.0f} "
            f"| {_time(times[backend])} | {peak_mebibytes(step):.0f} | {_as_ratio(cost, speed_up)} "
            f"| {target} |",
            flush=True,
        )
