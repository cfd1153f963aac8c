"""Classification and regression."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor
from torch.nn.functional import cross_entropy, huber_loss, l1_loss, mse_loss

from sortweave._placement import moved
from sortweave._tasks._metrics import ACCURACY, BALANCED_ACCURACY, MAE, R2, RMSE, Metric, measure

CLASSIFICATION, REGRESSION = "classification", "regression"

Loss = Callable[[Tensor, Tensor], Tensor]


LOSSES: dict[str, dict[str, Loss]] = {
    CLASSIFICATION: {"cross_entropy": cross_entropy},
    REGRESSION: {"mse": mse_loss, "mae": l1_loss, "huber": huber_loss},
}
METRICS = {CLASSIFICATION: (ACCURACY, BALANCED_ACCURACY), REGRESSION: (RMSE, MAE, R2)}


@dataclass(frozen=True)
class Task:
    name: str
    # For one sample: a logit for each class, or the targets' shape; or what the user's loss takes.
    output_shape: tuple[int, ...]
    loss: Loss
    metrics: tuple[Metric, ...]  # runs are judged by the first
    own_metric: Callable[[Tensor, Tensor], float] | None = None  # computes that first one

    @property
    def outputs(self) -> int:
        return math.prod(self.output_shape)

    @property
    def score_keys(self) -> list[str]:
        """The names of its scores in a history or a result."""
        return [f"{split}_{each.name}" for each in self.metrics for split in ("validation", "test")]

    def shaped(self, outputs: Tensor) -> Tensor:
        """The outputs as the loss takes them. A column of them would broadcast against a row of
        targets."""
        return outputs.float().reshape(len(outputs), *self.output_shape)

    def scores(self, outputs: Tensor, y: Tensor) -> dict[str, float | None]:
        """Each metric's score, or None if it is not finite, which JSON could not hold."""
        found: dict[str, float] = {}
        for metric in self.metrics:
            if self.own_metric and not found:
                found[metric.name] = self.own_metric(outputs, y)
            else:
                predicted = outputs.argmax(1) if self.name == CLASSIFICATION else outputs
                found[metric.name] = measure(metric, y.numpy(), predicted.numpy())
        return {name: score if math.isfinite(score) else None for name, score in found.items()}

    def batch_totals(self, outputs: Tensor, y: Tensor) -> dict[str, Tensor]:
        """Metrics that are means over samples, so that an epoch can add them up as it goes."""
        if ACCURACY not in self.metrics:
            return {}
        return {ACCURACY.name: (outputs.argmax(1) == y).sum()}


def classification(classes: int, weights: Tensor | None = None) -> Task:
    def weighted(logits: Tensor, y: Tensor) -> Tensor:
        weight = weights if weights is None else moved(weights, logits.device)
        return cross_entropy(logits, y, weight, reduction="none").mean()

    loss = cross_entropy if weights is None else weighted
    return Task(CLASSIFICATION, (classes,), loss, (ACCURACY,))


def regression(target_shape: tuple[int, ...]) -> Task:
    return Task(REGRESSION, target_shape, mse_loss, METRICS[REGRESSION])
