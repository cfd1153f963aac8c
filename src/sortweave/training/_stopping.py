"""When to stop early. It follows from the history alone, so it needs no saved state."""

import math
from dataclasses import dataclass

from sortweave.training._result import Epoch


@dataclass(frozen=True)
class EarlyStopping:
    patience: int  # epochs without a gain
    min_gain: float = 0.0

    def best(self, history: list[Epoch]) -> Epoch:
        return min(history, key=lambda epoch: epoch["validation_loss"])

    def is_due(self, history: list[Epoch]) -> bool:
        to_beat, waited = math.inf, 0
        for epoch in history:
            waited += 1
            if epoch["validation_loss"] < to_beat:
                to_beat, waited = epoch["validation_loss"] - self.min_gain, 0
        return waited >= self.patience
