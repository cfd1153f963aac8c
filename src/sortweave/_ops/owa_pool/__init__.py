"""Ordered weighted averages of the values in each window."""

import math
from importlib import import_module
from typing import Any

import torch
from torch import Tensor

from sortweave._errors import UserValueError
from sortweave._ops._backends import choose, reads_memory
from sortweave._ops._layout import flatten_space, in_layout, is_channels_last
from sortweave._ops._precision import at_least_float32, without_autocast
from sortweave._ops.owa import normalize_operators
from sortweave._ops.owa_pool import _reference, _torch
from sortweave._ops.owa_pool._windows import Windows, shrunk

__all__ = ["POOL_BACKENDS", "Windows", "global_pool", "pool"]

POOL_BACKENDS = ("auto", "numba", "torch", "reference")
# The kernel compares every pair in a window, which beats sorting up to about here.
_LARGEST_WINDOW = 1024
_MOST_RANKS = 2**15  # which it keeps in 16 bits


def pool(x: Tensor, raw: Tensor, windows: Windows, backend: str) -> Tensor:
    """Pool (B, C, H, W) by raw weights of shape (1 or C, window size)."""
    with without_autocast(x):
        values = x.to(at_least_float32(x.dtype))
        operators = normalize_operators(raw).to(values.dtype)
        if (backend := _chosen(backend, values, operators)) == "numba":
            y = _fused(values, operators, windows)
        else:
            y = (_reference if backend == "reference" else _torch).pool(values, operators, windows)
    return in_layout(y.to(x.dtype), is_channels_last(x))


def global_pool(x: Tensor, raw: Tensor) -> Tensor:
    """Pool (B, C, *spatial) to (B, C), by raw weights of (1 or C, at least the map's size)."""
    with without_autocast(x):
        values = flatten_space(x).to(at_least_float32(x.dtype))
        operators, size = normalize_operators(raw).to(values.dtype), values.shape[2]
        if size < operators.shape[1]:
            operators = shrunk(operators, torch.full((), size, device=x.device))[:, :size]
        if _chosen("auto", values, operators) == "numba":
            whole = Windows((1, size), (1, size), (0, 0), False)
            return _fused(values[:, :, None], operators, whole).flatten(1).to(x.dtype)
        return (values.sort(-1, descending=True).values * operators).sum(-1).to(x.dtype)


def _chosen(backend: str, x: Tensor, operators: Tensor) -> str:
    if backend == "auto" and operators.shape[1] > _LARGEST_WINDOW:
        return "torch"
    if backend == "numba" and operators.shape[1] > _MOST_RANKS:
        raise UserValueError(
            f"backend='numba' takes windows of up to {_MOST_RANKS:,} values; found "
            f"{operators.shape[1]:,}. Use backend='auto'."
        )
    work, planes = x.numel() * operators.shape[1], math.prod(x.shape[:2])
    return choose(backend, x, operators, work=work, tasks=planes)


def _fused(x: Tensor, operators: Tensor, windows: Windows) -> Tensor:
    kernels = import_module(f"{__name__}._numba")
    members = kernels.members(windows, *x.shape[2:])
    cut_short = any(windows.margins(x))
    by_size = shrunk(operators, members.counts.clone()) if cut_short else operators[:, None]
    return _Pool.apply(x, by_size, members, windows, kernels)


class _Pool(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, by_size: Tensor, members: Any, windows: Windows, kernels: Any
    ) -> Tensor:
        ctx.members, ctx.windows, ctx.kernels = members, windows, kernels
        y, ranks = kernels.forward(x, by_size, members)
        ctx.save_for_backward(x, by_size, ranks)
        return y

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (x, by_size, ranks), members = ctx.saved_tensors, ctx.members

        def plainly(x: Tensor, by_size: Tensor) -> Tensor:
            own = by_size[:, members.kinds.clone()].unflatten(1, members.shape)
            return _reference.weighted(x, own, ctx.windows)

        with without_autocast(x):
            # A gradient that is batched, or differentiated in its turn, needs plain operations.
            if torch.is_grad_enabled() or not reads_memory(grad):
                gradients = torch.func.vjp(plainly, x, by_size)[1](grad)
            else:
                gradients = ctx.kernels.backward(
                    x, by_size, members, ranks, grad, ctx.needs_input_grad[0]
                )
        return *gradients, None, None, None
