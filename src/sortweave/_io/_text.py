"""From bytes to lines, and from lines to cells."""

import codecs
import csv
import gzip
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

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
_BLOCK_BYTES = 2**22


def looks_numeric(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip()))


def check_file(path: Path) -> None:
    if not path.is_file():
        found = "a folder" if path.is_dir() else "a pipe or device" if path.exists() else "nothing"
        raise ValueError(f"Expected a file at {path}; found {found}. Check the path.")


def _open(path: Path, mode: str, **options: Any) -> IO[Any]:
    with path.open("rb") as file:
        packed = file.read(2) == b"\x1f\x8b"
    return gzip.open(path, mode, **options) if packed else path.open(mode, **options)  # type: ignore[return-value]


def encoding_of(path: Path) -> str:
    """UTF-16 by its mark or its zero bytes, UTF-8 if all of it is, and otherwise Windows-1252."""
    decoder = codecs.getincrementaldecoder("utf-8")()
    with _open(path, "rb") as file:
        block = file.read(_BLOCK_BYTES)
        if block[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            return "utf-32" if block[2:4] == b"\0\0" else "utf-16"
        if b"\0" in (start := block[:2000]):
            for zeros, encoding in [(start[1::2], "utf-16-le"), (start[::2], "utf-16-be")]:
                if zeros.count(0) > 0.9 * len(zeros):
                    return encoding
            raise ValueError(f"Expected text in {path}; found binary data. Save it as CSV.")
        try:
            while block:
                if not block.isascii() or decoder.getstate()[0]:
                    decoder.decode(block)
                block = file.read(_BLOCK_BYTES)
        except UnicodeDecodeError:
            return "cp1252"
    return "utf-8-sig"


def open_text(path: Path, encoding: str) -> IO[str]:
    """Every kind of line ending reads as one."""
    return _open(path, "rt", encoding=encoding)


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
        last = next((row for row in reversed(rows) if any(row) and len(row) == width), [])
        if separator == WHITESPACE and 2 * sum(map(looks_numeric, last)) <= len(last):
            continue
        if count > most and 3 * count >= filled - sum(not any(row) for row in rows if row):
            best, most = separator, count
    return best
