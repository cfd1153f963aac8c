"""Clusters for a graph that has no shape. It needs SciPy, so import it where it is first used."""

from typing import Any

import numpy as np
from scipy import sparse

from sortweave.graphs._adjacency import undirected
from sortweave.graphs._arrays import Array

_MOST_SINGLE = 0.25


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
