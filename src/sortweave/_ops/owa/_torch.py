"""Permute the small weight matrix for each sample, and leave the activations where they are."""

import math
from typing import Any

import torch
from torch import Tensor

from sortweave._ops._backends import reads_memory
from sortweave._ops._layout import flatten_space, is_channels_last
from sortweave._ops._precision import without_autocast
from sortweave._ops.owa import _reference


def _product(weights: Tensor, x: Tensor) -> Tensor:
    """The product of (B, F, C) and (B, C, *spatial), in the memory order of `x`."""
    flat = flatten_space(x)
    if is_channels_last(x):
        # The channels move last of all, or a single one's strides would not show the order.
        return (flat.mT @ weights.mT).unflatten(1, x.shape[2:]).movedim(-1, 1)
    return (weights @ flat).reshape(*weights.shape[:2], *x.shape[2:])


class _AppendProduct(torch.autograd.Function):
    """`cat([x, weights @ x], 1)`, whose two gradients for `x` are summed inside one product."""

    @staticmethod
    def forward(weights: Tensor, x: Tensor) -> Tensor:
        return torch.cat([x, _product(weights, x)], dim=1)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor, Tensor], output: Tensor) -> None:
        ctx.save_for_backward(*inputs)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, Tensor | None]:
        weights, x = ctx.saved_tensors
        features, channels = weights.shape[1:]
        through, mixed = flatten_space(grad).split([channels, features], dim=1)
        grad_weights = grad_x = None
        with without_autocast(x):
            if ctx.needs_input_grad[0]:
                grad_weights = mixed @ flatten_space(x).mT
            if ctx.needs_input_grad[1]:
                if is_channels_last(x):
                    grad_x = torch.baddbmm(through.mT, mixed.mT, weights).mT
                else:
                    grad_x = torch.baddbmm(through, weights.mT, mixed)
                grad_x = grad_x.reshape(x.shape)
        return grad_weights, grad_x


def mix(x: Tensor, operators: Tensor, ranking: Tensor, concat: bool) -> Tensor:
    # So small a map is the cheaper one to permute, but sorting it would lose channels-last order.
    if math.prod(x.shape[2:]) <= len(operators) and not is_channels_last(x):
        return _reference.mix(x, operators, ranking, concat)
    batch, channels = ranking.shape
    ranks = torch.arange(channels, device=x.device).expand(batch, channels)
    rank_of_channel = torch.empty_like(ranking).scatter(1, ranking, ranks)
    weights = torch.nn.functional.embedding(rank_of_channel, operators.T.contiguous()).mT
    if not concat:
        return _product(weights, x)
    # A tracer or a transform makes its own derivatives.
    append = _AppendProduct.apply if reads_memory(weights, x) else _AppendProduct.forward
    return append(weights, x)
