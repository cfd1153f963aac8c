"""Users' tensors, arrays and lists as checked NumPy arrays.

Graphs are built in NumPy, so that torch's default device and type have no effect on them.
"""

import numpy as np
import torch
from numpy.typing import ArrayLike

from sortweave._arrays import Array
from sortweave._errors import UserTypeError, UserValueError

Values = ArrayLike | torch.Tensor


def as_numbers(name: str, values: Values) -> Array:
    if isinstance(values, torch.Tensor):
        values = values.detach().cpu().to_dense()
        values = (values.float() if values.dtype == torch.bfloat16 else values).numpy()
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise UserValueError(
            f"{name} must have rows of equal length; found ragged ones."
        ) from error
    if array.dtype.kind not in "biuf":
        raise UserTypeError(f"{name} must hold real numbers; found values of type {array.dtype}.")
    return array


def check_finite(name: str, array: Array) -> None:
    finite = np.isfinite(array)
    if not finite.all():
        where = tuple(map(int, np.unravel_index(finite.argmin(), array.shape)))
        raise UserValueError(
            f"{name} must be finite; found {array[where]} at index {where}. "
            "Fill or drop the missing values first."
        )


def as_positions(positions: Values) -> Array:
    """A float64 copy of shape (nodes, dimensions); a flat list is points on a line."""
    array = as_numbers("positions", positions).astype(np.float64)
    if array.ndim not in (1, 2) or not array.size:
        raise UserValueError(f"positions must have shape (nodes, dimensions); found {array.shape}.")
    check_finite("positions", array)
    return array.reshape(len(array), -1)


def as_signals(signals: Values) -> Array:
    """The checked signals, as (samples, channels, nodes)."""
    values = as_numbers("signals", signals)
    if values.ndim not in (2, 3) or not values.size or len(values) < 2:
        remedy = ""
        if values.ndim > 3:
            remedy = " Flatten images with signals.reshape(samples, channels, -1)."
        raise UserValueError(
            "signals must have shape (samples, nodes) or (samples, channels, nodes), with at least "
            f"2 samples; found {values.shape}.{remedy}"
        )
    check_finite("signals", values)
    return values.reshape(len(values), -1, values.shape[-1])


def varying_nodes(signals: Array) -> Array:
    return np.flatnonzero((signals != signals[0]).any(axis=(0, 1)))


def group_means(rows: Array, groups: Array, count: int) -> Array:
    """The mean of each group's rows; zeros for a group that has none."""
    means = np.zeros((count, rows.shape[1]))
    np.add.at(means, groups, rows / np.bincount(groups)[groups, None])
    return means
