"""Finding the names of a table's columns, below any title."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from sortweave._io._text import MISSING, looks_numeric, usual_width
from sortweave._names import loose, tidy

Rows = Sequence[Sequence[str]]

_TELLING_ROWS = 20
# What pandas calls a saved index once it has read it back.
_UNNAMED = re.compile(r"Unnamed: \d+(\.\d+)?")


class Header(NamedTuple):
    names: list[str] | None  # blank for a column that has none
    width: int
    rows_above: int  # before the first row of data


def find_header(rows: Rows, expected: Collection[str], header_row: int | None) -> Header:
    """`expected` holds names that the header may have, and `header_row` counts from 1."""
    width = usual_width(rows[header_row or 0 :])[0] or usual_width(rows)[0]
    if header_row == 0:
        return Header(None, width, 0)
    if header_row is not None:
        if header_row > len(rows) or not any(rows[header_row - 1]):
            raise ValueError(
                f"--header-row must name a row with text; found none in row {header_row}."
            )
        return _named(rows[header_row - 1], width, header_row)
    used = sum(any(cells) for cells in zip(*(r for r in rows if len(r) == width), strict=True))
    for number, row in enumerate(rows):
        filled = sum(map(bool, row))
        below = [other for other in rows[number + 1 :] if len(other) == width and any(other)]
        wide = width - 1 <= len(row) <= width + 1 or not any(row[width:])
        title = (
            not wide or 2 * filled < used or (filled == 1 < used and row[0] and len(row) >= width)
        )
        if (
            not filled
            or (title and not _is_data(row, below))
            or (filled == 1 < used and _is_prose(row[0]))
        ):
            continue
        if _is_header(row, below, {loose(name) for name in expected}):
            if _is_title_over(rows[number + 1 :], row, below, width):
                continue
            return _named(row, width, number + 1)
        return Header(None, width, number)
    return Header(None, width, len(rows))


def _is_prose(cell: str) -> bool:
    return " " in cell and not looks_numeric(cell)


def _numeric_columns(rows: Rows) -> list[int]:
    columns = enumerate(zip(*rows[:_TELLING_ROWS], strict=True))
    known = ((i, [cell for cell in cells if cell not in MISSING]) for i, cells in columns)
    return [i for i, cells in known if 2 * sum(map(looks_numeric, cells)) > len(cells)]


def _is_data(row: Sequence[str], below: Rows) -> bool:
    """A row with many missing cells is still no title."""
    return bool(below) and len(row) == len(below[0]) and all(not c or looks_numeric(c) for c in row)


def _is_header(row: Sequence[str], below: Rows, expected: set[str]) -> bool:
    words = [cell for cell in row if cell and not looks_numeric(cell)]
    if len(expected.intersection(map(loose, row))) > max(1, len(row) / 2):
        return True  # names that are numbers, such as wavelengths
    if not below or len(row) != len(below[0]):
        return bool(words) and (bool(below) or len(words) > 1 or loose(words[0]) in expected)
    counting = [cell for cell in row if cell not in words and cell]
    if len(counting) > 2 and any(
        counting == list(map(str, range(s, s + len(counting)))) for s in (0, 1)
    ):
        return True
    if not row[0] and len(words) == len(row) - 1 and all(other[0].isdigit() for other in below):
        return True  # over a saved index
    numeric = _numeric_columns(below)
    named_numbers = any(row[i] in words and row[i] not in MISSING for i in numeric)
    return named_numbers or not numeric or any(loose(word) in expected for word in words)


def _is_title_over(rest: Rows, row: Sequence[str], below: Rows, width: int) -> bool:
    """A title may hold separators. Then a fuller row of names follows it."""
    following = next((other for other in rest if any(other)), [])
    fuller = len(following) == width and sum(map(bool, following)) > sum(map(bool, row))
    names = [cell for cell in following if cell and not looks_numeric(cell)]
    return fuller and len(names) == sum(map(bool, following)) and bool(_numeric_columns(below[1:]))


def _named(row: Sequence[str], width: int, rows_above: int) -> Header:
    names = ["" if _UNNAMED.fullmatch(cell) else tidy(cell) for cell in row]
    if names[0] == "#" and len(names) == width + 1:  # NumPy writes its header as a comment
        del names[0]
    names[0] = names[0].removeprefix("# ")
    while len(names) > width and not names[-1]:
        names.pop()
    return Header(names, max(width, len(names)), rows_above)
