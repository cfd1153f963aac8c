"""The layers as functions of their input and parameters, and measures of OWA operators."""

from sortweave.nn._measures import dispersion, orness
from sortweave.nn._owa import owa
from sortweave.nn._receptive_graph_conv import receptive_graph_conv

__all__ = ["dispersion", "orness", "owa", "receptive_graph_conv"]
