"""The layers as functions of their input and parameters, and OWA operators with their measures."""

from sortweave.nn._measures import dispersion, orness
from sortweave.nn._operator_init import operator
from sortweave.nn._owa import owa
from sortweave.nn._owa_pool import global_owa_pool, owa_pool2d
from sortweave.nn._receptive_graph_function import receptive_graph_conv

__all__ = [
    "dispersion",
    "global_owa_pool",
    "operator",
    "orness",
    "owa",
    "owa_pool2d",
    "receptive_graph_conv",
]
