"""Running a study."""

import math
import os
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import torch

from sortweave._checks import check_int, check_positive
from sortweave._errors import UserError, UserValueError
from sortweave._placement import cpu_by_default
from sortweave._wording import counted, quoted
from sortweave.studies._direction import usually_lower
from sortweave.studies._dispatch import Pool, dispatch
from sortweave.studies._failures import RunError, UserRunError
from sortweave.studies._folder import DIVERGED, FAILED, NO_SCORE, Outcome, StudyFolder
from sortweave.studies._job import Job
from sortweave.studies._local import Processes, ThisProcess, worker_devices
from sortweave.studies._manifest import UNNAMED, Manifest
from sortweave.studies._plan import Planned, plan_study
from sortweave.studies._reader import FULL, Factories, Study, StudySource, read_study
from sortweave.studies._report import Results, report
from sortweave.studies._statistics import seeds_needed
from sortweave.training import GivenData, Reporter, importable, resolve_device

# So many runs without a number, and none with one, show a mistake in the function.
_TELLING_RUNS = 4


@cpu_by_default()
def run(
    study: StudySource,
    *,
    out: str | os.PathLike[str],
    seeds: int | None = None,
    scale: str = FULL,
    variants: Collection[str] | None = None,
    overrides: Mapping[str, Any] | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    device: str | torch.device = "auto",
    model: Factories | None = None,
    data: GivenData | None = None,
    function: Callable[..., Any] | None = None,
    score: str | None = None,
    lower_is_better: bool | None = None,
    time_limit: float | None = None,
    progress: bool = True,
) -> Results:
    """Train each variant several times, and compare them. This is what `sortweave study` calls.

    Args:
        study: A built-in name, the path of a TOML file, or a dict with the same keys.
        out: The study's folder. Runs that are already there are not trained again.
        seeds: The runs of each variant, instead of the study's number.
        scale: "full", or one of the study's [scales], such as "small".
        variants: Only these, with their references.
        overrides: Values for the base recipe's dotted keys. A variant's own keys come after them.
        workers: Processes on this machine. By default one for each GPU, or as many as
            `training.threads` leaves room for. Their number changes no result.
        cluster: The address of a Dask scheduler, to train on its workers instead.
        device: "auto", "cpu", "cuda" or "cuda:N". On a cluster, as each worker sees it.
        model: Instead of the base recipe's [model]: a function that makes a module, or one for
            each of some variants by name. It receives the study's `model` keys, and those of
            `input_shape`, `classes` and `graph` that it names.
        data: Instead of the data set that the recipe names. Its other data keys still apply.
        function: Instead of recipes: called with `seed` and a variant's keys, which are then free.
            It returns a number, or a dict of numbers.
        score: Which of those numbers to compare, or which of a recipe's metrics.
        lower_is_better: For a function's score, or a recipe's own metric. The usual names, such as
            "val_loss" and "accuracy", need none.
        time_limit: Seconds after which to stop, and report on the runs that are done. A recipe's
            run stops at the end of its epoch, and the same call resumes it.
        progress: Report on standard error.

    Raises:
        RunError: A recipe's run failed, or every call of the function did. The other runs are
            done and reported first.
    """
    check_placement(workers, cluster, device)
    allowed = math.inf if time_limit is None else check_positive("time_limit", time_limit)
    deadline = time.time() + allowed
    read = read_study(
        study,
        seeds=seeds,
        scale=scale,
        variants=variants,
        overrides=overrides,
        model=model,
        data=data,
        function=function,
        score=score,
        lower_is_better=lower_is_better,
        on_cuda=is_cuda(device, cluster),
    )
    folder, reporter = StudyFolder(Path(out).expanduser()), Reporter(progress)
    failures = []
    with importable(*read.folders):
        manifest, planned = plan_study(read)
        manifest = _directed(manifest, folder)
        with folder.claimed(manifest):
            jobs = _jobs(read, planned, folder)
            total = read.seeds * len(planned)
            reporter.say(
                f"{counted(len(planned), 'variant')} x {counted(read.seeds, 'seed')}: "
                f"{counted(len(jobs), 'run')} to train, {total - len(jobs):,} already done."
            )
            if warning := too_few_seeds(read):
                reporter.say(warning)
            if jobs:
                with closing(_pool(jobs, workers, cluster, device, reporter)) as pool:
                    failures = _train(
                        jobs,
                        total=total,
                        pool=pool,
                        folder=folder,
                        manifest=manifest,
                        reporter=reporter,
                        deadline=deadline,
                    )
                if time.time() >= deadline and (left := _jobs(read, planned, folder)):
                    reporter.say(
                        f"Stopped at the time limit, with {counted(len(left), 'run')} left. The "
                        "same command goes on from here."
                    )
            if manifest.function:
                failures += _without_any_score(folder, manifest)
            results = report(folder.path)
    if failures:
        kind = UserRunError if all(isinstance(each, UserError) for each in failures) else RunError
        causes = " ".join(map(str, failures))
        raise kind(f"{causes} The runs that finished are in {results.report}.")
    return results


def _directed(manifest: Manifest, folder: StudyFolder) -> Manifest:
    """A study that goes on keeps its folder's direction, if neither it nor the name gives one."""
    name = manifest.metric.name
    if manifest.direction_given or usually_lower(name) is not None:
        return manifest
    if folder.holds_study() and (stored := folder.manifest().metric).name == name:
        return manifest.model_copy(update={"metric": stored})
    what = "the function's number" if name == UNNAMED else repr(name)
    raise UserValueError(
        f"Cannot tell whether {what} is better lower or higher. Set lower_is_better to true or "
        "false, in the study or in the call."
    )


def check_placement(workers: int | None, cluster: str | None, device: str | torch.device) -> None:
    if workers is not None:
        check_int("workers", workers)
    if cluster is None:
        resolve_device(device)
    elif workers is not None:
        raise UserValueError("A cluster brings its own workers; found --workers too. Leave it out.")


def is_cuda(device: str | torch.device, cluster: str | None = None) -> bool:
    """What "auto" means on a cluster's workers is not known here."""
    return str(device if cluster else resolve_device(device)).startswith("cuda")


def too_few_seeds(study: Study) -> str | None:
    comparisons = sum(len(variant.references) for variant in study.variants)
    if not comparisons or study.seeds >= (needed := seeds_needed(comparisons)):
        return None
    return (
        f"With {counted(comparisons, 'comparison')}, nothing can reach significance under "
        f"{needed} seeds. More can be added later, with --seeds."
    )


def _jobs(study: Study, planned: list[Planned], folder: StudyFolder) -> list[Job]:
    """Repeat by repeat, so that a part of a study is balanced and a slow hour hits all alike."""
    kept = getattr(study.table, "keep_models", 0)
    return [
        Job(each, repeat, folder.run(each.entry, repeat), repeat < kept)
        for repeat in range(study.seeds)
        for each in planned
        if folder.is_left(each.entry, repeat)
    ]


def _pool(
    jobs: list[Job],
    workers: int | None,
    cluster: str | None,
    device: str | torch.device,
    reporter: Reporter,
) -> Pool:
    if cluster is not None:
        from sortweave.studies._cluster import Cluster

        return Cluster(cluster, str(device))
    threads = max(job.variant.order.threads for job in jobs)
    devices = worker_devices(device, workers, threads)[: len(jobs)]
    if len(devices) == 1:
        return ThisProcess(devices[0])
    crowded = len(devices) * threads > torch.get_num_threads()
    if crowded and threads > 1 and devices[0] == "cpu":
        how = "--set training.threads=1" if jobs[0].variant.data else "torch.set_num_threads(1)"
        reporter.say(
            f"{len(devices)} workers of {threads} threads each will compete for the cores. "
            f"Fewer threads are faster: {how}"
        )
    return Processes(devices, crowded)


def _train(
    jobs: list[Job],
    *,
    total: int,
    pool: Pool,
    folder: StudyFolder,
    manifest: Manifest,
    reporter: Reporter,
    deadline: float,
) -> list[RunError]:
    already, telling = total - len(jobs), max(_TELLING_RUNS, len(manifest.variants))
    numbers = iter(range(already + 1, total + 1))
    with reporter.run_progress(already, total) as advance:

        def done(job: Job) -> None:
            number, outcome = next(numbers), folder.outcome(job.variant.entry, job.repeat)
            assert outcome is not None
            reporter.say(
                f"Run {number:>{len(str(total))}}/{total}  {job}: {_brief(outcome, manifest)}"
            )
            advance()
            if manifest.function and number - already == telling:
                _without_any_score(folder, manifest)

        return dispatch(jobs, pool, done, reporter.say, deadline)


def _brief(outcome: Outcome, manifest: Manifest) -> str:
    if not math.isnan(score := outcome.score(manifest)):
        return f"{manifest.measure} {manifest.metric.text(score)}"
    status = outcome.status(manifest)
    return f"failed with {outcome.result['message']}" if status == FAILED else status


def _without_any_score(folder: StudyFolder, manifest: Manifest) -> list[RunError]:
    """Raises if the function gives no number to compare. Says so if all its calls failed."""
    outcomes = [each for runs in folder.outcomes(manifest).values() for each in runs]
    statuses = {each.status(manifest): each.result for each in outcomes}
    if statuses.keys() == {FAILED}:
        return [UserRunError(f"Every run failed, the last with {statuses[FAILED]['message']}.")]
    if NO_SCORE not in statuses or statuses.keys() - {NO_SCORE, FAILED, DIVERGED}:
        return []
    if not (names := statuses[NO_SCORE].get("returned")):
        raise UserValueError(
            "The function must return a number, or a dict of numbers. "
            f"{statuses[NO_SCORE]['message']} End it with a line such as `return validation_loss`."
        )
    name = manifest.metric.name
    raise UserValueError(
        f"`score` must name one of the function's numbers, {quoted(names, 8)}; found "
        f"{'none' if name == UNNAMED else repr(name)}. The runs so far are kept."
    )
