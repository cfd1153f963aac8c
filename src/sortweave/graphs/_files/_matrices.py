"""Adjacency tables, with or without the names of their rows and columns."""

from pathlib import Path

import numpy as np

from sortweave._io import EDGES, MISSING, Cells, looks_numeric
from sortweave._names import Nodes, check_distinct, match_nodes, tidy
from sortweave.graphs._arrays import Array
from sortweave.graphs._files._listing import Listing


def as_matrix(cells: Cells) -> Listing | None:
    """The rows as an adjacency matrix, or None if they are not a square of numbers."""
    height, width, top = len(cells), int(cells.widths[-1]), cells.row(0)
    if width == height == len(top) + 1:  # R leaves out the corner
        top = ["", *top]
    if abs(width - height) > 1 or len(top) != width or (cells.widths[1:] != width).any():
        return None
    firsts = cells.text_of(cells.column(0))
    labels = top[1:] == firsts[1:] and len(set(top[1:])) == height - 1 > 2
    worded = any(cell not in MISSING and not looks_numeric(cell) for cell in top)
    counting = top[1:] in (list(map(str, range(first, first + width - 1))) for first in (0, 1))
    both = width == height and (worded or (not top[0] and (counting or (labels and all(top[1:])))))
    columns = None
    if height == width + 1 or both:
        columns, cells, firsts = top[both:], cells[1:], firsts[1:]
    named_rows = both or width == height + 1
    if not len(cells) or (values := _values(cells.columns(int(named_rows)))) is None:
        return None
    names = list(map(tidy, firsts)) if named_rows else None
    if columns is not None and names is not None and not _counts(names) and not _counts(columns):
        order = match_nodes(
            Nodes.named(f"the columns of the adjacency table {cells.path}", [*map(tidy, columns)]),
            Nodes.named("its rows", names),
            " If it is an edge list, say so with format='edge_list' (--graph-format).",
        )
        values = values[order.places]
    ids = next(
        (list(map(tidy, each)) for each in (columns, names) if each and not _counts(each)), None
    )
    return of_matrix(cells.path, values, ids)


def of_matrix(path: Path, values: Array, ids: list[str] | None = None) -> Listing:
    check_distinct(ids or (), f"The names of the nodes in {path}")
    blank = np.isnan(values)
    present = (values != 0) & ~blank
    EDGES.check(int(present.sum()), path)
    edges = np.stack(np.nonzero(present))
    listing = Listing(path, "adjacency table", edges, ids, len(values), directed=True)
    listing.drop_zeros(values[present])
    upper = ~np.tri(len(values), dtype=bool)
    if len(values) > 2 and blank[upper].all() != blank.T[upper].all():
        listing.directed = False
        listing.mirrored = True
    return listing


def _counts(names: list[str]) -> bool:
    """Whether these are the numbers or names that pandas and R make up."""
    bare = [name.lstrip("VX") for name in names]
    return any(bare == list(map(str, range(first, first + len(names)))) for first in (0, 1))


def _values(cells: Cells) -> Array | None:
    codes = cells.codes[cells.starts[:, None] + np.arange(len(cells), dtype=np.int32)]
    values = cells.amounts(codes)
    if not cells.each(MISSING.__contains__, codes[np.isnan(values)]).all():
        return None
    values[values == np.inf] = np.nan  # an endless distance
    return values
