"""How kernels are compiled, and how tensors reach them."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.extending import register_jitable
from numpy.typing import NDArray
from torch import Tensor

Array = NDArray[Any]

# Sums may be reordered so that they vectorise; NaN and infinity keep their meaning.
_OPTIONS = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy", "no_cfunc_wrapper": True}


@cache
def _sources_digest() -> str:
    ops = Path(__file__).parent.parent
    files = sorted([*ops.glob("_cpu/*.py"), *ops.glob("*/_numba_*.py")])
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:12]


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """An entry point: compiled on first use, run without the GIL, and kept on disk."""
    # Numba watches only a function's own file, and would keep stale copies of what it calls.
    function.__qualname__ += f"_{_sources_digest()}"
    try:
        return numba.njit(function, cache=True, nogil=True, **_OPTIONS)
    except RuntimeError:  # no folder is writable
        return numba.njit(function, nogil=True, **_OPTIONS)


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function for kernels alone to call, which compiles faster for having no Python entry."""
    return register_jitable(**_OPTIONS)(function)


def flat(tensor: Tensor) -> Array:
    """The values of a tensor without gaps, in memory order and sharing its memory."""
    return tensor.detach().as_strided((tensor.numel(),), (1,)).numpy()
