"""Sharing a batch among threads.

The threads are torch's own OpenMP team where it can be reached. That team keeps spinning for a
while after each operation, so a second pool would have to fight it for the same cores.
"""

import ctypes
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import Any

import torch

Calls = list[tuple[Any, ...]]

_TASK = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
_IMPORTING_PROCESS = os.getpid()


@cache
def _openmp_parallel() -> Any:
    """The entry to the runtime that torch is linked to. GNU's, LLVM's and Intel's all have it."""
    if not torch.backends.openmp.is_available():
        return None
    try:
        parallel = ctypes.CDLL(torch._C.__file__).GOMP_parallel
    except (OSError, AttributeError):
        return None
    parallel.argtypes = [_TASK, ctypes.c_void_p, ctypes.c_uint, ctypes.c_uint]
    parallel.restype = None
    return parallel


def split_batch(batch: int) -> list[tuple[int, int]]:
    """The first and the end sample for each thread."""
    parts = min(batch, torch.get_num_threads())
    return list(pairwise(batch * part // parts for part in range(parts + 1)))


def run_each(kernel: Callable[..., None], calls: Calls) -> None:
    """Call a kernel that releases the GIL with each of these arguments, in parallel."""
    threads = torch.get_num_threads()
    if min(threads, len(calls)) == 1:
        for arguments in calls:
            kernel(*arguments)
    # After a fork, the team's threads are gone and OpenMP would wait for them for ever.
    elif os.getpid() == _IMPORTING_PROCESS and _openmp_parallel() is not None:
        _run_on_team(kernel, calls)
    else:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(lambda arguments: kernel(*arguments), calls))


def _run_on_team(kernel: Callable[..., None], calls: Calls) -> None:
    waiting = iter(calls)
    finished: Calls = []
    errors: list[BaseException] = []

    def work(_: object) -> None:
        try:
            for arguments in waiting:
                kernel(*arguments)
                finished.append(arguments)
        except BaseException as error:  # Ctrl-C too: nothing can pass through C's frames
            errors.append(error)

    # Always the whole team, or OpenMP would end and restart threads as its size changed.
    _openmp_parallel()(_TASK(work), None, torch.get_num_threads(), 0)
    if errors:
        raise errors[0]
    if len(finished) < len(calls):  # a signal arrived before `work` could catch it
        raise KeyboardInterrupt
