"""Convolution over a graph's edges, with weights shared by a scheme.

Each backend but the reference is a module with a `forward` and a `backward` function.
"""

from importlib import import_module
from typing import Any

import torch
from torch import Tensor

from sortweave._ops._backends import choose, reads_memory, working_dtype
from sortweave._ops._precision import autocast_dtype, without_autocast
from sortweave._ops.graph_conv import _reference
from sortweave._ops.graph_conv._edges import Edges
from sortweave._ops.graph_conv._gradients import Needs

__all__ = ["Edges", "graph_conv"]


def graph_conv(
    x: Tensor, edges: Edges, scheme: Tensor, weight: Tensor, bias: Tensor | None, backend: str
) -> Tensor:
    if (dtype := autocast_dtype(x)) is not None:
        x, scheme, weight = x.to(dtype), scheme.to(dtype), weight.to(dtype)
    bias = x.new_zeros(len(weight)) if bias is None else bias.to(x.dtype)
    work = x.shape[0] * scheme.shape[0] * weight.shape[1] * (weight.shape[0] + weight.shape[2])
    backend = choose(backend, x, scheme, weight, bias, work=work)
    with without_autocast(x):
        # The tuned loops are of no use to a tracer, which sees the formula instead.
        if backend == "reference" or x.is_meta or not reads_memory(x, scheme, weight) or not work:
            return _reference.convolve(x, edges, scheme, weight, bias)
        kernels = import_module(f"{__name__}._{backend}")
        tensors = (tensor.to(working_dtype(backend, x)) for tensor in (x, scheme, weight, bias))
        return _Convolution.apply(*tensors, edges, kernels).to(x.dtype)


class _Convolution(torch.autograd.Function):
    """Keeps only its inputs: the backends gather neighbours again in the backward pass."""

    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        scheme: Tensor,
        weight: Tensor,
        bias: Tensor,
        edges: Edges,
        kernels: Any,
    ) -> Tensor:
        ctx.edges, ctx.kernels = edges, kernels
        ctx.save_for_backward(x, scheme, weight, bias)
        return kernels.forward(x, edges, scheme, weight, bias)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, scheme, weight, bias = ctx.saved_tensors
        needs = Needs(*ctx.needs_input_grad[:3])
        with without_autocast(x):
            # A gradient that is batched, or differentiated in its turn, needs plain operations.
            if torch.is_grad_enabled() or not reads_memory(grad):
                _, pull_back, *_ = torch.func.vjp(
                    lambda x, s, w: _reference.convolve(x, ctx.edges, s, w, bias), x, scheme, weight
                )
                gradients = pull_back(grad)
            else:
                gradients = ctx.kernels.backward(x, ctx.edges, scheme, weight, grad, needs)
        return *gradients, grad.sum((0, 2)) if ctx.needs_input_grad[3] else None, None, None
