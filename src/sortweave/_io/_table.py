"""Some rows of a user's table, from which columns are taken as numbers or as text."""

import datetime
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sortweave._errors import UserValueError
from sortweave._io._limits import CELLS, COLUMNS, ROWS
from sortweave._io._numbers import find_decimal, parse_number
from sortweave._io._text import MISSING, looks_like_date, looks_numeric
from sortweave._io._totals import Totals
from sortweave._io._units import BELOW_LIMIT, Parts, is_undetected, parts_of, units_of
from sortweave._names import find_columns, positions_of, tidy
from sortweave._notes import notify
from sortweave._wording import counted, option, quoted

_TOP_ROWS = 8


@dataclass
class TableFile:
    """A file whose columns are known, and whose rows are read on request.

    A column without a name is called by its position from 0.
    """

    path: Path
    names: list[str] = field(default_factory=list)
    unnamed: set[str] = field(default_factory=set)
    has_header: bool = True
    channels: int = 1  # above 1, the first columns hold one channel after another
    decimal: str | None = None
    most_rows: int = 0  # as far as it is known before reading
    # A name that several columns have, and what the later ones are called here.
    repeated: dict[str, list[str]] = field(default_factory=dict)
    keeps_empty_rows: bool = False  # whether a row of empty cells is a sample with no reading
    empty_rows: int = 0
    below_limit: str | None = None  # what a cell such as <0.5 counts as
    units: dict[str, str] = field(default_factory=dict)  # that were found in a column's cells

    def row_name(self, number: int) -> str:
        """How a message names the row of this number."""
        return str(number)

    def name_columns(self, header: Sequence[str] | None, width: int) -> None:
        COLUMNS.check(width, self.path)
        if not width:
            raise UserValueError(f"Expected a table in {self.path}; found no columns.")
        self.has_header, self.names, seen = header is not None, [], set()
        for position, written in enumerate([*(header or ()), *[""] * width][:width]):
            name, place = written if header else str(position), f"(column {position + 1})"
            if not name:
                self.unnamed.add(name := place)
            elif name in seen:
                self.repeated.setdefault(written, []).append(name := f"{name} {place}")
            seen.add(name)
            self.names.append(name)

    def find(self, wanted: Sequence[str], remedy: str = "") -> list[str]:
        """The columns of these names."""
        found = find_columns(wanted, self.names, str(self.path), remedy)
        self.check_distinct(found)
        return found

    def find_if_there(self, wanted: str | None) -> str | None:
        there = wanted is not None and positions_of([wanted], self.names) != [None]
        return self.find([str(wanted)])[0] if there else None

    def check_distinct(self, used: Iterable[str], remedy: str = "Rename them.") -> None:
        """Columns may share a name as long as none of them is used."""
        names = set(used)
        if shared := [n for n, later in self.repeated.items() if names & {n, *later}]:
            raise UserValueError(
                f"The columns of {self.path} need names of their own; found {quoted(shared)} more "
                f"than once. {remedy}"
            )

    def take_empty_row(self) -> bool:
        """Whether the row of empty cells that a reader has met is a sample."""
        self.empty_rows += 1
        return self.keeps_empty_rows

    def frames(self, texts: Sequence[str], rows: int | None) -> Iterator[pd.DataFrame]:
        """Parts of up to so many rows, indexed by row number. Columns in `texts` are not parsed."""
        raise NotImplementedError

    def parts(self, texts: Sequence[str], rows: int) -> Iterator["Table"]:
        yield from self._parts(texts, rows)
        self.note_empty_rows()

    def whole(self, texts: Sequence[str] = ()) -> "Table":
        table = self.all_rows(texts)
        self.note_empty_rows()
        return table

    def all_rows(self, texts: Sequence[str]) -> "Table":
        """The whole table, for a reader that has yet to settle what its empty rows mean."""
        ROWS.check(self.most_rows, self.path)
        CELLS.check(self.most_rows * len(self.names), self.path)
        (table,) = self._parts(texts, None)
        return table

    def note_empty_rows(self) -> None:
        if self.empty_rows:
            notify(
                f"{'Kept' if self.keeps_empty_rows else 'Passed over'} "
                f"{counted(self.empty_rows, 'row')} of {self.path} with only empty cells."
            )

    def _parts(self, texts: Sequence[str], rows: int | None) -> Iterator["Table"]:
        totals = Totals(self.names, lambda frame, name: Table(self, frame).numbers([name])[:, 0])
        last, self.empty_rows = None, 0
        for frame in filter(len, self.frames(texts, rows)):
            if last is not None:
                totals.add(last.frame)
                yield last
            last = Table(self, frame)
        if last is None:
            raise UserValueError(f"Expected rows of data in {self.path}; found none.")
        if len(frame := totals.without_them(last.frame, texts, self.path, self.decimal)):
            yield Table(self, frame)


@dataclass(frozen=True)
class Table:
    file: TableFile
    frame: pd.DataFrame

    def __len__(self) -> int:
        return len(self.frame)

    @cached_property
    def typed(self) -> set[str]:
        """The columns that came as real numbers or truth values, and need no parsing."""
        return {name for name, dtype in self.frame.dtypes.items() if dtype.kind in "biuf"}

    def texts(self, name: str) -> NDArray[Any]:
        """A column's cells as written, without the spaces around them. A missing one is empty."""
        codes, values = pd.factorize(self.frame[name])
        values = values.tolist() if values.dtype.kind == "O" else values
        if getattr(values, "dtype", None) == np.float32:  # an index would give them more digits
            values = values.to_numpy()
        if all(type(each) is str for each in values):  # the usual case, several times as fast
            return np.array([*map(str.strip, values), ""], dtype=object)[codes]
        texts = list(map(as_written, values))
        moments = [i for i, each in enumerate(values) if isinstance(each, datetime.datetime)]
        if any(":" in texts[i] for i in moments):  # then midnight is a time like the others
            for i in moments:
                texts[i] = str(values[i])
        return np.array([*texts, ""], dtype=object)[codes]

    @cached_property
    def written(self) -> dict[str, NDArray[Any]]:
        """Each column's cells as the file has them, though this table has parsed some."""
        whole = self.file.all_rows(self.file.names)
        kept = whole.frame.index.get_indexer(self.frame.index)
        return {name: whole.texts(name)[kept] for name in self.file.names}

    def row_name(self, position: Any) -> str:
        return self.file.row_name(self.frame.index[position])

    def units(self, name: str) -> list[str]:
        """The units in a column's cells, the commonest first, if most have one."""
        if name in self.typed:
            return []
        counts = pd.Series(self.texts(name)).value_counts()
        return units_of(list(counts.index), counts.to_numpy())

    def is_dates(self, name: str) -> bool:
        if name in self.typed:
            return False
        cells = set(self.texts(name)) - {""}
        if all(parse_number(cell, ".") is not None for cell in cells):
            return False
        return all(map(looks_like_date, cells))

    def numbers(
        self,
        names: Sequence[str],
        remedy: str = "",
        rows: NDArray[Any] | None = None,
        finite: bool = True,
    ) -> NDArray[np.float64]:
        """The cells as (rows, columns), with NaN for missing ones. `rows` picks some, in its
        order."""
        picked = slice(None) if rows is None else rows
        if len(names) > len(self) and self.typed.issuperset(names):  # too many to take in turn
            block = self.frame[list(names)].to_numpy(float, copy=True)
            if not np.isinf(block).any():
                return block[picked]
        columns = np.empty((len(names), len(self) if rows is None else len(rows)))
        for name, into in zip(names, columns, strict=True):
            plain = name in self.typed
            values = self.frame[name].to_numpy(float) if plain else self._parsed(name, remedy)
            if finite and np.isinf(values).any():
                raise self.fault(name, np.isinf(values), "a finite number", " Empty the cell.")
            into[:] = values[picked]
        return columns.T

    def _parsed(self, name: str, remedy: str) -> NDArray[np.float64]:
        codes, cells = pd.factorize(self.frame[name])
        values = self._as_numbers(list(cells))
        if None in values:
            values = self._with_more_than_numbers(name, codes, list(cells))
        if bad := [code for code, value in enumerate(values) if value is None]:
            where = np.isin(codes, bad)
            cell_remedy = " Correct it, or empty it if the value is missing."
            raise self.fault(name, where, "a number", remedy if where.mean() > 0.2 else cell_remedy)
        return np.array([*values, np.nan], dtype=float)[codes]

    def _as_numbers(self, cells: list[Any]) -> list[Any]:
        """None for text."""
        written = [cell for cell in cells if isinstance(cell, str)]
        self.file.decimal = self.file.decimal or find_decimal(written, ".")
        return [
            cell
            if isinstance(cell, int | float | np.number | np.bool_)
            else parse_number(as_written(cell), self.file.decimal or ".")
            for cell in cells
        ]

    def _with_more_than_numbers(
        self, name: str, codes: NDArray[Any], cells: list[Any]
    ) -> list[Any]:
        """A column's distinct cells as numbers, though they have its unit, or tell a limit."""
        unit, *others = self.units(name) or [""]
        parts = [(isinstance(cell, str) and parts_of(cell)) or Parts(cell) for cell in cells]

        def rows(chosen: Iterable[object]) -> NDArray[np.bool_]:
            return np.array([*map(bool, chosen), False])[codes]

        if others:
            remedy = " Convert the readings to one unit."
            raise self.fault(name, rows(p.unit in others for p in parts), f"only {unit}", remedy)
        parts = [
            part if part.unit in ("", unit) else Parts(cell)
            for part, cell in zip(parts, cells, strict=True)
        ]
        if any(part.beyond for part in parts) and not self.file.below_limit:
            remedy = (
                " That is a detection limit. To keep such rows, say what a reading below a limit "
                f"counts as: {option('below_limit', 'half')} of it, the limit, or zero. One above "
                "a limit counts as the limit."
            )
            raise self.fault(name, rows(part.beyond for part in parts), "a number", remedy)
        undetected = [is_undetected(part.number) for part in parts]
        if any(undetected) and self.file.below_limit != "zero":
            remedy = (
                " If that is a reading below the detection limit, write the limit, as in <0.5, or "
                f"give {option('below_limit', 'zero')}. If it means missing, empty it."
            )
            raise self.fault(name, rows(undetected), "a number", remedy)
        values = self._as_numbers(
            [0 if is_zero else part.number for part, is_zero in zip(parts, undetected, strict=True)]
        )
        if unit:
            self.file.units[name] = unit
        share = BELOW_LIMIT[self.file.below_limit or "limit"]
        return [
            value * share if part.beyond == "<" and value is not None and value > 0 else value
            for part, value in zip(parts, values, strict=True)
        ]

    def check_header(self) -> None:
        """Refuse a table whose true header lies below rows about the site."""
        if len(self) <= _TOP_ROWS or self.typed:  # a row of names leaves no column of numbers
            return
        top = self.frame.iloc[: _TOP_ROWS + 1, :_TOP_ROWS].map(as_written)
        words = top.map(
            lambda cell: not (cell in MISSING or looks_numeric(cell) or looks_like_date(cell))
        )
        numbers = top.map(looks_numeric)
        names = words.all(axis=1) & (top.nunique(axis=1) == top.shape[1])
        if names.any() and top.shape[1] > 1 and numbers.iloc[-1].mean() >= 0.5:
            row = names.idxmax()
            raise UserValueError(
                f"Expected readings in row {row} of {self.file.path}; found names, such as "
                f"{quoted(top.loc[row], 3)}. If it is the header, give {option('header_row', row)}."
            )

    def fault(
        self, name: str, where: NDArray[np.bool_], expected: str, remedy: str
    ) -> UserValueError:
        row, cell = self.row_name(where.argmax()), self.texts(name)[where.argmax()]
        others = f" {where.sum() - 1:,} more cells are like it." if where.sum() > 1 else ""
        if where[0] and where.sum() == 1 < len(self):
            remedy += f" If that row has the names, give it with {option('header_row')}."
        return UserValueError(
            f"Expected {expected} in column {name!r} of {self.file.path}; found {cell[:60]!r} in "
            f"row {row}.{others}{remedy}"
        )


def in_parts(frame: pd.DataFrame, rows: int | None) -> Iterator[pd.DataFrame]:
    step = rows or max(1, len(frame))
    return (frame.iloc[start : start + step] for start in range(0, len(frame), step))


class FrameFile(TableFile):
    """A data frame from Python, to be read as a file is."""

    def __init__(self, frame: pd.DataFrame) -> None:
        table = frame_table(frame)
        super().__init__(**vars(replace(table.file, most_rows=len(frame))))
        self._frame = table.frame.set_axis(range(1, len(frame) + 1))

    def frames(self, texts: Sequence[str], rows: int | None) -> Iterator[pd.DataFrame]:
        return in_parts(self._frame, rows)


def frame_table(frame: pd.DataFrame) -> Table:
    """A data frame from Python. The named levels of its index are columns too."""
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame, file = frame.reset_index(named) if named else frame, TableFile(Path("the data frame"))
    file.name_columns([tidy(name) for name in frame.columns], frame.shape[1])
    return Table(file, frame.set_axis(file.names, axis=1))


def as_written(cell: Any) -> str:
    """A cell of any type, as a text file would have it."""
    if isinstance(cell, bytes):
        return cell.decode(errors="replace").strip()
    if isinstance(cell, float | np.floating):
        return "" if np.isnan(cell) else str(int(cell)) if float(cell).is_integer() else str(cell)
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return cell.date().isoformat()
    return "" if cell is None else str(cell).strip()
