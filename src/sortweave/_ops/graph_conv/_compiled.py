"""The tuned backends as one opaque operation each way, so that `torch.compile` keeps their speed.

Such an operation gives wrong zeros under `torch.func.jvp`, so it serves nothing but the compiler.
"""

from typing import Any

import torch
from torch import Tensor

from sortweave._ops._backends import working_dtype
from sortweave._ops._layout import empty_in_layout, in_layout, is_channels_last
from sortweave._ops._precision import without_autocast
from sortweave._ops.graph_conv._edge_list import EdgeList
from sortweave._ops.graph_conv._gradients import Needs
from sortweave._ops.graph_conv._kernels import choose_for, kernels_of


@torch.library.custom_op("sortweave::graph_conv", mutates_args=())
def convolve(
    x: Tensor,
    scheme: Tensor,
    weight: Tensor,
    bias: Tensor,
    index: Tensor,
    targets: int,
    backend: str,
) -> Tensor:
    backend = choose_for(backend, x, scheme, weight, bias)
    edges = EdgeList.behind(index, x.shape[2], targets).on(x.device)
    signals, *parameters = (
        t.to(working_dtype(backend, x.dtype)) for t in (x, scheme, weight, bias)
    )
    with without_autocast(x):
        y = kernels_of(backend).forward(signals, edges, *parameters)
    return in_layout(y.to(x.dtype), is_channels_last(x))


@torch.library.custom_op("sortweave::graph_conv_backward", mutates_args=())
def _gradients(
    x: Tensor,
    scheme: Tensor,
    weight: Tensor,
    grad: Tensor,
    index: Tensor,
    backend: str,
    needs: list[bool],
) -> list[Tensor]:
    backend = choose_for(backend, x, scheme, weight)
    edges = EdgeList.behind(index, x.shape[2], grad.shape[2]).on(x.device)
    signals, *others = (t.to(working_dtype(backend, x.dtype)) for t in (x, scheme, weight, grad))
    with without_autocast(x):
        found = kernels_of(backend).backward(signals, edges, *others, Needs(*needs))
    layouts = (is_channels_last(x), False, False)
    wanted = zip(found[:3], layouts, needs, strict=True)
    return [in_layout(each.to(x.dtype), layout) for each, layout, needed in wanted if needed]


@convolve.register_fake
def _output_like(
    x: Tensor,
    scheme: Tensor,
    weight: Tensor,
    bias: Tensor,
    index: Tensor,
    targets: int,
    backend: str,
) -> Tensor:
    return empty_in_layout(x, (x.shape[0], weight.shape[0], targets), is_channels_last(x))


@_gradients.register_fake
def _gradients_like(
    x: Tensor,
    scheme: Tensor,
    weight: Tensor,
    grad: Tensor,
    index: Tensor,
    backend: str,
    needs: list[bool],
) -> list[Tensor]:
    wanted = zip((x, scheme, weight), (is_channels_last(x), False, False), needs, strict=True)
    return [empty_in_layout(each, each.shape, layout) for each, layout, needed in wanted if needed]


def _remember(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    x, scheme, weight, _, index, _, ctx.backend = inputs
    ctx.save_for_backward(x, scheme, weight, index)


def _backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    x, scheme, weight, index = ctx.saved_tensors
    *needs, needs_bias = ctx.needs_input_grad[:4]
    found = iter(_gradients(x, scheme, weight, grad, index, ctx.backend, needs))
    gradients = [next(found) if needed else None for needed in needs]
    return *gradients, grad.sum((0, 2)) if needs_bias else None, None, None, None


convolve.register_autograd(_backward, setup_context=_remember)
