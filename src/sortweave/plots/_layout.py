"""Where to draw a graph's nodes."""

import numpy as np

from sortweave._arrays import Array
from sortweave.graphs import Graph, edge_array, position_array

# A layout by hops holds a distance for every pair of nodes.
_MOST_FOR_HOPS = 2_000
_STRESS_STEPS = 60


def node_places(graph: Graph) -> tuple[Array, Array]:
    """Two coordinates for each source, and for each target."""
    sources, targets = edge_array(graph)
    positions = position_array(graph)
    places = _from_edges(graph) if positions is None else _flat(positions)
    if graph.num_targets == graph.num_nodes:
        return places, places
    degrees = np.bincount(targets, minlength=graph.num_targets).clip(min=1)
    sums = [np.bincount(targets, axis[sources], graph.num_targets) for axis in places.T]
    return places, np.stack(sums, axis=1) / degrees[:, None]


def _flat(positions: Array) -> Array:
    count, dimensions = positions.shape
    if dimensions == 1:  # along a line every edge would hide the others
        span = np.ptp(positions) or 1
        return _on_circle((positions[:, 0] - positions.min()) / span * (count - 1) / count)
    if dimensions == 2:
        on_lattice = (positions % 1 == 0).all() and count == np.prod(np.ptp(positions, axis=0) + 1)
        return positions[:, ::-1] * [1, -1] if on_lattice else positions  # rows run downwards
    if dimensions == 3 and (from_above := _head_from_above(positions)) is not None:
        return from_above
    return positions[:, :2] + positions[:, 2:3] * [0.35, 0.2]


def _head_from_above(positions: Array) -> Array | None:
    """Points on the top of a sphere, as electrodes are, by their angle from its pole; or None."""
    terms = np.c_[2 * positions, np.ones(len(positions))]
    solution, _, rank, _ = np.linalg.lstsq(terms, (positions**2).sum(1), rcond=None)
    if rank < 4:
        return None
    rays = positions - solution[:3]
    radii = np.linalg.norm(rays, axis=1)
    heights = rays[:, 2] / radii.clip(1e-300)
    if radii.std() > 0.1 * radii.mean() or heights.min() < -0.8 or heights.mean() < 0.1:
        return None
    across = np.linalg.norm(rays[:, :2], axis=1, keepdims=True).clip(1e-300)
    return rays[:, :2] / across * np.arccos(heights.clip(-1, 1))[:, None]


def _on_circle(turns: Array) -> Array:
    return np.stack([np.sin(2 * np.pi * turns), np.cos(2 * np.pi * turns)], axis=1)


def _from_edges(graph: Graph) -> Array:
    size = graph.num_nodes
    if not 2 < size <= _MOST_FOR_HOPS or graph.num_targets != size:
        return _on_circle(np.arange(size) / size)
    from scipy import sparse

    matrix = sparse.csr_array((np.ones(graph.num_edges), tuple(edge_array(graph))), (size, size))
    hops = sparse.csgraph.shortest_path(matrix, directed=False, unweighted=True)
    apart = np.isinf(hops)
    hops[apart] = 2 + hops[~apart].max() / 2  # other components, near enough to leave room
    return _least_stress(hops)


def _least_stress(distances: Array) -> Array:
    """Points at about these distances, the short ones above all: classical scaling, then
    Gansner, Koren and North's majorisation."""
    from scipy.linalg import eigh
    from scipy.spatial.distance import cdist

    size, squares = len(distances), distances**2
    centered = squares - squares.mean(0) - squares.mean(1)[:, None] + squares.mean()
    values, vectors = eigh(-centered / 2, subset_by_index=[size - 2, size - 1])
    places = (vectors * np.sqrt(values.clip(min=0)))[:, ::-1]
    places = places + np.random.default_rng(0).normal(0, 0.05, places.shape)  # parts twins
    weights = np.divide(1, squares, out=np.zeros_like(squares), where=squares > 0)
    inverse = np.linalg.inv(np.diag(weights.sum(1)) - weights + 1 / size)
    for _ in range(_STRESS_STEPS):
        pulls = weights * distances / cdist(places, places).clip(min=1e-9)
        places = inverse @ (pulls.sum(1)[:, None] * places - pulls @ places)
    return places
