"""CSV and its kin. The first rows tell the layout, and pandas reads the rest."""

import csv
import re
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, islice, repeat
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sortweave._io._header import find_header
from sortweave._io._numbers import find_decimal
from sortweave._io._table import Options, TableFile
from sortweave._io._text import (
    MISSING,
    NO_SEPARATOR,
    WHITESPACE,
    encoding_of,
    find_separator,
    open_text,
    split_lines,
)

_SAMPLE_LINES, _SAMPLE_CHARACTERS = 200, 2**16
_QUOTED = re.compile(r'"[^"]*"')
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": WHITESPACE}


class Delimited(TableFile):
    def __init__(self, path: Path, options: Options, expected: Collection[str]) -> None:
        super().__init__(path)
        self._encoding = options.encoding or encoding_of(path)
        if self._encoding == "cp1252" and not options.encoding:
            self.notes.append(f"{path} is not UTF-8, so it was read as Windows-1252.")
        self._plain = _is_plain(path, self._encoding)
        with self._opened() as file:
            lines = _sample(file)
        separator = _SEPARATOR_NAMES.get(options.separator or "", options.separator)
        if hint := re.fullmatch(r"sep=(.)\s*", lines[0] if lines else ""):  # as Excel knows it
            separator, lines[0] = separator or hint[1], "\n"
        if separator is not None and len(separator) != 1:
            raise ValueError(
                f"--separator must be one character, tab or space; found {separator!r}."
            )
        self._lay_out(lines, separator or find_separator(lines), options, expected)

    def _lay_out(
        self, lines: list[str], separator: str, options: Options, expected: Collection[str]
    ) -> None:
        rows = list(split_lines(lines, separator))
        if not any(map(any, rows)):
            raise ValueError(f"Expected a table in {self.path}; found an empty file.")
        names, width, self._rows_above = find_header(rows, expected, options.header_row)
        data = [row for row in rows[self._rows_above :] if any(row)]
        if names is not None and len(names) == width - 1 and any(row[-1] for row in data):
            # R leaves out the name of its column of row names.
            if width == 2 and separator == "," and not options.separator:
                return self._lay_out(lines, NO_SEPARATOR, options, expected)  # decimal commas
            if len({row[0] for row in data}) < len(data) or not all(
                _is_row_name(r[0]) for r in data
            ):
                raise self._ragged(self._rows_above + 1, width, width - 1)
            names = ["", *names]
        self._separator = separator
        self._spaced = any(
            f"{separator} " in line or line[0] == " " for line in lines[self._rows_above :]
        )
        self.name_columns(names, width)
        if data and (len(data[0]) > width + 1):
            raise self._ragged(rows.index(data[0]) + 1, len(data[0]), width)
        likely = None if separator == ";" else "."
        self.decimal = options.decimal or find_decimal(chain.from_iterable(data), likely)
        return None

    @contextmanager
    def _opened(self) -> Iterator[IO[str]]:
        try:
            with open_text(self.path, self._encoding) as file:
                yield file
        except (UnicodeError, LookupError) as error:
            raise ValueError(
                f"{self.path} must be text in {self._encoding}; found a fault: {error}. Save it as "
                "UTF-8, or give its --encoding."
            ) from None
        except (csv.Error, pd.errors.ParserError, EOFError) as error:
            if hasattr(self, "_separator") and "fields" in str(error):
                self._check_widths()
            raise ValueError(
                f"Could not read {self.path}: {error}. Look for a quote that is never closed, or a "
                "file that is cut short."
            ) from None

    def frames(self, texts: Sequence[str], rows: int | None) -> Iterator[pd.DataFrame]:
        width, checked = len(self.names), False
        written = [number for number, name in enumerate(self.names) if name in texts]
        with self._opened() as file:
            for frame in self._parse(file, self._pandas_options(written), rows):
                if not isinstance(frame.index, pd.RangeIndex):  # pandas took extra cells for one
                    self._check_widths()
                # pandas fills a short row with blanks, so rows that end in one are counted again.
                suspect = ~_blank(frame.pop(width)) | _blank(frame[width - 1])
                if not checked and suspect.any():
                    checked = self._plainly_even(None if rows else suspect) or self._check_widths()
                frame = _without_empty_rows(frame)
                frame.index += self._rows_above + 1
                yield frame.set_axis(self.names, axis=1)

    def _pandas_options(self, written: list[int]) -> dict[str, Any]:
        columns = range(len(self.names) + 1)  # the last one catches a cell too many
        return {
            "sep": r"\s+" if self._separator == WHITESPACE else self._separator,
            "decimal": self.decimal if self.decimal not in (None, self._separator) else ".",
            "header": None,
            "names": list(columns),
            "dtype": dict.fromkeys(written, object),
            "na_values": {i: [""] if i in written else MISSING for i in columns},
            "keep_default_na": False,
            "skip_blank_lines": False,
            "skipinitialspace": self._spaced,  # which slows pandas by a third
        }

    def _parse(
        self, file: IO[str], options: dict[str, Any], rows: int | None
    ) -> Iterator[pd.DataFrame]:
        above = list(islice(split_lines(file, self._separator), self._rows_above))
        if (
            rows is None
            and self._plain
            and not any('"' in c or "\n" in c for row in above for c in row)
        ):
            # Given a path, pandas may share the file among threads.
            options |= {"skiprows": self._rows_above, "compression": None}
            yield _quietly(pd.read_csv, self.path, **options)
            return
        with pd.read_csv(file, iterator=True, **options) as reader, suppress(StopIteration):
            yield _quietly(reader.read, rows)
            while rows:
                yield _quietly(reader.read, rows)

    def _plainly_even(self, suspect: NDArray[np.bool_] | None) -> bool:
        """By counting the separators of these rows, or of all: far faster than splitting them."""
        separator, expected, count = self._separator, len(self.names) - 1, 0
        marks = chain(() if suspect is None else suspect.tolist(), repeat(True))
        file: IO[Any] = (
            self.path.open("rb", 2**20) if self._plain else open_text(self.path, self._encoding)
        )
        with file:
            for line, marked in zip(islice(file, self._rows_above, None), marks, strict=False):
                count += 1
                if marked:
                    bare = _QUOTED.sub("x", line.decode() if self._plain else line)
                    found = (
                        len(bare.split()) - 1 if separator == WHITESPACE else bare.count(separator)
                    )
                    if found != expected and bare.strip(f"{separator} \r\n"):
                        return False
        return suspect is None or count == len(suspect)  # or a cell spans lines

    def _check_widths(self) -> bool:
        width = len(self.names)
        # A separator may end the header and not the rows.
        least = width - (self.names[-1] in self.unnamed)
        with open_text(self.path, self._encoding) as file:
            for number, row in enumerate(split_lines(file, self._separator), 1):
                if (
                    number > self._rows_above
                    and any(row)
                    and (len(row) < least or any(row[width:]))
                ):
                    raise self._ragged(number, len(row), width)
        return True

    def _ragged(self, number: int, found: int, expected: int) -> ValueError:
        return ValueError(
            f"Expected {expected} cells in row {number} of {self.path}; found {found}. Correct or "
            "delete that row. If the layout was misjudged, give --separator or --header-row."
        )


def _quietly(read: Callable[..., pd.DataFrame], *arguments: Any, **options: Any) -> pd.DataFrame:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # mixed columns are parsed later
        return read(*arguments, **options)


def _is_plain(path: Path, encoding: str) -> bool:
    """Whether the bytes can be taken as they are: UTF-8, in lines that end with a line feed."""
    with path.open("rb") as file:
        start = file.read(_SAMPLE_CHARACTERS).replace(b"\r\n", b"\n")[:-1]
    return (
        encoding == "utf-8-sig" and b"\n" in start and b"\r" not in start and start[:1] != b"\x1f"
    )


def _sample(file: IO[str]) -> list[str]:
    lines, size = [], 0
    for line in islice(file, _SAMPLE_LINES):
        lines.append(line)
        if (size := size + len(line)) > _SAMPLE_CHARACTERS and len(lines) >= 20:
            break
    return lines


def _is_row_name(cell: str) -> bool:
    return not re.fullmatch(r"[+-]?\d*[.,]\d+", cell)


def _blank(column: pd.Series) -> NDArray[np.bool_]:
    if pd.api.types.is_numeric_dtype(column):
        return column.isna().to_numpy()
    codes, cells = pd.factorize(column)
    return np.array([*(not str(cell).strip() for cell in cells), True])[codes]


def _without_empty_rows(frame: pd.DataFrame) -> pd.DataFrame:
    rows = np.flatnonzero(_blank(frame[0]))
    for number in reversed(frame.columns[1:]):
        if len(rows):
            rows = rows[_blank(frame[number].iloc[rows])]
    return frame.drop(frame.index[rows]) if len(rows) else frame
