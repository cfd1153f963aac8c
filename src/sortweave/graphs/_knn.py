"""Nearest neighbours by position."""

from typing import Any

import numpy as np

from sortweave._checks import check_int
from sortweave.graphs._arrays import Array, Values, as_positions
from sortweave.graphs._graph import Graph

_BLOCK_VALUES = 2**22


def knn(positions: Values, k: int) -> Graph:
    """Give each node an edge from each of its `k` nearest nodes, by Euclidean distance.

    A node is its own nearest. Ties go to the lower index, and edges are not made symmetric.

    Args:
        positions: Shape (nodes, dimensions).
        k: Edges for each node, its self-loop included. A `k` above the node count takes all nodes.
    """
    from scipy.spatial import KDTree

    points = as_positions(positions)
    size = len(points)
    k = min(check_int("k", k), size)
    tree = KDTree(points)
    nearest = np.empty((size, k), dtype=np.int64)
    # The tree breaks ties as it likes, so look further until a tie at the k-th place is seen whole.
    pending, depth = np.arange(size), k
    while len(pending):
        depth = min(2 * depth, size)
        unsettled = []
        for nodes in np.array_split(pending, -(-len(pending) * depth // _BLOCK_VALUES)):
            distances, found = _candidates(tree, nodes, depth)
            nearest[nodes] = found[:, :k]
            unsettled.append(nodes[(distances[:, k - 1] == distances[:, -1]) & (depth < size)])
        pending = np.concatenate(unsettled)
    edge_index = np.stack([nearest.ravel(), np.arange(size).repeat(k)])
    return Graph(edge_index, size, positions=points)


def _candidates(tree: Any, nodes: Array, depth: int) -> tuple[Array, Array]:
    """Rising distances, and the neighbours: the node itself first, then by distance and index."""
    distances, found = tree.query(tree.data[nodes], np.arange(1, depth + 1))
    order = np.lexsort((found, distances, found != nodes[:, None]))
    return distances, np.take_along_axis(found, order, axis=1)
