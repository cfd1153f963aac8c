"""From a user's wide or long table to a frame of times by sensors."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sortweave._arrays import Array
from sortweave._errors import UserValueError
from sortweave._io import InputFile, Options, Table, TableFile, is_our_output, open_table
from sortweave._names import loose, positions_of
from sortweave._notes import notify
from sortweave._tables._bins import Starts, steps_of
from sortweave._tables._calendar import Spelling
from sortweave._tables._channels import channel_and_sensor
from sortweave._tables._codes import FINDS_NO_CODES, coded_cells
from sortweave._tables._columns import SeriesColumns
from sortweave._tables._node_graph import TableNodes
from sortweave._tables._readings import note_far_zeros, read_readings
from sortweave._tables._resampling import averaged, table_of
from sortweave._tables._roles import (
    calendar_columns,
    ignored_columns,
    named_columns,
    names_sensors,
    signal_columns,
    text_columns,
)
from sortweave._tables._series_times import (
    found_times,
    long_tables_sensors,
    row_times,
    rows_on_steps,
    time_cells,
)
from sortweave._tables._times import check_zone
from sortweave._wording import counted, option, quoted

# A column's channel and sensor. A lone channel has no name, and neither has the sensor of a
# covariate that all sensors share.
Key = tuple[str, str]

_MOST_PAIRS_A_ROW = 50
_LONG_SHARE = 0.25  # of the rows repeat a time, at least, in a long table
_MOST_SHOWN = 12
_KEPT_BYTES = 2**31  # the cells are needed again after the fit, to write them as they were


@dataclass(frozen=True)
class SeriesTable:
    table: Table
    columns: SeriesColumns  # with what was found out
    times: list[str]  # the columns that tell the time
    frame: pd.DataFrame  # as the estimators take it
    # For each column of the frame: the table's column that holds it, and its sensor.
    sources: list[str]
    sensors: list[str]
    rows: Array  # for each row of the table, its row in the frame
    spelling: Spelling | None = None  # of further times, as the table's own are written
    # For each of the table's columns that has any, the rows with a code for missing.
    coded: dict[str, pd.Index] = field(default_factory=dict)

    @property
    def covariate_options(self) -> dict[str, Any]:
        """The forecaster's arguments that name the covariates."""
        return {
            "past_covariates": self._covariates(self.columns.past),
            "future_covariates": self._covariates(self.columns.known),
        }

    def _covariates(self, names: Sequence[str]) -> list[Any] | None:
        """The covariates' names, as an estimator knows them."""
        labels = self.frame.columns.get_level_values(0)
        return [labels[self.sources.index(n)] if n in self.sources else n for n in names] or None

    @property
    def is_target(self) -> Array:
        covariates = self.columns.covariates
        labels = self.frame.columns.get_level_values(0)
        return ~np.isin(self.sources, covariates) & ~labels.isin(
            covariates if self.columns.channels else []
        )

    @property
    def nodes(self) -> TableNodes:
        sensors = list(dict.fromkeys(np.array(self.sensors, dtype=object)[self.is_target]))
        file, own = self.table.file, {*self.sources, *self.columns.ignored}
        possible = [name for name in file.names if name in own] if set(sensors) <= own else []
        named = file.has_header or self.columns.sensor is not None
        return TableNodes(sensors, named, (), possible)


def read_series_table(
    path: Path,
    given: SeriesColumns,
    options: Options,
    *,
    fitted: Sequence[str] = (),
    fitted_zone: str | None = None,
    fitted_steps: Starts | None = None,
    notes_times: bool = False,
) -> SeriesTable:
    """`fitted` are a model's sensors, if the columns are those that it remembers."""
    if given.timezone:
        check_zone(given.timezone)
    asked = [*given.time, *given.values, *given.past, *given.known, *given.ignored]
    source = InputFile(path, _KEPT_BYTES)
    file = open_table(source, options, [*asked, *filter(None, [given.sensor]), *fitted])
    # The columns may have been named for another table: a model's, or the one that this came from.
    lenient = bool(fitted) or is_our_output(path)
    columns = _found_in(file, _with_one_time(file, given), lenient)
    table = _whole(file, columns)
    table.check_header()
    taken = {*columns.values, *columns.covariates, *columns.ignored, *fitted, columns.sensor or ""}
    names = columns.time or found_times(table, columns, taken)
    if columns.time_format and not columns.time:  # as numbers, its cells may have lost zeros
        table = _whole(file, columns.model_copy(update={"time": names}))
    if not names and file.empty_rows:  # without times, an empty row is a step without readings
        file.keeps_empty_rows = True
        table = _whole(file, columns)
    if names and notes_times:
        notify(f"Time goes by {quoted(names)}.")
    file.note_empty_rows()
    times = row_times(table, names, columns, columns.timezone or fitted_zone, lenient=lenient)
    if columns.sensor is None and times.index.duplicated().mean() >= _LONG_SHARE:
        columns.sensor = long_tables_sensors(
            table, names, times.index, taken, bool(columns.resample)
        )
    held = _held(table, names, columns, fitted)
    values = read_readings(
        table,
        held,
        columns.missing,
        remedy=f" If that column is no sensor, {option('ignore')} it.",
        covariates=columns.covariates,
        notes_marks=True,
    )
    labels = table.texts(columns.sensor) if columns.sensor else np.zeros(len(table))
    if not fitted and FINDS_NO_CODES not in columns.missing:
        columns.codes = columns.codes or {}
    coded = _without_codes(table, values, held, labels, columns)
    note_far_zeros(values[:, ~np.isin(held, columns.covariates)])
    by_row = pd.DataFrame(values, times.index, held, copy=False)
    if names:
        table, by_row, labels = rows_on_steps(table, by_row, labels, columns.timezone)
    if columns.resample:
        steps, starts = steps_of(by_row.index, columns.resample, fitted_steps)
        (by_row, labels), coded = averaged(by_row, labels, steps, starts), {}
        notify(f"Averaged {counted(len(table), 'row')} into steps of {columns.resample}.")
        cells = time_cells(names, times.spelling, by_row.index)
        names, sensors = list(cells), {columns.sensor: labels} if columns.sensor else {}
        table = table_of(cells | sensors | {name: by_row[name].to_numpy() for name in held}, file)
    if columns.sensor:
        series = _long(table, columns, names, by_row, labels)
    else:
        series = _wide(table, columns, names, by_row)
    return replace(series, spelling=times.spelling, coded=coded)


def _without_codes(
    table: Table, values: Array, held: list[str], sensors: Array, columns: SeriesColumns
) -> dict[str, pd.Index]:
    """Empties the codes for missing among the values, and returns their rows in each column."""
    # The user's own were numbers until they were read.
    coded = np.isnan(values) & table.frame[held].notna().to_numpy() if columns.missing else False
    if columns.codes is not None:
        rows = sensors if columns.sensor else None
        found, columns.codes = coded_cells(values, held, columns.codes, rows)
        values[found] = np.nan
        coded |= found
    coded = np.broadcast_to(coded, values.shape)
    return {held[i]: table.frame.index[coded[:, i]] for i in np.flatnonzero(coded.any(0))}


def _held(
    table: Table, times: list[str], columns: SeriesColumns, fitted: Sequence[str]
) -> list[str]:
    """The columns of readings and covariates. A note names the others that have no role."""
    file, others = table.file, [*times, *columns.ignored, columns.sensor or ""]
    if columns.values:
        held = [*columns.values, *(name for name in columns.covariates if name in file.names)]
        if spare := [name for name in file.names if name not in {*held, *others}]:
            notify(f"Left out {quoted(spare)}: not named by {option('value')}.")
        return held
    if parts := calendar_columns(table, [*others, *columns.covariates, *fitted]):
        notify(
            f"Left out {quoted(parts)}: parts of a date. To read one, name it with "
            f"{option('value')}."
        )
    held = signal_columns(table, [*others, *parts], keep_empty=True)
    needed = {*map(loose, fitted), *map(loose, columns.covariates)}
    words = text_columns(
        table, [name for name in held if loose(name) not in needed], columns.missing
    )
    numeric = [name for name in held if name not in words]
    if words and fitted and numeric:
        notify(f"Left out {quoted(words)}: text.")
    elif words and numeric:
        shown = numeric if len(numeric) <= _MOST_SHOWN else [*numeric[:2], "..."]
        raise UserValueError(
            f"Expected readings in {file.path}; found text in {quoted(words, _MOST_SHOWN)}, such "
            f"as {max(table.texts(words[0])[:100])[:40]!r}. Name the readings with "
            f"{option('value', ','.join(shown))}, or if a column is no sensor, "
            f"{option('ignore')} it. If that text means missing, give {option('missing')}."
        )
    return numeric or held


def _with_one_time(file: TableFile, given: SeriesColumns) -> SeriesColumns:
    """Where we rewrote several columns of times by ISO 8601, only the first is left."""
    names = [part for name in given.time for part in name.split(",")]
    absent = None in positions_of(given.time, file.names) and None in positions_of(
        names, file.names
    )
    rewritten = absent and is_our_output(file.path)
    return given.model_copy(update={"time": names[:1]}) if rewritten else given


def _found_in(file: TableFile, given: SeriesColumns, lenient: bool) -> SeriesColumns:
    """The same columns, with their names as the file spells them."""

    def covariate(name: str) -> str:
        (channel,) = positions_of([name], given.channels)
        return named_columns(file, [name])[0] if channel is None else given.channels[channel]

    def covariates(names: Sequence[str]) -> list[str]:
        lists = ([name] if name in file.names else name.split(",") for name in names)
        return [covariate(name) for each in lists for name in each]

    ignored = given.ignored
    if lenient:
        ignored = [file.names[i] for i in positions_of(ignored, file.names) if i is not None]
    changes = {
        "time": named_columns(file, given.time),
        "sensor": given.sensor and file.find([given.sensor])[0],
        "values": named_columns(file, given.values),
        "past": covariates(given.past),
        "known": covariates(given.known),
        "ignored": ignored_columns(file, ignored),
    }
    return given.model_copy(update=changes)


def _whole(file: TableFile, columns: SeriesColumns) -> Table:
    """Columns that may name sensors are kept as text, so that 001 stays 001."""
    names = [name for name in file.names if name == columns.sensor or names_sensors(name)]
    return file.all_rows([*columns.time, *names])


def _wide(
    table: Table, columns: SeriesColumns, times: list[str], by_row: pd.DataFrame
) -> SeriesTable:
    if not by_row.index.is_monotonic_increasing:
        notify("The rows are not in the order of time, and were read by their times.")
    keys = _keys(table, list(by_row), columns)
    return SeriesTable(
        table=table,
        columns=columns,
        times=times,
        frame=by_row.set_axis(_labels(keys, table.file.has_header), axis=1),
        sources=list(by_row),
        sensors=[sensor for _, sensor in keys],
        rows=np.arange(len(table)),
    )


def _keys(table: Table, names: list[str], columns: SeriesColumns) -> list[Key]:
    if (channels := table.file.channels) > 1:
        size = len(names) // channels
        return [(str(i // size), str(i % size)) for i in range(len(names))]
    if not columns.channels:
        return [("", name) for name in names]
    covariates = columns.covariates
    return [(n, "") if n in covariates else channel_and_sensor(n, columns.channels) for n in names]


def _labels(keys: list[Key], named: bool) -> pd.Index:
    if any(channel for channel, _ in keys):
        return pd.MultiIndex.from_tuples(keys)
    return pd.Index([sensor for _, sensor in keys]) if named else pd.RangeIndex(len(keys))


def _long(
    table: Table, columns: SeriesColumns, names: list[str], by_row: pd.DataFrame, labels: Array
) -> SeriesTable:
    path, column = table.file.path, str(columns.sensor)
    times, held = by_row.index, list(by_row)
    if not names:
        raise UserValueError(
            f"A long table needs times; found none in {path}. Name them with {option('time')}."
        )
    if (labels == "").any():
        raise table.fault(column, labels == "", "a sensor", " Fill it in, or delete the row.")
    places, sensors = sensor_places(labels)
    rows, index = times.factorize(sort=True)
    if (repeated := pd.Index(rows * len(sensors) + places).duplicated()).any():
        at = repeated.argmax()
        raise UserValueError(
            f"Each sensor may have one row for each time; found {labels[at]!r} at {times[at]} "
            f"repeated in row {table.frame.index[at]} of {path}. Average such rows with "
            f"{option('resample')}. If summer time ended then, give the {option('timezone')}."
        )
    if len(index) * len(sensors) > _MOST_PAIRS_A_ROW * len(table):
        raise UserValueError(
            f"The sensors must share their times; found {len(index):,} times for {len(sensors):,} "
            f"sensors in {len(table):,} rows of {path}. Average them into common steps, as with "
            f"{option('resample', '10min')}."
        )
    grid = np.full((len(index), len(held), len(sensors)), np.nan)
    grid[rows, :, places] = by_row.to_numpy()
    keys = [(name if len(held) > 1 else "", sensor) for name in held for sensor in sensors]
    frame = pd.DataFrame(
        grid.reshape(len(index), -1), index.rename(times.name), _labels(keys, True)
    )
    return SeriesTable(
        table=table,
        columns=columns,
        times=names,
        frame=frame,
        sources=[name for name in held for _ in sensors],
        sensors=sensors * len(held),
        rows=rows,
    )


def sensor_places(labels: Array) -> tuple[Array, list[str]]:
    """Each row's sensor as a number, and their names as they are first spelled."""
    codes, spellings = pd.factorize(labels)
    places, _ = pd.factorize(np.array(list(map(loose, spellings)), dtype=object))
    return places[codes], list(spellings[np.unique(places, return_index=True)[1]])
