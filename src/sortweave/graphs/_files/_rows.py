"""Telling edge lists, adjacency tables and lists of neighbours apart, in rows of cells."""

import numpy as np

from sortweave._errors import UserValueError
from sortweave._io import MISSING, Cells, looks_numeric, parse_number
from sortweave._names import loose
from sortweave._notes import notify
from sortweave.graphs._files import _neighbor_lists as lists
from sortweave.graphs._files._edge_lists import edge_list, has_edge_header
from sortweave.graphs._files._listing import Hints, Listing, ambiguous, whole_number
from sortweave.graphs._files._matrices import as_matrix

FORMATS = ("edge_list", "adjacency_table", "adjacency_list", "sif")
_MOST_TITLES = 5


def listing_of(cells: Cells, hints: Hints) -> Listing:
    format = hints.format or ("sif" if ".sif" in cells.path.suffixes else None)
    if format in (None, "adjacency_list") and (listing := lists.counted_list(cells)):
        return listing
    cells = _trimmed(cells)
    if format == "adjacency_list":
        return lists.neighbor_list(cells[int(bool(hints.header)) :])
    if format == "sif":
        headed = has_edge_header(cells.row(0)) if hints.header is None else hints.header
        return lists.sif(cells[int(headed) :])
    if titles := _count_titles(cells):
        notify(f"Passed over the title in row {cells.numbers[0]} of {cells.path}.")
    return _below_titles(cells[titles:], hints)


def _below_titles(cells: Cells, hints: Hints) -> Listing:
    if hints.format != "edge_list":
        matrix = as_matrix(cells)
        if matrix is None and (hints.format or _nearly_square(cells)):
            raise _no_matrix(cells)
        if matrix is not None and (hints.format or _is_matrix(cells, matrix, hints)):
            return matrix
        if not hints.header and lists.is_sif(cells, set(map(loose, hints.names))):
            return lists.sif(cells)
        if lists.is_adjacency_list(cells):
            return lists.neighbor_list(cells)
    return edge_list(cells, hints.header, hints.names)


def _usual_width(cells: Cells) -> tuple[int, int]:
    """The commonest number of cells in a row, and how many rows have it."""
    counts = np.bincount(cells.widths)
    return len(counts) - 1 - int(counts[::-1].argmax()), int(counts.max())


def _is_value(cell: str) -> bool:
    return cell in MISSING or looks_numeric(cell)


def _trimmed(cells: Cells) -> Cells:
    """The cells without empty rows, and without empty columns on either side."""
    if len(cells) and cells.widths.all() and cells.codes[1:].all():
        return cells
    rows, positions, codes = cells.filled()
    if not len(codes):
        raise UserValueError(f"Expected a graph in {cells.path}; found an empty file.")
    cells, end = cells[np.bincount(rows, minlength=len(cells)) > 0], int(positions.max()) + 1
    width = _usual_width(cells)[0]
    square = width in (len(cells), len(cells) + 1) and width > 3  # a node may have no edges
    if square and end <= width and cells.each(_is_value, codes).all():
        return cells.columns(0, width)
    return cells.columns(int(positions.min()), end)


def _count_titles(cells: Cells) -> int:
    width = _usual_width(cells)[0]
    numeric = all(looks_numeric(cell) for cell in cells.row(-1)[:2] if cell)
    most = min(_MOST_TITLES, len(cells) - 1)
    for index, row in enumerate(cells[:most].rows()):
        filled = [cell for cell in row if cell]
        lone = len(filled) == 1 and (" " in filled[0] or (numeric and not looks_numeric(filled[0])))
        wordy = len(row) > width + 1 and numeric and not any(map(looks_numeric, row[:2]))
        if not (lone or (wordy and (cells.widths[index + 4 :] == width).all())):
            return index
    return most


def _nearly_square(cells: Cells) -> bool:
    """A damaged adjacency table must not pass for an edge list with many columns."""
    width, even = _usual_width(cells)
    if width < 5 or abs(width - len(cells)) > 2 or even < len(cells) - 2:
        return False
    words = ~cells.each(looks_numeric, cells[1:].filled()[2])
    return not has_edge_header(cells.row(0)) and 2 * words.sum() < cells.widths[1:].sum()


def _no_matrix(cells: Cells) -> UserValueError:
    found = f"{len(cells)} rows of {_usual_width(cells)[0]} cells"
    rows, _, codes = cells[1:].columns(1).filled()
    if not (values := cells.each(_is_value, codes)).all():
        (text,), row = cells.text_of(codes[[values.argmin()]]), 1 + rows[values.argmin()]
        found = f"{text!r} in row {cells.numbers[row]}"
    return UserValueError(
        f"Expected a square table of numbers in {cells.path}, with any names in its first row and "
        f"column; found {found}. If it is a list, give its format (--graph-format)."
    )


def _is_matrix(cells: Cells, matrix: Listing, hints: Hints) -> bool:
    """A square of up to three columns could also be a short edge list."""
    if has_edge_header(top := cells.row(0)):
        return False
    if cells.widths[-1] > 3 or (matrix.ids is not None and not top[0]):
        return True
    if hints.size not in (None, matrix.size) or cells.widths[-1] == 2:
        return False
    rows = cells[-(matrix.size or 0) :].rows()
    ends = [whole_number(cell) for row in rows for cell in row[:2]]
    values = {parse_number(cell, ".") for row in rows for cell in row}
    if None in ends or values <= {0, 1} or rows == list(map(list, zip(*rows, strict=True))):
        return True
    if all(whole_number(row[i]) == 0 for i, row in enumerate(rows)):
        raise ambiguous(cells.path, "edge_list", "adjacency_table")
    return False
