"""Lines of a text that are no rows: comments, and the headers of files that were joined."""

import re
from collections.abc import Iterator
from itertools import islice, takewhile

from sortweave._io._header import is_header_above_numbers
from sortweave._io._source import Source
from sortweave._io._text import find_separator, looks_like_date, looks_numeric, split_lines
from sortweave._notes import notify
from sortweave._wording import counted

_MARKS = ("#", "//")
_CELL_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")  # a spreadsheet's, in a row's first cell
_TELLING_LINES, _BLOCK_CHARACTERS = 30, 2**22
_BOM = "\ufeff"


def without_leading_comments(source: Source, separator: str | None) -> Source:
    """Where no header follows them, the last may be the header, and all are left to be judged."""
    with source.text() as file:
        lines = iter(file)
        above = list(takewhile(lambda line: line.startswith(_MARKS) or not line.strip(), lines))
    if not (count := sum(line.startswith(_MARKS) for line in above)):
        return source
    with source.text() as file:
        rest = (line for line in islice(file, len(above), None) if not line.startswith(_MARKS))
        below = list(islice(rest, _TELLING_LINES))
    separator = separator if separator and len(separator) == 1 else find_separator(below)
    if not is_header_above_numbers([row for row in split_lines(below, separator) if any(row)]):
        return source
    notify(f"Passed over {counted(count, 'comment line')} at the top of {source.path}.")
    return source.without_lines(range(len(above)))


def without_later_strays(source: Source, top: list[str], header: int, separator: str) -> Source:
    """`top` are the lines above the first row of data, and `header` is the place of the names among
    them, or -1."""
    names = top[header].strip() if header >= 0 and separator in top[header] else ""
    if not _mentions(source, len(top), [f"\n{mark}" for mark in _MARKS], names):
        return source
    with source.text() as file:
        lines = [line.removeprefix(_BOM) for line in file]
    starts = [n for n in range(len(top), len(lines)) if names and lines[n].strip() == names]
    repeated = {n for start in starts for n in _repeated_top(lines, start, top, header)}
    comments = set(_comments(lines, len(top), separator)) - repeated
    if starts:
        notify(f"Passed over {counted(len(starts), 'further header')} in {source.path}.")
    if comments:
        notify(
            f"Passed over {counted(len(comments), 'comment line')} in {source.path}, such as row "
            f"{min(comments) + 1}."
        )
    return source.without_lines(repeated | comments) if repeated or comments else source


def _mentions(source: Source, skipped: int, marks: list[str], names: str) -> bool:
    """A quick look below the first lines, which spares most files a closer one."""
    texts = [*marks, f"\n{names}", f"{_BOM}{names}"] if names else marks
    with source.text() as file:
        list(islice(file, skipped))
        while block := file.read(_BLOCK_CHARACTERS):
            block = f"\n{block}{file.readline()}"
            if any(text in block for text in texts):
                return True
    return False


def _repeated_top(lines: list[str], start: int, top: list[str], header: int) -> Iterator[int]:
    """The header at `start`, with its title and its units. A title may differ in its digits."""

    def bare(line: str) -> str:
        return re.sub(r"\d+", "", line).strip()

    for place, line in enumerate(top):
        number = start - header + place
        if len(top) <= number < len(lines) and bare(lines[number]) == bare(line):
            yield number


def _comments(lines: list[str], first: int, separator: str) -> Iterator[int]:
    """A row may start with a mark too, but only where the first column holds names."""
    plain = (line for line in lines[first:] if line.strip() and not line.startswith(_MARKS))
    rows = list(split_lines(islice(plain, _TELLING_LINES), separator))
    if not rows:
        return
    nameless = all(not row[0] or looks_numeric(row[0]) or looks_like_date(row[0]) for row in rows)
    quoted = False
    for number, line in enumerate(lines[first:], first):
        if not quoted and line.startswith(_MARKS) and not _CELL_ERROR.match(line):
            cells = next(split_lines([line], separator))
            is_like_rows = len(cells) == len(rows[0]) and any(map(looks_numeric, cells))
            if len(cells) != len(rows[0]) or (nameless and not is_like_rows) or line[1] == " ":
                yield number
                continue
        quoted ^= line.count('"') % 2 == 1
