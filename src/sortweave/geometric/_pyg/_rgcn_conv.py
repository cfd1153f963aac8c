"""`RGCNConv`: the scheme is the row of each edge's relation among the coefficients of the bases.
Without bases it is one-hot."""

from typing import Any

import torch
import torch_geometric.typing
from torch import Tensor
from torch_geometric.nn import RGCNConv

from sortweave._ops import at_least_float32
from sortweave._ops.receptive_conv import summed_by
from sortweave.geometric._inputs import INDEX_TYPES
from sortweave.geometric._means import edge_counts
from sortweave.geometric._pyg._converted import Call, Converted
from sortweave.geometric._pyg._savings import Work

# Up to so many relations, a one-hot scheme is mixed like any other.
_FEW_RELATIONS = 16
# A table of every target and relation costs less than a sort, up to so many entries for each edge.
_MOST_PAIRS_AN_EDGE = 32


class ReceptiveRGCNConv(Converted, RGCNConv):
    def forward(self, x: Any, edge_index: Any, edge_type: Any = None) -> Tensor:
        call = self._call(x, edge_index, self.in_channels_l)
        y = None
        if call is not None and call.targets is not None and self._takes(call, edge_type):
            y = self._messages(call, edge_type.long())
        if call is None or y is None:
            return RGCNConv.forward(self, x, edge_index, edge_type)
        y = y.to(at_least_float32(self.weight.dtype))
        if self.root is not None:
            y = y + call.targets @ self.root
        return self._with_bias(y)

    def _takes(self, call: Call, edge_type: Any) -> bool:
        if not call.fits(edge_type) or edge_type.ndim != 1 or edge_type.dtype not in INDEX_TYPES:
            return False
        if torch.compiler.is_compiling():
            return True
        if self.num_bases is self.num_blocks is None and torch_geometric.typing.WITH_SEGMM:
            return False  # with pyg-lib, the original has a kernel of its own
        if not call.num_edges or not call.is_worth(self._work(call)):
            return False
        # The original reads `edge_type` on the host for each relation, so one more read is cheap.
        return _all_below(edge_type, self.num_relations)

    def _work(self, call: Call) -> Work:
        """The original passes over every node for each relation, at a quarter of our overhead."""
        kernel_size = min(self.num_relations, self.num_bases or self.num_relations)
        pool_size = kernel_size * self.weight.shape[1:].numel()
        at_nodes = call.num_targets * (self.in_channels_l + self.out_channels)
        by_relation = self.num_relations * (call.overhead // 4 + at_nodes + pool_size)
        return Work(
            kernel_size=kernel_size,
            pool_size=pool_size,
            spared_values=by_relation + call.num_edges * (self.in_channels_l - 2 * kernel_size),
            original_rows=call.num_targets * self.num_relations // kernel_size,
        )

    def _messages(self, call: Call, relations: Tensor) -> Tensor | None:
        """The sum at each target, by the cheapest way; None if that is the original's."""
        weight = self.weight
        if self.num_bases is not None:
            if self.num_bases <= self.num_relations:
                scheme = self.comp.index_select(0, relations)
                return call.convolve(self._shares(scheme, call, relations), weight)
            weight = torch.tensordot(self.comp, weight, 1)
        if self.num_blocks is None and self.num_relations <= _FEW_RELATIONS:
            every = torch.arange(self.num_relations, device=relations.device)
            scheme = (relations[:, None] == every).to(self.weight.dtype)
            return call.convolve(self._shares(scheme, call, relations), weight)
        if torch.compiler.is_compiling() or call.num_edges > call.num_targets * self.num_relations:
            return None
        return self._by_relation(call, relations, weight)

    def _shares(self, scheme: Tensor, call: Call, relations: Tensor) -> Tensor:
        """A mean is over a target's edges of one relation."""
        if not self._takes_mean:
            return scheme
        pairs = call.checked_ends()[1] * self.num_relations + relations
        count = call.num_targets * self.num_relations
        if not torch.compiler.is_compiling() and count > _MOST_PAIRS_AN_EDGE * call.num_edges:
            pairs, count = pairs.unique(return_inverse=True)[1], call.num_edges
        return scheme / edge_counts(pairs, count).index_select(0, pairs)[:, None]

    def _by_relation(self, call: Call, relations: Tensor, weight: Tensor) -> Tensor:
        """Each relation's weight meets its own edges, where the original's meets every node."""
        sources, targets = call.checked_ends()
        order = relations.argsort(stable=True)
        shares = self._shares(call.sources.new_ones(call.num_edges, 1), call, relations)
        neighbors = call.sources.index_select(0, sources[order]) * shares[order]
        counts = relations.bincount(minlength=self.num_relations).tolist()
        groups = zip(neighbors.split(counts), weight, strict=True)
        messages = torch.cat([_product(rows, own) for rows, own in groups])
        return summed_by(targets[order], messages, call.num_targets)


def _product(rows: Tensor, weight: Tensor) -> Tensor:
    """`weight` is a matrix, or the blocks on its diagonal."""
    if weight.ndim == 2:
        return rows @ weight
    by_block = rows.unflatten(1, weight.shape[:2]).transpose(0, 1)
    return torch.bmm(by_block, weight).transpose(0, 1).flatten(1)


def _all_below(values: Tensor, limit: int) -> bool:
    lowest, highest = torch.stack(values.aminmax()).tolist()
    return lowest >= 0 and highest < limit
