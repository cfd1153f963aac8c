"""Features of each edge, for a scheme that is computed from them."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from sortweave._errors import UserValueError
from sortweave._names import Nodes, match_nodes
from sortweave._placement import cpu_by_default
from sortweave.graphs._arrays import Array, as_numbers, group_means
from sortweave.graphs._dynamics import Dynamics
from sortweave.graphs._graph import Graph, check_graph, check_square, edge_array, position_array

_FEWEST_TIMES = 5


@cpu_by_default()
def edge_features(graph: Graph, series: Any = None) -> Tensor:
    """Describe each edge by numbers, for `nn.ReceptiveGraphConv(..., edge_features=...)`.

    The columns are those of the following that the arguments allow, in this order. Each is divided
    by its root mean square over the edges but the self-loops, so that no unit matters. Each
    connected component has its own divisors, so the graphs in a batch do not affect each other.

    - From positions: the step from the target to the source along each axis, and its length.
    - From weights: the edge's own, and that of its reverse, or 0 if it has none.
    - From a series, six correlations: of the two nodes' levels, and of their changes; of the
      source's level and of its last change with what the target's own past leaves unexplained in
      its next change; and those two with source and target swapped.

    Args:
        graph: A square graph.
        series: A frame or an array of (times, nodes), or an array of (times, channels, nodes), with
            NaN for gaps. Named nodes are matched to a frame's columns. Give training rows alone.

    Shapes:
        The result is (edges, D), in the order of `graph.edge_index`.
    """
    check_graph(graph)
    check_square(graph, "edge_features")
    dynamics = None if series is None else Dynamics(_checked_series(graph, series))
    features = _without_units(graph, _raw_features(graph, dynamics), _components(graph))
    if graph._given_order is not None:
        graph._given_order.note_sorted(features.numpy())
    return features


def features_of(graph: Graph, dynamics: Dynamics | None) -> Tensor:
    """The features of one network of sensors, whose components share their units."""
    return _without_units(graph, _raw_features(graph, dynamics), np.zeros(graph.num_nodes, int))


def _raw_features(graph: Graph, dynamics: Dynamics | None) -> Array:
    sources, targets = edges = edge_array(graph)
    groups = []
    if (positions := position_array(graph)) is not None:
        steps = positions[sources] - positions[targets]
        groups += [steps, np.linalg.norm(steps, axis=1, keepdims=True)]
    if graph.weights is not None:
        groups.append(_both_ways(graph, graph.weights.numpy()))
    if dynamics:
        groups.append(torch.stack(dynamics.along(edges), 1).numpy())
    if not groups:
        raise UserValueError(
            f"Edge features need positions, weights or a series; found {graph} with none of them. "
            "Pass positions= or weights= to Graph, or call edge_features(graph, series)."
        )
    return np.concatenate(groups, 1)


def _components(graph: Graph) -> Array:
    from scipy.sparse import coo_array, csgraph

    entries = np.ones(graph.num_edges, bool), tuple(edge_array(graph))
    adjacency = coo_array(entries, shape=(graph.num_nodes, graph.num_nodes))
    return csgraph.connected_components(adjacency, directed=False)[1]


def _without_units(graph: Graph, features: Array, groups: Array) -> Tensor:
    """Each column over its root mean square, within each of the nodes' groups."""
    sources, targets = edge_array(graph)
    others = sources != targets
    squares = group_means(features[others] ** 2, groups[targets[others]], groups.max() + 1)
    sizes = np.sqrt(squares)[groups[targets]]
    return torch.from_numpy(features / np.where(sizes > 0, sizes, 1)).float()


def _both_ways(graph: Graph, weights: Array) -> Array:
    sources, targets = edge_array(graph)
    keys, turned = targets * graph.num_nodes + sources, sources * graph.num_nodes + targets
    places = keys.searchsorted(turned)
    exists = np.append(keys, -1)[places] == turned
    return np.stack([weights, np.where(exists, np.append(weights, 0)[places], 0)], 1)


def _checked_series(graph: Graph, series: Any) -> Tensor:
    if graph.names and hasattr(series, "columns"):
        columns = Nodes.named("the series' columns", list(map(str, series.columns)))
        series = series.iloc[:, match_nodes(Nodes.named("the nodes", graph.names), columns).places]
    values = as_numbers("series", series).astype(float)
    if (
        values.ndim not in (2, 3)
        or values.shape[-1] != graph.num_nodes
        or len(values) < _FEWEST_TIMES
    ):
        raise UserValueError(
            f"series must have shape (times, nodes) or (times, channels, nodes), with at least "
            f"{_FEWEST_TIMES} times and the graph's {graph.num_nodes} nodes; found {values.shape}."
        )
    if np.isinf(values).any():
        raise UserValueError(
            "series must be finite; found infinity. Write NaN for a missing reading."
        )
    tensor = torch.from_numpy(values[:, None] if values.ndim == 2 else values)
    return tensor - tensor.nanmean(0)  # before float32 could lose a small signal on a large offset
