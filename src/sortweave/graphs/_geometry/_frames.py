"""Turning the nodes' maps until their axes agree, and joining them into one."""

import heapq
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg
from scipy.spatial import KDTree

from sortweave.graphs._arrays import Array, group_means
from sortweave.graphs._geometry._charts import Chart

_PARTNERS = 8
_SMOOTHING_SWEEPS, _MOMENTUM = 200, 0.95
_JOINING_ROUNDS = 8
_NEAREST_JOINED, _MOST_COMPARED = 0.6, 32


def nearest_rotation(matrices: Array) -> Array:
    """Reflections count as rotations here."""
    left, _, right = np.linalg.svd(matrices)
    return left @ right


def turned_charts(charts: list[Chart], adjacency: Any, dimensions: int) -> list[Chart]:
    """The maps of a connected graph, cut to `dimensions` axes that mean the same in all."""
    charts = [Chart(members, points[:, :dimensions]) for members, points in charts]
    turns = _turns_between(charts, adjacency)
    frames = _smoothed(_carried_frames(turns, dimensions), turns)
    return [Chart(c.members, c.points @ frame) for c, frame in zip(charts, frames, strict=True)]


def _turns_between(charts: list[Chart], adjacency: Any) -> Any:
    """Block (i, j) turns map i onto map j, and is as large as the two maps are alike."""
    size, dimensions = len(charts), charts[0].points.shape[1]
    turns, partners, starts = [], [], [0]
    for node, (members, points) in enumerate(charts):
        neighbors = adjacency.indices[adjacency.indptr[node] : adjacency.indptr[node + 1]]
        for other in np.union1d(neighbors[:_PARTNERS], members[1 : _PARTNERS + 1]):
            _, here, there = np.intersect1d(members, charts[other].members, True, True)
            if len(here):
                ours, theirs = points[here], charts[other].points[there]
                ours, theirs = ours - ours.mean(0), theirs - theirs.mean(0)
                scale = np.linalg.norm(ours) * np.linalg.norm(theirs)
                turns.append(ours.T @ theirs / (scale + 1e-12))
                partners.append(other)
        starts.append(len(turns))
    left, likeness, right = np.linalg.svd(np.reshape(turns, (-1, dimensions, dimensions)))
    # Maps that overlap along a line say nothing about a reflection across it.
    trust = likeness.sum(1) ** 4 * np.sqrt(dimensions * likeness[:, -1])
    blocks = left @ right * trust[:, None, None]
    matrix = sparse.bsr_array((blocks, partners, starts), shape=(size * dimensions,) * 2)
    return (matrix + matrix.T).tobsr((dimensions, dimensions))


def _carried_frames(turns: Any, dimensions: int) -> Array:
    """Carry one frame outwards, always to the node whose settled neighbours agree the most."""
    size = len(turns.indptr) - 1
    frames = np.zeros((size, dimensions, dimensions))
    settled = np.zeros(size, dtype=bool)
    first = int(abs(turns).sum(1).argmax()) // dimensions
    frames[first] = np.eye(dimensions)
    queue = [(0.0, first)]
    while queue:
        _, node = heapq.heappop(queue)
        if settled[node]:
            continue
        frames[node], settled[node] = nearest_rotation(frames[node]), True
        for entry in range(turns.indptr[node], turns.indptr[node + 1]):
            if not settled[other := turns.indices[entry]]:
                frames[other] += turns.data[entry].T @ frames[node]
                heapq.heappush(queue, (-float(np.linalg.norm(frames[other])), other))
    return frames


def _smoothed(frames: Array, turns: Any) -> Array:
    """Undo the slow twist that carrying leaves: each frame follows its partners, with momentum."""
    previous = frames
    for _ in range(_SMOOTHING_SWEEPS):
        pulls = _rescaled((turns @ frames.reshape(-1, frames.shape[1])).reshape(frames.shape))
        moved = _rescaled((frames + pulls) / 2 + _MOMENTUM * (frames - previous))
        # One Newton step towards a rotation, which costs far less than finding the nearest.
        previous, frames = frames, (3 * moved - moved @ moved.swapaxes(1, 2) @ moved) / 2
    return nearest_rotation(frames)


def _rescaled(matrices: Array) -> Array:
    """The same maps, scaled to the norm of a rotation."""
    squares = np.einsum("nab,nab->n", matrices, matrices)[:, None, None]
    return matrices * np.sqrt(matrices.shape[1] / (squares + 1e-24))


def steps_along(charts: list[Chart], edges: Array) -> Array:
    """The step from each edge's target to its source, by the mean of the maps that show both."""
    size = len(charts)
    owners, members, points = _flattened(charts)
    keys = np.concatenate([owners * size + members, members * size + owners])
    keys, groups = np.unique(keys, return_inverse=True)
    steps = group_means(np.concatenate([points, -points]), groups, len(keys))
    wanted = edges[1] * size + edges[0]
    found = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    return steps[found] * (keys[found] == wanted)[:, None]


def joined(charts: list[Chart]) -> Array:
    """The positions that suit turned maps best, if each may still turn a little."""
    owners, members, points = _flattened(charts)
    size, rows = len(charts), np.arange(len(owners))
    signs = np.repeat([1.0, -1.0], len(rows))
    differences = sparse.csr_array((signs, (np.tile(rows, 2), np.concatenate([members, owners]))))
    laplacian = differences.T @ differences + 1e-9 * sparse.identity(size)
    positions = np.zeros((size, points.shape[1]))
    starts = np.flatnonzero(np.diff(owners, prepend=-1))
    for _ in range(_JOINING_ROUNDS):
        for axis, wanted in enumerate((differences.T @ points).T):
            positions[:, axis] = cg(laplacian, wanted, positions[:, axis])[0]
        found = differences @ positions
        turns = nearest_rotation(np.add.reduceat(points[:, :, None] * found[:, None], starts))
        points = np.einsum("ea,eab->eb", points, turns[owners])
    return positions


def lies_flat(adjacency: Any, positions: Array) -> bool:
    """Whether a node's nearest are mostly its neighbours, as they are not under a fold."""
    degrees = np.diff(adjacency.indptr)
    ranks = np.arange(2, min(degrees.max(), _MOST_COMPARED) + 2)
    nearest = KDTree(positions).query(positions, ranks)[1]
    nodes, columns = np.nonzero(ranks - 2 < degrees[:, None])
    return bool(adjacency[nodes, nearest[nodes, columns]].mean() >= _NEAREST_JOINED)


def _flattened(charts: list[Chart]) -> tuple[Array, Array, Array]:
    owners = np.repeat(np.arange(len(charts)), [len(chart.members) for chart in charts])
    members, points = (np.concatenate(field) for field in zip(*charts, strict=True))
    return owners, members.astype(np.int64), points
