"""Convolution over a graph's edges, with weights shared by a scheme."""

import torch
from torch import Tensor

from sortweave._ops._backends import is_transformed, reads_memory, working_dtype
from sortweave._ops._layout import fold_extra, in_layout, is_channels_last, unfold_extra
from sortweave._ops._precision import autocast_dtype, without_autocast
from sortweave._ops.graph_conv import _compiled, _reference, _traced
from sortweave._ops.graph_conv._edge_list import EdgeList
from sortweave._ops.graph_conv._kernels import Convolution, choose_for

__all__ = ["EdgeList", "graph_conv"]

_BLOCK_CHANNELS = 32


def graph_conv(
    x: Tensor, edges: EdgeList, scheme: Tensor, weight: Tensor, bias: Tensor | None, backend: str
) -> Tensor:
    """(B, P, *extra, sources) to (B, Q, *extra, targets). `weight` is (Q, P / groups, K)."""
    if (groups := x.shape[1] // weight.shape[1]) == 1:
        return _ungrouped(x, edges, scheme, weight, bias, backend)
    # A few groups at a time make one layer with zeros between them. Its products are wide enough
    # to run at full speed, and the work still grows only as the channels do.
    inputs, outputs = weight.shape[1], weight.shape[0] // groups
    count = max(1, _BLOCK_CHANNELS // max(inputs, outputs))
    weights = [_block_diagonal(each, outputs) for each in weight.split(count * outputs)]
    biases = [None] * len(weights) if bias is None else bias.split(count * outputs)
    blocks = zip(x.split(count * inputs, 1), weights, biases, strict=True)
    parts = [_ungrouped(part, edges, scheme, w, b, backend) for part, w, b in blocks]
    return parts[0] if len(parts) == 1 else in_layout(torch.cat(parts, 1), is_channels_last(x))


def _block_diagonal(weight: Tensor, outputs: int) -> Tensor:
    groups = weight.shape[0] // outputs
    own = torch.arange(weight.shape[0], device=weight.device)[:, None] // outputs
    inside = own == torch.arange(groups, device=weight.device)
    return (weight[:, None] * inside[:, :, None, None]).flatten(1, 2)


def _ungrouped(
    x: Tensor, edges: EdgeList, scheme: Tensor, weight: Tensor, bias: Tensor | None, backend: str
) -> Tensor:
    if (dtype := autocast_dtype(x)) is not None:
        x, scheme, weight = x.to(dtype), scheme.to(dtype), weight.to(dtype)
    bias = x.new_zeros(weight.shape[0]) if bias is None else bias.to(x.dtype)
    with without_autocast(x):
        route = _route(backend, x, scheme, weight, bias)
        if x.ndim > 3 and route != "numba":  # whose kernels read the extra axes where they lie
            y = _ungrouped(fold_extra(x), edges, scheme, weight, bias, backend)
            return in_layout(unfold_extra(y, x), is_channels_last(x))
        if route == "compiled":
            index, targets = edges.index, edges.num_targets
            return _compiled.convolve(x, scheme, weight, bias, index, targets, backend)
        if route == "traced":
            return _traced.convolve(x, edges, scheme, weight, bias).contiguous()
        if route == "reference":
            y = _reference.convolve(x, edges.on(x.device), scheme, weight, bias)
            return in_layout(y, is_channels_last(x))
        tensors = (tensor.to(working_dtype(route, x)) for tensor in (x, scheme, weight, bias))
        return Convolution.apply(*tensors, edges, route).to(x.dtype)


def _route(backend: str, x: Tensor, scheme: Tensor, weight: Tensor, bias: Tensor) -> str:
    """A backend, or "compiled" or "traced" where tensors only stand for their values."""
    if backend == "reference" or x.is_meta:
        return "reference"
    if torch.compiler.is_dynamo_compiling():
        # Dynamo cannot follow the making of the padded tables that "traced" needs.
        plain = torch.compiler.is_exporting() or is_transformed()
        return "compiled" if not plain and x.numel() and len(scheme) else "reference"
    if not reads_memory(x, scheme, weight, bias):
        return "traced"
    return choose_for(backend, x, scheme, weight, bias)
