"""What a run gives back."""

from dataclasses import dataclass, field
from typing import Any

import torch

Epoch = dict[str, Any]


class OutOfTimeError(Exception):
    """A time limit has passed. The run is saved, and can be resumed."""


@dataclass(frozen=True, kw_only=True)
class Result:
    """A finished run.

    Attributes:
        model: The trained model, in evaluation mode; with weight averaging, the average.
        metric: The name of what the run is judged by, such as "accuracy" or "rmse".
        test_score: That metric after the last epoch, or under early stopping the best.
        validation_score: The same on the validation split, or None without one.
        test_accuracy, validation_accuracy: From 0 to 1; None in a regression.
        labels: The label that each of the model's outputs stands for.
        history: For each epoch, a dict of `epoch`, `loss`, `learning_rate`, `frozen`, `seconds`,
            and scores such as `train_accuracy`, `validation_loss` and `test_rmse`.
    """

    model: torch.nn.Module = field(repr=False)
    test_accuracy: float | None
    validation_accuracy: float | None
    metric: str = "accuracy"
    test_score: float | None = None
    validation_score: float | None = None
    labels: tuple[int | str, ...] = field(repr=False)
    history: list[Epoch] = field(repr=False)
