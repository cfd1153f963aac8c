"""Weka's ARFF, through SciPy."""

import io
import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile

import pandas as pd

from sortweave._errors import UserValueError
from sortweave._io._limits import COLUMNS, SHEET_CELLS
from sortweave._io._source import Source
from sortweave._io._table import TableFile, in_parts
from sortweave._names import tidy

_QUOTED = re.compile(r"'[^']*'" r'|"[^"]*"')
_ESCAPE = re.compile(r"\\(x[0-9a-f]{2}|u[0-9a-f]{4}|U[0-9a-f]{8})")


class Arff(TableFile):
    def __init__(self, source: Source) -> None:
        from scipy.io import arff

        super().__init__(source.path)
        with source.text() as file:
            # SciPy keeps labels as ASCII, so other letters pass through it as escapes.
            lines = [line.encode("ascii", "backslashreplace").decode().strip() for line in file]
        self._check(lines)
        # It takes the kind of quote from the first row, which may have none.
        lines = [line if line[:1] in "@%" else _QUOTED.sub(_double_quoted, line) for line in lines]
        try:
            records, _ = arff.loadarff(io.StringIO("\n".join(lines)))
        except (
            arff.ArffError,
            ValueError,
            NotImplementedError,
            IndexError,
            StopIteration,
        ) as error:
            raise UserValueError(
                f"Could not read {self.path} as ARFF: {error}. Correct that, or save it as CSV."
            ) from None
        frame = pd.DataFrame(records, range(1, len(records) + 1))
        for name in frame.select_dtypes(object):
            frame[name] = frame[name].map(lambda c: None if c == b"?" else _unescaped(c.decode()))
        self.name_columns([tidy(_unescaped(name)) for name in frame.columns], frame.shape[1])
        self._frame = frame.set_axis(self.names, axis=1)

    def _check(self, lines: list[str]) -> None:
        """SciPy drops the cells of a row that has too many, and fails obscurely on other forms."""
        attributes = [line for line in lines if line[:10].lower() == "@attribute"]
        COLUMNS.check(len(attributes), self.path)
        SHEET_CELLS.check(len(attributes) * len(lines), self.path)
        for line in attributes:
            if line.split()[-1].lower() in ("string", "relational"):
                raise UserValueError(
                    f"ARFF may have numbers, labels and dates; found {line!r} in {self.path}. Save "
                    "it as CSV."
                )
        rows = dropwhile(lambda each: each[1][:5].lower() != "@data", enumerate(lines, 1))
        for number, line in rows:
            bare = _QUOTED.sub("x", line)
            cells = 1 + max(bare.count(","), bare.count("\t"))
            if line and line[0] not in "@%" and (line[0] == "{" or cells != len(attributes)):
                found = "a sparse row" if line[0] == "{" else cells
                raise UserValueError(
                    f"Expected {len(attributes)} cells in row {number} of {self.path}; found "
                    f"{found}. Correct that row, or save the table as CSV."
                )

    def frames(self, texts: Sequence[str], rows: int | None) -> Iterator[pd.DataFrame]:
        return in_parts(self._frame, rows)


def _double_quoted(cell: re.Match[str]) -> str:
    return f'"{cell[0][1:-1]}"'


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda code: chr(int(code[1][1:], 16)), text)
