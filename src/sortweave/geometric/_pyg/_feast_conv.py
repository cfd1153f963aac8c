"""`FeaStConv`: the scheme is its softmax over the heads."""

from typing import Any

import torch
from torch import Tensor
from torch_geometric.nn import FeaStConv

from sortweave._ops import at_least_float32
from sortweave.geometric._pyg._converted import Call, Converted
from sortweave.geometric._pyg._linear import is_linear, must_be_called
from sortweave.geometric._pyg._savings import Work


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
        sums = call.convolve(scheme, pool).to(scheme.dtype)
        if not self.add_self_loops:
            return self._with_bias(self._aggregated(call, sums).to(self.c.dtype))
        # The original leaves each node one self-loop. All of a node's loops bring the same, so
        # the difference is added here, and the edges keep their tables.
        of_a_loop = call.sources @ (self.c.softmax(0)[:, None, None] * pool).sum(0)
        is_loop, ones = (sources == targets).to(sums.dtype), sums.new_ones(call.num_targets)
        missing_loops = ones.scatter_add(0, targets, -is_loop)
        y = sums.addcmul(of_a_loop, missing_loops[:, None])
        if self._takes_mean:
            y = y / ones.scatter_add(0, targets, 1 - is_loop)[:, None]
        return self._with_bias(y.to(self.c.dtype))

    def _takes(self, call: Call, targets: Tensor) -> bool:
        if targets.shape[1] != call.sources.shape[1]:
            return False
        if self.add_self_loops and targets is not call.sources:  # loops between two sets of nodes
            return False
        edges = call.num_edges + self.add_self_loops * call.num_targets
        widened = call.sources.numel() + targets.numel()  # to float64, for `_shares`
        work = Work(
            kernel_size=self.heads,
            pool_size=self.lin.weight.numel(),
            spared_values=edges * (self.heads * self.out_channels + targets.shape[1]) - widened,
            original_rows=edges,
        )
        return call.is_worth(work)

    def _shares(
        self, x_sources: Tensor, x_targets: Tensor, sources: Tensor, targets: Tensor
    ) -> Tensor:
        """(edges, heads). `u` is applied to the nodes, and not to each edge's difference.
        In float32, that would lose the small steps between large coordinates."""
        wide = torch.float32 if x_sources.is_mps else torch.float64
        u = self.u.weight.to(wide)
        of_sources = u @ x_sources.to(wide).T
        of_targets = of_sources if x_targets is x_sources else u @ x_targets.to(wide).T
        # The edges run along the last axis, because torch vectorises no loop as short as `heads`.
        logits = (of_sources + self.c[:, None]).gather(1, sources.expand(self.heads, -1))
        logits += (-of_targets).gather(1, targets.expand(self.heads, -1))
        return logits.to(at_least_float32(self.c.dtype)).softmax(0).T
