"""PyTorch Geometric's `ChebConv` (Defferrard, Bresson and Vandergheynst, 2016), as a baseline."""

from typing import Any

import torch
from torch import Tensor
from torch_geometric.nn import ChebConv

from sortweave._ops import at_least_float32, autocast_dtype, without_autocast
from sortweave.graphs import Graph
from sortweave.nn import GraphModule


class _SparseChebConv(ChebConv):
    """`ChebConv` for (nodes, batch, channels), by one sparse product and no message an edge."""

    def propagate(self, edge_index: Tensor, size: Any = None, **inputs: Tensor) -> Tensor:
        x, shape = inputs["x"], [len(inputs["x"])] * 2
        wide = at_least_float32(x.dtype)  # sparse products lack half precision on some devices
        matrix = torch.sparse_coo_tensor(
            edge_index.flip(0), inputs["norm"].to(wide), shape, check_invariants=False
        )
        with without_autocast(x):
            return torch.sparse.mm(matrix.coalesce(), x.flatten(1).to(wide)).view_as(x).to(x.dtype)


class Chebyshev(GraphModule):
    """A Chebyshev convolution from (B, P, nodes) to (B, Q, nodes)."""

    def __init__(self, graph: Graph, in_channels: int, out_channels: int, terms: int) -> None:
        super().__init__(graph, None)
        self.conv = _SparseChebConv(in_channels, out_channels, terms, bias=False, node_dim=0)
        self._reset_edge_index()

    def forward(self, x: Tensor) -> Tensor:
        # The Laplacian is made in the input's type, and bfloat16 cannot count past 256.
        x = x if autocast_dtype(x) is None else x.float()
        y = self.conv(x.permute(2, 0, 1).contiguous(), self.edge_index, lambda_max=2.0)
        return y.permute(1, 2, 0).contiguous()
