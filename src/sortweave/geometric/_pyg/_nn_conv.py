"""`NNConv`: the scheme is the input of the edge network's last linear layer, and the pool is that
layer's weight. Its bias is one more weight, which every edge uses whole."""

from typing import Any

import torch
from torch import Tensor
from torch_geometric.nn import NNConv

from sortweave.geometric._inputs import Size
from sortweave.geometric._pyg._converted import Call, Converted
from sortweave.geometric._pyg._linear import Split, must_be_called, split_last_linear
from sortweave.geometric._pyg._savings import Work


class ReceptiveNNConv(Converted, NNConv):
    def obstacle(self) -> str | None:
        if split_last_linear(self.nn) is None:
            return "its edge network is not a Linear, or a Sequential or an MLP that ends in one"
        return Converted.obstacle(self)

    def forward(self, x: Any, edge_index: Any, edge_attr: Any = None, size: Size = None) -> Tensor:
        call = self._call(x, edge_index, self.in_channels_l, size)
        network = None if call is None else self._network_for(call, edge_attr)
        if call is None or network is None:
            return NNConv.forward(self, x, edge_index, edge_attr, size)
        scheme = edge_attr
        for step in network.before:
            scheme = step(scheme)
        matrices, bias = network.linear.weight.T, network.linear.bias
        scheme = scheme.reshape(call.num_edges, len(matrices))
        if bias is not None:
            scheme = torch.nn.functional.pad(scheme, (0, 1), value=1)
            matrices = torch.cat([matrices, bias[None]])
        pool = matrices.unflatten(1, (self.in_channels_l, self.out_channels))
        y = self._aggregated(call, call.convolve(scheme, pool))
        if call.targets is not None and self.root_weight:
            y = y + self.lin(call.targets)
        return self._with_bias(y)

    def _network_for(self, call: Call, edge_attr: Any) -> Split | None:
        network = split_last_linear(self.nn)
        if network is None or any(map(must_be_called, [network.linear, *network.containers])):
            return None
        matrix_size, hidden = network.linear.weight.shape
        work = Work(
            kernel_size=hidden,
            pool_size=hidden * matrix_size,
            spared_values=call.num_edges * matrix_size,
            original_rows=call.num_edges,
        )
        return network if call.is_worth(work) and call.fits(edge_attr) else None
