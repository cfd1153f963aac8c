"""Finding the names of a table's columns, below any title and above any rows of units."""

import re
from collections.abc import Callable, Collection, Sequence
from itertools import pairwise, takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sortweave._errors import UserValueError
from sortweave._io._numbers import either_number
from sortweave._io._text import MISSING, looks_like_date, looks_numeric, usual_width
from sortweave._names import loose, tidy
from sortweave._notes import notify
from sortweave._wording import listed, option, quoted

Rows = Sequence[Sequence[str]]

_TELLING_ROWS, _TELLING_COLUMNS = 20, 500
_MOST_ROWS_OF_UNITS = 4
# What pandas calls a saved index once it has read it back.
_UNNAMED = re.compile(r"Unnamed: \d+(\.\d+)?")
_DASHES = re.compile(r"[-=_:\u2013\u2014]+")


class Header(NamedTuple):
    names: list[str] | None  # blank for a column that has none
    width: int
    rows_above: int  # before the first row of data
    row: int = -1  # of the names, from 0


def find_header(path: Path, rows: Rows, expected: Collection[str], given: int | None) -> Header:
    """`expected` holds names that the header may have, and the `given` row counts from 1."""
    width = usual_width(rows[given or 0 :])[0] or usual_width(rows)[0]
    if given == 0:
        return Header(None, width, 0)
    if given is not None and (given > len(rows) or not any(rows[given - 1])):
        raise UserValueError(
            f"{option('header_row')} must name a row with text; found none in row {given}."
        )
    if given:
        _check_not_data(path, rows, given)
    known = set(map(loose, expected))
    start, named = (given - 1, True) if given else _first_row(rows, width, known)
    if not given and any(map(any, rows[:start])):
        notify(f"Passed over the title above row {start + 1} of {path}.")
    if not named:
        return Header(None, width, start)
    names = _names(rows[start], width)
    if not given and all(map(looks_numeric, filter(None, names))) and not known & {*names}:
        notify(
            f"Took the numbers in row {start + 1} of {path} for names: {quoted(names, 3)}. If they "
            f"are readings, give {option('header_row', 0)}."
        )
    if units := _rows_of_words(rows, start + 1, width):
        where = listed([str(number + 1) for number in units])
        cells = dict.fromkeys(filter(None, rows[units[0]]))
        notify(f"Passed over row {where} of {path}, as units: {quoted(cells, 3)}.")
    return Header(names, max(width, len(names)), max([start, *units]) + 1, start)


def is_header_above_numbers(rows: Rows) -> bool:
    """Whether the first row has distinct names, and no units, above columns of numbers or dates."""
    below = [row for row in rows[1:] if len(row) == len(rows[0])]
    columns = [*_columns_of(below, looks_numeric), *_columns_of(below, looks_like_date)]
    if not columns or not _likeness_to_names(rows[0], len(rows[0]), set())[1]:
        return False
    return _is_header(rows[0], below, set())


def _check_not_data(path: Path, rows: Rows, given: int) -> None:
    """Refuse a given header that has a date above a column of dates, and numbers beside it."""
    row = rows[given - 1]
    below = [other for other in rows[given:] if len(other) == len(row)]
    dates = [row[i] for i in _columns_of(below, looks_like_date) if looks_like_date(row[i])]
    if dates and any(looks_numeric(cell) for cell in row if cell not in dates):
        raise UserValueError(
            f"Expected names in row {given} of {path}; found readings, of {dates[0]!r}. Leave "
            f"{option('header_row')} out, or give the row that has the names."
        )


def _first_row(rows: Rows, width: int, expected: set[str]) -> tuple[int, bool]:
    """The first row that is no title, and whether it is a header."""
    used = sum(any(cells) for cells in zip(*(r for r in rows if len(r) == width), strict=True))
    overlong = None
    for number, row in enumerate(rows):
        filled = sum(map(bool, row))
        below = [other for other in rows[number + 1 :] if len(other) == width and any(other)]
        if not filled or (filled == 1 < used and _is_prose(row[0])):
            continue
        if len(row) > width + 1 and any(row[width:]):
            overlong = number if all(row[:width]) and len(set(row[:width])) == width else None
            continue
        lone = filled == 1 < used and row[0] and len(row) >= width
        if (len(row) < width - 1 or 2 * filled < used or lone) and not _is_data(row, below):
            overlong = None
            continue
        if not _is_header(row, below, expected):
            return (number, False) if overlong is None else (overlong, True)
        candidates = [n for n in (overlong, number) if n is not None]
        candidates += _rows_of_words(rows, number + 1, width)
        # The first of the rows that are most like names. A title or a row of units may be as full.
        likeness = [_likeness_to_names(rows[n], width, expected) for n in candidates]
        return candidates[likeness.index(max(likeness))], True
    return len(rows), False


def _likeness_to_names(row: Sequence[str], width: int, expected: set[str]) -> tuple[int, ...]:
    names = [cell for cell in row if cell and not _DASHES.fullmatch(cell)]
    units = sum(bool(re.fullmatch(r"[\[(].*[\])]", cell)) for cell in names)
    fits = len(row) <= width + 1 or not any(row[width:])
    numbers = sum(looks_numeric(cell) or looks_like_date(cell) for cell in names)
    return (
        len(expected.intersection(map(loose, names))),
        len(set(names)) - units >= width - 1,  # a saved index has no name
        not 0 < numbers < len(names) / 2,
        fits or (len(set(names)) == len(names) and not any(map(_is_prose, names))),
    )


def _is_prose(cell: str) -> bool:
    return " " in cell and not looks_numeric(cell) and not looks_like_date(cell)


def _columns_of(rows: Rows, test: Callable[[str], bool]) -> list[int]:
    """The columns in which most cells pass the test."""
    columns = enumerate(zip(*(row[:_TELLING_COLUMNS] for row in rows[:_TELLING_ROWS]), strict=True))
    known = ((i, [cell for cell in cells if cell not in MISSING]) for i, cells in columns)
    return [i for i, cells in known if 2 * sum(map(test, cells)) > len(cells)]


def _is_data(row: Sequence[str], below: Rows) -> bool:
    """A row with many missing cells is still no title."""
    return bool(below) and len(row) == len(below[0]) and all(not c or looks_numeric(c) for c in row)


def _is_header(row: Sequence[str], below: Rows, expected: set[str]) -> bool:
    words = {cell for cell in row if cell and not looks_numeric(cell)}
    if len(expected.intersection(map(loose, row))) > max(1, len(row) / 2):
        return True  # names that are numbers, such as wavelengths
    if not below or len(row) != len(below[0]):
        return bool(words) and (bool(below) or len(words) > 1 or loose(min(words)) in expected)
    if not row[0] and not any(map(looks_numeric, row)) and all(each[0].isdigit() for each in below):
        return all(row[1:])  # over a saved index
    numeric, dates = _columns_of(below, looks_numeric), _columns_of(below, looks_like_date)
    named = words.difference(MISSING)
    if any(row[i] in named and not looks_like_date(row[i]) for i in [*numeric, *dates]):
        return True
    if not numeric or any(loose(word) in expected for word in words):
        return True
    return _counts_columns(row, below) or _are_identifiers(row, below, numeric)


def _counts_columns(row: Sequence[str], below: Rows) -> bool:
    """Whether a row numbers its columns, as pandas does. A short count from 1 over other small
    numbers is a sample."""
    numbers = [cell for cell in row if looks_numeric(cell)]
    counts = [list(map(str, range(first, first + len(numbers)))) for first in (0, 1)]
    digits = all(len(c) == 1 for each in below for c in each if looks_numeric(c))
    return len(numbers) > 2 and numbers in counts[: 1 if digits and len(numbers) < 5 else 2]


def _are_identifiers(row: Sequence[str], below: Rows, columns: list[int]) -> bool:
    """Whether distinct numbers are too unlike those below them to be readings."""
    columns = [i for i in columns if looks_numeric(row[i])]
    cells = [row[i] for i in columns]
    if len(cells) < 2 or len(set(cells)) < len(cells):
        return False
    others = [each[i] for each in below for i in columns if looks_numeric(each[i])]
    if all(re.match(r"0\d", cell) for cell in cells) and not any(
        re.match(r"0\d", c) for c in others
    ):
        return True
    top = np.array(list(map(either_number, cells)))
    whole = all(map(str.isdigit, cells))
    if not whole and not (len(top) > 4 and all(a < b for a, b in pairwise(top))):
        return False
    whole_below = (1 + sum(cell.lstrip("+-").isdigit() for cell in others)) / (1 + len(others))
    if whole and whole_below < 0.5 and whole_below ** len(cells) < 1e-4:
        return True
    values = np.array([[either_number(each[i]) for i in columns] for each in below])
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    # A few rows show little of a column's range.
    margin = high - low if len(below) >= 15 else 10 * np.fmax(abs(low), abs(high)) + 1
    return bool(((top > high + margin) | (top < low - margin)).mean() >= 0.8)


def _rows_of_words(rows: Rows, start: int, width: int) -> list[int]:
    """The rows from `start` on that have words or dashes, and no reading, above the readings."""
    filled = [number for number in range(start, len(rows)) if any(rows[number])]
    wordy = list(takewhile(lambda n: not _has_readings(rows[n]), filled))
    data = [rows[number] for number in filled[len(wordy) :] if len(rows[number]) == width]
    if len(wordy) > _MOST_ROWS_OF_UNITS or not (numeric := _columns_of(data, looks_numeric)):
        return []
    if list(rows[start - 1][1:]) in [list(row[1:]) for row in data if width > 1]:
        data = list(filter(_has_readings, data))  # files were joined, so their units come again
    labels = {(i, cell) for row in data for i, cell in enumerate(row[:_TELLING_COLUMNS])}

    def is_units(row: Sequence[str]) -> bool:
        if all(_DASHES.fullmatch(cell) for cell in row if cell):
            return True
        words = {(i, cell) for i, cell in enumerate(row) if cell not in MISSING}
        return not words & labels and bool({i for i, _ in words}.intersection(numeric))

    return list(takewhile(lambda number: is_units(rows[number]), wordy))


def _has_readings(row: Sequence[str]) -> bool:
    return any(looks_numeric(cell) or looks_like_date(cell) for cell in row)


def _names(row: Sequence[str], width: int) -> list[str]:
    names = ["" if _UNNAMED.fullmatch(cell) else tidy(cell) for cell in row]
    if names[0] == "#" and len(names) == width + 1:  # NumPy writes its header as a comment
        del names[0]
    names[0] = names[0].removeprefix("# ")
    while len(names) > width and not names[-1]:
        names.pop()
    return names
