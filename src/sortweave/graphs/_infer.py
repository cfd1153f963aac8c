"""The graph behind a set of signals, with no prior."""

from functools import partial

import numpy as np

from sortweave.graphs._arrays import Array, Values, as_signals, varying_nodes
from sortweave.graphs._cost import announce_cost
from sortweave.graphs._dependence import correlations, find_pairs
from sortweave.graphs._graph import Graph


def infer(signals: Values) -> Graph:
    """Find each node's direct neighbours, and where the nodes lie, from their signals alone.

    The degree and the dimension (1 to 3) come from the data: shuffled pixels get their four
    neighbours back, voxels six, and the points of a chain or a ring two. Edges run both ways, and
    every node has its self-loop. A node that is constant, or correlates with no other beyond
    chance, has that loop alone. The method may change in a later release.

    The graph has `positions` if the nodes lie flat, as a ring or a tree does not. They are about
    one unit apart, whole numbers on a lattice, and known only up to rotation and reflection.

    Args:
        signals: Training signals, of shape (samples, nodes) or (samples, channels, nodes). There
            may be fewer samples than nodes.
    """
    from sortweave.graphs._geometry._charts import signal_charts
    from sortweave.graphs._geometry._pieces import GeometryHints, shape_of

    values = as_signals(signals)
    samples, _, size = values.shape
    announce_cost(values, lambda some: correlations(some, varying_nodes(some)), pair_bytes=16)
    loops, varying = np.tile(np.arange(size), (2, 1)), varying_nodes(values)
    if len(varying) < 2:
        return Graph(loops, size)
    correlation = correlations(values, varying)
    edges, plain, surest, possible = (varying[each] for each in find_pairs(correlation, samples))
    steps, places, lattice = shape_of(
        edges, size, GeometryHints([plain, surest], partial(signal_charts, correlation, varying))
    )
    if lattice and places is not None:
        seams = edges[:, (_apart(edges, places) > 1) & (np.abs(steps).sum(1) == 1)]
        # The lattice adds edges that were missed and drops diagonals, but it may have torn.
        certain = surest[:, np.isin(surest[0] * size + surest[1], plain[0] * size + plain[1])]
        torn = certain[:, _apart(certain, places) > 2]
        edges = np.concatenate([possible[:, _apart(possible, places) == 1], seams, torn], axis=1)
        places = None if seams.size else places
    return Graph(np.concatenate([loops, edges], axis=1), size, positions=places)


def _apart(edges: Array, places: Array) -> Array:
    return np.abs(places[edges[0]] - places[edges[1]]).sum(1)
