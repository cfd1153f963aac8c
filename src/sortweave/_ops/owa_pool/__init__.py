"""Ordered weighted averages of the values in each window."""

import torch
from torch import Tensor

from sortweave._ops._layout import flatten_space, in_layout, is_channels_last
from sortweave._ops._precision import at_least_float32, without_autocast
from sortweave._ops.owa import normalize_operators
from sortweave._ops.owa_pool import _reference, _torch
from sortweave._ops.owa_pool._windows import Windows, shrunk

__all__ = ["POOL_BACKENDS", "Windows", "global_pool", "pool"]

POOL_BACKENDS = ("auto", "torch", "reference")


def pool(x: Tensor, raw: Tensor, windows: Windows, backend: str) -> Tensor:
    """(B, C, H, W), by raw weights of shape (1 or C, window size)."""
    with without_autocast(x):
        dtype = at_least_float32(x.dtype)
        operators = normalize_operators(raw).to(dtype)
        y = (_reference if backend == "reference" else _torch).pool(x.to(dtype), operators, windows)
    return in_layout(y.to(x.dtype), is_channels_last(x))


def global_pool(x: Tensor, raw: Tensor) -> Tensor:
    """(B, C, *spatial) to (B, C), by raw weights of shape (1 or C, at least the map's size)."""
    with without_autocast(x):
        values = flatten_space(x).to(at_least_float32(x.dtype))
        operators = normalize_operators(raw).to(values.dtype)
        if values.shape[2] < operators.shape[1]:
            count = torch.full((), values.shape[2], device=x.device)
            operators = shrunk(operators, count)[:, : values.shape[2]]
        return (values.sort(-1, descending=True).values * operators).sum(-1).to(x.dtype)
