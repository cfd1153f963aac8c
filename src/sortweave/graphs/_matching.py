"""Clusters by a graph's edges. It needs SciPy, so import it where it is first used."""

from typing import Any

import numpy as np
from scipy import sparse

from sortweave.graphs._adjacency import undirected
from sortweave.graphs._arrays import Array

_MOST_SINGLE = 0.25
_NEAR_HOPS, _MOST_FAR, _SAMPLED_PIECES = 3, 0.1, 64


def connected_pieces(edges: Array, labels: Array) -> Array:
    """Clusters split where their edges do not hold them together. Nodes without edges stay."""
    size = len(labels)
    inside = undirected(edges[:, labels[edges[0]] == labels[edges[1]]], size)
    pieces = sparse.csgraph.connected_components(inside, directed=False)[1]
    alone, first = np.diff(undirected(edges, size).indptr) == 0, np.full(labels.max() + 1, size)
    np.minimum.at(first, labels, np.where(alone, size, pieces))
    pieces = np.where(alone, first[labels], pieces)
    return np.unique(labels * (size + 1) + pieces, return_inverse=True)[1]


def is_folded(edges: Array, labels: Array, pieces: Array) -> bool:
    """Whether many clusters have pieces that are far apart, as when a sphere is laid flat."""
    leaders = np.unique(pieces, return_index=True)[1]
    later = np.flatnonzero(np.diff(labels[leaders]) == 0)
    if not len(some := later[:: 1 + len(later) // _SAMPLED_PIECES]):
        return False
    adjacency = undirected(edges, len(labels))
    hops = sparse.csgraph.dijkstra(adjacency, indices=leaders[some], limit=_NEAR_HOPS)
    far = np.where(pieces == some[:, None] + 1, hops, np.inf).min(1) > _NEAR_HOPS
    return bool(far.mean() * len(later) > _MOST_FAR * (labels.max() + 1))


def matched_twice(edges: Array, size: int) -> Array:
    """Each node's cluster, of at most four."""
    adjacency = undirected(edges, size)
    pairs = _matched(adjacency)
    merge = sparse.csr_array((np.ones(size), (np.arange(size), pairs)))
    return _matched((merge.T @ adjacency @ merge).tocsr())[pairs]


def _matched(weights: Any) -> Array:
    """Pair nodes by their heaviest edges for their degrees, as Graclus does (Dhillon, 2007)."""
    size, degrees, entries = weights.shape[0], weights.sum(1), sparse.triu(weights, 1).tocoo()
    gains = entries.data * (1 / degrees[entries.row] + 1 / degrees[entries.col])
    partners = np.arange(size)
    for entry in np.argsort(-gains, kind="stable"):
        one, other = entries.row[entry], entries.col[entry]
        if partners[one] == one and partners[other] == other:
            partners[one], partners[other] = other, one
    # Those left pair up if they share a neighbour, as a star's leaves do, or if they have none.
    # A few may stay single, which keeps a mesh's clusters connected.
    left = np.flatnonzero(partners == np.arange(size))
    waiting: dict[int, int] = {}
    for node in (left if len(left) > _MOST_SINGLE * size else left[degrees[left] == 0]).tolist():
        neighbors = weights.indices[weights.indptr[node] : weights.indptr[node + 1]]
        shared = min(neighbors[neighbors != node], default=-1)
        if shared in waiting:
            other = waiting.pop(shared)
            partners[node], partners[other] = other, node
        else:
            waiting[shared] = node
    return np.unique(np.minimum(partners, np.arange(size)), return_inverse=True)[1]
