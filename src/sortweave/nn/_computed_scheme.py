"""A scheme that is computed from features of each edge."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sortweave._ops import without_autocast
from sortweave.graphs import Array, Graph, Values, as_numbers, check_finite

DEFAULT_KERNEL_SIZE = 4


class EdgeTables(NamedTuple):
    """What a computed scheme needs of its graph."""

    targets: Tensor
    # 1 for a self-loop that has the pool's first weight to itself, and 0 for any other edge.
    own: Tensor


def checked_features(graph: Graph, edge_features: Values) -> Array:
    features = as_numbers("edge_features", edge_features).astype(np.float64)
    if features.ndim != 2 or len(features) != graph.num_edges or not features.shape[1]:
        raise ValueError(
            f"edge_features must have shape (edges, features) = ({graph.num_edges}, D); found "
            f"{features.shape}. Row e belongs to column e of graph.edge_index, self-loops too. "
            "graph.edge_ids gives the rows of your own edges, and graphs.edge_features makes some."
        )
    check_finite("edge_features", features)
    return features


def has_own_weight(graph: Graph, kernel_size: int) -> bool:
    """Whether the first weight is each node's own. Under a stride, no source is its target."""
    return kernel_size > 1 and graph.num_nodes == graph.num_targets


def computed_scheme(features: Tensor, scheme_map: Tensor, tables: EdgeTables, size: int) -> Tensor:
    """Each weight's logits, turned into shares over the other sources of each of `size` targets."""
    with without_autocast(features):
        dtype = torch.promote_types(scheme_map.dtype, torch.float32)
        logits = features.to(dtype) @ scheme_map.to(dtype).T
        own = tables.own[:, None].to(dtype)
        index = tables.targets[:, None].expand_as(logits)
        lowest = torch.finfo(dtype).min / 2
        logits = logits.masked_fill(own > 0, lowest)
        by_target = logits.new_full((size, logits.shape[1]), lowest)
        peaks = by_target.scatter_reduce(0, index, logits.detach(), "amax")
        shares = (logits - peaks.gather(0, index)).exp()
        totals = torch.zeros_like(by_target).scatter_add(0, index, shares)
        return shares / totals.gather(0, index) * (1 - own)
