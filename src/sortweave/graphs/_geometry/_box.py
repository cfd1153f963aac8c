"""The neighbourhood of a 3 x 3 kernel, on any graph that lies flat."""

import numpy as np
from scipy.spatial import KDTree

from sortweave.graphs._geometry import geometry, with_steps
from sortweave.graphs._graph import Graph


def boxed(graph: Graph) -> Graph:
    """Join the nodes within a box three cells wide. A graph that will not lie flat is kept."""
    _, places, lattice = geometry(graph)
    if places is None:
        return graph
    size, dimensions = places.shape
    ranks = np.arange(1, 2 * 3**dimensions + 1)  # a limit for where the nodes crowd
    nearest = KDTree(places).query(places, ranks, p=np.inf, distance_upper_bound=1.5)[1]
    nearest = np.column_stack([np.arange(size), nearest])
    targets, columns = np.nonzero(nearest < size)
    edges = np.stack([nearest[targets, columns], targets])
    box = Graph(edges, size, names=graph.names, positions=graph._positions)
    return with_steps(box, edges, places[edges[0]] - places[edges[1]], places, lattice)
