"""The two memory orders of (B, C, *spatial) that the backends keep."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor


def is_channels_last(x: Tensor) -> bool:
    return not x.is_contiguous() and x.movedim(1, -1).is_contiguous()


def in_layout(x: Tensor, channels_last: bool) -> Tensor:
    """`x` without gaps in that order, copied only if need be."""
    return x.movedim(1, -1).contiguous().movedim(-1, 1) if channels_last else x.contiguous()


def empty_in_layout(like: Tensor, shape: Sequence[int], channels_last: bool) -> Tensor:
    axes = (0, *range(2, len(shape)), 1) if channels_last else tuple(range(len(shape)))
    return torch.empty_permuted(shape, axes, dtype=like.dtype, device=like.device)


def flatten_space(x: Tensor) -> Tensor:
    """A view of (B, C, *spatial) as (B, C, size), in either memory order."""
    return x.reshape(x.shape[0], x.shape[1], math.prod(x.shape[2:]))


def fold_extra(x: Tensor) -> Tensor:
    """The input (B, C, *extra, nodes) as (B * extra, C, nodes)."""
    return x.movedim(1, -2).flatten(0, -3)


def unfold_extra(y: Tensor, like: Tensor) -> Tensor:
    return y.unflatten(0, (like.shape[0], *like.shape[2:-1])).movedim(-2, 1)
