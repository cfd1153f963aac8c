"""For tracers and transforms: a few gathers and products, where the reference has K scatters."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from sortweave._ops._precision import at_least_float32
from sortweave._ops.graph_conv._edge_list import EdgeList
from sortweave._ops.graph_conv._edges import Indices


def convolve(x: Tensor, edges: EdgeList, scheme: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    dtype = x.dtype
    x, scheme, weight = (t.to(at_least_float32(dtype)) for t in (x, scheme, weight))
    batch, in_channels, _ = x.shape
    rows = pad(x, (0, 1)).permute(2, 0, 1).flatten(1)
    scheme = pad(scheme, (0, 0, 0, 1))

    def take(tensor: Tensor, indices: Indices) -> Tensor:
        taken = tensor.index_select(0, torch.from_numpy(indices.flatten()).to(x.device))
        return taken.reshape(*indices.shape, *tensor.shape[1:])

    # For each target: (B * P, degree) times (degree, K).
    mixed = [take(rows, group.sources).mT @ take(scheme, group.edges) for group in edges.padded]
    received = torch.cat(mixed).reshape(edges.num_targets, batch, in_channels * scheme.shape[1])
    y = received @ weight.flatten(1).T + bias
    order = np.concatenate([group.targets for group in edges.padded]).argsort()
    return take(y, order).permute(1, 2, 0).to(dtype)
