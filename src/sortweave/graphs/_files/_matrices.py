"""Adjacency tables, with or without the names of their rows and columns."""

from pathlib import Path

import numpy as np

from sortweave._io import MISSING, looks_numeric, parse_number
from sortweave._names import check_distinct, positions_of, tidy
from sortweave._wording import quoted
from sortweave.graphs._arrays import Array
from sortweave.graphs._files._listing import Listing


def as_matrix(path: Path, rows: list[list[str]]) -> Listing | None:
    """None if the rows are not a square of numbers."""
    height, width = len(rows), len(rows[-1])
    top = rows[0]
    if width == height == len(top) + 1:  # R leaves out the corner
        top = ["", *top]
    if any(len(row) != width for row in [top, *rows[1:]]):
        return None
    labels = top[1:] == [row[0] for row in rows[1:]] and len(set(top[1:])) == height - 1 > 2
    worded = any(cell not in MISSING and not looks_numeric(cell) for cell in top)
    counting = top[1:] in (list(map(str, range(first, first + width - 1))) for first in (0, 1))
    both = width == height and (worded or (not top[0] and (counting or (labels and all(top[1:])))))
    if height == width + 1 or both:
        columns, rows = top[both:], rows[1:]
    elif width in (height, height + 1):
        columns = None
    else:
        return None
    named_rows = both or width == height + 1
    values = _values([row[named_rows:] for row in rows])
    if values is None or not values.size:
        return None
    names = [tidy(row[0]) for row in rows] if named_rows else None
    if columns is not None and names is not None and not _counts(names) and not _counts(columns):
        values = values[_row_order(path, list(map(tidy, columns)), names)]
    ids = next(
        (list(map(tidy, each)) for each in (columns, names) if each and not _counts(each)), None
    )
    return of_matrix(path, values, ids)


def of_matrix(path: Path, values: Array, ids: list[str] | None = None) -> Listing:
    check_distinct(ids or (), f"The names of the nodes in {path}")
    blank = np.isnan(values)
    edges = np.stack(np.nonzero((values != 0) & ~blank))
    listing = Listing(path, "adjacency table", edges, ids, len(values), directed=True)
    upper = np.triu_indices(len(values), 1)
    if len(values) > 2 and blank[upper].all() != blank.T[upper].all():
        listing.directed = False
        listing.notes.append(f"One triangle of {path} is blank, so it mirrors the other.")
    return listing


def _counts(names: list[str]) -> bool:
    """Whether these are the numbers or names that pandas and R make up."""
    bare = [name.lstrip("VX") for name in names]
    return any(bare == list(map(str, range(first, first + len(names)))) for first in (0, 1))


def _values(rows: list[list[str]]) -> Array | None:
    cells = {cell for row in rows for cell in row}
    # Only zero matters, and it is zero under either decimal mark.
    numbers = {
        c: n if (n := parse_number(c, ".")) is not None else parse_number(c, ",") for c in cells
    }
    numbers |= {cell: np.nan for cell in cells if cell.lower() in ("inf", "infinity")}
    if None in numbers.values():
        return None
    return np.array([[numbers[cell] for cell in row] for row in rows], dtype=float)


def _row_order(path: Path, columns: list[str], names: list[str]) -> list[int]:
    order = positions_of(columns, names)
    if None in order:
        absent = [name for name, row in zip(columns, order, strict=True) if row is None]
        raise ValueError(
            f"Each column of the adjacency table {path} needs a row of its name; found none for "
            f"{quoted(absent)}. If it is an edge list, say so with format='edge_list' "
            "(--graph-format)."
        )
    return [row for row in order if row is not None]
