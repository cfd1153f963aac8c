"""What the converted layers share: which calls they take, and which they leave to the original."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch_geometric import EdgeIndex
from torch_geometric.nn import MessagePassing
from torch_geometric.nn.aggr import MeanAggregation, SumAggregation

from sortweave._ops import is_transformed
from sortweave._ops.receptive_conv import check_edges, receptive_conv
from sortweave.geometric._inputs import (
    INDEX_TYPES,
    Size,
    check_nodes,
    count_targets,
    fits_size,
    unwrapped,
)
from sortweave.geometric._means import as_means
from sortweave.geometric._pyg._savings import OVERHEAD, OVERHEAD_ON_ACCELERATOR, Work, saving

_STEPS = ("message", "aggregate", "update")
_HOOKS = tuple(
    f"_{step}_forward_{kind}"
    for step in ("propagate", "message", "aggregate")
    for kind in ("pre_hooks", "hooks")
)


class Call(NamedTuple):
    sources: Tensor
    targets: Tensor | None
    edge_index: Tensor  # from sources to targets, whatever the layer's flow
    num_targets: int

    @property
    def num_edges(self) -> int:
        return self.edge_index.shape[1]

    def fits(self, rows: Any) -> bool:
        """Whether this is a tensor with a row for each edge."""
        if not isinstance(rows, Tensor) or rows.device != self.sources.device:
            return False
        return rows.ndim > 0 and rows.shape[0] == self.num_edges

    @property
    def overhead(self) -> int:
        return OVERHEAD if self.sources.is_cpu else OVERHEAD_ON_ACCELERATOR

    def is_worth(self, work: Work) -> bool:
        if torch.compiler.is_compiling():  # which must not ask about sizes
            return True
        nodes = min(self.sources.shape[0], self.num_targets)
        return saving(work, nodes, self.num_edges) >= self.overhead

    def checked_ends(self) -> tuple[Tensor, Tensor]:
        """Each edge's source and target."""
        check_edges(self.edge_index, self.sources.shape[0], self.num_targets)
        return self.edge_index[0].long(), self.edge_index[1].long()

    def convolve(self, scheme: Tensor, pool: Tensor) -> Tensor:
        """`scheme` is (edges, K), and `pool` is (K, P, Q)."""
        check_nodes(self.sources, pool.shape[1], pool)
        return receptive_conv(self.sources, self.edge_index, scheme, pool, self.num_targets, "auto")


class Converted(MessagePassing):
    """A base for a subclass of one of PyTorch Geometric's layers, which is its last base. It adds
    no state, so a layer is converted by changing its class."""

    def obstacle(self) -> str | None:
        """Why this layer, which may still be an original, is no receptive graph layer."""
        if type(self.aggr_module) not in (SumAggregation, MeanAggregation):
            return f"its aggr is {self.aggr!r}, not a sum or a mean"
        for step in _STEPS:
            if step in self.__dict__:
                return f"it has its own {step}"
        return None

    @property
    def _takes_mean(self) -> bool:
        return type(self.aggr_module) is MeanAggregation

    def _call(self, x: Any, edge_index: Any, channels: int, size: Size = None) -> Call | None:
        """None where the original's code must run: for what it alone offers, or for it to report
        a mistake."""
        if self._is_watched() or self.node_dim not in (0, -2) or self.obstacle():
            return None
        sources, targets = x if isinstance(x, tuple) and len(x) == 2 else (x, x)
        if not _are_features(sources) or sources.shape[1] != channels:
            return None
        if targets is not None and not _are_features(targets):
            return None
        if not _are_edges(edge_index, sources.device) or not fits_size(sources, targets, size):
            return None
        if isinstance(edge_index, EdgeIndex) and targets is None:  # it has its own sizes
            return None
        edge_index = unwrapped(edge_index)
        if self.flow == "target_to_source":
            if targets is not sources:
                return None
            edge_index = edge_index.flip(0)
        return Call(sources, targets, edge_index, count_targets(sources, targets, size))

    def _is_watched(self) -> bool:
        """Whether an explainer, a hook or a tracer needs the messages themselves."""
        if self.explain or any(getattr(self, hooks) for hooks in _HOOKS):
            return True
        return torch.jit.is_tracing() or torch.compiler.is_exporting() or is_transformed()

    def _aggregated(self, call: Call, sums: Tensor) -> Tensor:
        return as_means(sums, call.edge_index) if self._takes_mean else sums

    def _with_bias(self, y: Tensor) -> Tensor:
        return y if self.bias is None else y + self.bias

    def _set_jittable_templates(self, raise_on_error: bool = False) -> None:
        """Unpickling calls this. Templates for a subclass would hide `propagate` from explainers,
        so it keeps those of the original."""

    def __prepare_scriptable__(self) -> MessagePassing:
        """TorchScript cannot call our kernels, so it gets the original, with the same weights."""
        kind: Any = type(self).__bases__[-1]
        original = kind.__new__(kind)
        original.__setstate__(self.__dict__)
        return original


def _are_features(x: Any) -> bool:
    if not isinstance(x, Tensor) or x.layout != torch.strided:
        return False
    return x.ndim == 2 and x.is_floating_point()


def _are_edges(edge_index: Any, device: torch.device) -> bool:
    if not isinstance(edge_index, Tensor) or edge_index.layout != torch.strided:
        return False
    shaped = edge_index.ndim == 2 and edge_index.shape[0] == 2
    return shaped and edge_index.dtype in INDEX_TYPES and edge_index.device == device
