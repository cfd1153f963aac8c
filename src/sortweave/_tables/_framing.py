"""From a series' rows to its frame of times by sensors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from sortweave._quantities import Declared
from sortweave._tables._bins import Starts, steps_of
from sortweave._tables._calendar import Spelling
from sortweave._tables._carried import (
    CHOSEN_READINGS,
    COUNTER,
    FLAG,
    carried_into_steps,
    flags_and_counters,
)
from sortweave._tables._codes import FINDS_NO_CODES, coded_cells
from sortweave._tables._columns import SeriesColumns
from sortweave._tables._readings import note_far_zeros
from sortweave._tables._resampling import FileColumns, Screen, table_of
from sortweave._tables._rows import (
    RawRows,
    Rows,
    by_channel,
)
from sortweave._tables._series_table import Key, SeriesTable, long_table, wide_keys, wide_table
from sortweave._tables._series_times import (
    refuse_repeated_times,
    time_cells,
)
from sortweave._tables._states import as_words


@dataclass(frozen=True)
class Fitted:
    """What a model knows of the tables that it takes."""

    keys: Sequence[Key]  # none, if its columns have no names
    dated: bool
    zone: str | None
    steps: Starts | None
    times: Sequence[str] = ()  # the columns that told the time before, if that is known

    @classmethod
    def of(cls, keys: Sequence[Sequence[str]], clock: Any) -> Self:
        """From a model's columns and its clock."""
        zone = clock.zone if isinstance(clock.zone, str) else None
        return cls([(c, s) for c, s in keys], clock.dated, zone, clock.covering)

    @property
    def names(self) -> list[str]:
        return [name for name in dict.fromkeys(name for key in self.keys for name in key) if name]


def series_table(
    raw: RawRows, fitted: Fitted | None = None, screen: Screen | None = None
) -> SeriesTable:
    """The rows as a frame, without codes for missing, and perhaps resampled."""
    rows, columns, names, carried = raw.rows, raw.columns, raw.times, raw.carried
    if not (columns.sensor or columns.resample):
        refuse_repeated_times(rows, names, raw.taken)
    if columns.sensor and columns.channel:
        rows, carried = _by_channel(rows, names, columns.sensor, columns.channel, carried)
    if not fitted and FINDS_NO_CODES not in columns.missing:
        columns.codes = columns.codes or {}
    rows, coded = _without_codes(rows, columns)
    wide = None if columns.sensor else wide_keys(rows.table, list(rows.readings), columns)
    measured = FileColumns(rows.readings, rows.sensors, wide, columns, bool(fitted), screen)
    if columns.resample:
        steps = fitted.steps if fitted else None
        rows, names, declared = _resampled(
            rows, names, raw.spelling, measured, carried=carried, fitted=steps
        )
        coded = {}
    else:
        declared = measured.declared()
    keys = fitted.keys if fitted else ()
    series = (long_table if columns.sensor else wide_table)(rows, raw, names, keys)
    declared.attach_to(series.frame)
    headings = [str(name) for name in series.frame.columns.get_level_values(0)]
    if chosen := flags_and_counters(series.frame, headings):
        series.frame.attrs[CHOSEN_READINGS] = list(dict.fromkeys(headings[i] for i in chosen))
    return replace(series, spelling=raw.spelling, coded=coded)


def _by_channel(
    rows: Rows, names: list[str], sensor: str, channel: str, carried: dict[str, str]
) -> tuple[Rows, dict[str, str]]:
    flags, counters = ([n for n in carried if carried[n] == kind] for kind in (FLAG, COUNTER))
    rows, flags = by_channel(
        rows, times=names, sensor=sensor, key=channel, flags=flags, counters=counters
    )
    return rows, dict.fromkeys(flags, FLAG) | dict.fromkeys(counters, COUNTER)


def _without_codes(rows: Rows, columns: SeriesColumns) -> tuple[Rows, dict[str, pd.Index]]:
    """The rows with NaN for the codes for missing, and where each column of the table has one."""
    table, held, values = rows.table, list(rows.readings), rows.readings.to_numpy()
    coded = np.zeros(values.shape, bool)
    if columns.codes is not None:
        sensors = rows.sensors if columns.sensor else None
        coded, columns.codes = coded_cells(values, held, columns.codes, sensors)
    if coded.any():
        values = np.where(coded, np.nan, values)
        rows = replace(rows, readings=pd.DataFrame(values, rows.readings.index, held, copy=False))
    note_far_zeros(values[:, ~np.isin(held, columns.covariates)])
    if columns.missing:  # the user's own codes were cells until they were read
        coded |= np.isnan(values) & table.frame[held].notna().to_numpy()
    return rows, {held[i]: table.frame.index[coded[:, i]] for i in np.flatnonzero(coded.any(0))}


def _resampled(
    rows: Rows,
    names: list[str],
    spelling: Spelling | None,
    measured: FileColumns,
    *,
    carried: dict[str, str],
    fitted: Starts | None,
) -> tuple[Rows, list[str], Declared]:
    """The rows of a table that stands in for the user's, its columns of times, and what the others
    measure."""
    table, times, columns = rows.table, rows.readings.index, measured.columns
    steps, starts = steps_of(times, str(columns.resample), fitted)
    by_row, sensors, declared = measured.resampled(steps, starts)
    codes, distinct = pd.factorize(rows.sensors)
    shape = len(starts), len(distinct)
    cells = carried_into_steps(table, carried, times, steps * len(distinct) + codes, shape)
    cells |= {n: as_words(by_row[n].to_numpy(), columns.states, n, sensors) for n in by_row}
    own_times = time_cells(names, spelling, by_row.index)
    keys = own_times | ({columns.sensor: sensors} if columns.sensor else {})
    table = table_of(keys | {n: cells[n] for n in table.file.names if n in cells}, table.file)
    return Rows(table, by_row, sensors, np.zeros(len(table))), list(own_times), declared
