"""Workers of a Dask cluster. Data and code go out, and files come back, over its connections."""

import os
import pickle
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Future
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import sortweave
from sortweave._errors import UserValueError
from sortweave._files import remove_leftovers, write_atomically
from sortweave.studies._failures import RunError, UserRunError
from sortweave.studies._folder import LAYERS
from sortweave.studies._job import Job
from sortweave.training import PreparedData, Reporter

try:
    import distributed
except ImportError:
    raise UserValueError(
        "A cluster needs Dask; found none. In sortweave's folder, run: pip install '.[cluster]'"
    ) from None

_CONNECT_SECONDS = 10
_FILES = ("run.json", "result.json", "recipe.toml", "model.safetensors", LAYERS)
# A Dask worker may have several threads, and torch has one random state for them all.
_ONE_RUN_AT_A_TIME = threading.Lock()


class Cluster:
    def __init__(self, address: str, device: str) -> None:
        self._address, self._device = address, device
        self._sent: dict[tuple[str, PreparedData | None], Any] = {}
        try:
            self._client = distributed.Client(
                address, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise UserValueError(
                f"Expected a Dask scheduler at {address}; found none ({error}). Start one with "
                "`dask scheduler`, and give the address that it prints."
            ) from None

    def workers(self) -> Sequence[str]:
        try:
            return list(self._client.nthreads())
        except Exception as error:
            raise UserValueError(
                f"Lost the Dask scheduler at {self._address} ({type(error).__name__}). Finished "
                "runs are kept: start it again, and repeat this command."
            ) from None

    def start(self, worker: str, job: Job, deadline: float) -> Future[None]:
        """A worker keeps no checkpoint, so its run goes on to the end whatever the deadline."""
        future: Future[None] = Future()
        order = job.packed(self._device)

        def follow() -> None:
            try:
                _store(job.folder, self._train(worker, order, job))
                future.set_result(None)
            except BaseException as error:
                future.set_exception(error)

        threading.Thread(target=follow, daemon=True).start()
        return future

    def _train(self, worker: str, order: bytes, job: Job) -> dict[str, bytes]:
        data = job.variant.data
        try:
            sent = self._sent.get((worker, data))
            if sent is None or sent.status != "finished":
                sent = self._client.scatter(job.packed_data(), [worker], hash=False, timeout=5)
                self._sent[worker, data] = sent
            task = self._client.submit(_task(), order, sent, workers=[worker], pure=False)
            answer = None
            while answer is None:
                with suppress(TimeoutError):
                    answer = task.result(timeout=1)
                if answer is None and worker not in self.workers():
                    task.cancel()  # or it would wait for that worker for ever
                    raise BrokenExecutor
        except (OSError, KeyError, CancelledError, distributed.KilledWorker) as error:
            raise BrokenExecutor from error
        if isinstance(answer, str):
            raise UserRunError(f"on {worker}, {answer}")
        if isinstance(answer, RunError):
            raise type(answer)(f"on {worker}, {answer}")
        return answer

    def close(self) -> None:
        self._client.close(timeout=5)


def _store(folder: Path, files: dict[str, bytes]) -> None:
    remove_leftovers(*(folder / name for name in _FILES))
    for name in filter(files.__contains__, _FILES):
        write_atomically(folder / name, files[name])
    (folder / "checkpoint.safetensors").unlink(missing_ok=True)


def _task() -> Callable[[bytes, bytes], dict[str, bytes] | RunError | str]:
    """A nested function travels by value, so the scheduler needs neither sortweave nor torch."""
    version = sortweave.__version__

    def train(order: bytes, data: bytes) -> "dict[str, bytes] | RunError | str":
        # Read when torch loads. Threads that spin would starve other workers on the machine.
        os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
        try:
            from sortweave import __version__
            from sortweave.studies._cluster import _train_here

            if __version__ != version:
                return f"expected sortweave {version}; found {__version__}"
            return _train_here(order, data)
        except Exception as error:  # the worker lacks a package, or cannot write
            return repr(error)

    return train


def _train_here(order: bytes, data: bytes) -> dict[str, bytes] | RunError:
    scratch = distributed.get_worker().local_directory  # Dask clears it after a worker's death
    with _ONE_RUN_AT_A_TIME, tempfile.TemporaryDirectory(dir=scratch) as name:
        folder = Path(name)
        try:
            pickle.loads(order).train(pickle.loads(data), folder, _WhileWanted())
        except RunError as error:
            return error
        return {name: (folder / name).read_bytes() for name in _FILES if (folder / name).exists()}


class _WhileWanted(Reporter):
    """Ends a run once its command has gone, which Dask cannot do to a running task."""

    def __init__(self) -> None:
        super().__init__(False)

    @contextmanager
    def step_progress(self, done: int, total: int) -> Iterator[Callable[[float], None]]:
        worker = distributed.get_worker()
        task = worker.state.tasks[worker.get_current_task()]

        def after_step(loss: float) -> None:
            if task.state == "cancelled":
                raise CancelledError

        yield after_step
