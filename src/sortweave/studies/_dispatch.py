"""Handing runs to workers, and again to others when one dies."""

import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from typing import Protocol

from sortweave.studies._failures import RunError, UserRunError
from sortweave.studies._job import Job
from sortweave.training import OutOfTimeError

_ATTEMPTS = 3
_POLL_SECONDS = 0.5


class Pool(Protocol):
    def workers(self) -> Sequence[str]:
        """The workers that are alive now."""

    def start(self, worker: str, job: Job, deadline: float) -> Future[None]:
        """Fill the job's folder. The future holds a `BrokenExecutor` if the worker dies, and an
        `OutOfTimeError` if the run stopped at the deadline."""

    def close(self) -> None:
        """Stop whatever is still running."""


def dispatch(
    jobs: Sequence[Job],
    pool: Pool,
    done: Callable[[Job], None],
    say: Callable[[str], None],
    deadline: float,
) -> list[RunError]:
    """Run the jobs, one at a time on each worker, and return what went wrong.

    A failure costs only the remaining runs of its own variant. No run starts past the deadline.
    """
    waiting = deque(jobs)
    running: dict[Future[None], tuple[str, Job]] = {}
    deaths: Counter[Job] = Counter()
    failures: dict[str, RunError] = {}
    idle = False
    while running or (waiting and time.time() < deadline):
        busy = {worker for worker, _ in running.values()}
        for worker in pool.workers():
            if waiting and worker not in busy and time.time() < deadline:
                job = waiting.popleft()
                running[pool.start(worker, job, deadline)] = worker, job
        if not running and time.time() < deadline:
            if not idle:
                say("Waiting for a worker to join the cluster.")
            time.sleep(_POLL_SECONDS)
        idle = not running
        for future in wait(running, _POLL_SECONDS, FIRST_COMPLETED).done:
            _, job = running.pop(future)
            try:
                future.result()
            except OutOfTimeError:
                continue
            except BrokenExecutor:
                deaths[job] += 1
                if deaths[job] < _ATTEMPTS:
                    say(f"A worker died while training {job}. That run starts again.")
                    waiting.appendleft(job)
                    continue
                reason: RunError = UserRunError(
                    f"its worker died {_ATTEMPTS} times. If memory ran out, use fewer --workers"
                )
            except RunError as error:
                reason = error
            else:
                done(job)
                continue
            failure = type(reason)(f"{job} failed: {str(reason).rstrip('.')}.")
            say(str(failures.setdefault(job.variant.entry.name, failure)))
            waiting = deque(other for other in waiting if other.variant is not job.variant)
    return list(failures.values())
