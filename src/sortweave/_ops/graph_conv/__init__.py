"""Convolution over a graph's edges, with weights shared by a scheme."""

import torch
from torch import Tensor

from sortweave._ops._backends import is_transformed, needs_gradients, reads_memory, working_dtype
from sortweave._ops._layout import fold_extra, in_layout, is_channels_last, unfold_extra
from sortweave._ops._precision import autocast_dtype, without_autocast
from sortweave._ops.graph_conv import _compiled, _reference, _traced
from sortweave._ops.graph_conv._edge_list import EdgeList
from sortweave._ops.graph_conv._kernels import Convolution, block_diagonal, choose_for, kernels_of

__all__ = ["EdgeList", "graph_conv"]

_BLOCK_CHANNELS = 32


def graph_conv(
    x: Tensor, edges: EdgeList, scheme: Tensor, weight: Tensor, bias: Tensor | None, backend: str
) -> Tensor:
    """Map (B, P, *extra, sources) to (B, Q, *extra, targets). `weight` is (Q, P / groups, K)."""
    groups, route = x.shape[1] // weight.shape[1], _route(backend, x, edges, scheme, weight, bias)
    if groups == 1:
        return _by_route(route, x, edges, scheme, weight, bias, backend)
    if route == "numba" and groups == x.shape[1] == weight.shape[0]:
        return _by_route("numba_depthwise", x, edges, scheme, weight, bias, backend)
    # A few groups at a time make one layer with zeros between them. Its products are wide enough
    # to run at full speed, and the work still grows only as the channels do.
    inputs, outputs = weight.shape[1], weight.shape[0] // groups
    count = max(1, _BLOCK_CHANNELS // max(inputs, outputs))
    weights = [block_diagonal(each, outputs) for each in weight.split(count * outputs)]
    biases = [None] * len(weights) if bias is None else bias.split(count * outputs)
    blocks = zip(x.split(count * inputs, 1), weights, biases, strict=True)
    parts = [graph_conv(part, edges, scheme, w, b, backend) for part, w, b in blocks]
    return parts[0] if len(parts) == 1 else in_layout(torch.cat(parts, 1), is_channels_last(x))


def _by_route(
    route: str,
    x: Tensor,
    edges: EdgeList,
    scheme: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    backend: str,
) -> Tensor:
    if x.ndim > 3 and not route.startswith("numba"):  # whose kernels read extra axes where they lie
        y = _by_route(route, fold_extra(x), edges, scheme, weight, bias, backend)
        return in_layout(unfold_extra(y, x), is_channels_last(x))
    dtype = autocast_dtype(x) or x.dtype
    working = working_dtype(route, dtype)
    bias = x.new_zeros(weight.shape[0]) if bias is None else bias
    tensors = [t if t.dtype == working else t.to(working) for t in (x, scheme, weight, bias)]
    with without_autocast(x):
        if route == "compiled":
            return _compiled.convolve(*tensors, edges.index, edges.num_targets, backend)
        if route == "traced":
            return _traced.convolve(tensors[0], edges, *tensors[1:]).contiguous()
        if route == "reference":
            y = _reference.convolve(tensors[0], edges.on(x.device), *tensors[1:])
            return in_layout(y, is_channels_last(x))
        if needs_gradients(*tensors):
            y = Convolution.apply(*tensors, edges, route)
        else:
            y = kernels_of(route).forward(tensors[0], edges.on(x.device), *tensors[1:])
    return y if dtype == working else y.to(dtype)


def _route(
    backend: str, x: Tensor, edges: EdgeList, scheme: Tensor, weight: Tensor, bias: Tensor | None
) -> str:
    """A backend, or "compiled" or "traced" where tensors only stand for their values."""
    if backend == "reference" or x.is_meta:
        return "reference"
    if torch.compiler.is_dynamo_compiling():
        # Dynamo cannot follow the making of the padded tables that "traced" needs.
        plain = torch.compiler.is_exporting() or is_transformed()
        return "compiled" if not plain and x.numel() and len(scheme) else "reference"
    tensors = (x, scheme, weight) if bias is None else (x, scheme, weight, bias)
    if not reads_memory(*tensors):
        return "traced"
    return choose_for(
        backend, *tensors, tasks=None if needs_gradients(*tensors) else edges.num_targets
    )
