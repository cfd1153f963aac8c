"""A moving average of a model's weights."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

_STATISTICS = ("running_mean", "running_var")


class WeightAverage:
    """TensorFlow's rule: after t steps the decay is `min(decay, (1 + t) / (10 + t))`.

    With a decay of 0 it holds nothing and does nothing.
    """

    def __init__(self, model: torch.nn.Module, decay: float) -> None:
        self._decay = decay
        # Batch norm's statistics must go with the weights that gave them.
        statistics = {n: b for n, b in model.named_buffers() if n.endswith(_STATISTICS)}
        self._live = dict(model.named_parameters()) | statistics if decay else {}
        self.values: dict[str, Tensor] = {n: p.detach().clone() for n, p in self._live.items()}

    @torch.no_grad()
    def update(self, steps: int) -> None:
        decay = min(self._decay, (1 + steps) / (10 + steps))
        if self._live:
            torch._foreach_lerp_(list(self.values.values()), list(self._live.values()), 1 - decay)

    @torch.no_grad()
    def swap(self) -> None:
        """Exchange the model's weights and the averaged ones."""
        for name, parameter in self._live.items():
            live = parameter.clone()
            parameter.copy_(self.values[name])
            self.values[name] = live

    @contextmanager
    def applied(self) -> Iterator[None]:
        self.swap()
        try:
            yield
        finally:
            self.swap()
