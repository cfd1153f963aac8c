"""Graphs for receptive graph layers: from edges, files, lattices, positions or signals."""

from sortweave.graphs._coarsen import Level, coarsen
from sortweave.graphs._covariance import covariance
from sortweave.graphs._graph import Graph
from sortweave.graphs._infer import infer
from sortweave.graphs._knn import knn
from sortweave.graphs._lattice import grid, window
from sortweave.graphs._read import read

__all__ = ["Graph", "Level", "coarsen", "covariance", "grid", "infer", "knn", "read", "window"]
