"""Pooling over clusters. Those of one size form a matrix, so nothing is padded."""

import numpy as np
import torch
from torch import Tensor

from sortweave._ops._layout import in_layout, is_channels_last
from sortweave._ops._precision import at_least_float32, without_autocast
from sortweave._ops.graph_conv._edges import Indices
from sortweave._ops.owa import normalize_operators
from sortweave._ops.owa_pool._windows import shrunk

__all__ = ["MODES", "grouped", "pool", "unpool"]

MODES = ("max", "mean", "owa")

Groups = list[tuple[int, int]]  # how many clusters have a size, and that size


def grouped(sources: Indices, sizes: Indices) -> tuple[Indices, Indices, Groups]:
    """The sources by their clusters' sizes, where each cluster then is, and the groups."""
    members = sources[np.repeat(sizes, sizes).argsort(kind="stable")]
    values, counts = np.unique(sizes, return_counts=True)
    groups = list(zip(counts.tolist(), values.tolist(), strict=True))
    return members, sizes.argsort(kind="stable").argsort(), groups


def pool(
    x: Tensor, members: Tensor, order: Tensor, groups: Groups, mode: str, raw: Tensor | None
) -> Tensor:
    """Pool (B, C, *extra, sources) into clusters. `raw` is (1 or C, largest size), for "owa"."""
    with without_autocast(x):
        values = _taken(x, members).to(at_least_float32(x.dtype))
        parts = values.split([count * size for count, size in groups], dim=-1)
        pooled = [
            _pooled(part.unflatten(-1, group), mode, raw)
            for part, group in zip(parts, groups, strict=True)
        ]
        y = pooled[0] if len(pooled) == 1 else _taken(torch.cat(pooled, dim=-1), order)
    return in_layout(y.to(x.dtype), is_channels_last(x))


def unpool(x: Tensor, clusters: Tensor) -> Tensor:
    return in_layout(_taken(x, clusters), is_channels_last(x))


def _taken(x: Tensor, nodes: Tensor) -> Tensor:
    return x.gather(-1, nodes.to(x.device).expand(*x.shape[:-1], -1))


def _pooled(values: Tensor, mode: str, raw: Tensor | None) -> Tensor:
    """Pool over the last axis of (B, C, *extra, clusters, size)."""
    if raw is None:
        return values.mean(-1) if mode == "mean" else values.max(-1).values
    operators, size = normalize_operators(raw).to(values.dtype), values.shape[-1]
    if size < operators.shape[1]:
        operators = shrunk(operators, torch.full((), size, device=values.device))[:, :size]
    operators = operators.reshape(-1, *[1] * (values.ndim - 3), size)
    return (values.sort(-1, descending=True).values * operators).sum(-1)
