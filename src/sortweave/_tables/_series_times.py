"""The times of a series' table: which columns tell them, and which rows lie on its steps."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from sortweave._arrays import Array
from sortweave._errors import UserValueError
from sortweave._io import Table
from sortweave._notes import held_notes, notify
from sortweave._tables._calendar import Spelling, Times
from sortweave._tables._columns import SeriesColumns
from sortweave._tables._keys import LONG_SHARE
from sortweave._tables._numeric_times import STEPS
from sortweave._tables._roles import row_counter, time_columns
from sortweave._tables._rows import Rows
from sortweave._tables._times import (
    in_zone,
    is_spelled_so,
    is_time_of_day,
    joined_cells,
    read_times,
)
from sortweave._tables._unnamed_times import (
    check_not_turned,
    counting_column,
    period_advice,
    time_advice,
)
from sortweave._wording import counted, option


def time_texts(times: pd.Index) -> Array:
    return (times.astype(str) if isinstance(times, pd.DatetimeIndex) else times).to_numpy()


def time_cells(names: list[str], spelling: Spelling | None, times: pd.Index) -> dict[str, Array]:
    """Times as the table's own time columns would have them, or else in one by ISO 8601."""
    if spelling is None:
        return {names[0]: time_texts(times)}
    cells = (np.asarray(each).astype(str).astype(object) for each in spelling(times))
    return dict(zip(names, cells, strict=True))


def found_times(table: Table, columns: SeriesColumns, taken: set[str]) -> list[str]:
    check_not_turned(table)
    names = time_columns(table, taken)
    if names and not is_time_of_day(table.texts(names[0])[0]):
        return names
    if not names and columns.time_format:
        return [name for name in table.file.names if name not in taken][:1]
    if not names and (counter := row_counter(table, taken)):
        return counter
    if not columns.time_format and (advice := time_advice(table, taken)):
        raise UserValueError(
            f"No heading of {table.file.path} names the dates, but {advice} If those are "
            f"readings, name all such with {option('value')}."
        )
    return names or counting_column(table, taken)


def row_times(
    table: Table,
    names: list[str],
    columns: SeriesColumns,
    zone: str | None,
    *,
    lenient: bool,
    counts_steps: bool,
) -> Times:
    """With `lenient`, the format may be another table's, and is dropped if it does not fit. With
    `counts_steps`, numbers are never dates."""
    file = table.file
    if not names:
        notify("No column tells the time, so each row is one step.")
        return Times(pd.RangeIndex(len(table), name="row"))
    read = partial(read_times, table, names, day_first=columns.day_first, zone=zone)
    format = columns.time_format or (STEPS if counts_steps and len(names) == 1 else None)
    try:
        times = read(format=format)
    except ValueError:
        if not (lenient and format):
            raise
        times = read()
    columns.day_first = times.day_first
    unnamed = len(names) > 1 or names[0] in file.unnamed or not file.has_header
    return times._replace(index=times.index.rename("time" if unnamed else names[0]))


def spelling_of(
    table: Table, names: list[str], columns: SeriesColumns, times: pd.Index
) -> Spelling | None:
    """For some rows whose `times` were read with all the others, and may be too few to tell."""
    dated = isinstance(times, pd.DatetimeIndex)
    with held_notes(), suppress(UserValueError):
        found = row_times(
            table,
            names,
            columns.model_copy(),
            columns.timezone,
            lenient=True,
            counts_steps=not dated,
        )
        if found.spelling and is_spelled_so(found.spelling, times, table, names):
            return found.spelling
    return None


def refuse_repeated_times(rows: Rows, names: list[str], taken: set[str]) -> None:
    """For a table that has no column of sensors, and is not to be averaged."""
    table, times = rows.table, rows.readings.index
    if times.duplicated().mean() < LONG_SHARE:
        return
    advice = period_advice(table, names, taken) or time_advice(table, taken, names)
    repeated = joined_cells(table, names)[times.duplicated().argmax()]
    sentences = [
        f"Each time may have one row in {table.file.path}; found {len(times):,} rows for "
        f"{times.nunique():,} times, with {repeated!r} repeated.",
        advice,
        f"If it is a long table, name the sensors' column with {option('sensor')}. Otherwise name "
        f"all the {option('time')} columns, or average such rows with {option('resample')}.",
    ]
    raise UserValueError(" ".join(filter(None, sentences)))


def rows_on_steps(rows: Rows, zone: str | None) -> Rows:
    """The rows in their zone, without the empty ones off the steps, such as a logger's events."""
    empty, times = rows.readings.isna().all(axis=1).to_numpy(), rows.readings.index
    stray = empty & _off_steps(times, ~empty) if empty.any() and not empty.all() else empty & False
    if zone:
        zoned = in_zone(times, zone, rows.sources)
        if (skipped := zoned.isna() & ~empty).any():
            raise UserValueError(
                f"Expected times of {zone}; found {times[skipped.argmax()]}, which the start of "
                "summer time skipped there. If the logger has no summer time, leave "
                f"{option('timezone')} out."
            )
        rows, stray = replace(rows, readings=rows.readings.set_axis(zoned)), stray | zoned.isna()
    if empty.any():
        slots = pd.Index(rows.slots)
        stray |= empty & (slots.isin(slots[~empty]) | slots.duplicated())
    if not stray.any():
        return rows
    notify(
        f"Passed over {counted(int(stray.sum()), 'row')} with no reading and no step of its own, "
        f"such as row {rows.table.row_name(stray.argmax())}."
    )
    return rows[~stray]


def _off_steps(times: pd.Index, read: Array) -> Array:
    """Which times lie between the usual steps of those that were `read`."""
    dated = isinstance(times, pd.DatetimeIndex)
    counts = ((times - times[0]) / pd.Timedelta(days=1) if dated else times).to_numpy(float)
    own = np.unique(counts[read])
    step = np.median(np.diff(own)) if len(own) > 2 else 0
    if not step or (dated and step > 27):  # months differ in length
        return np.zeros(len(times), bool)
    steps = (counts - own[(own.searchsorted(counts) - 1).clip(0)]) / step
    return np.abs(steps - np.rint(steps)) > 0.2
