"""A batch's edges in the order given, with the tables that its layers share."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from sortweave._errors import UserValueError

Tables = TypeVar("Tables")


class BatchEdges:
    """Edges in any order, with repeats. A backend's tables are made when it first asks for them."""

    def __init__(
        self, ends: Tensor | tuple[Tensor, Tensor], num_sources: int, num_targets: int
    ) -> None:
        self.sources, self.targets = ends[0], ends[1]
        self.num_sources, self.num_targets = num_sources, num_targets
        self._tables: dict[Any, Any] = {}
        self._reversed: BatchEdges | None = None

    def tables(self, make: Callable[["BatchEdges"], Tables]) -> Tables:
        if make not in self._tables:
            self._tables[make] = make(self)
        return self._tables[make]

    def reversed(self) -> "BatchEdges":
        if self._reversed is None:
            sizes = self.num_targets, self.num_sources
            self._reversed = BatchEdges((self.targets, self.sources), *sizes)
        return self._reversed


class _Seen(NamedTuple):
    description: tuple[Any, ...]
    copy: Tensor
    edges: BatchEdges


# Under the storage of each `edge_index`, so that the tables go when their batch does.
_SEEN = WeakIdKeyDictionary()


def shared_edges(edge_index: Tensor, num_sources: int, num_targets: int) -> BatchEdges:
    """A private copy of the edges, which every layer that is given this tensor gets too.

    On the CPU the values are compared, since a write through NumPy leaves no other trace. On an
    accelerator that would wait for the device, so the tensor's version stands for them.
    """
    description: tuple[Any, ...] = (edge_index.shape, edge_index.dtype, num_sources, num_targets)
    if not edge_index.is_cpu:
        if edge_index.is_inference() or _is_captured(edge_index):
            return BatchEdges(_copy(edge_index), num_sources, num_targets)
        description += (edge_index._version, edge_index.storage_offset(), edge_index.stride())
    storage = edge_index.untyped_storage()
    seen = _SEEN.get(storage)
    is_alike = seen is not None and seen.description == description
    if is_alike and (not edge_index.is_cpu or torch.equal(seen.copy, edge_index.long())):
        return seen.edges
    _check_indices(edge_index, num_sources, num_targets)
    edges = BatchEdges(copy := _copy(edge_index), num_sources, num_targets)
    _SEEN[storage] = _Seen(description, copy, edges)
    return edges


def _is_captured(edge_index: Tensor) -> bool:
    """A CUDA graph must make the tables itself, for it is replayed on other edges."""
    return edge_index.is_cuda and torch.cuda.is_current_stream_capturing()


def _copy(edge_index: Tensor) -> Tensor:
    with torch.inference_mode(False):  # or it could never take part in training afterwards
        return edge_index.to(torch.long, memory_format=torch.contiguous_format, copy=True)


def _check_indices(edge_index: Tensor, num_sources: int, num_targets: int) -> None:
    """The CPU's kernels check no bounds. On an accelerator, torch's operations do."""
    if not edge_index.is_cpu or not edge_index.numel():
        return
    for role, nodes, count in zip(
        ("source", "target"), edge_index.numpy(), (num_sources, num_targets), strict=True
    ):
        if nodes.min() < 0 or nodes.max() >= count:
            edge = int(((nodes < 0) | (nodes >= count)).argmax())
            raise UserValueError(
                f"Each {role} in edge_index must be one of the {count} nodes, numbered from 0; "
                f"found {nodes[edge]} in edge {edge}. Give x a row for every node, and for a "
                "bipartite graph pass the pair (sources' x, targets' x)."
            )
