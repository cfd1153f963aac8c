"""Graphs for receptive graph layers: from edges, files, lattices, meshes, positions or signals."""

from typing import TYPE_CHECKING

from sortweave._lazy import lazy_getattr
from sortweave.graphs._arrays import Values, as_numbers, check_finite
from sortweave.graphs._coarsen import Level, coarsen
from sortweave.graphs._covariance import covariance
from sortweave.graphs._dynamics import Dynamics, Relations, target_blocks
from sortweave.graphs._edge_features import edge_features, features_of
from sortweave.graphs._graph import (
    Graph,
    check_fits,
    check_graph,
    check_square,
    edge_array,
    edge_list,
    in_edge_order,
    kernel_offsets,
    pack_graph,
    pack_graphs,
    position_array,
    subgraph,
    unpack_graph,
    unpack_graphs,
    with_edges,
)
from sortweave.graphs._infer import infer
from sortweave.graphs._knn import knn
from sortweave.graphs._lattice import grid, window
from sortweave.graphs._mesh import mesh
from sortweave.graphs._offsets import Offsets
from sortweave.graphs._read import read

if TYPE_CHECKING:
    from sortweave.graphs._files import Hints, names_in_common, read_listing, read_places, to_graph
    from sortweave.graphs._geometry import geometry
    from sortweave.graphs._geometry._box import boxed
    from sortweave.graphs._geometry._directions import aligned_scheme, distinct_steps

__all__ = [
    "Graph",
    "Level",
    "coarsen",
    "covariance",
    "edge_features",
    "grid",
    "infer",
    "knn",
    "mesh",
    "read",
    "window",
]
# The layers import this package, and should not wait for SciPy or pandas.
__getattr__ = lazy_getattr(
    __name__,
    {
        "_files": ["Hints", "names_in_common", "read_listing", "read_places", "to_graph"],
        "_geometry": ["geometry"],
        "_geometry._box": ["boxed"],
        "_geometry._directions": ["aligned_scheme", "distinct_steps"],
    },
)
