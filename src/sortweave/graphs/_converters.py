"""Other libraries' graphs, as the arguments of a `Graph`."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from sortweave._errors import UserTypeError, UserValueError
from sortweave.graphs._arrays import Array, as_numbers, check_finite


def of_adjacency(adjacency: Any) -> dict[str, Any]:
    from scipy import sparse

    if isinstance(adjacency, Tensor) and adjacency.layout != torch.strided:
        entries = adjacency.detach().cpu().to_sparse_coo().coalesce()
        values = as_numbers("adjacency", entries.values())
        adjacency = sparse.coo_array((values, tuple(entries.indices().numpy())), entries.shape)
    elif not sparse.issparse(adjacency):
        adjacency = as_numbers("adjacency", adjacency)
    if adjacency.ndim != 2:
        raise UserValueError(
            f"adjacency must have shape (sources, targets); found {adjacency.shape}."
        )
    if sparse.issparse(adjacency):
        adjacency = sparse.csr_array(adjacency)  # sums repeated entries
        check_finite("adjacency's stored values", adjacency.data)
        weights = adjacency.data[adjacency.data != 0]
    else:
        check_finite("adjacency", adjacency)
        weights = adjacency[adjacency != 0]
    return {
        "edge_index": np.stack(adjacency.nonzero()),
        "num_nodes": adjacency.shape[0],
        "num_targets": adjacency.shape[1],
        "weights": unless_all_one(weights),
    }


def of_networkx(network: Any) -> dict[str, Any]:
    if not hasattr(network, "is_directed") or not hasattr(network, "nodes"):
        raise UserTypeError(f"network must be a NetworkX graph; found {type(network).__name__}.")
    numbered = set(network) == set(range(len(network)))
    nodes = sorted(network) if numbered else list(network)
    numbers = {node: number for number, node in enumerate(nodes)}
    rows = [(numbers[a], numbers[b], w) for a, b, w in network.edges(data="weight", default=1)]
    if not network.is_directed():
        rows += [(b, a, w) for a, b, w in rows if a != b]
    weights = np.array([row[2] for row in rows])
    numeric = weights.ndim == 1 and weights.dtype.kind in "iuf"
    places = [network.nodes[node].get("pos") for node in nodes]
    return {
        "edge_index": np.array([row[:2] for row in rows]).T,
        "num_nodes": len(nodes),
        "names": None if numbered else map(str, nodes),
        "positions": None if any(place is None for place in places) else np.array(places),
        "weights": unless_all_one(weights) if numeric else None,
    }


def of_pyg(data: Any) -> dict[str, Any]:
    if getattr(data, "edge_index", None) is None or not hasattr(data, "num_nodes"):
        raise UserTypeError(
            "data must be a PyTorch Geometric Data with an edge_index; "
            f"found a {type(data).__name__} without one."
        )
    offered = (getattr(data, name, None) for name in ("edge_weight", "edge_attr"))
    single = (each.flatten() for each in offered if isinstance(each, Tensor))
    return {
        "edge_index": data.edge_index,
        "num_nodes": data.num_nodes,
        "positions": getattr(data, "pos", None),
        "weights": next((each for each in single if len(each) == data.edge_index.shape[1]), None),
    }


def edge_attributes(data: Any) -> list[Array]:
    """A `Data`'s features and weights, with a row for each of its edges."""
    count = data.edge_index.shape[1]
    offered = (getattr(data, name, None) for name in ("edge_weight", "edge_attr"))
    return [
        as_numbers("edge_attr", each).reshape(count, -1)
        for each in offered
        if isinstance(each, Tensor) and each.shape[:1] == (count,)
    ]


def unless_all_one(weights: Array) -> Array | None:
    return None if (weights == 1).all() else weights
