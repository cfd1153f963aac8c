"""A file as rows of text of any length, which is how lists of edges and of neighbours come."""

import csv
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow
import pyarrow.compute as pc
from numpy.typing import NDArray

from sortweave._errors import UserValueError
from sortweave._io._limits import EDGES, GRAPH_CELLS
from sortweave._io._numbers import either_number, parse_number
from sortweave._io._source import Source
from sortweave._io._text import (
    QUOTED,
    WHITESPACE,
    find_list_separator,
    first_lines,
    looks_numeric,
    split_lines,
)
from sortweave._names import loose
from sortweave._notes import notify

Integers = NDArray[Any]

_BATCH, _BATCH_CHARACTERS = 2**16, 2**20
_MOST_DIGITS = 7
_MARKS = '#%/{"\0'  # a line with any of these needs a closer look
_COMMENT = re.compile(r"\s*(#|%|//)")
_REMARK = re.compile(r"\s+#\s.*")
_ATTRIBUTES = re.compile(r"[\s,;|]+\{(|['\"].*)\}\s*$")  # as NetworkX writes them after an edge
_WEIGHT = re.compile(r"""['"]weight['"]: *(?:np\.\w+\()?(-?\d[-+.\de]*)""")
_OWNER = re.compile(r"[^:]+:(\s|$)")  # as in "a: b c"


@dataclass(frozen=True)
class Cells:
    """Each distinct text is kept once, and a cell is its code. An empty cell's is 0."""

    path: Path
    texts: Any  # an Arrow array
    codes: Integers
    starts: Integers  # of each row, among the codes
    widths: Integers
    numbers: Integers  # of each row, in the file

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: Any) -> "Cells":
        return replace(
            self, starts=self.starts[rows], widths=self.widths[rows], numbers=self.numbers[rows]
        )

    def row(self, index: int) -> list[str]:
        start = self.starts[index]
        return self.text_of(self.codes[start : start + self.widths[index]])

    def rows(self) -> list[list[str]]:
        return list(map(self.row, range(len(self))))

    def text_of(self, codes: Integers) -> list[str]:
        return self.texts.take(codes).to_pylist()

    def column(self, position: int) -> Integers:
        """Empty where a row is too short."""
        codes = self.codes.take(self.starts + position, mode="clip")
        return np.where(self.widths > position, codes, 0)

    def columns(self, first: int, end: int | None = None) -> "Cells":
        widths = (self.widths.clip(max=end) if end else self.widths) - first
        return replace(self, starts=self.starts + first, widths=widths.clip(min=0))

    def filled(self) -> tuple[Integers, Integers, Integers]:
        """The row, the position and the code of each cell that is not empty."""
        rows = np.arange(len(self), dtype=np.int32).repeat(self.widths)
        positions = np.arange(len(rows), dtype=np.int32)
        positions -= (self.widths.cumsum(dtype=np.int32) - self.widths)[rows]
        codes = self.codes[self.starts[rows] + positions]
        kept = slice(None) if codes.all() else codes > 0
        return rows[kept], positions[kept], codes[kept]

    def distinct(self, codes: Integers) -> Integers:
        used = np.zeros(len(self.texts), bool)
        used[codes] = True
        return np.flatnonzero(used)

    def each(self, function: Callable[[str], Any], codes: Integers, dtype: Any = bool) -> Any:
        """The function of these cells' texts, called once for each distinct one."""
        used = self.distinct(codes)
        texts, values = self.texts.take(used), np.zeros(len(self.texts), dtype)
        parts = (
            texts[start : start + _BATCH].to_pylist() for start in range(0, len(texts), _BATCH)
        )
        values[used] = np.fromiter(map(function, chain.from_iterable(parts)), dtype)
        return values[codes]

    def amounts(self, codes: Integers) -> Any:
        """These cells as numbers, with NaN for text. Beside 0,5, a 1.500 is a whole number."""
        texts = self.texts.take(self.distinct(codes))
        commas = texts.filter(pc.match_substring(texts, ","))[:_BATCH].to_pylist()
        decimal = any(
            parse_number(c, ".") is None and parse_number(c, ",") is not None for c in commas
        )
        return self.each(
            partial(either_number, first=",") if decimal else either_number, codes, float
        )


class _Batch(NamedTuple):
    numbers: Integers
    widths: Integers
    texts: Any  # an Arrow array


def cells_of(path: Path, rows: Iterable[tuple[int, Sequence[str]]]) -> Cells:
    """The cells of some numbered rows."""
    return _joined(path, _in_batches(rows))


def _in_batches(rows: Iterable[tuple[int, Sequence[str]]]) -> Iterator[_Batch]:
    numbers, widths, texts = [], [], list[str]()
    for row in chain(rows, [None]):
        if row:
            numbers.append(row[0])
            widths.append(len(row[1]))
            texts += row[1]
        if not row or len(texts) > _BATCH:
            cells = pyarrow.array(texts, pyarrow.large_string())
            yield _Batch(np.array(numbers, np.int32), np.array(widths, np.int32), cells)
            numbers, widths, texts = [], [], []


def _joined(path: Path, batches: Iterable[_Batch]) -> Cells:
    kept, count = [], 0
    for batch in batches:
        GRAPH_CELLS.check(count := count + len(batch.texts), path)
        kept.append(batch)
    texts, codes = _coded([batch.texts for batch in kept])
    numbers, widths = (np.concatenate([batch[field] for batch in kept]) for field in (0, 1))
    starts = 1 + widths.cumsum(dtype=np.int32) - widths
    return Cells(path, texts, codes, starts, widths, numbers)


def _coded(parts: list[Any]) -> tuple[Any, Integers]:
    """The distinct texts, and the code of an empty cell and then of each of these.

    Whole numbers find theirs in a table, which is several times as fast as hashing their texts.
    """
    cells = pyarrow.chunked_array([pyarrow.array([""], pyarrow.large_string()), *parts])
    short = pc.and_(
        pc.ascii_is_decimal(cells), pc.less_equal(pc.binary_length(cells), _MOST_DIGITS)
    )
    whole = pc.and_not(short, pc.starts_with(cells, "0"))
    words = cells.filter(pc.invert(whole)).combine_chunks().dictionary_encode()
    numbers, whole = cells.filter(whole).cast(pyarrow.int32()).to_numpy(), whole.to_numpy()
    used = np.zeros(numbers.max(initial=0) + 1, bool)
    used[numbers] = True
    codes = np.empty(len(cells), np.int32)
    codes[~whole] = words.indices.to_numpy()
    codes[whole] = (used.cumsum(dtype=np.int32) + (len(words.dictionary) - 1))[numbers]
    spelt = pyarrow.array(np.flatnonzero(used)).cast(pyarrow.large_string())
    return pyarrow.concat_arrays([words.dictionary, spelt]), codes


def read_cells(source: Source, separator: str | None, names: Collection[str]) -> Cells:
    """Empty lines are kept, since in an adjacency list they are nodes.

    `names` are those that a cell may have, which tells a mark within one from a comment.
    """
    EDGES.check(source.lines - 1_000, source.path)  # with room for a title and comments
    with source.text() as file:
        lines, separator = first_lines(file, source, separator)
        # Comments may fill the first lines.
        wanted = 2_000 if source.size < 2_000 * source.lines else 20
        lines += islice(file, max(0, wanted - len(lines)))
        syntax = _Syntax(lines[:wanted], separator, set(map(loose, names)))
        try:
            blocks = chain([lines], iter(partial(file.readlines, _BATCH_CHARACTERS), []))
            cells = _joined(source.path, syntax.batches(blocks))
        except csv.Error as error:
            raise UserValueError(
                f"Could not read {source.path}: {error}. Look for a quote that is never closed."
            ) from None
    if syntax.remarks_cut:
        notify(f"Took what follows ' # ' in {source.path} for comments.")
    if syntax.commented_row:
        notify(f"Took row {syntax.commented_row} of {source.path} for a comment.")
    return cells


class _Syntax:
    """What the first lines say about separators, comments and marks within names."""

    def __init__(self, lines: list[str], separator: str | None, names: set[str]) -> None:
        self.remarks_cut, self.commented_row, self._started = False, 0, False
        unspaced = [line for line in lines if not re.match(r"\s*(#|%|//)+(\s|$)", line)]
        plain = [line for line in lines if line.strip() and not _COMMENT.match(line)]
        plain = [_ATTRIBUTES.sub("", line) for line in plain or filter(str.strip, unspaced)]
        self._owned = bool(plain) and all(map(_OWNER.match, plain))
        self._separator = separator or find_list_separator([_REMARK.sub("", p) for p in plain])
        if self._owned and any("," in line for line in plain):
            self._separator = separator or ","
        rows = [next(split_lines([line], self._separator), []) for line in unspaced]
        # A line may start with a mark because the names do, as hashtags and chat rooms do.
        later = {cell for row in rows for cell in row[1:2]} | names
        self._name_marks = {cell[0] for cell in later if re.match(r"[#%/]\S", cell)}
        self._cuts_remarks = self._are_remarks(plain, names)

    def _are_remarks(self, lines: list[str], names: set[str]) -> bool:
        """Whether " # " starts a comment, or is part of names such as "Room # 1"."""
        if self._separator == WHITESPACE:
            return True
        cells = [cell for row in split_lines(lines, self._separator) for cell in row]
        marked = [cell for cell in cells if _REMARK.search(cell)]
        stems = [_REMARK.sub("", cell) for cell in marked]
        if (
            any("#" in name for name in names)
            or len(set(marked)) < len(marked) > len(set(stems)) + 1
        ):
            return all(map(looks_numeric, stems))
        worded = not any(looks_numeric(cell.partition("#")[2]) for cell in marked)
        known = names.union(map(loose, cells))
        return all(map(looks_numeric, stems)) or (worded and any(loose(s) in known for s in stems))

    def batches(self, blocks: Iterable[list[str]]) -> Iterator[_Batch]:
        first = 1
        for lines in blocks:
            if self._started and (batch := self._plain_batch(lines, first)):
                yield batch
            else:
                yield from _in_batches(self._rows(enumerate(lines, first)))
            first += len(lines)

    def _plain_batch(self, lines: list[str], first: int) -> _Batch | None:
        """Split lines all at once, if they hold nothing but cells and separators."""
        text = "".join(lines)
        if self._owned or any(mark in text for mark in _MARKS):
            return None
        whole = pyarrow.array(lines, pyarrow.large_string())
        trimmed = pc.utf8_trim_whitespace(whole)
        if not pc.min(pc.binary_length(trimmed)).as_py():  # an empty line has no cell at all
            return None
        if self._separator == WHITESPACE:
            rows = pc.ascii_split_whitespace(trimmed)
        else:
            rows = pc.split_pattern(whole, self._separator)
        numbers = np.arange(first, first + len(lines), dtype=np.int32)
        widths = pc.list_value_length(rows).to_numpy().astype(np.int32)
        return _Batch(numbers, widths, pc.utf8_trim_whitespace(rows.flatten()))

    def _rows(self, lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, list[str]]]:
        while part := list(islice(lines, 1_000)):
            kept = []
            for number, line in part:
                if (mark := _COMMENT.match(line)) and not self._starts_name(line, mark):
                    if self._started and line[mark.end() :][:1].strip() and self._separator in line:
                        self.commented_row = self.commented_row or number
                    continue
                self._started = self._started or bool(line.strip())
                plain = not (self._owned or "#" in line or "{" in line or '"' in line)
                kept.append((number, line if plain else self._cleaned(line)))
            numbers = [number for number, _ in kept]
            rows = split_lines((line for _, line in kept), self._separator)
            yield from zip(numbers, rows, strict=True)

    def _starts_name(self, line: str, mark: re.Match[str]) -> bool:
        return mark[1][0] in self._name_marks and bool(line[mark.end() :][:1].strip())

    def _cleaned(self, line: str) -> str:
        masked = QUOTED.sub(lambda quoted: "x" * len(quoted[0]), line)
        if self._cuts_remarks and (remark := _REMARK.search(masked)):
            line, self.remarks_cut = line[: remark.start()], True
        if attributes := _ATTRIBUTES.search(line):
            weight = _WEIGHT.search(attributes[0])
            line = line[: attributes.start()] + (
                f"{self._separator}{float(weight[1])}" if weight else ""
            )
        if self._owned:
            line = re.sub(r":(\s|$)", self._separator, line, count=1)
        if re.search(rf'(^|{re.escape(self._separator)})\s*"', QUOTED.sub("x", line)):
            raise csv.Error(f"{line[:60].strip()!r} opens a quote")
        return line
