"""Turning a sum over edges into a mean."""

import torch
from torch import Tensor


def edge_counts(groups: Tensor, count: int) -> Tensor:
    """How many edges each of so many groups has, with 1 for none, to divide by."""
    return groups.new_zeros(count).scatter_add(0, groups, torch.ones_like(groups)).clamp(min=1)


def as_means(sums: Tensor, edge_index: Tensor) -> Tensor:
    """Each target's row, divided by the number of its edges."""
    degrees = edge_counts(edge_index[1].long(), sums.shape[0])
    return (sums / degrees[:, None].float()).to(sums.dtype)
