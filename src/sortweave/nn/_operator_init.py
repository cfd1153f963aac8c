"""The fixed ordered averages that a layer can keep or start from."""

from collections.abc import Sequence
from numbers import Real

import numpy as np
import torch
from torch import Tensor

from sortweave._arrays import Array
from sortweave._checks import check_choice, check_int, check_number
from sortweave._errors import UserValueError
from sortweave.graphs import Values, as_numbers, check_finite

Init = str | float | Sequence[str | float] | Values

_ORNESS = {"max": 1.0, "soft_max": 0.8, "mean": 0.5, "soft_min": 0.2, "min": 0.0}
_NAMES = (*_ORNESS, "median")


def operator(kind: str | float, size: int) -> Tensor:
    """A fixed ordered weighted average of `size` values, as weights from the top rank down.

    A number from 0 to 1 gives the most dispersed operator of that orness, whose weights are
    geometric: w[r] is proportional to q^r. "max", "soft_max", "mean", "soft_min" and "min" stand
    for 1, 0.8, 0.5, 0.2 and 0. "median" weighs the middle rank, or the two middle ones equally.

    Shapes:
        (size,).
    """
    return torch.tensor(_operator("kind", kind, check_int("size", size)).tolist())


def _operator(name: str, kind: str | float, size: int, others: Sequence[str] = ()) -> Array:
    if isinstance(kind, str):
        check_choice(name, kind, (*others, *_NAMES))
    if kind == "median":
        return np.bincount([(size - 1) // 2, size // 2], minlength=size) / 2
    orness = _ORNESS[kind] if isinstance(kind, str) else check_number(name, kind)
    if not 0 <= orness <= 1:
        raise UserValueError(f"As a number, {name} is an orness from 0 to 1; found {kind}.")
    if orness < 0.5:
        return _operator(name, 1 - orness, size)[::-1]
    if orness in (0.5, 1):
        return np.full(size, 1 / size) if orness == 0.5 else np.eye(1, size)[0]
    heights, low, high = np.linspace(1, 0, size), 0.0, 1.0
    for _ in range(60):  # orness falls as the ratio rises
        ratio = (low + high) / 2
        weights = ratio ** np.arange(size)
        weights /= weights.sum()
        low, high = (ratio, high) if weights @ heights > orness else (low, ratio)
    return weights


def fixed_operators(init: Init, rows: int, size: int) -> Array | None:
    """Weights of shape (rows, size) that peak at 1 in each row. Random rows are NaN."""
    if isinstance(init, str) and init == "random":
        return None
    if isinstance(init, str | Real):
        init = [_row(init, size)]
    elif isinstance(init, list | tuple) and any(isinstance(kind, str) for kind in init):
        if len(init) != rows:
            raise UserValueError(
                f"init must name each of the {rows} operators; found {len(init)} names."
            )
        init = [_row(kind, size) for kind in init]
    else:
        _check_own(init := as_numbers("init", init), rows, size)
    weights = np.broadcast_to(np.asarray(init, dtype=float), (rows, size))
    return weights / weights.max(1, keepdims=True)


def _row(kind: str | float, size: int) -> Array:
    return np.full(size, np.nan) if kind == "random" else _operator("init", kind, size, ["random"])


def _check_own(weights: Array, rows: int, size: int) -> None:
    if weights.shape not in [(size,), (rows, size)]:
        raise UserValueError(
            f"As weights, init must have shape ({size},) or ({rows}, {size}); found "
            f"{weights.shape}. For several ornesses, stack nn.functional.operator(orness, {size})."
        )
    check_finite("init", weights)
    if (weights < 0).any() or not weights.any(-1).all():
        found = "a negative one" if (weights < 0).any() else "an operator of zeros"
        raise UserValueError(
            f"The weights in init must be 0 or more, and not all 0; found {found}."
        )
