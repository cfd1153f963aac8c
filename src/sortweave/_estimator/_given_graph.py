"""The user's own graph, matched to an estimator's columns."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from sortweave._errors import UserTypeError
from sortweave._names import Nodes, match_nodes, positions_of
from sortweave._notes import notify
from sortweave._wording import quoted
from sortweave.graphs import Graph, check_square, subgraph

Names = Sequence[str] | None


def given_graph(given: Any, nodes: int, names: Names) -> Graph:
    """The user's graph in the order of the columns, with self-loops."""
    graph = _as_graph(given)
    check_square(graph, "An estimator")
    own, wanted = _names_to_match(given, graph, names, nodes)
    match = match_nodes(
        Nodes("X's columns", wanted, nodes), Nodes("the graph's nodes", own, graph.num_nodes)
    )
    if match.spare:
        notify(f"X has no column for {quoted(match.spare)}: left out of the graph.")
    return subgraph(graph, np.array(match.places), names or graph.names).power(1)


def _names_to_match(given: Any, graph: Graph, names: Names, size: int) -> tuple[Names, Names]:
    """The graph's names and the columns'. Numbers that count are names if both have them."""
    numbered = hasattr(given, "is_directed") or hasattr(given, "columns")
    own = graph.names or (list(map(str, range(graph.num_nodes))) if numbered else None)
    counted = names or (list(map(str, range(size))) if size == graph.num_nodes else None)
    if own and counted and None not in positions_of(counted, own):
        return own, counted
    return graph.names, None if names and _counts_up(names) else names


def _as_graph(given: Any) -> Graph:
    if isinstance(given, Graph):
        return given
    if isinstance(given, str | os.PathLike):
        raise UserTypeError(
            f"graph must be a Graph or a matrix; found a path. Use graphs.read({given!r})."
        )
    if hasattr(given, "edge_index"):
        return Graph.from_pyg(given)
    if hasattr(given, "is_directed"):
        return Graph.from_networkx(given)
    columns = list(getattr(given, "columns", ()))
    if not columns:
        return Graph.from_adjacency(given)
    names, rows = list(map(str, columns)), positions_of(map(str, columns), [*map(str, given.index)])
    given = given if None in rows else given.iloc[rows]
    unnamed = columns == list(range(len(columns)))
    return Graph.from_adjacency(given.fillna(0), names=None if unnamed else names)


def _counts_up(names: Sequence[str]) -> bool:
    return any(list(names) == list(map(str, range(n, n + len(names)))) for n in (0, 1))
