"""An epoch's running loss and metrics, which an accelerator hands over several steps at a time."""

import math
from collections import Counter

import torch
from torch import Tensor

from sortweave._placement import free_to_read

_STEPS_BETWEEN_READS = 32


class Tally:
    def __init__(self) -> None:
        self._unread: list[tuple[Tensor, dict[str, Tensor], int]] = []
        self._totals, self._loss, self._samples, self._steps = Counter[str](), 0.0, 0, 0
        self.fault: str | None = None  # of the first loss that was not finite

    def add(self, loss: Tensor, totals: dict[str, Tensor], samples: int) -> None:
        self._unread.append((loss.detach().reshape(()), totals, samples))
        if free_to_read(loss) or len(self._unread) >= _STEPS_BETWEEN_READS:
            self.read()

    def read(self) -> None:
        if not self._unread:
            return
        (losses, totals, samples), self._unread = zip(*self._unread, strict=True), []
        for loss, count in zip(torch.stack(losses).tolist(), samples, strict=True):
            self._steps += 1
            self._samples += count
            self._loss += loss * count
            if not (self.fault or math.isfinite(loss)):
                self.fault = f"the loss is {loss} at step {self._steps}"
        for key in totals[0]:
            self._totals[key] += int(torch.stack([each[key] for each in totals]).sum())

    @property
    def loss(self) -> float:
        """The mean, as far as it has been read."""
        return self._loss / self._samples if self._samples else math.nan

    def record(self) -> dict[str, float]:
        means = {f"train_{key}": total / self._samples for key, total in self._totals.items()}
        return {"loss": self.loss, **means}
