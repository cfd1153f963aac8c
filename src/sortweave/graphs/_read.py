"""Graphs from files."""

import os
from collections.abc import Iterable
from numbers import Integral
from pathlib import Path

from sortweave._checks import check_choice, check_flag, check_int
from sortweave._names import check_distinct
from sortweave.graphs._graph import Graph


def read(
    path: str | os.PathLike[str],
    *,
    nodes: Iterable[str] | int | None = None,
    directed: bool | None = None,
    self_loops: bool = True,
    format: str | None = None,
    header: bool | None = None,
    base: int | None = None,
    encoding: str | None = None,
) -> Graph:
    """Read a list of edges or neighbours, a matrix, a mesh, or a format such as GraphML.

    A weight of 0 is no edge, and others are kept. Mesh files need the meshio package. What a reader
    should know, such as rows that were merged, comes as a warning. The last four arguments are for
    a file that is ambiguous.

    Args:
        path: The file. Its content tells its format.
        nodes: Names to match the file's with, such as a table's columns, or the number of nodes.
            They give the graph its order.
        directed: By default lists are undirected, and matrices and GraphML are as they say. If
            true, edges run from the first column or the row to the other.
        self_loops: Give every node one. Otherwise there are only the file's own.
        format: "edge_list", "adjacency_table", "adjacency_list" or "sif".
        header: Whether a list's first row names its columns.
        base: Whether numbered nodes start at 0 or at 1.
        encoding: Of the text, such as "cp1250".
    """
    from sortweave._io import Options
    from sortweave.graphs._files import Hints, read_listing, to_graph

    check_flag("self_loops", self_loops)
    check_choice("directed", directed, (None, True, False))
    wanted = _checked_nodes(nodes)
    listing = read_listing(
        Path(path).expanduser(), Hints(wanted, format, header, Options(encoding=encoding))
    )
    return to_graph(listing, wanted, directed, self_loops, base)


def _checked_nodes(nodes: Iterable[str] | int | None) -> list[str] | int | None:
    from sortweave._io import NODES

    if nodes is None:
        return None
    if isinstance(nodes, Integral | str) or not isinstance(nodes, Iterable):
        return check_int("nodes, unless it is a list of names,", nodes, 1, NODES.most)
    names = list(map(str, nodes))
    check_distinct(names, "The names in nodes")
    return names
