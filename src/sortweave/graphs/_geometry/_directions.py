"""Schemes in which a weight stands for one direction."""

import numpy as np
from scipy.cluster.vq import vq

from sortweave.graphs._arrays import Array
from sortweave.graphs._geometry import geometry
from sortweave.graphs._graph import Graph

# Where there are more steps than this, a sample of them finds the same directions.
_MOST_STEPS = 20_000
# Interpolation costs the cube of a node's degree.
_LARGEST_DEGREE = 256
# How far a value carries, in typical steps, and the fraction of it that is taken for noise.
_RANGE, _NOISE = 4.0, 0.01


def distinct_steps(graph: Graph) -> tuple[Array, Array]:
    """The distinct steps in row-by-row order, and the number of each edge's step."""
    return np.unique(geometry(graph).steps.round(4) + 0.0, axis=0, return_inverse=True)


def aligned_scheme(graph: Graph, kernel_size: int) -> Array:
    """One-hot by offset on a lattice. Between scattered nodes, an interpolation."""
    steps, numbers = distinct_steps(graph)
    if len(steps) <= kernel_size:
        return np.eye(kernel_size)[numbers]
    if kernel_size == 1:
        return np.ones((graph.num_edges, 1))
    shape, degrees = geometry(graph), np.bincount(graph._edge_index[1])
    taps = _taps(steps, np.bincount(numbers), kernel_size, shape.lattice)
    if shape.lattice or shape.places is None or degrees.max() > _LARGEST_DEGREE:
        return np.eye(kernel_size)[vq(steps, taps)[0][numbers]]
    return _interpolation(shape.steps, taps, degrees)


def _taps(steps: Array, uses: Array, count: int, lattice: bool) -> Array:
    """The offsets that the weights stand for. A node's own value has one to itself."""
    from sklearn.cluster import KMeans

    moving = steps.any(1)
    own, steps, uses = steps[~moving], steps[moving], uses[moving]
    if lattice:
        taps = steps[np.argsort(-uses, kind="stable")[: count - len(own)]]
    else:
        sample = slice(None, None, max(1, len(steps) // max(_MOST_STEPS, count)))
        means = KMeans(count - len(own), n_init=4, random_state=0)
        taps = means.fit(steps[sample], sample_weight=uses[sample]).cluster_centers_
    return np.unique(np.concatenate([own, taps]), axis=0)


def _interpolation(steps: Array, taps: Array, degrees: Array) -> Array:
    """Simple kriging: the value at each tap, as best guessed from the values at the sources."""
    reach = _RANGE * np.linalg.norm(taps, axis=1).mean()

    def likeness(one: Array, other: Array) -> Array:
        return np.exp(-np.linalg.norm(one[:, None] - other, axis=2) / reach)

    rows = []
    for own in np.split(steps, degrees.cumsum()[:-1]):
        among = likeness(own, own) + _NOISE * np.eye(len(own))
        rows.append(np.linalg.solve(among, likeness(own, taps)))
    return np.concatenate(rows)
