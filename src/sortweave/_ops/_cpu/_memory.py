"""Large outputs without a page fault for every 4 kB."""

import ctypes
import mmap
import os
from collections.abc import Sequence

from torch import Tensor

from sortweave._ops._layout import empty_in_layout

_HUGE_PAGE = 2**21
# NumPy does the same for its arrays, so its switch is honoured too.
_ADVISE = hasattr(mmap, "MADV_HUGEPAGE") and os.environ.get("NUMPY_MADVISE_HUGEPAGE") != "0"
_madvise = ctypes.CDLL(None).madvise if _ADVISE else None


def empty(like: Tensor, shape: Sequence[int], channels_last: bool = False) -> Tensor:
    tensor = empty_in_layout(like, shape, channels_last)
    start = -(-tensor.data_ptr() // _HUGE_PAGE) * _HUGE_PAGE
    size = (tensor.data_ptr() + tensor.nbytes - start) // _HUGE_PAGE * _HUGE_PAGE
    if _madvise is not None and size > 0:
        _madvise(ctypes.c_void_p(start), ctypes.c_size_t(size), mmap.MADV_HUGEPAGE)
    return tensor
