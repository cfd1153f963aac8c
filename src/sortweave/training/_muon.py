"""Muon (Jordan et al., 2024): momentum whose singular values are evened out.

Correlated inputs give a matrix's gradient a few large directions, and Adam learns the others
slowly. Torch's own Muon works in bfloat16, which most CPUs emulate, and takes no other parameter.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.optim.adamw import adamw

# Jordan's polynomial, which drives small singular values quickly to somewhere near 1.
_LINEAR, _CUBIC, _QUINTIC = 3.4445, -4.775, 2.0315
_ITERATIONS = 4
# The root mean square of a step, at which AdamW's rates and decay carry over (Liu et al., 2025).
_STEP_SIZE = 0.2
_RATE_FACTOR = 2  # a short training needs larger steps


@contextmanager
def _whole_float32() -> Iterator[None]:
    """Products in TF32 or bfloat16 give `x @ x.T` negative eigenvalues, which the iteration blows
    up. So the user's choice of precision for the model must not reach it."""
    backends = torch.backends.cuda.matmul, torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    before = [backend.fp32_precision for backend in backends]
    try:
        for backend in backends:
            backend.fp32_precision = "ieee"
        with torch.autocast("cpu", enabled=False), torch.autocast("cuda", enabled=False):
            yield
    finally:
        for backend, precision in zip(backends, before, strict=True):
            backend.fp32_precision = precision


class Muon(torch.optim.Optimizer):
    """The groups marked `hidden` hold weights with equally many rows. AdamW trains the others."""

    def __init__(self, groups: list[dict[str, Any]]) -> None:
        super().__init__(groups, {"hidden": False})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            if learning := [each for each in group["params"] if each.grad is not None]:
                (self._hidden_step if group["hidden"] else self._adam_step)(learning, group)

    def _kept(self, parameters: Sequence[Tensor], name: str) -> list[Tensor]:
        for each in parameters:
            if name not in self.state[each]:
                count = torch.zeros((), dtype=torch.float32, device=each.device)
                self.state[each][name] = count if name == "count" else torch.zeros_like(each)
        return [self.state[each][name] for each in parameters]

    def _adam_step(self, parameters: list[Any], group: dict[str, Any]) -> None:
        adamw(
            parameters,
            [each.grad for each in parameters],
            self._kept(parameters, "mean"),
            self._kept(parameters, "square"),
            [],
            self._kept(parameters, "count"),
            fused=True,
            amsgrad=False,
            beta1=group["betas"][0],
            beta2=group["betas"][1],
            lr=group["lr"],
            weight_decay=group["weight_decay"],
            eps=1e-8,
            maximize=False,
        )

    @_whole_float32()
    def _hidden_step(self, weights: list[Any], group: dict[str, Any]) -> None:
        rate, momentum = group["lr"] * _RATE_FACTOR, group["betas"][0]
        grads, means = [each.grad for each in weights], self._kept(weights, "mean")
        torch._foreach_lerp_(means, grads, 1 - momentum)
        directions = [each.flatten(1) for each in torch._foreach_lerp(grads, means, momentum)]
        factors = inverse_roots(torch.stack([each @ each.T for each in directions]))
        for weight, direction, factor in zip(weights, directions, factors, strict=True):
            size = _STEP_SIZE * math.sqrt(max(direction.shape))
            weight.view_as(direction).addmm_(
                factor, direction, beta=1 - rate * group["weight_decay"], alpha=-rate * size
            )


@_whole_float32()
def inverse_roots(grams: Tensor) -> Tensor:
    """For each `x @ x.T`, the factor that makes the rows of `x` roughly orthonormal.

    The Newton-Schulz iteration runs on these squares, so that all widths of `x` share one batch.
    """
    scale = grams.square().sum((1, 2), keepdim=True).sqrt().clamp(1e-18)
    identity = torch.eye(grams.shape[1], dtype=grams.dtype, device=grams.device)
    grams, factors = grams / scale, identity * scale.rsqrt()
    for left in reversed(range(_ITERATIONS)):
        step = grams.baddbmm(grams, grams, beta=_CUBIC, alpha=_QUINTIC).add_(
            identity, alpha=_LINEAR
        )
        factors = step.bmm(factors)
        if left:
            grams = step.bmm(grams).bmm(step)
    return factors
