"""Rank a small window by comparing its values in pairs, and give each its rank's weight."""

import math

import torch
from torch import Tensor

from sortweave._ops.owa_pool import _reference
from sortweave._ops.owa_pool._windows import Windows, shrunk

# The pairs grow as the square of this, and beyond it a sort is faster. An export is smaller too.
_LARGEST_WINDOW = 12


def pool(x: Tensor, operators: Tensor, windows: Windows) -> Tensor:
    if operators.shape[1] > _LARGEST_WINDOW or torch.compiler.is_exporting():
        return _reference.pool(x, operators, windows)
    values = windows.of(x, -math.inf).permute(4, 5, 0, 1, 2, 3).flatten(0, 1)
    ranks, weights = _ranks(values.detach()), operators[:, None, None]
    if any(windows.margins(x)):
        inside = windows.inside(x)
        values = torch.where(inside.movedim(2, 0)[:, None, None], values, 0)
        weights = shrunk(operators, inside.sum(-1))
    return (weights.movedim(3, 0)[:, None].expand_as(values).gather(0, ranks) * values).sum(0)


def _ranks(values: Tensor) -> Tensor:
    """The ranks along the first axis, 0 for the largest. The earlier wins a tie, as in max
    pooling."""
    size = values.shape[0]
    ranks = [torch.full_like(values[0], size - 1 - i, dtype=torch.int8) for i in range(size)]
    for i in range(size):
        for j in range(i + 1, size):
            ahead = (values[i] >= values[j]).to(torch.int8)
            ranks[i], ranks[j] = ranks[i] - ahead, ranks[j] + ahead
    return torch.stack(ranks).long()
