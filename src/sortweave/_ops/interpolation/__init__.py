"""Straight lines across the gaps of a series. It has no gradient."""

from typing import NamedTuple

from torch import Tensor

from sortweave._ops._backends import choose
from sortweave._ops.interpolation import _torch

_WORK_A_CELL = 8


class Interpolation(NamedTuple):
    values: Tensor
    # The rows to the reading before and to the one after: 0 at a reading, and inf if there is none.
    before: Tensor
    after: Tensor


def interpolated(x: Tensor, rows: slice = slice(None), backend: str = "auto") -> Interpolation:
    """Straight lines across the gaps along axis 1, level at its ends, and 0 without any reading.

    Only these `rows` are returned.
    """
    if choose(backend, x, work=_WORK_A_CELL * x.numel(), tasks=x.numel()) == "numba":
        from sortweave._ops.interpolation import _numba

        return Interpolation(*_numba.interpolated(x, range(x.shape[1])[rows]))
    return Interpolation(*(each[:, rows] for each in _torch.interpolated(x)))
