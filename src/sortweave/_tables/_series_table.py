"""A series as a frame of times by sensors, with the way back to the user's own table."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from sortweave._arrays import Array
from sortweave._errors import UserValueError
from sortweave._io import Table
from sortweave._names import positions_of
from sortweave._notes import notify
from sortweave._quantities import Key, column_name
from sortweave._tables._calendar import Spelling
from sortweave._tables._channels import channel_and_sensor
from sortweave._tables._columns import SeriesColumns
from sortweave._tables._node_graph import TableNodes
from sortweave._tables._rows import RawRows, Rows, sensor_places
from sortweave._wording import option, quoted

_MOST_PAIRS_A_ROW = 50
_ROUND_STEPS = ("1s", "10s", "1min", "5min", "10min", "15min", "30min", "1h", "6h", "1D", "7D")


@dataclass(frozen=True)
class SeriesTable:
    raw: RawRows  # what it was made from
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


def absent_keys(fitted: Sequence[Key], keys: Sequence[Key]) -> list[Key]:
    """A model's sensors that these lack, which count as having no readings. None do where these
    seem to be another network's, or under other names, which is left to be refused."""
    places = positions_of(map(column_name, fitted), list(map(column_name, keys)))
    absent = [key for key, place in zip(fitted, places, strict=True) if place is None and key[1]]
    found = len(places) - places.count(None)
    if not absent or not found or (len(keys) > found and len(absent) > found):
        return []
    notify(f"Found nothing for {quoted(map(column_name, absent))}, so it has no readings here.")
    return absent


def wide_table(rows: Rows, raw: RawRows, times: list[str], fitted: Sequence[Key]) -> SeriesTable:
    columns = raw.columns
    table, by_row = rows.table, rows.readings
    if not by_row.index.is_monotonic_increasing:
        notify("The rows are not in the order of time, and were read by their times.")
    keys = wide_keys(table, list(by_row), columns)
    if absent := absent_keys(fitted, keys) if table.file.has_header else []:
        headings = ["_".join(filter(None, key[::-1])) for key in absent]
        by_row, keys = by_row.reindex(columns=[*by_row, *headings]), keys + absent
    return SeriesTable(
        raw=raw,
        table=table,
        columns=columns,
        times=times,
        frame=by_row.set_axis(_labels(keys, table.file.has_header), axis=1),
        sources=list(by_row),
        sensors=[sensor for _, sensor in keys],
        rows=np.arange(len(table)),
    )


def wide_keys(table: Table, names: list[str], columns: SeriesColumns) -> list[Key]:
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


def long_table(given: Rows, raw: RawRows, names: list[str], fitted: Sequence[Key]) -> SeriesTable:
    columns = raw.columns
    table, by_row, labels = given.table, given.readings, given.sensors
    path, times, held = table.file.path, by_row.index, list(by_row)
    places, sensors = sensor_places(labels)
    rows, index = times.factorize(sort=True)
    if (repeated := pd.Index(rows * len(sensors) + places).duplicated()).any():
        at = repeated.argmax()
        raise UserValueError(
            f"Each sensor may have one row for each time; found {labels[at]!r} at {times[at]} "
            f"repeated in row {table.row_name(at)} of {path}. Average such rows with "
            f"{option('resample')}. If summer time ended then, give the {option('timezone')}."
        )
    rule = _common_step(times, places) if len(sensors) > 1 and not columns.resample else None
    if rule or len(index) * len(sensors) > _MOST_PAIRS_A_ROW * len(table):
        raise UserValueError(
            f"The sensors must share their times; found {len(index):,} times for {len(sensors):,} "
            f"sensors in {len(table):,} rows of {path}. Average them into common steps, as with "
            f"{option('resample', rule or '10min')}."
        )
    has_channels = len(held) > 1 or any(channel and sensor for channel, sensor in fitted)
    channels = held if has_channels else [""]
    absent = absent_keys(fitted, [(c, s) for c in channels for s in sensors])
    sensors += _further([sensor for _, sensor in absent], sensors)
    held += _further([channel for channel, _ in absent if channel], held)
    grid = np.full((len(index), len(held), len(sensors)), np.nan)
    grid[rows, : by_row.shape[1], places] = by_row.to_numpy()
    keys = [(name if has_channels else "", sensor) for name in held for sensor in sensors]
    frame = pd.DataFrame(
        grid.reshape(len(index), -1), index.rename(times.name), _labels(keys, True)
    )
    return SeriesTable(
        raw=raw,
        table=table,
        columns=columns,
        times=names,
        frame=frame,
        sources=[name for name in held for _ in sensors],
        sensors=sensors * len(held),
        rows=rows,
    )


def _common_step(times: pd.Index, sensors: Array) -> str | None:
    """If each sensor keeps a clock of its own, a step in which each has a reading."""
    if not isinstance(times, pd.DatetimeIndex) or 2 * times.nunique() <= len(times):
        return None
    order = times.argsort()
    rising = pd.Series(times[order])
    steps, own = rising.drop_duplicates().diff(), rising.groupby(sensors[order]).diff().median()
    if not steps.median() < 0.75 * own or steps.min() == steps.median():  # they may take turns
        return None
    return next((rule for rule in _ROUND_STEPS if pd.Timedelta(rule) >= 0.99 * own), "MS")


def _further(names: list[str], own: list[str]) -> list[str]:
    names = list(dict.fromkeys(names))
    return [n for n, place in zip(names, positions_of(names, own), strict=True) if place is None]
