"""The layers as functions of their input and parameters."""

from sortweave.nn._owa import owa
from sortweave.nn._receptive_graph_conv import receptive_graph_conv

__all__ = ["owa", "receptive_graph_conv"]
