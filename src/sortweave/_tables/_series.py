"""From a user's wide or long table to a frame of times by sensors."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sortweave._io import Options, Table, TableFile, open_table
from sortweave._names import loose, positions_of
from sortweave._tables._channels import channel_and_sensor
from sortweave._tables._columns import SeriesColumns
from sortweave._tables._node_graph import TableNodes
from sortweave._tables._readings import read_readings
from sortweave._tables._roles import (
    ignored_columns,
    named_columns,
    names_sensors,
    row_counter,
    sensor_column,
    signal_columns,
    time_columns,
)
from sortweave._tables._times import check_zone, in_zone, read_times
from sortweave._wording import option
from sortweave.graphs import Array

# A column's channel and sensor. A lone channel has no name, and neither has the sensor of a
# covariate that all sensors share.
Key = tuple[str, str]

_MOST_PAIRS_A_ROW = 50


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

    @property
    def notes(self) -> list[str]:
        return self.table.file.notes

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
        covariates = [*self.columns.past, *self.columns.known]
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
        return TableNodes(sensors, named, self.notes, (), possible)


def read_series_table(
    path: Path,
    given: SeriesColumns,
    options: Options,
    *,
    fitted: Sequence[str] = (),
    fitted_zone: str | None = None,
) -> SeriesTable:
    """`fitted` are a model's sensors, if the columns are those that it remembers."""
    if given.timezone:
        check_zone(given.timezone)
    asked = [*given.time, *given.values, *given.past, *given.known, *given.ignored]
    file = open_table(path, options, [*asked, *filter(None, [given.sensor]), *fitted])
    columns = _found_in(file, given, lenient=bool(fitted))
    table, covariates = _whole(file, columns), [*columns.past, *columns.known]
    taken = {*columns.values, *covariates, *columns.ignored, *fitted, columns.sensor or ""}
    names = columns.time or time_columns(table, taken) or row_counter(table, taken)
    if not names and file.empty_rows:  # without times, an empty row is a step without readings
        file = open_table(path, options, [*asked, *fitted])
        file.keeps_empty_rows = True
        table = _whole(file, columns)
    times: pd.Index = pd.RangeIndex(len(table), name="row")
    if names:
        zone = columns.timezone or fitted_zone
        times, columns.day_first = read_times(table, names, day_first=columns.day_first, zone=zone)
        unnamed = len(names) > 1 or names[0] in file.unnamed or not file.has_header
        times = times.rename("time" if unnamed else names[0])
    else:
        file.notes.append("No column tells the time, so each row is one step.")
    if columns.sensor is None and times.has_duplicates:
        columns.sensor = sensor_column(table, times, {*taken, *names})
    labels = table.texts(columns.sensor) if columns.sensor else np.zeros(len(table))
    if columns.timezone:
        times = in_zone(times, columns.timezone, labels)
    held = [*columns.values, *(name for name in covariates if name in file.names)]
    if not columns.values:
        others = [*names, *columns.ignored, columns.sensor or ""]
        held = signal_columns(table, others, keep_empty=True)
    remedy = f" If that column is no sensor, {option('ignore')} it."
    values = read_readings(
        table, held, columns.missing, remedy=remedy, covariates=covariates, notes=file.notes
    )
    by_row = pd.DataFrame(values, times, held, copy=False)
    if columns.sensor:
        return _long(table, columns, names, by_row, labels)
    return _wide(table, columns, names, by_row)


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
    return file.whole([*columns.time, *names])


def _wide(
    table: Table, columns: SeriesColumns, times: list[str], by_row: pd.DataFrame
) -> SeriesTable:
    if not by_row.index.is_monotonic_increasing:
        table.file.notes.append(
            "The rows are not in the order of time, and were read by their times."
        )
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
    covariates = (*columns.past, *columns.known)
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
        raise ValueError(
            f"A long table needs times; found none in {path}. Name them with {option('time')}."
        )
    if (labels == "").any():
        raise table.fault(column, labels == "", "a sensor", " Fill it in, or delete the row.")
    places, sensors = sensor_places(labels)
    rows, index = times.factorize(sort=True)
    if (repeated := pd.Index(rows * len(sensors) + places).duplicated()).any():
        at = repeated.argmax()
        raise ValueError(
            f"Each sensor may have one row for each time; found {labels[at]!r} at {times[at]} "
            f"repeated in row {table.frame.index[at]} of {path}. Delete or average such rows. If "
            f"summer time ended then, give the {option('timezone')}."
        )
    if len(index) * len(sensors) > _MOST_PAIRS_A_ROW * len(table):
        raise ValueError(
            f"The sensors must share their times; found {len(index):,} times for {len(sensors):,} "
            f"sensors in {len(table):,} rows of {path}. Round the times to a common step."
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
