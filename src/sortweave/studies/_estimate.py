"""A dry run: what a study would train, and for about how long."""

import math
import os
import statistics
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from sortweave._placement import cpu_by_default
from sortweave._reports import TextTable
from sortweave._wording import counted, duration
from sortweave.studies._folder import Outcome, StudyFolder
from sortweave.studies._local import worker_devices
from sortweave.studies._order import Order
from sortweave.studies._plan import Planned, plan_study
from sortweave.studies._reader import FULL, Factories, StudySource, about, read_study
from sortweave.studies._run import check_placement, is_cuda, too_few_seeds
from sortweave.training import GivenData, Run, importable

# A step that takes this long is long enough to time, so larger batches are extrapolated.
_LONG_STEP_SECONDS = 0.3
_FIRST_BATCH = 8
_EVALUATION_COST = 1 / 3  # of a training step's, for a sample


@dataclass(frozen=True, kw_only=True, eq=False)
class Estimate:
    """What a study has left to do. Printing it gives what `--dry-run` does.

    Attributes:
        runs: For each run, its `variant`, `repeat`, `seed`, whether it is `done`, and the
            estimated `seconds` that it takes. Seeds are missing until the data are downloaded.
        seconds: The estimated time for the runs that are left, shared among the workers.
    """

    runs: pd.DataFrame = field(repr=False)
    seconds: float
    _text: str = field(repr=False)

    def __str__(self) -> str:
        return self._text


@cpu_by_default()
def estimate(
    study: StudySource,
    *,
    out: str | os.PathLike[str] | None = None,
    seeds: int | None = None,
    scale: str = FULL,
    variants: Collection[str] | None = None,
    overrides: Mapping[str, Any] | None = None,
    workers: int | None = None,
    device: str | torch.device = "auto",
    model: Factories | None = None,
    data: GivenData | None = None,
    function: Callable[..., Any] | None = None,
) -> Estimate:
    """List a study's runs, and time a few steps of each variant on this machine.

    The arguments are those of `run`. Nothing is written or downloaded. A function is never called,
    so its time is known only from finished runs.
    """
    check_placement(workers, None, device)
    read = read_study(
        study,
        seeds=seeds,
        scale=scale,
        variants=variants,
        overrides=overrides,
        model=model,
        data=data,
        function=function,
        on_cuda=is_cuda(device),
    )
    rows = []
    with importable(*read.folders):
        manifest, planned = plan_study(read, download=False)
        threads = max(each.order.threads for each in planned)
        devices = worker_devices(device, workers, threads)
        outcomes = StudyFolder(Path(out).expanduser()).outcomes(manifest) if out else {}
        for each in planned:
            name = each.entry.name
            done = {
                outcome.repeat: outcome for outcome in outcomes.get(name, []) if outcome.is_final
            }
            with about(name):
                seconds = _as_measured(done.values()) or _as_rehearsed(each, devices[0])
            for repeat in range(read.seeds):
                seed = None if each.on_noise else each.entry.seed(repeat)
                rows.append((name, repeat, seed, repeat in done, seconds))
    runs = pd.DataFrame(rows, columns=["variant", "repeat", "seed", "done", "seconds"])
    left = runs.seconds[~runs.done]
    room = max(1, torch.get_num_threads() // threads) if devices[0] == "cpu" else len(set(devices))
    seconds = float(left.sum(skipna=False)) / max(1, min(room, len(devices), len(left)))
    roughly = "an unknown time" if math.isnan(seconds) else f"roughly {duration(seconds)}"
    cells = [
        [name, str(repeat), "" if seed is None else str(seed), "done" if done else duration(time)]
        for name, repeat, seed, done, time in rows
    ]
    lines = [
        TextTable("Runs", ["Variant", ">Repeat", ">Seed", ">Time"], cells).text(),
        "",
        f"{len(left):,} of {counted(len(runs), 'run')} left: {roughly} with "
        f"{counted(len(devices), 'worker')} on this machine's {', '.join(dict.fromkeys(devices))}.",
    ]
    if any(each.on_noise for each in planned):
        lines.append("The data are not downloaded yet, so steps were timed on noise of their size.")
    lines += filter(None, [too_few_seeds(read)])
    return Estimate(runs=runs.astype({"seed": "Int64"}), seconds=seconds, _text="\n".join(lines))


def _as_measured(outcomes: Collection[Outcome]) -> float | None:
    times = [
        outcome.result.get("seconds") or sum(epoch["seconds"] for epoch in outcome.history)
        for outcome in outcomes
        if outcome.finished
    ]
    return statistics.median(times) if times else None


def _as_rehearsed(variant: Planned, device: str) -> float:
    order, data = variant.order, variant.data
    if not isinstance(order, Order) or data is None:
        return math.nan
    run = Run(
        order.recipe,
        order.factory,
        data,
        seed=0,
        device=torch.device(device),
        functions=order.functions,
    )
    trainer, table = run.trainer, order.recipe.training

    def timed(samples: int) -> float:
        return min(trainer.time_step(samples) for _ in range(2))  # the first one warms up

    with run.repeatably():
        batch = min(_FIRST_BATCH, trainer.batch_size)
        step, slope = timed(batch), 0.0
        while batch < trainer.batch_size and (step < _LONG_STEP_SECONDS or not slope):
            larger = min(4 * batch, trainer.batch_size)
            longer = timed(larger)
            # A step has a fixed cost and one for each sample, which noise must not turn negative.
            slope = max((longer - step) / (larger - batch), longer / larger / 4)
            batch, step = larger, longer
    step += slope * (trainer.batch_size - batch)
    test, validation = data.dataset.test, data.dataset.validation
    evaluated = test.size * (table.total_epochs if table.test_every_epoch else 1)
    evaluated += validation.size * table.total_epochs if validation else 0
    evaluation_steps = _EVALUATION_COST * math.ceil(evaluated / trainer.batch_size)
    return step * (trainer.steps_per_epoch * table.total_epochs + evaluation_steps)
