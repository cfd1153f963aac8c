"""Where a graph's nodes lie, and which way its edges point."""

from typing import NamedTuple

from sortweave.graphs._arrays import Array


class Shape(NamedTuple):
    steps: Array  # (edges, dimensions), from each edge's target to its source
    places: Array | None  # (nodes, dimensions), a node to a unit cell; None if it will not lie flat
    lattice: bool  # the places are whole numbers
