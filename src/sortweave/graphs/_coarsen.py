"""A hierarchy of ever smaller graphs."""

from typing import NamedTuple

import numpy as np

from sortweave._checks import check_int
from sortweave.graphs._arrays import Array, group_means
from sortweave.graphs._graph import Graph, check_graph, check_square
from sortweave.graphs._shape import Shape

# Cells that leave more than this fraction of the nodes are too sparse to be of use.
_MOST_CELLS = 0.75


class Level(NamedTuple):
    """One step of `coarsen`, from a finer graph to a coarser one.

    Attributes:
        graph: The coarser graph. Two clusters are joined if any of their members are, and each
            has its self-loop. If the finer graph has positions, a cluster lies at their mean.
            Weights add up over the edges that merge.
        clusters: An edge from each finer node to its cluster, for `nn.GraphPool`.
        strided: An edge to each cluster from its members, and from the sources of one of them.
            A `nn.ReceptiveGraphConv` on it has a stride of 2.
    """

    graph: Graph
    clusters: Graph
    strided: Graph


def coarsen(graph: Graph, levels: int = 1) -> list[Level]:
    """Merge the nodes of a square graph into small clusters, `levels` times over.

    Nodes that have positions, or whose edges let them lie flat, merge by cells two nodes wide:
    pairs on a chain, 2 x 2 blocks on a grid however it is numbered, 2 x 2 x 2 in a volume. A
    cell that holds two sides of a surface is split. Other nodes merge in pairs along their edges,
    twice. Nodes without edges merge with each other. The method may change in a later release.
    """
    check_graph(graph)
    check_square(graph, "coarsen")
    found: list[Level] = []
    for _ in range(check_int("levels", levels)):
        found.append(_level(found[-1].graph if found else graph))
    return found


def _level(graph: Graph) -> Level:
    from sortweave.graphs._geometry import geometry, with_steps
    from sortweave.graphs._matching import connected_pieces, is_folded, matched_twice

    shape, size, edges = geometry(graph), graph.num_nodes, graph._edge_index
    if shape.places is not None:
        cells, labels = np.unique(_cells(shape.places), axis=0, return_inverse=True)
        pieces = connected_pieces(edges, labels)
        # A mere hole in a flat layout, as between sampled pixels, should not split a cell.
        if shape.places.shape[1] > 2 or is_folded(edges, labels, pieces):
            cells, labels = cells[labels[np.unique(pieces, return_index=True)[1]]], pieces
        if len(cells) <= max(1, _MOST_CELLS * size):
            level = _joined(graph, shape, labels, shape.places.sum(1))
            # By steps, not by places, so that a ring stays closed.
            steps = _cells(shape.places[edges[1]] + shape.steps) - cells[labels[edges[1]]]
            with_steps(level.graph, labels[edges], steps, cells, lattice=True)
            return level
    return _joined(graph, shape, matched_twice(edges, size), -np.bincount(edges[1], minlength=size))


def _cells(places: Array) -> Array:
    return (places + 0.5) // 2


def _joined(graph: Graph, shape: Shape, labels: Array, priority: Array) -> Level:
    """The member of each cluster with the lowest `priority` leads it under a stride."""
    from sortweave.graphs._geometry import with_steps

    size, count = graph.num_nodes, int(labels.max()) + 1
    positions = None if graph._positions is None else group_means(graph._positions, labels, count)
    loops = np.tile(np.arange(count), (2, 1))
    coarse = Graph(
        np.concatenate([labels[graph._edge_index], loops], 1), count, positions=positions
    )

    if graph._weights is not None:
        merged = coarse._ids(labels[graph._edge_index])
        totals, counts = (np.bincount(merged, w, coarse.num_edges) for w in (graph._weights, None))
        coarse._weights = np.where(counts > 0, totals, 1)

    def onto_clusters(edges: Array) -> Graph:
        return Graph(edges, size, num_targets=count, names=graph.names, positions=graph._positions)

    order = priority.argsort(kind="stable")
    leaders = order[np.unique(labels[order], return_index=True)[1]]
    sources, targets = graph._edge_index
    led, members = leaders[labels[targets]] == targets, np.stack([np.arange(size), labels])
    edges = np.concatenate([np.stack([sources[led], labels[targets[led]]]), members], axis=1)
    places = np.zeros((size, shape.steps.shape[1])) if shape.places is None else shape.places
    steps = np.concatenate([shape.steps[led], places - places[leaders[labels]]])
    strided = with_steps(onto_clusters(edges), edges, steps, None, shape.lattice)
    if graph._weights is not None:
        strided._weights = np.ones(strided.num_edges)
        strided._weights[strided._ids(edges[:, : led.sum()])] = graph._weights[led]
    return Level(coarse, onto_clusters(members), strided)
