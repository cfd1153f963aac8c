"""The formula written plainly, one shared weight at a time."""

import torch
from torch import Tensor

from sortweave._ops._precision import at_least_float32
from sortweave._ops.graph_conv._edges import Edges


def convolve(x: Tensor, edges: Edges, scheme: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    dtype = x.dtype
    x, scheme, weight = (t.to(at_least_float32(dtype)) for t in (x, scheme, weight))
    batch, in_channels, _ = x.shape
    out_channels, _, kernel_size = weight.shape

    on_edges = x.index_select(2, edges.sources)
    nothing = x.new_zeros(batch, in_channels, edges.num_targets)
    y = x.new_zeros(batch, out_channels, edges.num_targets)
    for k in range(kernel_size):
        received = nothing.index_add(2, edges.targets, on_edges * scheme[:, k])
        y = y + torch.einsum("qp,bpi->bqi", weight[:, :, k], received)
    return (y + bias[:, None]).to(dtype)
