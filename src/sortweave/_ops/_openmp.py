"""Torch's own team of OpenMP threads, and keeping it usable across a fork."""

import ctypes
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch

_SOFT_PAUSE, _FORKED_WITHOUT_EXEC = 1, 0x40


def _runtime(name: str) -> Any:
    """A function of the runtime that torch is linked to, be it GNU's, LLVM's or Intel's."""
    with suppress(OSError, AttributeError):
        if torch.backends.openmp.is_available():
            return getattr(ctypes.CDLL(torch._C.__file__), name)
    return None


def _is_forked() -> bool:
    with suppress(OSError):
        flags = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6]
        return bool(int(flags) & _FORKED_WITHOUT_EXEC)
    return False


_parallel, _pause = _runtime("GOMP_parallel"), _runtime("omp_pause_resource_all")
if _parallel is not None:
    _parallel.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_uint, ctypes.c_uint]
    _parallel.restype = None
# A child has none of its parent's threads, and GNU's runtime would wait for them for ever.
_usable = _parallel is not None and not _is_forked()
_dismissed = False


def _before_fork() -> None:
    """Ends the idle team, so that each side starts a new one. That saves torch's operations too."""
    global _dismissed
    _dismissed = _usable and _pause is not None and _pause(_SOFT_PAUSE) == 0


def _in_child() -> None:
    global _usable
    _usable = _dismissed


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)


def run_on_team(function: int, argument: int) -> bool:
    """Call the C function at that address on every thread, if the team can be reached."""
    if _usable:  # always the whole team, or OpenMP would end and restart threads
        _parallel(function, argument, torch.get_num_threads(), 0)
    return _usable
