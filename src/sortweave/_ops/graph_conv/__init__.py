"""Convolution over a graph's edges, with weights shared by a scheme."""

from torch import Tensor

from sortweave._ops._precision import autocast_dtype, without_autocast
from sortweave._ops.graph_conv import _reference, _torch
from sortweave._ops.graph_conv._edges import Edges

__all__ = ["Edges", "graph_conv"]


def graph_conv(
    x: Tensor, edges: Edges, scheme: Tensor, weight: Tensor, bias: Tensor | None, backend: str
) -> Tensor:
    if (dtype := autocast_dtype(x)) is not None:
        x, scheme, weight = x.to(dtype), scheme.to(dtype), weight.to(dtype)
    convolve = _reference.convolve if backend == "reference" else _torch.convolve
    with without_autocast(x):
        y = convolve(x, edges, scheme, weight)
        return y if bias is None else y + bias.to(y.dtype)[:, None]
