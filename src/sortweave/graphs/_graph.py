"""The graph type."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sortweave._checks import check_int
from sortweave._ops.graph_conv import EdgeList
from sortweave.graphs._arrays import Array, Values, as_numbers, as_positions, check_finite
from sortweave.graphs._offsets import Offsets, offsets_between, steps_within
from sortweave.graphs._shape import Shape

# Keeps `target * num_nodes + source` within 64 bits.
_MAX_NODES = 2**31 - 1


class Graph:
    """Directed edges from source nodes to target nodes.

    Edges are taken as given: none is reversed and no self-loop is added. Repeats are merged, and
    the rest are sorted by target, then by source. A graph does not change once it is built.

    Args:
        edge_index: Shape (2, edges): sources, then targets, as in PyTorch Geometric.
        num_nodes: The number of sources, with those that no edge names.
        num_targets: The number of targets, where it differs (as under a stride).
        names: A distinct name for each source.
        positions: Shape (num_nodes, dimensions).
    """

    def __init__(
        self,
        edge_index: Values,
        num_nodes: int,
        *,
        num_targets: int | None = None,
        names: Iterable[str] | None = None,
        positions: Values | None = None,
    ) -> None:
        self._num_nodes = check_int("num_nodes", num_nodes, 1, _MAX_NODES)
        self._num_targets = check_int(
            "num_targets", num_nodes if num_targets is None else num_targets, 1, _MAX_NODES
        )
        sources, targets = _checked_edges(edge_index, self._num_nodes, self._num_targets)
        keys = np.sort(targets * self._num_nodes + sources)
        targets, sources = np.divmod(keys[np.diff(keys, prepend=-1) > 0], self._num_nodes)
        self._edge_index = np.stack([sources, targets])
        self._names = None if names is None else _checked_names(names, self._num_nodes)
        self._positions = None if positions is None else as_positions(positions)
        if self._positions is not None and len(self._positions) != num_nodes:
            raise ValueError(
                f"positions must have a row for each of the {num_nodes} nodes; "
                f"found {len(self._positions)} rows."
            )
        self._offsets: Offsets | None = None
        self._shape: Shape | None = None
        self._edges = EdgeList(self._edge_index, self._num_nodes, self._num_targets)

    @classmethod
    def from_adjacency(
        cls,
        adjacency: Any,
        *,
        names: Iterable[str] | None = None,
        positions: Values | None = None,
    ) -> "Graph":
        """The graph with an edge from i to j wherever `adjacency[i, j]` is not zero.

        Rows are sources and columns are targets, as in SciPy, NetworkX and PyTorch Geometric.
        The matrix may be an array, a tensor or a SciPy sparse matrix. Its values are not kept.
        """
        from scipy import sparse

        if isinstance(adjacency, Tensor) and adjacency.layout != torch.strided:
            entries = adjacency.detach().cpu().to_sparse_coo().coalesce()
            values = as_numbers("adjacency", entries.values())
            adjacency = sparse.coo_array((values, tuple(entries.indices().numpy())), entries.shape)
        elif not sparse.issparse(adjacency):
            adjacency = as_numbers("adjacency", adjacency)
        if adjacency.ndim != 2:
            raise ValueError(
                f"adjacency must have shape (sources, targets); found {adjacency.shape}."
            )
        if sparse.issparse(adjacency):
            adjacency = sparse.csr_array(adjacency)  # sums repeated entries
            check_finite("adjacency's stored values", adjacency.data)
        else:
            check_finite("adjacency", adjacency)
        sources, targets = adjacency.shape
        edge_index = np.stack(adjacency.nonzero())
        return cls(edge_index, sources, num_targets=targets, names=names, positions=positions)

    @classmethod
    def from_networkx(cls, network: Any) -> "Graph":
        """A NetworkX graph, with its nodes in their order there.

        Nodes give their names, unless they are the numbers from 0, which then give the order. An
        undirected edge becomes two, a `pos` on every node gives the positions, and weights are not
        kept.
        """
        if not hasattr(network, "is_directed") or not hasattr(network, "nodes"):
            raise TypeError(f"network must be a NetworkX graph; found {type(network).__name__}.")
        numbered = set(network) == set(range(len(network)))
        nodes = sorted(network) if numbered else list(network)
        numbers = {node: number for number, node in enumerate(nodes)}
        pairs = [(numbers[source], numbers[target]) for source, target in network.edges()]
        pairs += [] if network.is_directed() else [pair[::-1] for pair in pairs]
        places = [network.nodes[node].get("pos") for node in nodes]
        return cls(
            np.array(pairs).T,
            len(nodes),
            names=None if numbered else map(str, nodes),
            positions=None if any(place is None for place in places) else np.array(places),
        )

    @classmethod
    def from_pyg(cls, data: Any) -> "Graph":
        """A PyTorch Geometric `Data`: its `edge_index` as it is, `num_nodes`, and `pos` if any."""
        if getattr(data, "edge_index", None) is None or not hasattr(data, "num_nodes"):
            raise TypeError(
                "data must be a PyTorch Geometric Data with an edge_index; "
                f"found a {type(data).__name__} without one."
            )
        return cls(data.edge_index, data.num_nodes, positions=getattr(data, "pos", None))

    @property
    def edge_index(self) -> Tensor:
        """A copy of the edges, shape (2, num_edges): sources, then targets."""
        return torch.from_numpy(self._edge_index.copy())

    @property
    def num_nodes(self) -> int:
        return self._num_nodes

    @property
    def num_targets(self) -> int:
        return self._num_targets

    @property
    def num_edges(self) -> int:
        return self._edges.index.shape[1]

    @property
    def names(self) -> tuple[str, ...] | None:
        return self._names

    @property
    def positions(self) -> Tensor | None:
        """A float64 copy of the sources' positions, shape (num_nodes, dimensions)."""
        return None if self._positions is None else torch.from_numpy(self._positions.copy())

    def power(self, r: int) -> "Graph":
        """The graph that joins each node to all that reach it in at most `r` hops, itself too."""
        from scipy import sparse

        r = check_int("r", r, 0)
        check_square(self, "power")
        size = self.num_nodes
        reach = sparse.csr_array(sparse.identity(size, dtype=bool))
        marks = np.ones(self.num_edges, dtype=bool)
        hop = sparse.csr_array((marks, tuple(self._edge_index)), shape=(size, size)) + reach
        for _ in range(r):
            reach, before = reach @ hop, reach.nnz
            if reach.nnz == before:
                break
        graph = Graph.from_adjacency(reach, names=self._names, positions=self._positions)
        if self._offsets and self._offsets.steps is not None and self._positions is not None:
            steps = steps_within(self._offsets.steps, r)
            graph._offsets = offsets_between(graph._edge_index, self._positions, steps)
        return graph

    def __eq__(self, other: object) -> bool:
        """Graphs are equal when their sizes and edges are; names and positions play no part."""
        if not isinstance(other, Graph):
            return NotImplemented
        same_size = (self.num_nodes, self.num_targets) == (other.num_nodes, other.num_targets)
        return same_size and np.array_equal(self._edge_index, other._edge_index)

    def __hash__(self) -> int:
        return hash((self.num_nodes, self.num_targets, self.num_edges))

    def __repr__(self) -> str:
        targets = "" if self.num_targets == self.num_nodes else f", num_targets={self.num_targets}"
        return f"Graph(num_nodes={self.num_nodes}{targets}, num_edges={self.num_edges})"


# Other packages use these functions, which keeps them out of the class's public methods.


def edge_array(graph: Graph) -> Array:
    """The edges themselves, not a copy: never write to them."""
    return graph._edge_index


def position_array(graph: Graph) -> Array | None:
    return graph._positions


def edge_list(graph: Graph) -> EdgeList:
    return graph._edges


def kernel_offsets(graph: Graph) -> Offsets | None:
    return graph._offsets


def subgraph(graph: Graph, nodes: Array, names: Iterable[str] | None = None) -> Graph:
    """The graph among these distinct nodes, numbered in this order."""
    numbers = np.full(graph.num_nodes, -1)
    numbers[nodes] = np.arange(len(nodes))
    edges = numbers[graph._edge_index]
    positions = None if graph._positions is None else graph._positions[nodes]
    return Graph(edges[:, (edges >= 0).all(0)], len(nodes), names=names, positions=positions)


def check_square(graph: Graph, purpose: str) -> None:
    if graph.num_targets != graph.num_nodes:
        raise ValueError(
            f"{purpose} needs a square graph, whose sources are also its targets; found "
            f"{graph.num_nodes} sources and {graph.num_targets} targets."
        )


def check_fits(graph: Graph, sample_shape: tuple[int, ...]) -> None:
    nodes = math.prod(sample_shape[1:])
    if graph.num_nodes != nodes:
        raise ValueError(
            f"Samples of shape {sample_shape} need a graph of {nodes} nodes; "
            f"found {graph.num_nodes}."
        )


def check_graph(graph: object) -> None:
    if not isinstance(graph, Graph):
        raise TypeError(
            f"graph must be a sortweave.graphs.Graph; found {type(graph).__name__}. Build one "
            "with Graph(edge_index, num_nodes) or Graph.from_adjacency(matrix)."
        )


def _checked_edges(edge_index: Values, num_sources: int, num_targets: int) -> Array:
    edges = as_numbers("edge_index", edge_index)
    if not edges.size:
        return np.zeros((2, 0), dtype=np.int64)
    if edges.ndim != 2 or len(edges) != 2:
        remedy = ""
        if edges.ndim == 2 and edges.shape[1] == 2:
            remedy = " Transpose a list of (source, target) pairs."
        elif edges.shape == (num_sources, num_targets):
            remedy = " For an adjacency matrix, use Graph.from_adjacency(matrix)."
        raise ValueError(f"edge_index must have shape (2, edges); found {edges.shape}.{remedy}")
    if edges.dtype.kind not in "iu":
        raise TypeError(f"edge_index must hold integers; found values of type {edges.dtype}.")
    for role, nodes, count in zip(
        ("source", "target"), edges, (num_sources, num_targets), strict=True
    ):
        outside = (nodes < 0) | (nodes >= count)
        if outside.any():
            edge = int(outside.argmax())
            raise ValueError(
                f"Each {role} in edge_index must be from 0 to {count - 1}; found {nodes[edge]} in "
                f"edge {edge}. Number the nodes from 0, and count every one of them."
            )
    return edges.astype(np.int64)


def _checked_names(names: Iterable[str], num_nodes: int) -> tuple[str, ...]:
    if isinstance(names, str):
        raise TypeError(f"names must be a list with one name for each node; found {names!r}.")
    checked = tuple(map(str, names))
    if len(checked) != num_nodes:
        raise ValueError(f"names must name each of the {num_nodes} nodes; found {len(checked)}.")
    name, count = Counter(checked).most_common(1)[0]
    if count > 1:
        raise ValueError(f"names must be distinct; found {name!r} {count} times.")
    return checked
