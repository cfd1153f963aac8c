"""The layers, and helpers for training their schemes."""

from sortweave.nn import functional
from sortweave.nn._graph_pool import GraphPool
from sortweave.nn._owa import OWA
from sortweave.nn._owa_pool import GlobalOWAPool, OWAPool2d
from sortweave.nn._receptive_graph_conv import ReceptiveGraphConv
from sortweave.nn._scheme_helpers import (
    attach_constraints,
    constrain_,
    freeze_schemes,
    scheme_parameters,
    share_schemes,
)

__all__ = [
    "OWA",
    "GlobalOWAPool",
    "GraphPool",
    "OWAPool2d",
    "ReceptiveGraphConv",
    "attach_constraints",
    "constrain_",
    "freeze_schemes",
    "functional",
    "scheme_parameters",
    "share_schemes",
]
