"""Ordered weighted averages of channels.

Each kernel backend is a module with a `forward` and a `backward` function, and the orders that
its `forward` scores by itself.
"""

import math
from importlib import import_module
from typing import Any

import torch
from torch import Tensor

from sortweave._ops._backends import choose, reads_memory, working_dtype
from sortweave._ops._precision import at_least_float32, without_autocast
from sortweave._ops.owa import _reference, _torch
from sortweave._ops.owa._masked import over_real
from sortweave._ops.owa._scores import ORDERS, Order, rank_channels

__all__ = [
    "ORDERS",
    "Order",
    "normalize_operators",
    "over_real",
    "owa",
    "owa_at_positions",
    "rank_channels",
]

_MOST_COMPARED, _FEWEST_POSITIONS = 128, 8


def normalize_operators(raw: Tensor) -> Tensor:
    """Rows that are non-negative and sum to one; a row with no positive weight is the mean."""
    positive = raw.to(at_least_float32(raw.dtype)).relu()
    dead = positive.sum(-1, keepdim=True) == 0
    positive = torch.where(dead, 1.0, positive)
    return positive / positive.sum(-1, keepdim=True)


def owa(
    x: Tensor, raw: Tensor, order: Order, edge_index: Tensor | None, concat: bool, backend: str
) -> Tensor:
    backend = choose(backend, x, raw, work=x.numel() * raw.shape[0], tasks=x.shape[0])
    # The output holds the input, so it keeps the input's type under autocast too.
    with without_autocast(x):
        operators = normalize_operators(raw).to(working_dtype(backend, x.dtype))
        if backend in ("torch", "reference"):
            mix = _reference.mix if backend == "reference" else _torch.mix
            return mix(x, operators, rank_channels(x, order, edge_index), concat)
        kernels = import_module(f"{__name__}._{backend}")
        fused = edge_index is None and kernels.scores_by_itself(x, order)
        ranking = order if fused else rank_channels(x, order, edge_index)
        return _Mix.apply(x.to(operators.dtype), operators, ranking, concat, kernels).to(x.dtype)


def owa_at_positions(x: Tensor, raw: Tensor, backend: str) -> Tensor | None:
    """The averages of (B, C, *spatial) by value at each position; None if no kernel suits."""
    if x.ndim < 3 or x.shape[1] > _MOST_COMPARED or math.prod(x.shape[2:]) < _FEWEST_POSITIONS:
        return None
    work = x.numel() * x.shape[1]
    if x.dtype.itemsize < 4 or choose(backend, x, raw, work=work, tasks=x.numel()) != "numba":
        return None
    from sortweave._ops.owa._numba_positions import in_order

    with without_autocast(x):
        operators = normalize_operators(raw).to(x.dtype).expand(len(x), -1, -1)
        return operators.bmm(in_order(x.flatten(2))).unflatten(2, x.shape[2:])


class _Mix(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, operators: Tensor, ranking: Tensor | str, concat: bool, kernels: Any
    ) -> Tensor:
        y, ranking = kernels.forward(x, operators, ranking, concat)
        ctx.concat, ctx.kernels = concat, kernels
        ctx.save_for_backward(x, operators, ranking)
        return y

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, operators, ranking = ctx.saved_tensors
        with without_autocast(x):
            # A gradient that is batched, or differentiated in its turn, needs plain operations.
            if torch.is_grad_enabled() or not reads_memory(grad):
                _, pull_back, *_ = torch.func.vjp(
                    lambda x, w: _reference.mix(x, w, ranking, ctx.concat), x, operators
                )
                gradients = pull_back(grad)
            else:
                gradients = ctx.kernels.backward(
                    x, operators, ranking, grad, ctx.needs_input_grad[0]
                )
        return *gradients, None, None, None
