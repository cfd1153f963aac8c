"""A scheme that is computed from features of each edge."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import linear

from sortweave._arrays import Array
from sortweave._errors import UserValueError
from sortweave._ops import at_least_float32, without_autocast
from sortweave._ops.edge_softmax import edge_softmax
from sortweave.graphs import (
    Graph,
    Values,
    as_numbers,
    check_finite,
    edge_array,
    edge_list,
    in_edge_order,
)

DEFAULT_KERNEL_SIZE = 4
# The buffer that marks the nodes whose own term the layer adds. Most layers have none.
OWN_TERM = "own_term"


def checked_features(graph: Graph, edge_features: Values) -> Array:
    if isinstance(edge_features, Tensor) and edge_features.requires_grad:
        raise UserValueError(
            "edge_features must be fixed, since the layer stores them; found a tensor that "
            "requires gradients, which would never get any. For features that learn, use "
            "sortweave.geometric.ReceptiveConv. Otherwise pass edge_features.detach()."
        )
    features = as_numbers("edge_features", edge_features).astype(np.float64)
    if features.ndim != 2 or len(features) != graph.num_edges or not features.shape[1]:
        raise UserValueError(
            f"edge_features must have shape (edges, features) = ({graph.num_edges}, D); found "
            f"{features.shape}. Row e belongs to column e of graph.edge_index, self-loops too. "
            "graph.edge_ids gives the rows of your own edges, and graphs.edge_features makes some."
        )
    check_finite("edge_features", features)
    return in_edge_order(graph, "edge_features", features)


def has_own_weight(graph: Graph, kernel_size: int) -> bool:
    """Whether the first weight is each node's own. Under a stride, no source is its target."""
    return kernel_size > 1 and graph.num_nodes == graph.num_targets


def nodes_without_loop(graph: Graph) -> Array:
    sources, targets = edge_array(graph)
    return np.bincount(targets[sources == targets], minlength=graph.num_targets) == 0


def needs_own_term(graph: Graph, kernel_size: int) -> bool:
    return has_own_weight(graph, kernel_size) and bool(nodes_without_loop(graph).any())


def with_own_term(y: Tensor, x: Tensor, weight: Tensor, marks: Tensor) -> Tensor:
    """Add what a self-loop would have brought each marked node."""
    by_group = x.unflatten(1, (-1, weight.shape[1]))
    first = weight[:, :, 0].unflatten(0, (by_group.shape[1], -1))
    own = torch.einsum("gqp,bgp...->bgq...", first, by_group).flatten(1, 2)
    return y + (own * marks).to(y.dtype)


def computed_scheme(
    graph: Graph, features: Tensor, scheme_map: Tensor, own: bool, backend: str
) -> Tensor:
    with without_autocast(features):
        dtype = at_least_float32(scheme_map.dtype)
        logits = linear(features.to(dtype), scheme_map.to(dtype))
        return edge_softmax(logits, edge_list(graph), own, backend).to(scheme_map.dtype)
