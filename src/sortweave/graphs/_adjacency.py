"""Edges as a symmetric sparse matrix. It needs SciPy, so import it where it is first used."""

from typing import Any

import numpy as np
from scipy import sparse

from sortweave.graphs._arrays import Array

# Thinning compares every two neighbours of a node, which around a hub would take too long.
_LARGEST_THINNED_DEGREE = 350


def undirected(edges: Array, size: int) -> Any:
    """A symmetric sparse matrix without a diagonal."""
    sources, targets = edges[:, edges[0] != edges[1]].astype(np.int32)
    matrix = sparse.csr_array((np.ones(len(sources)), (sources, targets)), shape=(size, size))
    return (matrix + matrix.T).sign()


def edges_of(adjacency: Any) -> Array:
    return np.array(adjacency.nonzero(), dtype=np.int64)


def skeleton(adjacency: Any) -> Any:
    """The edges that no third node comes between: a 5 x 5 window becomes the plain grid.

    Two nodes are as far apart as the number of neighbours that only one of them has.
    """
    size, degrees = adjacency.shape[0], np.diff(adjacency.indptr)
    if degrees.max() > _LARGEST_THINNED_DEGREE:
        return adjacency
    closed, kept = (adjacency + sparse.identity(size)).tocsr(), []
    shared = closed @ closed
    for node, neighbors in enumerate(np.split(adjacency.indices, adjacency.indptr[1:-1])):
        members = np.append(neighbors, node)
        apart = (
            degrees[members] + degrees[members, None] - 2 * shared[members][:, members].toarray()
        )
        direct = apart[-1] <= np.maximum(apart[-1, :, None], apart).min(0)
        kept.append(np.stack([members[direct], np.full(direct.sum(), node)]))
    return undirected(np.concatenate(kept, axis=1), size)
