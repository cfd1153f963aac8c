"""The graph on a problem's nodes, from a graph file or from coordinates."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sortweave import graphs
from sortweave._fitting._columns import node_columns
from sortweave._fitting._problem import Problem
from sortweave._fitting._request import GraphFile
from sortweave._io import Options, TableFile, looks_numeric, open_table
from sortweave._names import check_distinct, positions_of, unmatched
from sortweave._wording import quoted
from sortweave.graphs import Graph, names_in_common, read_listing, subgraph, to_graph


def _nodes(problem: Problem) -> list[str]:
    columns = problem.columns
    return columns.nodes[: len(columns.nodes) // columns.channels]


def _by_position(problem: Problem, count: int) -> list[str]:
    """The columns that so many unnamed nodes stand for: the signals, perhaps with others."""
    nodes, targets = _nodes(problem), problem.columns.targets
    not_ignored = {*nodes, *targets}
    with_targets = [name for name in problem.possible_nodes if name in not_ignored]
    with_ignored = [name for name in problem.possible_nodes if name not in targets]
    choices = {
        tuple(each)
        for each in (with_targets, with_ignored, problem.possible_nodes)
        if len(each) == count
    }
    if count == len(nodes) or not choices:
        return nodes
    if len(choices) > 1:
        raise ValueError(
            f"The file's {count} nodes could include the target or the ignored columns. Name the "
            "nodes in it, or remove the ignored columns from the table."
        )
    return list(choices.pop())


def _leave(problem: Problem, columns: Sequence[str]) -> list[int]:
    """Where the signals are among these columns. The others leave the graph."""
    nodes, places = _nodes(problem), {name: place for place, name in enumerate(columns)}
    signals = set(nodes)
    if others := [name for name in columns if name not in signals]:
        problem.notes.append(
            f"Took {quoted(others)} out of the graph, as targets or ignored columns."
        )
    return [places[name] for name in nodes]


def from_file(problem: Problem, file: GraphFile) -> Graph:
    named = problem.columns.width_without_header is None
    hint = problem.possible_nodes if named else None
    listing = read_listing(file.path, hint, file.format, file.header, file.base)
    if hint and file.base is None and (ids := names_in_common(listing, hint)):
        kept = {
            *_nodes(problem),
            *(hint[i] for i in positions_of(ids, hint, several=True) if i is not None),
        }
        columns = [name for name in hint if name in kept]
        graph = to_graph(listing, columns, file.directed, True, None)
    else:
        numbers = listing.numbers
        first = min(min(numbers), 1) if numbers and file.base is None else file.base or 0
        count = max(numbers) + 1 - first if numbers else listing.size or len(listing.ids or ())
        columns = _by_position(problem, count)
        graph = to_graph(listing, len(columns), file.directed, True, file.base)
    problem.notes.extend(listing.notes)
    return subgraph(graph, np.array(_leave(problem, columns)))


def _are_names(first: list[str], file: TableFile, problem: Problem) -> bool:
    """Words are names. So are numbers, if their column has a heading and each names a column."""
    if not any(map(looks_numeric, first)):
        return True
    headed = file.names[0] not in file.unnamed and problem.columns.width_without_header is None
    return headed and None not in positions_of(first, problem.possible_nodes)


def from_coordinates(problem: Problem, path: Path, neighbors: int) -> Graph:
    """A row for each node, with its name or in the order of the columns."""
    file = open_table(path, Options())
    table = file.whole(file.names[:1])
    first = list(table.texts(file.names[0]))
    has_names = _are_names(first, file, problem)
    table = table if has_names else file.whole()
    axes, _ = node_columns(table, file.names[:has_names])
    positions = table.numbers(axes, " A file of coordinates has a name and then only numbers.")
    if np.isnan(positions).any():
        column = int(np.isnan(positions).any(0).argmax())
        raise table.fault(axes[column], np.isnan(positions[:, column]), "a coordinate", "")
    if has_names and problem.columns.width_without_header is None:
        check_distinct(first, f"The names in {path}")
        rows = positions_of(_nodes(problem), first)
        absent, spare = unmatched(_nodes(problem), first, rows)
        if absent:
            raise ValueError(
                f"{path} must have a row for each column; found none for {quoted(absent)}."
            )
        if spare:
            problem.notes.append(f"Passed over {quoted(spare)} in {path}: not among the signals.")
    elif len(columns := _by_position(problem, len(table))) == len(table):
        rows = list(_leave(problem, columns))
    else:
        raise ValueError(
            f"{path} must have a row for each of the {len(columns):,} nodes; found {len(table):,}."
        )
    problem.notes.append(
        f"Each node's sources are its {neighbors} nearest, by {quoted(axes)} of {path}."
    )
    return graphs.knn(positions[np.array(rows)], neighbors)
