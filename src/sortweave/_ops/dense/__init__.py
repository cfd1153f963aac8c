"""A wide dense layer that skips the zeros in its input and in its output's gradient.

In the graph paper's MNIST network, ReLUs and dropout leave about a tenth of each. The layer's three
products would otherwise take most of every training step.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear
from torch.overrides import TorchFunctionMode

from sortweave._ops._backends import choose, needs_gradients, reads_memory
from sortweave._ops._precision import without_autocast

__all__ = ["skipping_zeros"]

# With fewer inputs, or fewer zeros, the plain products are as fast.
_FEWEST_INPUTS, _MOST_NONZERO = 4096, 0.4
_SAMPLES_COUNTED = 8


def skipping_zeros(layer: torch.nn.Module, x: Tensor) -> Tensor:
    """`layer(x)`. The layer stays a plain `Linear`, so hooks and surgery work on it."""
    if not (x.is_cpu and x.shape[-1] >= _FEWEST_INPUTS and reads_memory(x)):
        return layer(x)
    with _Intercept():
        return layer(x)


class _Intercept(TorchFunctionMode):
    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func is linear and len(args) == 3 and _has_kernel(*args):
            return _Linear.apply(*args)
        return func(*args, **(kwargs or {}))


def _has_kernel(x: Tensor, weight: Tensor, bias: Tensor | None) -> bool:
    """Whatever is wrong with the arguments is left for torch to report."""
    if bias is None or not needs_gradients(x, weight) or torch.is_autocast_enabled("cpu"):
        return False
    shaped = x.ndim == weight.ndim == 2 and x.shape[1] == weight.shape[1] >= _FEWEST_INPUTS
    typed = x.dtype == weight.dtype == bias.dtype and x.dtype in (torch.float32, torch.float64)
    if not (shaped and typed):
        return False
    work, tasks = len(x) * weight.numel(), x.shape[1]
    return choose("auto", x[None], weight, bias, work=work, tasks=tasks) == "numba"


def _is_sparse(values: Tensor) -> bool:
    return bool(values.count_nonzero() <= _MOST_NONZERO * values.numel())


def _kernels() -> Any:
    return import_module(f"{__name__}._numba")


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        if not _is_sparse(x[:_SAMPLES_COUNTED]):
            return linear(x, weight, bias)
        return _kernels().forward(x, weight) + bias

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), needed = ctx.saved_tensors, ctx.needs_input_grad
        # A gradient that is batched, or differentiated in its turn, needs plain operations.
        plain = torch.is_grad_enabled() or not reads_memory(grad)
        product = torch.mm if plain or not _is_sparse(grad) else _kernels().sparse_product
        with without_autocast(x):
            return (
                product(grad, weight) if needed[0] else None,
                product(grad.T, x) if needed[1] else None,
                grad.sum(0) if needed[2] else None,
            )
