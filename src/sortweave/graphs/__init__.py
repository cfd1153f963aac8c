"""Graphs for receptive graph layers: from edges, lattices, positions or signals."""

from sortweave.graphs._covariance import covariance
from sortweave.graphs._graph import Graph
from sortweave.graphs._knn import knn
from sortweave.graphs._lattice import grid, window

__all__ = ["Graph", "covariance", "grid", "knn", "window"]
