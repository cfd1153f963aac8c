"""Workers on this machine."""

import os
import pickle
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import torch
from loky import ProcessPoolExecutor

from sortweave._processes import serve
from sortweave.studies._failures import RunError
from sortweave.studies._job import Job
from sortweave.training import OutOfTimeError, PreparedData, resolve_device

# Each worker holds its own copy of torch and of the data.
_MOST_BY_DEFAULT = 8
# In a worker: the data of its last run, which the next one usually needs too.
_held: PreparedData | None = None


def worker_devices(device: str | torch.device, workers: int | None, threads: int) -> list[str]:
    """A device for each worker: by default one worker a GPU, or as many as fit the cores."""
    resolved = resolve_device(device)
    devices = [str(resolved)]
    if resolved.type == "cpu":
        devices *= min(max(1, torch.get_num_threads() // threads), _MOST_BY_DEFAULT)
    elif resolved.index is None and (count := torch.accelerator.device_count()) > 1:
        devices = [f"{resolved.type}:{number}" for number in range(count)]
    return list(islice(cycle(devices), workers or len(devices)))


class ThisProcess:
    def __init__(self, device: str) -> None:
        self._device = device

    def workers(self) -> Sequence[str]:
        return [self._device]

    def start(self, worker: str, job: Job, deadline: float) -> Future[None]:
        future: Future[None] = Future()
        try:
            order: Any = job.order(self._device, deadline)
            order.train(job.variant.data, job.folder)
            future.set_result(None)
        except (RunError, OutOfTimeError) as error:
            future.set_exception(error)
        return future

    def close(self) -> None:
        pass


class Processes:
    """An executor for each worker, so that one's death leaves the others running."""

    def __init__(self, devices: Sequence[str], crowded: bool) -> None:
        self._devices = {str(number): device for number, device in enumerate(devices)}
        self._executors: dict[str, ProcessPoolExecutor] = {}
        self._sent: dict[str, PreparedData | None] = {}
        # Threads that spin while they wait would starve those of the other workers.
        self._environment = {"OMP_WAIT_POLICY": "PASSIVE"} if crowded else {}
        # A larger variant makes a worker grow, which loky would report as a leak.
        self._environment["LOKY_MAX_MEMORY_LEAK_SIZE"] = "1e15"

    def workers(self) -> Sequence[str]:
        return list(self._devices)

    def start(self, worker: str, job: Job, deadline: float) -> Future[None]:
        order = job.packed(self._devices[worker], deadline)
        is_held = worker in self._sent and self._sent[worker] is job.variant.data
        self._sent[worker] = job.variant.data
        if worker in self._executors:
            data = None if is_held else job.packed_data()
            with suppress(BrokenExecutor):
                return self._executors[worker].submit(_train, order, data, job.folder)
        self._executors[worker] = ProcessPoolExecutor(
            1, initializer=serve, initargs=(os.getpid(),), env=self._environment
        )
        return self._executors[worker].submit(_train, order, job.packed_data(), job.folder)

    def close(self) -> None:
        for executor in self._executors.values():
            executor.shutdown(kill_workers=True)


def _train(order: bytes, data: bytes | None, folder: Path) -> None:
    """A worker's task. Without `data`, it trains on those of its last run."""
    global _held
    if data is not None:
        _held = pickle.loads(data)
    pickle.loads(order).train(_held, folder)
