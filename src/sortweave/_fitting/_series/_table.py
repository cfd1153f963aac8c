"""From a user's wide or long table to a frame of times by sensors."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sortweave._fitting._channels import channel_and_sensor
from sortweave._fitting._columns import listed_columns, node_columns
from sortweave._fitting._node_graph import TableNodes
from sortweave._fitting._readings import read_readings
from sortweave._fitting._series._request import SeriesColumns
from sortweave._fitting._series._time_columns import find_time_columns, in_zone, read_times
from sortweave._io import Options, Table, TableFile, either_number, open_table
from sortweave._names import loose, positions_of, words_of
from sortweave._wording import quoted
from sortweave.estimators import Key
from sortweave.graphs import Array

_SENSOR_WORDS = {
    "sensor",
    "station",
    "site",
    "node",
    "id",
    "location",
    "detector",
    "device",
    "region",
}
_IGNORE = " If that column is no sensor, --ignore it."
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

    def covariates(self, names: Sequence[str]) -> list[Any] | None:
        """As an estimator calls them."""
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


def read_series(
    path: Path, given: SeriesColumns, options: Options, fitted: Sequence[str] = ()
) -> SeriesTable:
    """`fitted` are a model's sensors, if the columns are those that it remembers."""
    asked = [*given.time, *given.values, *given.past, *given.known, *given.ignored]
    file = open_table(path, options, [*asked, *filter(None, [given.sensor]), *fitted])
    columns = _found_in(file, given, lenient=bool(fitted))
    table = _whole(file, columns)
    taken = [*columns.values, *columns.past, *columns.known, *columns.ignored, *fitted]
    names = columns.time or find_time_columns(table, {*taken, columns.sensor or ""})
    if not names and file.empty_rows:  # without times, an empty row is a step without readings
        file = open_table(path, options, [*asked, *fitted])
        file.keeps_empty_rows = True
        table = _whole(file, columns)
    times: pd.Index = pd.RangeIndex(len(table), name="row")
    if names:
        times, columns.day_first = read_times(table, names, columns.day_first)
        unnamed = len(names) > 1 or names[0] in file.unnamed or not file.has_header
        times = times.rename("time" if unnamed else names[0])
        file.notes.append(f"Time goes by {quoted(names)}.")
    else:
        file.notes.append("No column tells the time, so each row is one step.")
    if columns.sensor is None and times.has_duplicates:
        columns.sensor = _sensor_column(table, times, {*taken, *names})
    labels = table.texts(columns.sensor) if columns.sensor else np.zeros(len(table))
    if columns.timezone:
        times = in_zone(times, columns.timezone, labels)
    held = [*columns.values, *(n for n in (*columns.past, *columns.known) if n in file.names)]
    if not columns.values:
        held, _ = node_columns(table, [*names, *columns.ignored, columns.sensor or ""], True)
    covariates = [*columns.past, *columns.known]
    values = read_readings(table, held, columns.missing, _IGNORE, covariates, file.notes)
    if columns.sensor:
        return _long(table, columns, names, times, held, values, labels)
    if not times.is_monotonic_increasing:
        file.notes.append("The rows are not in the order of time, and were read by their times.")
    keys = _keys(table, held, columns)
    frame = pd.DataFrame(values, times, _labels(keys, file.has_header), copy=False)
    return SeriesTable(
        table, columns, names, frame, held, [s for _, s in keys], np.arange(len(table))
    )


def _found_in(file: TableFile, given: SeriesColumns, lenient: bool) -> SeriesColumns:
    """With the names as the file spells them."""

    def found(names: Sequence[str]) -> list[str]:
        return listed_columns(file, names)

    def covariates(names: Sequence[str]) -> list[str]:
        wanted = [
            part for name in names for part in ([name] if name in file.names else name.split(","))
        ]
        channels = positions_of(wanted, given.channels)
        pairs = zip(wanted, channels, strict=True)
        return [found([name])[0] if at is None else given.channels[at] for name, at in pairs]

    ignored = given.ignored
    if lenient:
        ignored = [file.names[i] for i in positions_of(ignored, file.names) if i is not None]
    ignored = found(ignored)
    changes = {
        "time": found(given.time),
        "sensor": given.sensor and file.find([given.sensor])[0],
        "values": found(given.values),
        "past": covariates(given.past),
        "known": covariates(given.known),
        "ignored": ignored + [later for name in ignored for later in file.repeated.get(name, ())],
    }
    return given.model_copy(update=changes)


def _whole(file: TableFile, columns: SeriesColumns) -> Table:
    """Columns that may name sensors are kept as text, so that 001 stays 001."""
    names = [name for name in file.names if name == columns.sensor or _names_sensors(name)]
    return file.whole([*columns.time, *names])


def _names_sensors(heading: str) -> bool:
    words = words_of(heading)
    return bool(_SENSOR_WORDS & set(words)) and set(words) <= {
        *_SENSOR_WORDS,
        "name",
        "unique",
        "code",
    }


def _sensor_column(table: Table, times: pd.Index, taken: set[str]) -> str | None:
    """In a long table, the one that tells the rows of one time apart."""
    if times.duplicated().mean() < 0.25:
        return None
    for name in (name for name in table.file.names if name not in taken | table.typed):
        labels = table.texts(name)
        is_text = np.isnan([either_number(each) for each in set(labels) - {""}]).all()
        distinct = pd.MultiIndex.from_arrays([times, labels]).duplicated().mean() < 0.25
        if (is_text or _names_sensors(name)) and distinct and not table.is_dates(name):
            table.file.notes.append(f"Read it as a long table, whose sensors are in {name!r}.")
            return name
    raise ValueError(
        f"Each time may have one row in {table.file.path}; found {len(times):,} rows for "
        f"{times.nunique():,} times, with {times[times.duplicated().argmax()]} repeated. If it is "
        "a long table, name the sensors' column with --sensor. Otherwise name the --time column, "
        "or delete the repeated rows."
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
    table: Table,
    columns: SeriesColumns,
    names: list[str],
    times: pd.Index,
    held: list[str],
    values: Array,
    labels: Array,
) -> SeriesTable:
    path, column = table.file.path, str(columns.sensor)
    if not names:
        raise ValueError(f"A long table needs times; found none in {path}. Name them with --time.")
    if (labels == "").any():
        raise table.fault(column, labels == "", "a sensor", " Fill it in, or delete the row.")
    places, sensors = sensor_places(labels)
    rows, index = times.factorize(sort=True)
    if (repeated := pd.Index(rows * len(sensors) + places).duplicated()).any():
        at = repeated.argmax()
        raise ValueError(
            f"Each sensor may have one row for each time; found {labels[at]!r} at {times[at]} "
            f"repeated in row {table.frame.index[at]} of {path}. Delete or average such rows. If "
            "summer time ended then, give the --timezone."
        )
    if len(index) * len(sensors) > _MOST_PAIRS_A_ROW * len(table):
        raise ValueError(
            f"The sensors must share their times; found {len(index):,} times for {len(sensors):,} "
            f"sensors in {len(table):,} rows of {path}. Round the times to a common step."
        )
    grid = np.full((len(index), len(held), len(sensors)), np.nan)
    grid[rows, :, places] = values
    keys = [(name if len(held) > 1 else "", sensor) for name in held for sensor in sensors]
    frame = pd.DataFrame(
        grid.reshape(len(index), -1), index.rename(times.name), _labels(keys, True)
    )
    sources = [name for name in held for _ in sensors]
    return SeriesTable(table, columns, names, frame, sources, sensors * len(held), rows)


def sensor_places(labels: Array) -> tuple[Array, list[str]]:
    """Each row's sensor as a number, and their names as they are first spelled."""
    codes, spellings = pd.factorize(labels)
    places, _ = pd.factorize(np.array(list(map(loose, spellings)), dtype=object))
    return places[codes], list(spellings[np.unique(places, return_index=True)[1]])
