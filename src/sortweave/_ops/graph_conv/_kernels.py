"""The tuned backends, under autograd.

Each is a module with a `forward` and a `backward` function. Only the inputs are kept between the
two: a backend gathers the neighbours again. After the three `Gradients` may come the bias's.
"""

import math
from functools import cache
from importlib import import_module
from typing import Any

import torch
from torch import Tensor

from sortweave._ops._backends import choose_kernel, reads_memory
from sortweave._ops._layout import fold_extra, unfold_extra
from sortweave._ops._precision import without_autocast
from sortweave._ops.graph_conv import _traced
from sortweave._ops.graph_conv._edge_list import EdgeList
from sortweave._ops.graph_conv._gradients import Needs


def choose_for(
    backend: str,
    x: Tensor,
    scheme: Tensor,
    weight: Tensor,
    *others: Tensor,
    tasks: int | None = None,
) -> str:
    """The backend for tensors whose memory can be read. By default, threads share out the
    samples."""
    samples, (outputs, _, kernel_size) = samples_in(x), weight.shape
    groups = x.shape[1] // weight.shape[1]
    work = samples * scheme.shape[0] * x.shape[1] * (outputs // groups + kernel_size)
    chosen = choose_kernel(backend, x, scheme, weight, *others, work=work, tasks=tasks or samples)
    return chosen if work else "reference"


def block_diagonal(weight: Tensor, outputs: int) -> Tensor:
    """The weight of groups of so many outputs as that of one group."""
    groups = weight.shape[0] // outputs
    own = torch.arange(weight.shape[0], device=weight.device)[:, None] // outputs
    inside = own == torch.arange(groups, device=weight.device)
    return (weight[:, None] * inside[:, :, None, None]).flatten(1, 2)


def samples_in(x: Tensor) -> int:
    return math.prod((x.shape[0], *x.shape[2:-1]))


@cache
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
                    weight = weight if weight.shape[1] == x.shape[1] else block_diagonal(weight, 1)
                    y = _traced.convolve(fold_extra(x), ctx.edges, scheme, weight, bias)
                    return unfold_extra(y, x)

                _, pull_back, *_ = torch.func.vjp(plainly, x, scheme, weight)
                gradients = pull_back(grad)
            else:
                edges = ctx.edges.on(x.device)
                gradients = ctx.kernels.backward(x, edges, scheme, weight, grad, needs)
        if not ctx.needs_input_grad[3]:
            return *gradients[:3], None, None, None
        if len(gradients) < 4:
            gradients = *gradients, grad.sum((0, *range(2, grad.ndim)))
        return *gradients, None, None
