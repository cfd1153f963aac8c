"""`FeaStConv`: the scheme is its softmax over the heads."""

from typing import Any

import torch
from torch import Tensor
from torch_geometric.nn import FeaStConv

from sortweave._ops import at_least_float32
from sortweave.geometric._pyg._converted import Call, Converted
from sortweave.geometric._pyg._linear import is_linear, must_be_called


class ReceptiveFeaStConv(Converted, FeaStConv):
    def obstacle(self) -> str | None:
        if not all(is_linear(each) and each.bias is None for each in (self.lin, self.u)):
            return "its lin or its u is no longer a Linear without bias"
        return Converted.obstacle(self)

    def forward(self, x: Any, edge_index: Any) -> Tensor:
        is_plain = not (must_be_called(self.lin) or must_be_called(self.u))
        call = self._call(x, edge_index, self.lin.weight.shape[1]) if is_plain else None
        if call is None or call.targets is None or not self._takes(call, call.targets):
            return FeaStConv.forward(self, x, edge_index)
        sources, targets = call.checked_ends()
        scheme = self._shares(call.sources, call.targets, sources, targets)
        pool = self.lin.weight.unflatten(0, (self.heads, self.out_channels)).mT
        if not self.add_self_loops:
            sums = call.convolve(scheme.T, pool).to(self.c.dtype)
            return self._with_bias(self._aggregated(call, sums))
        # The original replaces the self-loops. Leaving the edges as they are keeps their tables.
        kept = (sources != targets).to(scheme.dtype)
        of_loops = call.sources @ (self.c.softmax(0)[:, None, None] * pool).sum(0)
        y = call.convolve((scheme * kept).T, pool).to(scheme.dtype) + of_loops
        if self._takes_mean:
            y = y / kept.new_ones(call.num_targets).scatter_add(0, targets, kept)[:, None]
        return self._with_bias(y.to(self.c.dtype))

    def _takes(self, call: Call, targets: Tensor) -> bool:
        if targets.shape[1] != call.sources.shape[1]:
            return False
        if self.add_self_loops and targets is not call.sources:  # loops between two sets of nodes
            return False
        return call.is_worth(call.num_edges * self.heads * self.out_channels)

    def _shares(
        self, x_sources: Tensor, x_targets: Tensor, sources: Tensor, targets: Tensor
    ) -> Tensor:
        """(heads, edges). `u` is applied to the nodes, and not to each edge's difference.
        In float32, that would lose the small steps between large coordinates."""
        wide = torch.float32 if x_sources.is_mps else torch.float64
        u = self.u.weight.to(wide)
        of_sources = u @ x_sources.to(wide).T
        of_targets = of_sources if x_targets is x_sources else u @ x_targets.to(wide).T
        steps = of_sources.index_select(1, sources) - of_targets.index_select(1, targets)
        return (steps.to(at_least_float32(self.c.dtype)) + self.c[:, None]).softmax(0)
