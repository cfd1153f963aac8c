"""A new table, read as the folder's first one was, and brought under its headings."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from sortweave._arrays import Array
from sortweave._daily._archive import Archive, Form, text_column
from sortweave._daily._merging import Merged, merged
from sortweave._errors import UserValueError
from sortweave._io import InputFile, Options, TableFile, parse_number
from sortweave._names import positions_of
from sortweave._tables import (
    FILE,
    SHEET,
    Fitted,
    RawRows,
    SeriesColumns,
    is_spelled_so,
    read_rows,
    time_cells,
)
from sortweave._time import Clock
from sortweave._wording import option, quoted

_THOUSANDS = ".,' \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"


class NewRows(NamedTuple):
    tables: Sequence[Path] | TableFile
    # These two say how the tables differ from the first.
    flags: dict[str, Any]
    options: Options
    replaces: bool  # whether a value takes the place of a stored one that differs
    allows_gap: bool  # whether the rows may lie far from the stored ones

    def merged_into(self, stored: Archive, fitted: Fitted, clock: Clock) -> Merged:
        new = _read(self.tables, stored, fitted, self.flags, self.options)
        if stored.form.columns.resample:
            return merged(stored, new, None, replaces=self.replaces)
        _check_steps(new.times, clock)
        return merged(stored, new, clock, replaces=self.replaces)


def _check_steps(times: pd.Index, clock: Clock) -> None:
    if (off := clock.lie_between_steps(times)).any():
        raise UserValueError(
            f"Expected times on the folder's steps of {clock}; found {times[off.argmax()]} "
            "between two steps. Correct such rows. If the logger's step has changed, check all "
            f"the tables into a new folder with {option('resample')}."
        )


def _read(
    tables: Sequence[Path] | TableFile,
    stored: Archive,
    fitted: Fitted,
    flags: dict[str, Any],
    options: Options,
) -> Archive:
    """The result has the stored headings, then any new ones. Its form is that of both together."""
    form = stored.form
    if not form.times:
        raise UserValueError(
            "New rows need times, to find their place; this folder's table had none. Number or "
            "date the rows, and check that table into a new folder."
        )
    given = {key: each for key, each in vars(options).items() if each is not None}
    try:
        raw = read_rows(
            tables,
            _columns_for(stored, flags),
            Options(**form.options | given),
            fitted=replace(fitted, times=form.times),
        )
        headings = _headings(raw, stored)
    except UserValueError:
        _refuse_marks(tables)
        raise
    cells = {headings[n]: each for n, each in raw.rows.table.written.items() if n in headings}
    times = _like(raw.rows.readings.index, stored.times, raw)
    cells |= _times_as_stored(raw, stored, times)
    marks = raw.rows.table.file.decimal or ".", form.decimal or "."
    for name in raw.rows.readings:
        if name not in raw.rows.table.typed or marks[0] != marks[1]:
            cells[headings[name]] = _with_decimal(cells[headings[name]], *marks)
    for name in form.columns.keys:
        cells[name] = _as_spelled_before(cells[name], stored.cells[name].unique().to_pylist())
    empty = np.full(len(times), "", object)
    names = dict.fromkeys([*stored.names, *cells])
    table = pa.table({name: text_column(cells.get(name, empty)) for name in names})
    return Archive(table, times, _joint_form(form, raw, headings, given))


def _refuse_marks(tables: Sequence[Path] | TableFile) -> None:
    for path in [] if isinstance(tables, TableFile) else filter(Path.is_file, tables):
        if b"verdict" in InputFile(path).start(200).lower():
            raise UserValueError(f"{path} holds marks. Give it with {option('marks')}.") from None


def _columns_for(stored: Archive, flags: dict[str, Any]) -> SeriesColumns:
    """What was no reading stays none, though a few rows could not tell. Files follow one another,
    unless their names told the sensors from the start."""
    form = stored.form
    for name in flags.keys() & {"resample", "channels", "quantities", "limits", "past", "known"}:
        if flags[name] != getattr(form.columns, name):
            raise UserValueError(
                f"All of a folder's rows have the same {option(name)}, which `check` set; found "
                "another. Leave it out."
            )
    roles = {*form.times, *form.readings, *form.columns.keys}
    others = [name for name in [*stored.names, FILE, SHEET] if name not in roles]
    columns = form.columns.changed_by(flags)
    return columns.model_copy(update={"ignored": [*columns.ignored, *others]})


def _headings(raw: RawRows, stored: Archive) -> dict[str, str]:
    """The stored heading for each of the new table's, but for its times."""
    form, file = stored.form, raw.rows.table.file
    if not raw.times:
        raise UserValueError(
            f"New rows need times; found none in {file.path}. Name them with {option('time')}."
        )
    if len(raw.columns.keys) != len(form.columns.keys):
        expected = "a column for each sensor"
        if form.columns.keys:
            expected = f"a long table, with {quoted(form.columns.keys)}"
        raise UserValueError(
            f"Expected {expected}, as in the first table; found another layout in {file.path}. "
            "Export it as that one was."
        )
    headings = dict(zip(raw.columns.keys, form.columns.keys, strict=True))
    names = [name for name in file.names if name not in {*raw.times, *headings}]
    for name, place in zip(names, positions_of(names, stored.names), strict=True):
        own = name if place is None else stored.names[place]
        is_reading = name in raw.rows.readings
        has_other_role = own in {*form.readings, *form.times, *form.columns.keys}
        # Such as the row numbers that pandas writes, or what follows a last separator.
        is_spare = place is None and name in file.unnamed
        if is_reading or not (has_other_role or is_spare):
            headings[name] = own
    readings = [headings[name] for name in raw.rows.readings]
    further = [name for name in readings if name not in form.readings]
    if further == readings:
        raise UserValueError(
            f"Expected some of {quoted(form.readings)} in {file.path}; found {quoted(readings)}. "
            "If those are new sensors of this network, give them together with an earlier one."
        )
    if further and form.columns.sensor and len(form.readings) == 1:
        raise UserValueError(
            f"Expected readings in {form.readings[0]!r} alone, as in the first table; found "
            f"{quoted(further)} too in {file.path}. Leave it out with {option('ignore')}."
        )
    return headings


def _like(times: pd.Index, stored: pd.Index, raw: RawRows) -> pd.Index:
    def kind(index: pd.Index) -> str:
        if not isinstance(index, pd.DatetimeIndex):
            return "numbers"
        return f"dates {'without' if index.tz is None else 'with'} a zone"

    if kind(times) != kind(stored):
        raise UserValueError(
            f"The folder's times are {kind(stored)}; found {kind(times)} in "
            f"{raw.rows.table.file.path}. Write them as the first table did."
        )
    zone = getattr(stored, "tz", None)
    return (times.tz_convert(zone) if zone else times).rename(stored.name)


def _times_as_stored(raw: RawRows, stored: Archive, times: pd.Index) -> dict[str, Array]:
    """So that cleaned.csv has one spelling, though a spreadsheet has given this table another."""
    names, table, spelling = stored.form.times, raw.rows.table, stored.spelling
    alike = len(names) == len(raw.times)
    if spelling and not (alike and is_spelled_so(spelling, times, table, raw.times)):
        return time_cells(names, spelling, times)
    if not alike or (raw.spelling and not spelling):
        first = " ".join(stored.cells[name][-1].as_py() for name in names)
        raise UserValueError(
            f"Expected times written like {first!r}, as in the first table; found "
            f"{table.texts(raw.times[0])[0]!r} in {table.file.path}. Write them so."
        )
    return {name: table.written[own] for name, own in zip(names, raw.times, strict=True)}


def _with_decimal(cells: Array, own: str, stored: str) -> Array:
    """With the stored decimal mark, and none for thousands, which could be taken for one."""

    def written(cell: str) -> str:
        if parse_number(cell, own) is not None:
            cell = "".join(each for each in cell if each == own or each not in _THOUSANDS)
        return cell.replace(own, stored)

    codes, distinct = pd.factorize(cells)
    return np.array(list(map(written, distinct)), object)[codes]


def _as_spelled_before(cells: Array, earlier: list[str]) -> Array:
    codes, names = pd.factorize(cells)
    places = positions_of(names, earlier, several=True)
    spelled = [name if i is None else earlier[i] for name, i in zip(names, places, strict=True)]
    return np.array(spelled, object)[codes]


def _joint_form(form: Form, raw: RawRows, headings: dict[str, str], given: dict[str, Any]) -> Form:
    """Whatever it takes to read the new cells again is kept."""
    file = raw.rows.table.file
    readings = [headings[name] for name in raw.rows.readings]
    carried = {headings[name]: kind for name, kind in raw.carried.items() if name in headings}
    learned = {"missing": list(dict.fromkeys(raw.columns.missing)), "states": raw.columns.states}
    columns = form.columns.model_copy(update=learned)
    changes = {
        "columns": columns,
        "options": form.options | {key: given[key] for key in given.keys() & {"below_limit"}},
        "readings": list(dict.fromkeys([*form.readings, *readings])),
        "carried": carried | form.carried,
        "unnamed": sorted({*form.unnamed, *file.unnamed}),
    }
    return form.model_copy(update=changes)
