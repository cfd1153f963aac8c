"""A series' rows on their way from the file to its frame, and the ways in which they are joined."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from sortweave._arrays import Array
from sortweave._io import Table, TableFile
from sortweave._names import check_distinct, plainly
from sortweave._notes import notify
from sortweave._tables._calendar import Spelling
from sortweave._tables._columns import SeriesColumns
from sortweave._wording import counted


@dataclass(frozen=True)
class Rows:
    table: Table
    readings: pd.DataFrame  # by their times, with a column for each of the table's that holds any
    sensors: Array  # all alike in a wide table
    channels: Array  # all alike, unless the table has a column of them

    def __getitem__(self, kept: Array) -> Self:
        table = Table(self.table.file, self.table.frame[kept])
        return type(self)(table, self.readings[kept], self.sensors[kept], self.channels[kept])

    @property
    def sources(self) -> Array:
        """A number for each row's sensor and channel."""
        channels, names = pd.factorize(self.channels)
        return pd.factorize(self.sensors)[0] * len(names) + channels

    @property
    def slots(self) -> Array:
        """The same with its time."""
        sources = self.sources
        return pd.factorize(self.readings.index.factorize()[0] * (sources.max() + 1) + sources)[0]


@dataclass(frozen=True)
class RawRows:
    """A table's distinct rows, before any are joined or resampled."""

    rows: Rows
    columns: SeriesColumns  # with what was found out
    times: list[str]  # the columns that tell the time
    spelling: Spelling | None
    carried: dict[str, str]  # the columns that pass through to the output, with their kind
    taken: set[str]  # the columns that have a role already, and so cannot tell the time


def sensor_places(labels: Array) -> tuple[Array, list[str]]:
    """Each row's sensor as a number, and their names as they are most often spelled."""
    codes, spellings = pd.factorize(labels)
    places, _ = pd.factorize(np.array(list(map(plainly, spellings)), dtype=object))
    commonest = pd.Series(np.bincount(codes)).groupby(places).idxmax()
    return places[codes], list(spellings[commonest.to_numpy(int)])


def as_usually_spelled(labels: Array) -> Array:
    places, names = sensor_places(labels)
    return np.array(names, object)[places]


def without_repeats(rows: Rows, unlike: Sequence[str] = ()) -> Rows:
    """Rows that repeat exactly count once. They may differ in the columns `unlike`."""
    slots = rows.slots
    if slots.max() + 1 == len(slots):
        return rows
    cells = rows.table.frame.drop(columns=list(unlike))
    repeated = cells.set_axis(range(cells.shape[1]), axis=1).assign(slot=slots).duplicated()
    if not repeated.any():
        return rows
    notify(
        f"Passed over {counted(int(repeated.sum()), 'exact repeat')} of earlier rows, such as row "
        f"{rows.table.row_name(repeated.argmax())}."
    )
    return rows[~repeated.to_numpy()]


class _Pick(NamedTuple):
    """Where a column of a regrouped table has its cells from."""

    column: str
    rows: Array  # -1 for none


class Regrouped(TableFile):
    """Stands in for a table of which several rows make one."""

    def __init__(self, source: Table, groups: Array, picks: dict[str, _Pick]) -> None:
        file = source.file
        units = {name: file.units[c] for name, (c, _) in picks.items() if c in file.units}
        super().__init__(file.path, list(picks), file.unnamed, file.has_header, units=units)
        self.source, self.picks, self.decimal = source, picks, file.decimal
        self._index = source.frame.index[np.unique(groups, return_index=True)[1]]

    def row_name(self, number: int) -> str:
        return self.source.file.row_name(number)

    def all_rows(self, texts: Sequence[str]) -> Table:
        return self.of(self.written_source().frame)

    def written_source(self) -> Table:
        file = self.source.file
        return Table(file, file.all_rows(file.names).frame.loc[self.source.frame.index])

    def of(self, frame: pd.DataFrame) -> Table:
        return Table(self, self.gathered(frame).set_axis(self._index))

    def gathered(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The columns that come from those of this frame, which has the source's rows."""
        frame = frame.reset_index(drop=True)
        columns = {
            name: frame[column].reindex(rows).reset_index(drop=True)
            for name, (column, rows) in self.picks.items()
            if column in frame
        }
        return pd.DataFrame(columns)


def _pick(table: Table, column: str, groups: Array, among: Array | None = None) -> _Pick:
    """From each group its last row that has a cell there, or else its last."""
    candidates = np.arange(len(table)) if among is None else np.flatnonzero(among)
    filled = candidates[table.frame[column].notna().to_numpy()[candidates]]
    rows = np.full(groups.max() + 1, -1)
    for some in (candidates, filled):
        np.maximum.at(later := np.full_like(rows, -1), groups[some], some)
        rows = np.where(later < 0, rows, later)
    return _Pick(column, rows)


def _regrouped(rows: Rows, file: Regrouped, groups: Array) -> Rows:
    firsts = np.unique(groups, return_index=True)[1]
    readings = file.gathered(rows.readings).set_axis(rows.readings.index[firsts])
    return Rows(file.of(rows.table.frame), readings, rows.sensors[firsts], rows.channels[firsts])


def side_by_side(rows: Rows) -> Rows:
    """Files with other columns share a time's row, unless they contradict one another."""
    table, slots = rows.table, rows.slots
    by_slot = rows.readings.groupby(slots)
    if slots.max() + 1 == len(slots) or (by_slot.min() < by_slot.max()).any(axis=None):
        return rows
    picks = {name: _pick(table, name, slots) for name in table.file.names}
    return _regrouped(rows, Regrouped(table, slots, picks), slots)


class ByChannel(Regrouped):
    """A table with a column of channels, as one with a column for each."""

    shared: list[str]  # the columns of the times and the sensors
    key: str  # that of the channels
    columns: dict[str, list[str]]  # each channel's readings

    def as_given(self, cells: pd.DataFrame, adds_rows: bool) -> pd.DataFrame:
        """Back in the source's layout. `cells` has this table's rows under their positions, and
        perhaps more. With `adds_rows`, a cell that the source has no row for gets one."""
        written = self.written_source()
        own = pd.DataFrame({name: written.texts(name) for name in written.file.names})
        shared = [name for name in self.shared if name in cells]
        own, parts = own.drop(columns=set(self.shared) - set(shared)), []
        sensors = cells[self.shared[-1]]
        for channel, names in self.columns.items():
            origins = pd.Series(self.picks[names[0]].rows).reindex(cells.index, fill_value=-1)
            kept = origins >= 0
            if adds_rows:
                kept |= (cells[names] != "").any(axis=1) & sensors.isin(sensors[kept])
            part = own.reindex(origins[kept], fill_value="")
            part.loc[part.index < 0, self.key] = channel
            for name in [*shared, *names]:
                part[self.picks[name].column] = cells[name][kept].to_numpy()
            parts.append(
                part.set_axis(pd.MultiIndex.from_arrays([kept.to_numpy().nonzero()[0], part.index]))
            )
        found = pd.concat(parts)
        return found.sort_index(level=0 if len(found) > len(own) else 1)


def by_channel(
    rows: Rows, *, times: list[str], sensor: str, key: str, flags: list[str], counters: list[str]
) -> tuple[Rows, list[str]]:
    """The rows with a column for each channel, in the order of time; and the columns of flags."""
    table, held = rows.table, list(rows.readings)
    places, channels = sensor_places(rows.channels)
    keys = pd.DataFrame(
        {
            "time": rows.readings.index.factorize(sort=True)[0],
            "sensor": sensor_places(rows.sensors)[0],
        }
    )
    keys["turn"] = keys.groupby(["time", "sensor", places]).cumcount()  # repeats stay apart
    groups = keys.groupby(list(keys)).ngroup().to_numpy()
    picks = {name: _pick(table, name, groups) for name in [*times, sensor, *counters]}
    columns, flagging = dict[str, list[str]](), []
    for place, channel in enumerate(channels):
        columns[channel] = [f"{channel} {name}" if len(held) > 1 else channel for name in held]
        own_flags = [f"{channel}_{name}" for name in flags]
        check_distinct([*picks, *columns[channel]], f"The columns, and the channels in {key!r},")
        for name, column in zip([*columns[channel], *own_flags], [*held, *flags], strict=True):
            picks[name] = _pick(table, column, groups, places == place)
        flagging += own_flags
    file = ByChannel(table, groups, picks)
    file.shared, file.key, file.columns = [*times, sensor], key, columns
    found = _regrouped(rows, file, groups)
    return replace(found, channels=np.zeros(len(found.table))), flagging
