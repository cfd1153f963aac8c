"""Checking the user's inputs and targets."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from sortweave._arrays import Array
from sortweave._checks import check_choice
from sortweave._errors import UserValueError
from sortweave._tasks import CLASSIFICATION, REGRESSION
from sortweave.graphs import Values, as_numbers, check_finite


def checked_inputs(name: str, x: Values) -> Tensor:
    values = as_numbers(name, x)
    if not 2 <= values.ndim <= 5 or not values.size:
        raise UserValueError(
            f"{name} must have shape (samples, nodes) or (samples, channels, *spatial), with at "
            f"most three spatial axes; found {values.shape}."
        )
    if values.ndim == 4 and values.shape[3] in (1, 3) and values.shape[1] == values.shape[2] > 4:
        raise UserValueError(
            f"{name} must have its channels first, (samples, channels, height, width); found "
            f"{values.shape}. Reorder it with {name}.transpose(0, 3, 1, 2)."
        )
    values = _as_float32(name, values)
    return torch.from_numpy(values[:, None] if values.ndim == 2 else values)


def _as_float32(name: str, values: Array) -> Array:
    with np.errstate(over="ignore"):
        values = np.require(values, np.float32, ["C", "W"])
    check_finite(name, values)
    return values


def encoded_targets(
    given: Sequence[Values], task: str | None
) -> tuple[list[Tensor], tuple[int | str, ...]]:
    """The training targets and any test targets as a loss takes them, and the classes' labels."""
    check_choice("task", task, (None, CLASSIFICATION, REGRESSION))
    named = {name: _checked(name, y) for name, y in zip(("y", "y_test"), given, strict=False)}
    if (task or _likely_task(named["y"])) == REGRESSION:
        amounts = [_as_float32(name, as_numbers(name, y)) for name, y in named.items()]
        if amounts[0].shape[1:] != amounts[-1].shape[1:]:
            raise UserValueError(
                f"Test targets must have the training targets' shape, {amounts[0].shape[1:]}; "
                f"found {amounts[-1].shape[1:]}."
            )
        return list(map(torch.from_numpy, amounts)), ()
    parts = [_as_labels(name, y) for name, y in named.items()]
    labels = np.unique(parts[0])
    if len(labels) < 2:
        raise UserValueError(f"y must hold at least 2 classes; found only {labels.tolist()}.")
    if unseen := sorted(set(parts[-1].tolist()) - set(labels.tolist())):
        raise UserValueError(
            f"Each label in y_test must be among the training labels, such as "
            f"{parts[0][0].item()!r}; found {unseen[:5]}, which are not. {_FOR_AMOUNTS}"
        )
    return [torch.from_numpy(np.searchsorted(labels, y)) for y in parts], tuple(labels.tolist())


_FOR_AMOUNTS = 'For amounts, set the task to "regression".'


def _checked(name: str, y: Values) -> Array:
    targets = np.atleast_1d(np.asarray(y.detach().cpu() if isinstance(y, Tensor) else y))
    if targets.shape[1:] == (1,):
        targets = targets[:, 0]
    if targets.dtype.kind == "S":
        return np.char.decode(targets, "utf-8")
    if targets.dtype.kind in "UO" and all(isinstance(label, str) for label in targets.flat):
        return targets.astype(str)
    targets = as_numbers(name, targets)
    check_finite(name, targets)
    return targets


def _likely_task(y: Array) -> str:
    amounts = y.dtype.kind == "f" and (y % 1 != 0).any() and len(np.unique(y)) > 2
    return REGRESSION if amounts else CLASSIFICATION


def _as_labels(name: str, y: Array) -> Array:
    if y.ndim != 1:
        raise UserValueError(
            f"{name} must have shape (samples,); found {y.shape}. For one-hot rows, use "
            f"{name}.argmax(1). {_FOR_AMOUNTS}"
        )
    if y.dtype.kind == "U":
        return y
    if (fractional := y % 1 != 0).any():
        raise UserValueError(
            f"{name} must hold class labels, as integers or strings; found "
            f"{y[fractional][0]} at index {fractional.argmax()}. {_FOR_AMOUNTS}"
        )
    return y.astype(np.int64)


def for_each_sample(name: str, values: Values, samples: int) -> Array:
    """Groups or times."""
    import pandas as pd

    found = np.asarray(values)
    if found.shape != (samples,):
        raise UserValueError(f"{name} must have shape ({samples},); found {found.shape}.")
    if (missing := pd.isna(found)).any():
        raise UserValueError(f"{name} must have no gaps; found one at index {missing.argmax()}.")
    return found


def time_order(times: Array) -> Array:
    if times.dtype.kind in "USO":  # as text, "10" would come before "9"
        import pandas as pd

        try:
            texts = times if times.dtype == object else times.astype(str)
            times = pd.to_datetime(texts, format="ISO8601", utc=True).asi8
        except ValueError:
            raise UserValueError(
                "times must be numbers, or dates written as 2024-01-31; found others, such as "
                f"{str(times[0])!r}."
            ) from None
    return times.argsort(kind="stable")
