"""Telling an edge list, an adjacency table and an adjacency list apart, in rows of text."""

import csv
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from sortweave._io import MISSING, WHITESPACE, looks_numeric, parse_number, split_lines, usual_width
from sortweave._names import loose
from sortweave.graphs._files._edge_lists import edge_list, has_edge_header
from sortweave.graphs._files._listing import Listing, of_pairs, whole_number
from sortweave.graphs._files._matrices import as_matrix

FORMATS = ("edge_list", "adjacency_table", "adjacency_list")
_SAMPLE_LINES = 200
# A comment, or the attributes that NetworkX writes after an edge.
_REMARK = re.compile(r"^\s*(#|%|//).*|\s+#\s.*|\s+\{.*\}\s*$")

Rows = dict[int, list[str]]  # by their number in the file


class Hints(NamedTuple):
    format: str | None
    header: bool | None
    names: Collection[str]
    size: int | None


def rows_of_text(path: Path, text: str) -> Rows:
    """Empty lines are kept, since in an adjacency list they are nodes."""
    numbered = enumerate(text.removesuffix("\n").split("\n"), 1)
    lines = {n: _REMARK.sub("", line) for n, line in numbered if not _REMARK.fullmatch(line)}
    if hint := re.fullmatch(r"sep=(.)\s*", lines.get(1, "")):
        del lines[1]
    filled = [line for line in lines.values() if line.strip()]
    if filled and all(re.match(r"[^:]+:(\s|$)", line) for line in filled):  # "a: b c"
        lines = {
            n: re.sub(r":(\s|$)", "," if any("," in f for f in filled) else " ", line, count=1)
            for n, line in lines.items()
        }
        filled = [line for line in lines.values() if line.strip()]
    sample = filled[-_SAMPLE_LINES:]
    common = (s for s in "\t;|," if 2 * sum(s in line for line in sample) >= len(sample))
    separator = hint[1] if hint else next(common, WHITESPACE)
    try:
        return {n: next(split_lines([line], separator), []) for n, line in lines.items()}
    except csv.Error as error:
        raise ValueError(f"Could not read {path}: {error}.") from None


def parse_rows(path: Path, rows: Rows, hints: Hints) -> Listing:
    if hints.format in (None, "adjacency_list") and (listing := _counted_list(path, rows)):
        return listing
    rows = _trimmed({number: row for number, row in rows.items() if any(row)})
    if not rows:
        raise ValueError(f"Expected a graph in {path}; found an empty file.")
    if hints.format == "adjacency_list":
        return _adjacency_list(path, list(rows.values())[bool(hints.header) :])
    body, notes = _without_titles(path, rows)
    matrix = as_matrix(path, list(body.values())) if hints.format != "edge_list" else None
    if matrix is None and (
        hints.format == "adjacency_table" or (not hints.format and _nearly_square(body))
    ):
        raise _no_matrix(path, body)
    if matrix is not None and (
        hints.format or _is_matrix(path, list(body.values()), matrix, hints)
    ):
        listing = matrix
    elif hints.format is None and _is_adjacency_list(path, list(body.values())):
        listing = _adjacency_list(path, list(body.values()))
    else:
        listing = edge_list(path, body, hints.header, hints.names)
    listing.notes[:0] = notes
    return listing


def _trimmed(rows: Rows) -> Rows:
    """Without columns on either side that are empty in every row."""
    used = [i for row in rows.values() for i, cell in enumerate(row) if cell]
    width = usual_width(rows.values())[0]
    square = width in (len(rows), len(rows) + 1) and width > 3  # a node may have no edges
    square &= all(cell in MISSING or looks_numeric(cell) for row in rows.values() for cell in row)
    first, end = (
        (0, width)
        if square and max(used) < width
        else (min(used, default=0), max(used, default=0) + 1)
    )
    return {number: row[first:end] for number, row in rows.items()}


def _without_titles(path: Path, rows: Rows) -> tuple[Rows, list[str]]:
    width = usual_width(rows.values())[0]
    titles: list[int] = []
    numeric = all(looks_numeric(cell) for cell in next(reversed(rows.values()))[:2] if cell)
    for number, row in rows.items():
        filled = [cell for cell in row if cell]
        lone = len(filled) == 1 and (" " in filled[0] or (numeric and not looks_numeric(filled[0])))
        rest_even = all(len(r) == width for n, r in rows.items() if n > number + 3)
        prose = (
            len(row) > width + 1 and numeric and not any(map(looks_numeric, row[:2])) and rest_even
        )
        if not (lone or prose) or len(titles) == 5 or len(titles) + 1 == len(rows):
            break
        titles.append(number)
    notes = [f"Passed over the title in row {titles[0]} of {path}."] if titles else []
    return {number: row for number, row in rows.items() if number not in titles}, notes


def _nearly_square(rows: Rows) -> bool:
    """A damaged adjacency table must not pass for an edge list with many columns."""
    (width, even), top = usual_width(rows.values()), next(iter(rows.values()))
    cells = [cell for row in list(rows.values())[1:] for cell in row]
    numbers = sum(not cell or looks_numeric(cell) for cell in cells)
    shaped = width > 4 and abs(width - len(rows)) <= 2 and even >= len(rows) - 2
    return shaped and not has_edge_header(top) and 2 * numbers > len(cells)


def _no_matrix(path: Path, rows: Rows) -> ValueError:
    found = f"{len(rows)} rows of {usual_width(rows.values())[0]} cells"
    inner = ((number, cell) for number, row in list(rows.items())[1:] for cell in row[1:])
    if text := next(((n, c) for n, c in inner if c not in MISSING and not looks_numeric(c)), None):
        found = f"{text[1]!r} in row {text[0]}"
    return ValueError(
        f"Expected a square table of numbers in {path}, with any names in its first row and "
        f"column; found {found}. If it is a list, give its format (--graph-format)."
    )


def _ambiguous(path: Path, one: str, other: str) -> ValueError:
    return ValueError(
        f"{path} could be an {one.replace('_', ' ')} or an {other.replace('_', ' ')}. Say which, "
        f"with format={one!r} or {other!r} (--graph-format)."
    )


def _is_matrix(path: Path, rows: list[list[str]], matrix: Listing, hints: Hints) -> bool:
    """A square of up to three columns could also be a short edge list."""
    if has_edge_header(rows[0]):
        return False
    if len(rows[-1]) > 3 or (matrix.ids is not None and not rows[0][0]):
        return True
    if hints.size not in (None, matrix.size) or len(rows[-1]) == 2:
        return False
    cells = rows[-(matrix.size or 0) :]
    ends = [whole_number(cell) for row in cells for cell in row[:2]]
    values = {parse_number(cell, ".") for row in cells for cell in row}
    if None in ends or values <= {0, 1} or cells == list(map(list, zip(*cells, strict=True))):
        return True
    if all(whole_number(row[i]) == 0 for i, row in enumerate(cells)):
        raise _ambiguous(path, "edge_list", "adjacency_table")
    return False


def _is_adjacency_list(path: Path, rows: list[list[str]]) -> bool:
    """In one, each row starts with a new node, and all its other cells are nodes too."""
    cells = [[cell for cell in row if cell] for row in rows]
    firsts, widths = {loose(row[0]) for row in cells}, set(map(len, cells))
    if (
        has_edge_header(rows[0])
        or len(firsts) < len(cells)
        or widths == {2}
        or not all(r[0] for r in rows)
    ):
        return False
    nodes = firsts | {loose(cell) for row in cells for cell in row[1:2]}
    if any(loose(cell) not in nodes for row in cells for cell in row[2:] if looks_numeric(cell)):
        return len(widths) > 2
    if widths <= {2, 3} and looks_numeric(max(cells, key=len)[-1]):  # or is that a weight?
        if widths == {3} and not all(loose(cell) in firsts for row in cells for cell in row):
            return False
        if widths == {3} and len({row[2] for row in cells}) == 1:
            return False
        raise _ambiguous(path, "edge_list", "adjacency_list")
    return len(widths) > 1 or all(loose(cell) in nodes for row in cells for cell in row)


def _adjacency_list(path: Path, rows: Sequence[Sequence[str]]) -> Listing:
    pairs = ((row[0], cell) for row in rows for cell in row[1:] if cell)
    return of_pairs(path, "adjacency list", pairs, alone=(row[0] for row in rows))


def _counted_list(path: Path, rows: Rows) -> Listing | None:
    """The number of nodes, and then a line of neighbours for each."""
    first, *lines = [[cell for cell in row if cell] for row in rows.values()] or [[]]
    size = whole_number(first[0]) if len(first) == 1 else None
    if not size or len(lines) < size or any(lines[size:]):
        return None
    numbers = [[whole_number(cell) for cell in line] for line in lines[:size]]
    listed = {number for line in numbers for number in line}
    if None in listed or not listed <= set(range(size + 1)) or {0, size} <= listed:
        return None
    from_one = int(size in listed)
    pairs = [
        (str(node), str(other)) for node, line in enumerate(numbers, from_one) for other in line
    ]
    nodes = map(str, range(from_one, size + from_one))
    return of_pairs(path, "adjacency list, after a count of its nodes", pairs, nodes)
