"""The tuned backends, under autograd.

Each is a module with a `forward` and a `backward` function. Only the inputs are kept between the
two: a backend gathers the neighbours again.
"""

import math
from importlib import import_module
from typing import Any

import torch
from torch import Tensor

from sortweave._ops._backends import choose, reads_memory
from sortweave._ops._layout import fold_extra, unfold_extra
from sortweave._ops._precision import without_autocast
from sortweave._ops.graph_conv import _traced
from sortweave._ops.graph_conv._edge_list import EdgeList
from sortweave._ops.graph_conv._gradients import Needs


def choose_for(backend: str, x: Tensor, scheme: Tensor, weight: Tensor, *others: Tensor) -> str:
    work = samples_in(x) * scheme.shape[0] * weight.shape[1] * (weight.shape[0] + weight.shape[2])
    chosen = choose(backend, x, scheme, weight, *others, work=work)
    return chosen if work else "reference"


def samples_in(x: Tensor) -> int:
    return math.prod((x.shape[0], *x.shape[2:-1]))


def kernels_of(backend: str) -> Any:
    return import_module(f"{__package__}._{backend}")


class Convolution(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        scheme: Tensor,
        weight: Tensor,
        bias: Tensor,
        edges: EdgeList,
        backend: str,
    ) -> Tensor:
        ctx.edges, ctx.kernels = edges, kernels_of(backend)
        ctx.save_for_backward(x, scheme, weight, bias)
        return ctx.kernels.forward(x, edges.on(x.device), scheme, weight, bias)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, scheme, weight, bias = ctx.saved_tensors
        needs = Needs(*ctx.needs_input_grad[:3])
        with without_autocast(x):
            # A gradient that is batched, or differentiated in its turn, needs plain operations.
            if torch.is_grad_enabled() or not reads_memory(grad):

                def plainly(x: Tensor, scheme: Tensor, weight: Tensor) -> Tensor:
                    y = _traced.convolve(fold_extra(x), ctx.edges, scheme, weight, bias)
                    return unfold_extra(y, x)

                _, pull_back, *_ = torch.func.vjp(plainly, x, scheme, weight)
                gradients = pull_back(grad)
            else:
                edges = ctx.edges.on(x.device)
                gradients = ctx.kernels.backward(x, edges, scheme, weight, grad, needs)
        grad_bias = grad.sum((0, *range(2, grad.ndim))) if ctx.needs_input_grad[3] else None
        return *gradients, grad_bias, None, None
