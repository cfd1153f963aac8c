"""Sorting a graph's edges into a few directions."""

import numpy as np

from sortweave.graphs._arrays import Array
from sortweave.graphs._geometry import geometry
from sortweave.graphs._graph import Graph

# Where there are more steps than this, a sample of them finds the same directions.
_MOST_STEPS = 20_000


def distinct_steps(graph: Graph) -> tuple[Array, Array]:
    """In row-by-row order, with the number of each edge's."""
    return np.unique(geometry(graph).steps.round(4) + 0.0, axis=0, return_inverse=True)


def directions(graph: Graph, count: int) -> Array:
    """For each edge, one of `count` directions. Equal steps get the same one."""
    steps, numbers = distinct_steps(graph)
    if len(steps) <= count:
        return numbers
    if count == 1:
        return np.zeros_like(numbers)
    from scipy.cluster.vq import vq

    centers = _centers(steps, np.bincount(numbers), count, geometry(graph).lattice)
    moving = steps.any(1)
    found = np.where(moving, vq(steps, centers)[0], count - 1)
    if not moving.all():  # a node's own value has a weight to itself
        centers = np.concatenate([centers, np.zeros_like(centers[:1])])
    return np.lexsort(centers.T[::-1]).argsort()[found][numbers]


def _centers(steps: Array, uses: Array, count: int, lattice: bool) -> Array:
    from sklearn.cluster import KMeans

    moving = steps.any(1)
    steps, uses, count = steps[moving], uses[moving], count - (not moving.all())
    if lattice:
        return steps[np.argsort(-uses, kind="stable")[:count]]
    stride = max(1, len(steps) // max(_MOST_STEPS, count))
    means = KMeans(count, n_init=4, random_state=0).fit(steps[::stride], sample_weight=uses[::stride])
    return means.cluster_centers_
