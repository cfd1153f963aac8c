"""The layers, and helpers for training their schemes."""

from sortweave.nn import functional
from sortweave.nn._computed_scheme import OWN_TERM
from sortweave.nn._dropout import QuickDropout
from sortweave.nn._graph_module import GraphModule, graph_of, graph_with_edges
from sortweave.nn._graph_pool import GraphPool, GraphUnpool
from sortweave.nn._inputs import check_input
from sortweave.nn._models import Model, check_model, copy_of, uncompiled
from sortweave.nn._operator_init import Init
from sortweave.nn._operator_module import OperatorModule
from sortweave.nn._owa import OWA
from sortweave.nn._owa_pool import GlobalOWAPool, OWAPool2d
from sortweave.nn._pruning import edge_penalty, keep_edges, prune_edges
from sortweave.nn._receptive_graph_conv import ReceptiveGraphConv
from sortweave.nn._scheme_helpers import (
    attach_constraints,
    constrain_,
    freeze_schemes,
    graph_layers,
    is_pruned,
    learned_part,
    scheme_origin,
    scheme_owners,
    scheme_parameters,
    share_schemes,
)
from sortweave.nn._scheme_init import resolve_kernel_size
from sortweave.nn._tables import dominant_weights, rank_table, scheme_table

__all__ = [
    "OWA",
    "GlobalOWAPool",
    "GraphPool",
    "GraphUnpool",
    "OWAPool2d",
    "ReceptiveGraphConv",
    "attach_constraints",
    "constrain_",
    "edge_penalty",
    "freeze_schemes",
    "functional",
    "prune_edges",
    "rank_table",
    "scheme_parameters",
    "scheme_table",
    "share_schemes",
]
