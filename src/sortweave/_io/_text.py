"""From lines to cells, and what a cell looks like."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import IO

from sortweave._errors import UserValueError
from sortweave._io._limits import COLUMNS
from sortweave._io._source import Source
from sortweave._wording import option

WHITESPACE = " "
# Stands for the separator of a file with one column.
NO_SEPARATOR = "\x1f"
MISSING = (
    "",
    "NA",
    "N/A",
    "n/a",
    "na",
    "NaN",
    "nan",
    "NAN",
    "null",
    "NULL",
    "None",
    "#N/A",
    "?",
    "-",
)

_SEPARATORS = ("\t", ";", "|", ",", WHITESPACE)
_NUMBER = re.compile(r"[+\-\u2212]?(\d[\d.,\s']*|[.,]\d+)([eE][+\-]?\d+)?|[+\-]?inf(inity)?", re.I)
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?([-/.]\d\d?)?|\d\d?[-/.]\d\d?[-/.](\d\d|\d{4})"
    r"|\d\d?[- ][^\W\d]{3,9}\.?[- ]\d{2,4}|[^\W\d]{3,9}\.? \d\d?,? \d{4})"
    r"([T ]+\d\d?:\d\d.*)?|\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[AP]M)?( ?[-\u2013] ?\d\d?:\d\d)?"
)
QUOTED = re.compile(r'"[^"]*"')
_SAMPLE_LINES, _SAMPLE_CHARACTERS, _MOST_LINES = 200, 2**16, 5_000
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": WHITESPACE}


def looks_numeric(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip()))


def looks_like_date(cell: str) -> bool:
    return bool(_DATE.fullmatch(cell))


def first_lines(
    file: IO[str], source: Source, separator: str | None
) -> tuple[list[str], str | None]:
    """Enough lines to tell the layout, and the separator if it is given or the file states it."""
    lines, size, filled = [], 0, 0
    for line in islice(file, _MOST_LINES):
        if len(line) > COLUMNS.most:  # splitting it would take a hundred times its size
            COLUMNS.check(1 + max(map(line.strip().count, _SEPARATORS[:-1])), source.path)
            COLUMNS.check(len(line.replace(", ", ",").split(None, COLUMNS.most)), source.path)
        lines.append(line)
        size, filled = size + len(line), filled + (line != "\n")
        enough = _SAMPLE_LINES if size <= _SAMPLE_CHARACTERS else 20 if size < 2**23 else 4
        if filled >= enough:
            break
    separator = _SEPARATOR_NAMES.get(separator or "", separator)
    if stated := re.fullmatch(r"sep=(.)\s*", lines[0] if lines else ""):  # as Excel knows it
        separator, lines[0] = separator or stated[1], "\n"
    if separator is not None and (len(separator) != 1 or separator in "\r\n"):
        raise UserValueError(
            f"{option('separator')} must be one character, tab or space; found {separator!r}."
        )
    return lines, separator


def split_lines(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if separator == WHITESPACE:
        lines = (line.replace("\t", " ").strip() for line in lines)
    for row in csv.reader(lines, delimiter=separator, skipinitialspace=True):
        yield [cell.strip() for cell in row]


def usual_width(rows: Iterable[Sequence[str]]) -> tuple[int, int]:
    """The commonest number of cells in a row that is not empty, and how many rows have it."""
    widths = Counter(len(row) for row in rows if any(row))
    return max(
        ((width, count) for width, count in widths.items()),
        key=lambda each: each[::-1],
        default=(0, 0),
    )


def find_separator(lines: Sequence[str]) -> str:
    """The one that splits the most lines evenly.

    Commas and spaces also occur within cells, so they lose a tie; spaces must part numbers.
    """
    best, most = NO_SEPARATOR, 0
    filled = sum(bool(line.strip()) for line in lines)
    for separator in _SEPARATORS:
        if separator == WHITESPACE and most:
            break
        try:
            rows = list(split_lines(lines, separator))
        except csv.Error:
            continue
        width, count = usual_width(row for row in rows if len(row) > 1)
        if separator == WHITESPACE and not _parts_numbers(rows, width):
            continue
        if count > most and 3 * count >= filled - sum(not any(row) for row in rows if row):
            best, most = separator, count
    return best


def _parts_numbers(rows: Sequence[Sequence[str]], width: int) -> bool:
    last = [row for row in rows if any(row) and len(row) == width][-3:]
    numbers = max((sum(map(looks_numeric, row)) for row in last), default=0)
    return 2 * numbers > width or (numbers > 1 and 2 * numbers >= width - 1)


def find_list_separator(lines: Sequence[str]) -> str:
    """The separator that the most lines have. Rows may differ in length, and be all words."""
    bare = [QUOTED.sub("x", line).strip(" \n") for line in lines if line.strip()]
    if all(re.fullmatch(r"([^\s,;|]+ +){2,}-?\d+(,\d+)?", line) for line in bare):
        return WHITESPACE  # with decimal commas

    def evidence(separator: str) -> tuple[int, int]:
        between_digits = any(re.search(r"[;|]\s*-?\d+,\d", line) for line in bare)
        # In a tie, a mark within the names makes more cells than the true separator does.
        cells = sum(line.count(separator) for line in bare)
        if separator == "," and between_digits:
            cells = 2**62
        return sum(separator in line for line in bare), -cells

    if 2 * evidence("\t")[0] >= len(bare):
        return "\t"
    best = max(_SEPARATORS[1:-1], key=evidence)
    return best if 2 * evidence(best)[0] >= len(bare) else WHITESPACE
