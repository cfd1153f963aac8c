"""Finding a graph's shape: from its positions, or from its edges alone.

It needs SciPy, so import it where it is first used.
"""

import numpy as np

from sortweave.graphs._arrays import Array, group_means
from sortweave.graphs._geometry._charts import MOST_DIMENSIONS
from sortweave.graphs._geometry._pieces import shape_of
from sortweave.graphs._geometry._spacing import lattice_spacings, spacing
from sortweave.graphs._graph import Graph, check_square
from sortweave.graphs._shape import Shape

__all__ = ["geometry", "with_steps"]


def geometry(graph: Graph) -> Shape:
    """Worked out once for each graph."""
    if graph._shape is None:
        positions = graph._positions
        if positions is not None and np.ptp(positions, axis=0).any():
            graph._shape = _from_positions(graph, positions[:, np.ptp(positions, axis=0) > 0])
        else:
            check_square(graph, "Finding directions without positions")
            graph._shape = shape_of(graph._edge_index, graph.num_nodes)
    return graph._shape


def _from_positions(graph: Graph, positions: Array) -> Shape:
    places, steps = positions - positions.min(0), lattice_spacings(positions)
    places = places / spacing(positions) if steps is None else np.round(places / steps)
    sources, targets = graph._edge_index
    centers = places
    if graph.num_targets != graph.num_nodes:  # a target lies amid its sources
        centers = group_means(places[sources], targets, graph.num_targets)
    few_axes = places.shape[1] <= MOST_DIMENSIONS
    return Shape(
        places[sources] - centers[targets], places if few_axes else None, steps is not None
    )


def with_steps(
    graph: Graph, edges: Array, steps: Array, places: Array | None, lattice: bool
) -> Graph:
    """Tell a new graph its shape. Of repeated `edges` the first counts, and unlisted ones are 0."""
    keys, first = np.unique(edges[1] * graph.num_nodes + edges[0], return_index=True)
    sources, targets = graph._edge_index
    ordered = np.zeros((graph.num_edges, steps.shape[1]))
    ordered[np.searchsorted(targets * graph.num_nodes + sources, keys)] = steps[first]
    graph._shape = Shape(ordered, places, lattice)
    return graph
