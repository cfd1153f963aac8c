"""The layers, and helpers for training their schemes."""

from sortweave.nn import functional
from sortweave.nn._graph_module import GraphModule, graph_with_edges
from sortweave.nn._graph_pool import GraphPool
from sortweave.nn._operator_init import Init
from sortweave.nn._operator_module import OperatorModule
from sortweave.nn._owa import OWA
from sortweave.nn._owa_pool import GlobalOWAPool, OWAPool2d
from sortweave.nn._receptive_graph_conv import ReceptiveGraphConv
from sortweave.nn._scheme_helpers import (
    attach_constraints,
    constrain_,
    freeze_schemes,
    graph_layers,
    scheme_owners,
    scheme_parameters,
    share_schemes,
)
from sortweave.nn._scheme_init import resolve_kernel_size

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
