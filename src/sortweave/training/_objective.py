"""A recipe's task: from its data, its loss and its metric, which may be the user's own."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from sortweave._errors import UserValueError
from sortweave._placement import moved
from sortweave._tasks import LOSSES, METRICS, Loss, Metric, Task, classification, regression
from sortweave.data import Dataset
from sortweave.training._factories import find_function, located
from sortweave.training._recipe import Recipe

# The user's own "loss" and "metric", where there are any.
Functions = Mapping[str, Callable[..., Any]]


def own_functions(recipe: Recipe, task: str, given: Functions) -> Functions:
    built_in = {"loss": list(LOSSES[task]), "metric": [each.name for each in METRICS[task]]}
    found = dict(given)
    for key, names in built_in.items():
        if key not in given and (name := getattr(recipe.training, key)) not in (None, *names):
            found[key] = find_function(f"For {task}, training.{key}", name, names)
    return found


def task_of(recipe: Recipe, data: Dataset, functions: Functions) -> Task:
    task = classification(data.classes) if data.labels else regression(data.target_shape)
    loss = functions.get("loss") or LOSSES[task.name].get(recipe.training.loss or "", task.loss)
    first = [each for each in METRICS[task.name] if each.name == recipe.training.metric]
    if own := functions.get("metric"):
        name = getattr(getattr(own, "func", own), "__name__", type(own).__name__)
        name = name if name.isidentifier() and name != "loss" else "score"
        first = [Metric(name, name)]
        task = replace(task, own_metric=lambda outputs, y: float(own(outputs, y)))
    others = [each for each in task.metrics if each.name not in [m.name for m in first]]
    return replace(task, loss=loss, metrics=(*first, *others))


def in_deviations(loss: Loss, std: Tensor) -> Loss:
    """The loss in standard deviations, so that a target's unit does not set how fast it is
    learned."""
    return lambda outputs, y: loss(outputs / moved(std, y.device), y / moved(std, y.device))


def fitted_to(task: Task, outputs: Any, samples: int, functions: Functions) -> Task:
    """Checks a model's outputs. With the user's own loss and metric, they may have any shape."""
    expected = (samples, *task.output_shape)
    found = tuple(outputs.shape) if isinstance(outputs, Tensor) else type(outputs).__name__
    if found in (expected, (samples, task.outputs)):
        return task
    if isinstance(found, tuple) and found[:1] == (samples,):
        if len(functions) == 2:
            return replace(task, output_shape=found[1:], metrics=task.metrics[:1])
        if task.name == "regression" and _squeezed(found) == _squeezed(expected):
            return task
    what = (
        "logits of shape (batch, classes)"
        if task.name == "classification"
        else "the targets' shape"
    )
    remedy = " Other shapes need your own metric too." if "loss" in functions else ""
    raise UserValueError(f"The model must return {what} = {expected}; found {found}.{remedy}")


def _squeezed(shape: tuple[int, ...]) -> list[int]:
    return [size for size in shape[1:] if size != 1]


def check_loss(task: Task, outputs: Tensor, y: Tensor) -> None:
    try:
        loss = task.loss(task.shaped(outputs), y)
    except Exception as error:
        raise UserValueError(
            f"The loss must take outputs of shape {tuple(task.shaped(outputs).shape)} and targets "
            f"of shape {tuple(y.shape)}; found that it fails with {located(error)}"
        ) from error
    if not isinstance(loss, torch.Tensor) or loss.numel() != 1:
        found = f"shape {tuple(loss.shape)}" if isinstance(loss, Tensor) else type(loss).__name__
        raise UserValueError(
            f"The loss must return a tensor of one number, such as a mean; found {found}."
        )


def check_metric(task: Task, outputs: Tensor, y: Tensor) -> None:
    """Try the user's metric before the training, which a mistake in it would waste."""
    try:
        task.scores(task.shaped(outputs).cpu(), y)
    except Exception as error:
        raise UserValueError(
            "The metric must take a split's outputs and targets, and return one number; found "
            f"that it fails with {located(error)}"
        ) from error
