"""Where to draw a graph's nodes."""

import numpy as np

from sortweave.graphs import Graph
from sortweave.graphs._arrays import Array

# A spring layout takes time in proportion to the square of the nodes.
_MOST_FOR_SPRINGS = 2_000


def node_places(graph: Graph) -> tuple[Array, Array]:
    """Two coordinates for each source, and for each target."""
    sources, targets = graph._edge_index
    places = _flat(graph._positions) if graph._positions is not None else _from_edges(graph)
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
    return positions[:, :2] + positions[:, 2:3] * [0.35, 0.2]


def _on_circle(turns: Array) -> Array:
    return np.stack([np.sin(2 * np.pi * turns), np.cos(2 * np.pi * turns)], axis=1)


def _from_edges(graph: Graph) -> Array:
    if graph.num_nodes > _MOST_FOR_SPRINGS or graph.num_targets != graph.num_nodes:
        return _on_circle(np.arange(graph.num_nodes) / graph.num_nodes)
    import networkx

    network = networkx.empty_graph(graph.num_nodes)
    network.add_edges_from(graph._edge_index.T.tolist())
    places = networkx.spring_layout(network, seed=0, iterations=200)
    return np.array([places[node] for node in range(graph.num_nodes)])
