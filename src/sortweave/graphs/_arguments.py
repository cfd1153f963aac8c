"""The edges, weights and names that a `Graph` is built from, checked."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from sortweave._errors import UserTypeError, UserValueError
from sortweave.graphs._arrays import Array, Values, as_numbers, check_finite


def checked_edges(edge_index: Values, num_sources: int, num_targets: int) -> Array:
    edges = as_numbers("edge_index", edge_index)
    if not edges.size:
        return np.zeros((2, 0), dtype=np.int64)
    if edges.ndim != 2 or len(edges) != 2:
        remedy = ""
        if edges.ndim == 2 and edges.shape[1] == 2:
            remedy = " Transpose a list of (source, target) pairs."
        elif edges.shape == (num_sources, num_targets):
            remedy = " For an adjacency matrix, use Graph.from_adjacency(matrix)."
        raise UserValueError(f"edge_index must have shape (2, edges); found {edges.shape}.{remedy}")
    if edges.dtype.kind not in "iu":
        raise UserTypeError(f"edge_index must hold integers; found values of type {edges.dtype}.")
    for role, nodes, count in zip(
        ("source", "target"), edges, (num_sources, num_targets), strict=True
    ):
        outside = (nodes < 0) | (nodes >= count)
        if outside.any():
            edge = int(outside.argmax())
            raise UserValueError(
                f"Each {role} in edge_index must be from 0 to {count - 1}; found {nodes[edge]} in "
                f"edge {edge}. Number the nodes from 0, and count every one of them."
            )
    return edges.astype(np.int64)


def checked_weights(weights: Values, count: int) -> Array:
    array = as_numbers("weights", weights).astype(np.float64)
    if array.shape != (count,):
        raise UserValueError(
            f"weights must have one number for each edge, shape ({count},); found {array.shape}."
        )
    check_finite("weights", array)
    return array


def checked_names(names: Iterable[str], num_nodes: int) -> tuple[str, ...]:
    if isinstance(names, str):
        raise UserTypeError(f"names must be a list with one name for each node; found {names!r}.")
    checked = tuple(map(str, names))
    if len(checked) != num_nodes:
        raise UserValueError(
            f"names must name each of the {num_nodes} nodes; found {len(checked)}."
        )
    name, count = Counter(checked).most_common(1)[0]
    if count > 1:
        raise UserValueError(f"names must be distinct; found {name!r} {count} times.")
    return checked
