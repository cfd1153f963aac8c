"""CSV and its kin. The first rows tell the layout, and pandas reads the rest."""

import csv
import re
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, count, islice
from typing import IO, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sortweave._errors import UserValueError
from sortweave._io._header import find_header
from sortweave._io._numbers import find_decimal
from sortweave._io._options import Options
from sortweave._io._source import Source
from sortweave._io._stray_lines import without_later_strays, without_leading_comments
from sortweave._io._table import TableFile
from sortweave._io._text import (
    MISSING,
    NO_SEPARATOR,
    QUOTED,
    WHITESPACE,
    find_separator,
    first_lines,
    split_lines,
)
from sortweave._notes import notify
from sortweave._wording import option

_WIDE = 2_000


class Delimited(TableFile):
    def __init__(self, source: Source, options: Options, expected: Collection[str]) -> None:
        super().__init__(source.path, most_rows=source.lines)
        self._source = source
        with self._opened():
            if options.header_row is None:
                self._source = without_leading_comments(source, options.separator)
        with self._opened() as file:
            lines, separator = first_lines(file, source, options.separator)
            self._lay_out(lines, separator or find_separator(lines), options, expected)

    def _lay_out(
        self, lines: list[str], separator: str, options: Options, expected: Collection[str]
    ) -> None:
        rows = list(split_lines(lines, separator))
        if not any(map(any, rows)):
            raise UserValueError(f"Expected a table in {self.path}; found an empty file.")
        header = find_header(self.path, rows, expected, options.header_row)
        names, width, self._rows_above = header.names, header.width, header.rows_above
        source = without_later_strays(
            self._source, lines[: self._rows_above], header.row, separator
        )
        if source is not self._source:
            self._source = source
            with source.text() as file:
                rows = list(split_lines(islice(file, len(lines)), separator))
        data = [row for row in rows[self._rows_above :] if any(row)]
        if names is not None and len(names) == width - 1 and any(row[-1] for row in data):
            # R leaves out the name of its column of row names.
            if width == 2 and separator == "," and not options.separator:
                return self._lay_out(lines, NO_SEPARATOR, options, expected)  # decimal commas
            firsts = [row[0] for row in data]
            if len(set(firsts)) < len(data) or not all(map(_is_row_name, firsts)):
                raise self._ragged(self._rows_above + 1, width, width - 1)
            names = ["", *names]
        self._separator = separator
        self._spaced = any(
            f"{separator} " in line or line[0] == " " for line in lines[self._rows_above :]
        )
        self.name_columns(names, width)
        # A separator may end the header and not the rows, and so may names that have no cells.
        self._cells = min(width, max(map(len, data), default=width))
        if self._cells < width and self.names[self._cells] not in self.unnamed:
            if separator == WHITESPACE:  # any of the names may have a space within it
                raise UserValueError(
                    f"The header of {self.path} has {width} names and its rows {self._cells} "
                    "cells. If a name has a space, put it in quotes; or delete the spare names."
                )
            notify(
                f"The header of {self.path} has {width} names and its rows {self._cells} cells: "
                "the last names were taken for empty columns."
            )
        if data and len(data[0]) > width + 1:
            raise self._ragged(rows.index(data[0]) + 1, len(data[0]), width)
        likely = None if separator == ";" else "."
        self.decimal = options.decimal or find_decimal(chain.from_iterable(data), likely)
        if self.decimal == "," and not options.decimal:
            notify(f"Read the numbers of {self.path} with decimal commas.")
        return None

    @contextmanager
    def _opened(self) -> Iterator[IO[str]]:
        try:
            with self._source.text() as file:
                yield file
        except (csv.Error, pd.errors.ParserError) as error:
            if "fields" in str(error):
                self._check_every_row()
            raise UserValueError(
                f"Could not read {self.path}: {error}. Look for a quote that is never closed, or a "
                "file that is cut short."
            ) from None

    def frames(self, texts: Sequence[str], rows: int | None) -> Iterator[pd.DataFrame]:
        width, wanted = len(self.names), set(texts)
        written = {number for number, name in enumerate(self.names) if name in wanted}
        with self._opened() as file, self._source.text() as again:
            lines = self._numbered_lines(again)
            for frame in self._parse(file, self._pandas_options(written), rows):
                if not isinstance(frame.index, pd.RangeIndex):  # pandas took extra cells for one
                    self._check_every_row()
                frame = frame.copy() if width >= _WIDE else frame  # which joins its columns
                frame.index += self._rows_above + 1
                # pandas fills short rows and empty lines with blanks, so these are looked at again.
                suspect = _blank(frame[self._cells - 1])
                for extra in range(self._cells, width + 1):
                    suspect = suspect | ~_blank(frame[extra])
                empty = self._empty_among(frame.index[suspect], lines)
                frame = frame.iloc[:, :width].set_axis(self.names, axis=1)
                yield frame.drop(empty) if empty else frame

    def _pandas_options(self, written: set[int]) -> dict[str, Any]:
        columns = range(len(self.names) + 1)  # the last one catches a cell too many
        missing = {i: [""] if i in written else MISSING for i in columns}
        return {
            "sep": r"\s+" if self._separator == WHITESPACE else self._separator,
            "decimal": self.decimal if self.decimal not in (None, self._separator) else ".",
            "header": None,
            "names": list(columns),
            "dtype": dict.fromkeys(written, object) or None,
            "na_values": missing if written else MISSING,
            "keep_default_na": False,
            "skip_blank_lines": False,
            "skipinitialspace": self._spaced,  # which slows pandas by a third
            # Otherwise a wide table is read a few rows at a time, each at the cost of all columns.
            "low_memory": len(columns) < _WIDE,
        }

    def _parse(
        self, file: IO[str], options: dict[str, Any], rows: int | None
    ) -> Iterator[pd.DataFrame]:
        above = list(islice(split_lines(file, self._separator), self._rows_above))
        simple = not any('"' in cell or "\n" in cell for row in above for cell in row)
        if rows is None and self._source.plain and simple:
            # Given a path, pandas may share the file among threads.
            options |= {"skiprows": self._rows_above, "compression": None}
            yield _quietly(pd.read_csv, self._source.file.content(), **options)
            return
        with pd.read_csv(file, iterator=True, **options) as reader, suppress(StopIteration):
            yield _quietly(reader.read, rows)
            while rows:
                yield _quietly(reader.read, rows)

    def _numbered_lines(self, file: IO[str]) -> Iterator[tuple[int, str]]:
        """The text of each row, which a quoted cell may spread over several lines."""
        for number, line in zip(count(1), file):
            if '"' in line and line.count('"') % 2:
                taken: list[str] = []
                next(split_lines(_recorded(chain([line], file), taken), self._separator))
                line = "".join(taken)
            yield number, line

    def _empty_among(self, numbers: pd.Index, lines: Iterator[tuple[int, str]]) -> list[int]:
        """Which of these rows are no samples. One of another length is refused."""
        found = (next((text for n, text in lines if n == number), "") for number in numbers)
        return [n for n, line in zip(numbers, found, strict=True) if self._is_empty(n, line)]

    def _is_empty(self, number: int, line: str) -> bool:
        if not line.strip():
            return not (self._separator == "\t" and "\t" in line and self.take_empty_row())
        bare = QUOTED.sub("x", line) if '"' in line else line
        even = self._separator != WHITESPACE and bare.count(self._separator) == self._cells - 1
        if even and line.strip(f'{self._separator}" \t\n'):  # far faster than splitting it
            return False
        row = next(split_lines([line], self._separator))
        if not any(row):
            return not self.take_empty_row()
        if len(row) < self._cells - (self.names[-1] in self.unnamed) or any(row[self._cells :]):
            raise self._ragged(number, len(row), self._cells)
        return False

    def _check_every_row(self) -> None:
        with self._source.text() as file:
            for number, line in islice(self._numbered_lines(file), self._rows_above, None):
                self._is_empty(number, line)
                spare = len(next(split_lines([line], self._separator), [])) - len(self.names)
                if spare > 1 and self._separator != WHITESPACE:
                    raise UserValueError(
                        f"Row {number} of {self.path} ends in {spare} spare separators. Cut them."
                    )

    def _ragged(self, number: int, found: int, expected: int) -> UserValueError:
        return UserValueError(
            f"Expected {expected} cells in row {number} of {self.path}; found {found}. Correct or "
            f"delete that row. If the layout was misjudged, give {option('separator')} or "
            f"{option('header_row')}."
        )


def _recorded(lines: Iterable[str], record: list[str]) -> Iterator[str]:
    for line in lines:
        record.append(line)
        yield line


def _quietly(read: Callable[..., pd.DataFrame], *arguments: Any, **options: Any) -> pd.DataFrame:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # mixed columns are parsed later
        return read(*arguments, **options)


def _is_row_name(cell: str) -> bool:
    return not re.fullmatch(r"[+-]?\d*[.,]\d+", cell)


def _blank(column: pd.Series) -> NDArray[np.bool_]:
    if pd.api.types.is_numeric_dtype(column):
        return column.isna().to_numpy()
    codes, cells = pd.factorize(column)
    return np.array([*(not str(cell).strip() for cell in cells), True])[codes]
