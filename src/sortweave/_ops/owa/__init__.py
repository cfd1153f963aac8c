"""Ordered weighted averages of channels."""

import torch
from torch import Tensor

from sortweave._ops._precision import at_least_float32, without_autocast
from sortweave._ops.owa import _reference, _torch
from sortweave._ops.owa._scores import ORDERS, Order, rank_channels

__all__ = ["ORDERS", "Order", "normalize_operators", "owa"]


def normalize_operators(raw: Tensor) -> Tensor:
    """Rows that are non-negative and sum to one; a row with no positive weight is the mean."""
    positive = raw.to(at_least_float32(raw.dtype)).relu()
    dead = positive.sum(-1, keepdim=True) == 0
    positive = torch.where(dead, 1.0, positive)
    return positive / positive.sum(-1, keepdim=True)


def owa(
    x: Tensor, raw: Tensor, order: Order, edge_index: Tensor | None, concat: bool, backend: str
) -> Tensor:
    ranking = rank_channels(x, order, edge_index)
    mix = _reference.mix if backend == "reference" else _torch.mix
    # The output holds the input, so it keeps the input's type under autocast too.
    with without_autocast(x):
        return mix(x, normalize_operators(raw).to(x.dtype), ranking, concat)
