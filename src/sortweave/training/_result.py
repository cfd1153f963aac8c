"""What a run gives back."""

from dataclasses import dataclass, field
from typing import Any

import torch

Epoch = dict[str, Any]


class DivergedError(RuntimeError):
    """The loss or the model's outputs stopped being finite."""


@dataclass(frozen=True, kw_only=True)
class Result:
    """A finished run.

    Attributes:
        model: The trained model, in evaluation mode; with weight averaging, the average.
        test_accuracy: After the last epoch, from 0 to 1.
        validation_accuracy: The same on the validation split, or None without one.
        labels: The label that each of the model's outputs stands for.
        history: For each epoch, a dict of `epoch`, `loss`, `train_accuracy`,
            `validation_accuracy`, `test_accuracy`, `learning_rate`, `frozen` and `seconds`.
    """

    model: torch.nn.Module = field(repr=False)
    test_accuracy: float
    validation_accuracy: float | None
    labels: tuple[int | str, ...] = field(repr=False)
    history: list[Epoch] = field(repr=False)
