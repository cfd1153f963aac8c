"""Large outputs without a page fault for every 4 kB, and tables of offsets."""

import ctypes
import mmap
import os
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from sortweave._ops._layout import empty_in_layout

_HUGE_PAGE = 2**21
# NumPy does the same for its arrays, so its switch is honoured too.
_ADVISE = hasattr(mmap, "MADV_HUGEPAGE") and os.environ.get("NUMPY_MADVISE_HUGEPAGE") != "0"
_madvise = ctypes.CDLL(None).madvise if _ADVISE else None


def empty(like: Tensor, shape: Sequence[int], channels_last: bool = False) -> Tensor:
    tensor = empty_in_layout(like, shape, True) if channels_last else like.new_empty(shape)
    if _madvise is not None and tensor.nbytes >= _HUGE_PAGE:
        start = -(-tensor.data_ptr() // _HUGE_PAGE) * _HUGE_PAGE
        size = (tensor.data_ptr() + tensor.nbytes - start) // _HUGE_PAGE * _HUGE_PAGE
        _madvise(ctypes.c_void_p(start), ctypes.c_size_t(size), mmap.MADV_HUGEPAGE)
    return tensor


def indices(*shape: int) -> Tensor:
    """Room for a kernel's own tables."""
    return torch.empty(shape, dtype=torch.long, device="cpu")


@lru_cache(maxsize=256)
def offsets(count: int, stride: int, inner_count: int = 1, inner_stride: int = 0) -> Tensor:
    """`i * stride + j * inner_stride`, for each i and then each j. Never write to it."""
    table = np.add.outer(np.arange(count) * stride, np.arange(inner_count) * inner_stride)
    return torch.from_numpy(table.astype(np.int64).ravel())


def summed(parts: Tensor) -> Tensor:
    """Each thread's share of a gradient, added in a fixed order so that results repeat."""
    return parts[0] if len(parts) == 1 else parts.sum(0)
