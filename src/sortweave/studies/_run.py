"""Running a study."""

import os
from collections.abc import Collection, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import torch

from sortweave._checks import check_int
from sortweave._wording import counted
from sortweave.data import Dataset
from sortweave.studies._dispatch import Pool, dispatch
from sortweave.studies._folder import StudyFolder
from sortweave.studies._job import Job, RunError
from sortweave.studies._local import Processes, ThisProcess, worker_devices
from sortweave.studies._plan import Planned, plan_study
from sortweave.studies._reader import FULL, Factories, Study, StudySource, read_study
from sortweave.studies._report import Results, report
from sortweave.studies._statistics import seeds_needed
from sortweave.training import Reporter, importable, resolve_device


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
    data: Dataset | None = None,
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
        progress: Report on standard error.

    Raises:
        RunError: A run failed. The other variants are trained and reported first.
    """
    check_placement(workers, cluster, device)
    read = read_study(
        study,
        seeds=seeds,
        scale=scale,
        variants=variants,
        overrides=overrides,
        model=model,
        data=data,
    )
    folder, reporter = StudyFolder(Path(out).expanduser()), Reporter(progress)
    failures = []
    with importable(*read.folders):
        manifest, planned = plan_study(read)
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
                    failures = _train(jobs, total, pool, folder, manifest.compare_on, reporter)
            results = report(folder.path)
    if failures:
        raise RunError(f"{' '.join(failures)} The runs that finished are in {results.report}.")
    return results


def check_placement(workers: int | None, cluster: str | None, device: str | torch.device) -> None:
    if workers is not None:
        check_int("workers", workers)
    if cluster is None:
        resolve_device(device)
    elif workers is not None:
        raise ValueError("A cluster brings its own workers; found --workers too. Leave it out.")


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
    return [
        Job(each, repeat, folder.run(each.entry, repeat), repeat < study.table.keep_models)
        for repeat in range(study.seeds)
        for each in planned
        if folder.outcome(each.entry, repeat) is None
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
    threads = max(job.variant.threads for job in jobs)
    devices = worker_devices(device, workers, threads)[: len(jobs)]
    if len(devices) == 1:
        return ThisProcess(devices[0])
    crowded = len(devices) * threads > torch.get_num_threads()
    if crowded and threads > 1 and devices[0] == "cpu":
        reporter.say(
            f"{len(devices)} workers of {threads} threads each will compete for the cores. "
            "Fewer threads are faster: --set training.threads=1"
        )
    return Processes(devices, crowded)


def _train(
    jobs: list[Job], total: int, pool: Pool, folder: StudyFolder, split: str, reporter: Reporter
) -> list[str]:
    numbers = iter(range(total - len(jobs) + 1, total + 1))
    with reporter.run_progress(total - len(jobs), total) as advance:

        def done(job: Job) -> None:
            outcome = folder.outcome(job.variant.entry, job.repeat)
            result = (
                f"{split} {outcome.score(split):.2%}"
                if outcome and not outcome.diverged
                else "diverged"
            )
            reporter.say(f"Run {next(numbers):>{len(str(total))}}/{total}  {job}: {result}")
            advance()

        return dispatch(jobs, pool, done, reporter.say)
