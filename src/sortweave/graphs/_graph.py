"""The graph type."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sortweave._checks import check_int
from sortweave._errors import UserTypeError, UserValueError
from sortweave._ops.graph_conv import EdgeList
from sortweave.graphs._arguments import checked_edges, checked_names, checked_weights
from sortweave.graphs._arrays import Array, Values, as_positions
from sortweave.graphs._converters import edge_attributes, of_adjacency, of_networkx, of_pyg
from sortweave.graphs._given_order import GivenOrder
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
        weights: A number for each edge, in the order given. Those of repeats add up.
    """

    _given_order: GivenOrder | None = None

    def __init__(
        self,
        edge_index: Values,
        num_nodes: int,
        *,
        num_targets: int | None = None,
        names: Iterable[str] | None = None,
        positions: Values | None = None,
        weights: Values | None = None,
    ) -> None:
        self._num_nodes = check_int("num_nodes", num_nodes, 1, _MAX_NODES)
        self._num_targets = check_int(
            "num_targets", num_nodes if num_targets is None else num_targets, 1, _MAX_NODES
        )
        sources, targets = checked_edges(edge_index, self._num_nodes, self._num_targets)
        keys = targets * self._num_nodes + sources
        self._weights: Array | None = None
        if weights is None:
            keys.sort()
            keys = keys[np.diff(keys, prepend=-1) > 0]
        else:
            keys, ids = np.unique(keys, return_inverse=True)
            self._weights = np.bincount(ids, checked_weights(weights, len(ids)), len(keys))
        targets, sources = np.divmod(keys, self._num_nodes)
        self._edge_index = np.stack([sources, targets])
        self._names = None if names is None else checked_names(names, self._num_nodes)
        self._positions = None if positions is None else as_positions(positions)
        if self._positions is not None and len(self._positions) != num_nodes:
            raise UserValueError(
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
        The matrix may be an array, a tensor or a SciPy sparse matrix. Its values are the
        weights, unless they are all 1.
        """
        return cls(**of_adjacency(adjacency), names=names, positions=positions)

    @classmethod
    def from_networkx(cls, network: Any) -> "Graph":
        """A NetworkX graph, with its nodes in their order there.

        Nodes give their names, unless they are the numbers from 0, which then give the order. An
        undirected edge becomes two, a `pos` on every node gives the positions, and `weight` gives
        the weights, with 1 for an edge that has none.
        """
        return cls(**of_networkx(network))

    @classmethod
    def from_pyg(cls, data: Any) -> "Graph":
        """A PyTorch Geometric `Data`: its `edge_index` as it is, `num_nodes`, and any `pos`.

        The weights are its `edge_weight`, or else an `edge_attr` of one number for each edge.
        A layer on this graph takes `data.edge_attr` as it is, and sorts its rows with the edges.
        """
        graph = cls(**of_pyg(data))
        ids = graph.edge_ids(data.edge_index).numpy()
        # With repeats, the number of rows tells the two orders apart.
        if len(ids) == graph.num_edges and (np.diff(ids) < 0).any():
            graph._given_order = GivenOrder(ids, edge_attributes(data))
        return graph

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

    @property
    def weights(self) -> Tensor | None:
        """A float64 copy of the weights, one for each column of `edge_index`."""
        return None if self._weights is None else torch.from_numpy(self._weights.copy())

    def edge_ids(self, edge_index: Values) -> Tensor:
        """Where each of these edges, of shape (2, edges), stands in the graph's `edge_index`."""
        return torch.from_numpy(
            self._ids(checked_edges(edge_index, self.num_nodes, self.num_targets))
        )

    def _ids(self, edges: Array) -> Array:
        own, keys = (each[1] * self.num_nodes + each[0] for each in (self._edge_index, edges))
        ids = own.searchsorted(keys)
        if (absent := np.append(own, -1)[ids] != keys).any():
            source, target = edges[:, absent.argmax()]
            raise UserValueError(
                f"Each edge must be one of the graph's; found none from {source} to {target}. "
                "Row 0 holds the sources, and row 1 the targets."
            )
        return ids

    def reverse(self) -> "Graph":
        """The graph with every edge turned round, for up-sampling by what a strided one reads.

        Weights and offsets stay with their edges. Names and positions stay if it is square.
        """
        square, edges = self.num_targets == self.num_nodes, self._edge_index[::-1]
        graph = Graph(
            edges,
            self.num_targets,
            num_targets=self.num_nodes,
            names=self._names if square else None,
            positions=self._positions if square else None,
            weights=self._weights,
        )
        ids = graph._ids(edges)
        if offsets := self._offsets:
            graph._offsets = Offsets(
                np.stack([ids[offsets.pairs[0]], offsets.pairs[1]]), offsets.size, None
            )
        if shape := self._shape:
            graph._shape = Shape(
                -shape.steps[ids.argsort()], shape.places if square else None, shape.lattice
            )
        return graph

    def power(self, r: int) -> "Graph":
        """The graph that joins each node to all that reach it in at most `r` hops, itself too.

        Only the first power keeps the weights, with 1 for each self-loop that it adds.
        """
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
        if r == 1 and self._weights is not None:
            graph._weights = np.ones(graph.num_edges)
            graph._weights[graph._ids(self._edge_index)] = self._weights
        if self._offsets and self._offsets.steps is not None and self._positions is not None:
            steps = steps_within(self._offsets.steps, r)
            graph._offsets = offsets_between(graph._edge_index, self._positions, steps)
        return graph

    def __eq__(self, other: object) -> bool:
        """Graphs are equal when their sizes and edges are, whatever else they hold."""
        if not isinstance(other, Graph):
            return NotImplemented
        same_size = (self.num_nodes, self.num_targets) == (other.num_nodes, other.num_targets)
        return same_size and np.array_equal(self._edge_index, other._edge_index)

    def __hash__(self) -> int:
        return hash((self.num_nodes, self.num_targets, self.num_edges))

    def __getstate__(self) -> dict[str, Any]:
        """Plain values and bytes, which `torch.load(weights_only=True)` accepts."""
        from safetensors.torch import save

        tensors: dict[str, Tensor] = {}
        return {"description": pack_graph(self, "", tensors), "tensors": save(tensors)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        from safetensors.torch import load

        with torch.device("cpu"):
            vars(self).update(vars(unpack_graph(state["description"], "", load(state["tensors"]))))

    def __deepcopy__(self, memo: dict[int, Any]) -> "Graph":
        return self  # it never changes

    def __repr__(self) -> str:
        targets = "" if self.num_targets == self.num_nodes else f", num_targets={self.num_targets}"
        return f"Graph(num_nodes={self.num_nodes}{targets}, num_edges={self.num_edges})"


torch.serialization.add_safe_globals([Graph])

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


def in_edge_order(graph: Graph, name: str, rows: Array) -> Array:
    """The user's rows for the edges, in the order of `graph.edge_index`."""
    return rows if graph._given_order is None else graph._given_order.sorted_rows(name, rows)


def subgraph(graph: Graph, nodes: Array, names: Iterable[str] | None = None) -> Graph:
    """The graph among these distinct nodes, numbered in this order."""
    numbers = np.full(graph.num_nodes, -1)
    numbers[nodes] = np.arange(len(nodes))
    edges = numbers[graph._edge_index]
    positions = None if graph._positions is None else graph._positions[nodes]
    kept = (edges >= 0).all(0)
    weights = None if graph._weights is None else graph._weights[kept]
    return Graph(edges[:, kept], len(nodes), names=names, positions=positions, weights=weights)


def with_edges(graph: Graph, edge_index: Values, weights: Values | None = None) -> Graph:
    """Other edges between the same nodes."""
    options: dict[str, Any] = {
        "names": graph._names,
        "positions": graph._positions,
        "weights": weights,
    }
    return Graph(edge_index, graph.num_nodes, num_targets=graph.num_targets, **options)


def check_square(graph: Graph, purpose: str) -> None:
    if graph.num_targets != graph.num_nodes:
        raise UserValueError(
            f"{purpose} needs a square graph, whose sources are also its targets; found "
            f"{graph.num_nodes} sources and {graph.num_targets} targets."
        )


def check_fits(graph: Graph, sample_shape: tuple[int, ...]) -> None:
    nodes = math.prod(sample_shape[1:])
    if graph.num_nodes != nodes:
        raise UserValueError(
            f"Samples of shape {sample_shape} need a graph of {nodes} nodes; "
            f"found {graph.num_nodes}."
        )


def check_graph(graph: object) -> None:
    if not isinstance(graph, Graph):
        raise UserTypeError(
            f"graph must be a sortweave.graphs.Graph; found {type(graph).__name__}. Build one "
            "with Graph(edge_index, num_nodes) or Graph.from_adjacency(matrix)."
        )


def pack_graph(graph: Graph, prefix: str, tensors: dict[str, Tensor]) -> dict[str, Any]:
    """Add the graph's arrays to `tensors`, and return the rest of it."""
    offsets, shape = graph._offsets, graph._shape
    arrays = {
        "edge_index": graph._edge_index,
        "positions": graph._positions,
        "weights": graph._weights,
        "offset_pairs": offsets and offsets.pairs,
        "offset_steps": offsets and offsets.steps,
        "steps": shape and shape.steps,
        "places": shape and shape.places,
    }
    tensors |= {
        prefix + name: torch.from_numpy(a.copy()) for name, a in arrays.items() if a is not None
    }
    return {
        "num_nodes": graph.num_nodes,
        "num_targets": graph.num_targets,
        "names": graph.names,
        "num_offsets": offsets and offsets.size,
        "lattice": shape and shape.lattice,
    }


def unpack_graph(description: dict[str, Any], prefix: str, tensors: dict[str, Tensor]) -> Graph:
    graph = Graph(
        tensors[prefix + "edge_index"],
        description["num_nodes"],
        num_targets=description["num_targets"],
        names=description["names"],
        positions=tensors.get(prefix + "positions"),
        weights=tensors.get(prefix + "weights"),
    )
    if description["num_offsets"] is not None:
        steps = tensors.get(prefix + "offset_steps")
        graph._offsets = Offsets(
            tensors[prefix + "offset_pairs"].numpy(),
            description["num_offsets"],
            None if steps is None else steps.numpy(),
        )
    if description.get("lattice") is not None:
        places = tensors.get(prefix + "places")
        graph._shape = Shape(
            tensors[prefix + "steps"].numpy(),
            None if places is None else places.numpy(),
            description["lattice"],
        )
    return graph


def pack_graphs(graphs: list[Graph], prefix: str, tensors: dict[str, Tensor]) -> list[Any]:
    return [pack_graph(graph, f"{prefix}{i}.", tensors) for i, graph in enumerate(graphs)]


def unpack_graphs(descriptions: list[Any], prefix: str, tensors: dict[str, Tensor]) -> list[Graph]:
    return [unpack_graph(each, f"{prefix}{i}.", tensors) for i, each in enumerate(descriptions)]
