"""A scheme that is computed from features of each edge."""

import numpy as np
from torch import Tensor
from torch.nn.functional import linear

from sortweave._errors import UserValueError
from sortweave._ops import at_least_float32, without_autocast
from sortweave._ops.edge_softmax import edge_softmax
from sortweave.graphs import Array, Graph, Values, as_numbers, check_finite, edge_list

DEFAULT_KERNEL_SIZE = 4


def checked_features(graph: Graph, edge_features: Values) -> Array:
    features = as_numbers("edge_features", edge_features).astype(np.float64)
    if features.ndim != 2 or len(features) != graph.num_edges or not features.shape[1]:
        raise UserValueError(
            f"edge_features must have shape (edges, features) = ({graph.num_edges}, D); found "
            f"{features.shape}. Row e belongs to column e of graph.edge_index, self-loops too. "
            "graph.edge_ids gives the rows of your own edges, and graphs.edge_features makes some."
        )
    check_finite("edge_features", features)
    return features


def has_own_weight(graph: Graph, kernel_size: int) -> bool:
    """Whether the first weight is each node's own. Under a stride, no source is its target."""
    return kernel_size > 1 and graph.num_nodes == graph.num_targets


def computed_scheme(
    graph: Graph, features: Tensor, scheme_map: Tensor, own: bool, backend: str
) -> Tensor:
    with without_autocast(features):
        dtype = at_least_float32(scheme_map.dtype)
        logits = linear(features.to(dtype), scheme_map.to(dtype))
        return edge_softmax(logits, edge_list(graph), own, backend).to(scheme_map.dtype)
