"""The shape of a graph from its edges alone, one connected piece at a time."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from sortweave.graphs._adjacency import edges_of, skeleton, undirected
from sortweave.graphs._arrays import Array
from sortweave.graphs._geometry._charts import (
    MOST_DIMENSIONS,
    Chart,
    hop_charts,
    likeliest_dimension,
)
from sortweave.graphs._geometry._frames import joined, lies_flat, steps_along, turned_charts
from sortweave.graphs._geometry._sites import Sites, find_sites, wrapped
from sortweave.graphs._geometry._spacing import spacing, well_filled
from sortweave.graphs._shape import Shape

# Inferred graphs of real images fit a lattice by 0.9 or more, and scattered points by under 0.8.
_LATTICE_FIT = 0.85
# With an axis to spare, a lattice can crumple to fit wrong edges too.
_COST_OF_AN_AXIS = 0.03
# Inferred edges are seldom all right, so the search may stop short of a perfect fit.
_SETTLED_FIT = 0.995


class GeometryHints(NamedTuple):
    """What signals tell beyond the edges."""

    alternatives: Sequence[Array]  # subsets of the edges, each of which may be nearer the truth
    charts: Callable[[Array, Any], list[Chart]]  # for a piece's nodes and adjacency


class _Piece:
    def __init__(self, nodes: Array, adjacency: Any) -> None:
        self.nodes, self.adjacency = nodes, adjacency[nodes][:, nodes]
        self.charts = hop_charts(self.adjacency)

    def best_sites(self, dimensions: Sequence[int], alternatives: Sequence[Any] = ()) -> Sites:
        tried = []
        trials = ((*trial, axes) for trial in self._trials(alternatives) for axes in dimensions)
        for guide, charts, judged, axes in trials:
            guides = edges_of(guide)
            steps = steps_along(turned_charts(charts, guide, axes), guides)
            tried.append(find_sites(edges_of(self.adjacency), guides, steps, edges_of(judged)))
            if tried[-1].fit >= (_SETTLED_FIT if alternatives else 1):
                break
        return max(tried, key=lambda sites: sites.fit - _COST_OF_AN_AXIS * len(sites.periods))

    def _trials(self, alternatives: Sequence[Any]) -> Iterator[tuple[Any, list[Chart], Any]]:
        """Edges to steer by, their maps, and the edges that the lattice must explain."""
        yield self.adjacency, self.charts, self.adjacency
        others = [alternative[self.nodes][:, self.nodes] for alternative in alternatives]
        for fewer in others or [skeleton(self.adjacency)]:
            if 0 < fewer.nnz < self.adjacency.nnz:
                yield fewer, hop_charts(fewer), fewer if alternatives else self.adjacency


def shape_of(edges: Array, size: int, hints: GeometryHints | None = None) -> Shape:
    """The largest piece decides the dimension, and whether this is a lattice."""
    adjacency = undirected(edges, size)
    labels = connected_components(adjacency)[1]
    groups = np.split(labels.argsort(kind="stable"), np.bincount(labels).cumsum()[:-1])
    groups.sort(key=len, reverse=True)
    pieces = [_Piece(nodes, adjacency) for nodes in groups if len(nodes) > 1]
    if not pieces:
        return Shape(np.zeros((edges.shape[1], 1)), None, False)
    numbers = np.zeros(size, dtype=np.int64)
    for piece in pieces:
        numbers[piece.nodes] = np.arange(len(piece.nodes))
    rows = [np.flatnonzero(labels[edges[0]] == labels[piece.nodes[0]]) for piece in pieces]
    own_edges = [numbers[edges[:, each]] for each in rows]

    alternatives = [undirected(each, size) for each in hints.alternatives] if hints else []
    sites = pieces[0].best_sites(range(1, MOST_DIMENSIONS + 1), alternatives)
    if lattice := sites.fit >= _LATTICE_FIT and well_filled(sites.places):
        shapes = _on_lattice(pieces, own_edges, sites)
    else:
        shapes = _off_lattice(pieces, own_edges, hints)
    steps = np.zeros((edges.shape[1], shapes[0].steps.shape[1]))
    for each, shape in zip(rows, shapes, strict=True):
        steps[each] = shape.steps
    return Shape(steps, _side_by_side(pieces, shapes, size), lattice)


def _on_lattice(pieces: list[_Piece], edges: list[Array], largest: Sites) -> list[Shape]:
    found = [largest, *(piece.best_sites([len(largest.periods)]) for piece in pieces[1:])]
    return [
        Shape(wrapped(places[sources] - places[targets], periods), places, True)
        for (places, periods, _), (sources, targets) in zip(found, edges, strict=True)
    ]


def _off_lattice(
    pieces: list[_Piece], edges: list[Array], hints: GeometryHints | None
) -> list[Shape]:
    shapes, dimensions = [], 0
    for piece, (sources, targets) in zip(pieces, edges, strict=True):
        charts = hints.charts(piece.nodes, piece.adjacency) if hints else piece.charts
        dimensions = dimensions or likeliest_dimension(charts)
        charts = turned_charts(charts, piece.adjacency, dimensions)
        positions = joined(charts)
        places, unit = positions - positions.min(0), spacing(positions)
        if lies_flat(piece.adjacency, positions):
            shapes.append(Shape((places[sources] - places[targets]) / unit, places / unit, False))
        else:
            steps = steps_along(charts, np.stack([sources, targets]))
            shapes.append(Shape(steps / unit, None, False))
    return shapes


def _side_by_side(pieces: list[_Piece], shapes: list[Shape], size: int) -> Array | None:
    """The pieces in a row, and after them the nodes that are left, packed into a box."""
    if shapes[0].places is None:
        return None
    dimensions = shapes[0].places.shape[1]
    places, start = np.full((size, dimensions), np.nan), np.zeros(dimensions)
    for piece, shape in zip(pieces, shapes, strict=True):
        if shape.places is not None:
            places[piece.nodes] = shape.places + start
            start[0] += 2 * np.ceil(shape.places[:, 0].max() / 2 + 1)  # no cell spans the gap
    left = np.flatnonzero(np.isnan(places[:, 0]))
    side = 2 * max(1, int(np.ceil(len(left) ** (1 / dimensions) / 2)))
    places[left] = np.transpose(np.unravel_index(np.arange(len(left)), [side] * dimensions)) + start
    return places
