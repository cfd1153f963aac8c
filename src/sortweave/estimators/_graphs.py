"""The graph on an estimator's columns: the user's own, matched to them, or one from the signals."""

import os
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from sortweave import graphs
from sortweave._names import positions_of, unmatched
from sortweave._wording import quoted
from sortweave.graphs import Array, Graph, check_square, subgraph


def graph_for(
    given: Any, signals: Array, names: Sequence[str] | None, neighbors: int | None
) -> Graph:
    """`signals` are (rows, channels, nodes). Without `neighbors`, the data decide how many."""
    nodes = signals.shape[2]
    if len(signals) == 1:  # nothing varies, which gives self-loops alone
        signals = signals.repeat(2, 0)
    if given is None and neighbors is None:
        return subgraph(graphs.infer(signals), np.arange(nodes), names)
    if given is None:
        graph = graphs.covariance(signals, k=neighbors, absolute=True)
        return subgraph(graph, np.arange(nodes), names)
    graph = _as_graph(given)
    check_square(graph, "An estimator")
    if names is not None and graph.names is not None:
        return _matched(graph, graph.names, names).power(1)
    if graph.num_nodes != nodes:
        raise ValueError(
            f"The graph must have a node for each of X's {nodes}; found {graph.num_nodes}."
        )
    return subgraph(graph, np.arange(nodes), names or graph.names).power(1)


def _as_graph(given: Any) -> Graph:
    if isinstance(given, Graph):
        return given
    if isinstance(given, str | os.PathLike):
        raise TypeError(
            f"graph must be a Graph or a matrix; found a path. Use graphs.read({given!r})."
        )
    if hasattr(given, "edge_index"):
        return Graph.from_pyg(given)
    if hasattr(given, "is_directed"):
        return Graph.from_networkx(given)
    columns = list(getattr(given, "columns", ()))
    if columns and all(isinstance(column, str) for column in columns):
        given = given.loc[columns] if set(columns) == set(given.index) else given
        return Graph.from_adjacency(given.fillna(0), names=columns)
    return Graph.from_adjacency(given)


def _matched(graph: Graph, own: Sequence[str], names: Sequence[str]) -> Graph:
    places = positions_of(names, own)
    absent, spare = unmatched(names, own, places)
    if absent:
        theirs = f" It has {quoted(spare)}, which X lacks." if spare else ""
        raise ValueError(
            f"The graph must have a node for each column; found none for {quoted(absent)}.{theirs}"
        )
    if spare:
        warnings.warn(f"X has no column for {quoted(spare)}: left out of the graph.", stacklevel=4)
    return subgraph(graph, np.array(places), names)
