"""Resampling irregular readings into regular steps, each column as its quantity says."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sortweave._arrays import Array
from sortweave._io import Table, TableFile
from sortweave._names import loose
from sortweave._notes import notify
from sortweave._quantities import (
    Amount,
    Column,
    Counter,
    Declared,
    Key,
    Level,
    Quantity,
    State,
    column_name,
    find_quantities,
    pack_quantity,
    unpack_quantity,
    wall_times,
)
from sortweave._tables._columns import SeriesColumns
from sortweave._tables._states import words_for
from sortweave._wording import counted, option, quoted


class RawColumn(NamedTuple):
    """One column of the frame before it is resampled, in the order of time."""

    name: str
    channel: str
    quantity: Quantity
    readings: Array
    times: pd.DatetimeIndex
    steps: Array  # that each reading falls in
    stored: dict[str, Any] | None  # what the screen found when a model was fitted


# For each column, it gives the readings to resample, and what a model is to store.
Screen = Callable[[Sequence[RawColumn]], list[tuple[Array, dict[str, Any]]]]


@dataclass(frozen=True)
class FileColumns:
    """A table's readings before they are resampled. Each of its columns holds one column of the
    frame for each sensor; a wide table counts as having one sensor."""

    by_row: pd.DataFrame
    sensors: Array  # of each row
    wide_keys: list[Key] | None
    columns: SeriesColumns
    fitted: bool  # whether a model remembers the quantities
    screen: Screen | None

    def declared(self) -> Declared:
        """What the user gave, and the states in words, which the estimators are to know too."""
        if self.fitted:
            return Declared()
        lone = self.wide_keys is None and self.by_row.shape[1] == 1
        heading = self.by_row.columns[0] if lone else ""
        declared = Declared(self.columns.quantities, self.columns.limits, heading)
        if declared.quantities or declared.limits:
            self._found(declared)  # refuses what cannot be
        if not self.columns.states:
            return declared
        sources = product(self.by_row, self._rows_of_sensors)
        states = {
            column_name(key): State.kind
            for key, source, kind in zip(
                self._keys, sources, declared.kinds(self._keys, heading), strict=True
            )
            if not kind and words_for(self.columns.states, *source)
        }
        return replace(declared, quantities=self.columns.quantities | states)

    def resampled(
        self, steps: Array, starts: pd.DatetimeIndex
    ) -> tuple[pd.DataFrame, Array, Declared]:
        """A row for each step and sensor, the sensor of each row, and what the columns then
        measure. `steps` has the place of each given row among the `starts`."""
        declared, names = self.declared(), list(map(column_name, self._keys))
        if self.fitted:
            packed = self._stored(self.columns.resampled_as)
            quantities = [unpack_quantity(each) if each else Level() for each in packed]
        else:
            quantities = self._found(declared)
            found = zip(names, quantities, strict=True)
            self.columns.resampled_as = {
                name: pack_quantity(each) for name, each in found if not isinstance(each, Level)
            }
        kept = zip(self._screened(quantities, steps), self._readings, strict=True)
        bins = [(readings, steps[rows]) for readings, (_, rows) in kept]
        values = np.stack(
            [q.resampled(*each, len(starts)) for q, each in zip(quantities, bins, strict=True)], 1
        )
        self._note(quantities, bins)
        sensors = np.array(list(self._rows_of_sensors), object)
        values = values.reshape(len(starts), -1, len(sensors)).swapaxes(1, 2)
        index = starts.repeat(len(sensors)).rename(self.by_row.index.name)
        by_row = pd.DataFrame(values.reshape(len(index), -1), index, self.by_row.columns)
        kinds = {
            name: _kind_in_steps(each, starts)
            for name, each in zip(names, quantities, strict=True)
            if not isinstance(each, Level)
        }
        declared = replace(declared, quantities={**self.columns.quantities, **kinds})
        return by_row, np.tile(sensors, len(starts)), declared

    def _stored(self, by_name: Mapping[str, dict[str, Any]]) -> list[dict[str, Any] | None]:
        stored = {loose(name): each for name, each in by_name.items()}
        first = self.by_row.columns[0]  # a new table may have only one of a model's channels
        names = map(column_name, self._keys)
        return [stored.get(loose(name)) or stored.get(loose(f"{first} {name}")) for name in names]

    def _screened(self, quantities: list[Quantity], steps: Array) -> list[Array]:
        if self.screen is None:
            return [readings for readings, _ in self._readings]
        stored, times = (
            self._stored(self.columns.screened_by if self.fitted else {}),
            self.by_row.index,
        )
        columns = [
            RawColumn(column_name(key), key[0], quantity, readings, times[rows], steps[rows], own)
            for key, quantity, (readings, rows), own in zip(
                self._keys, quantities, self._readings, stored, strict=True
            )
        ]
        kept, found = zip(*self.screen(columns), strict=True)
        if not self.fitted:
            self.columns.screened_by = dict(zip(map(column_name, self._keys), found, strict=True))
        return list(kept)

    @cached_property
    def _rows_of_sensors(self) -> dict[str, Array]:
        """Each in the order of time."""
        order = self.by_row.index.argsort(kind="stable")
        rows = pd.Series(order).groupby(self.sensors[order]).indices
        return {sensor: order[rows[sensor]] for sensor in pd.unique(self.sensors)}

    @cached_property
    def _keys(self) -> list[Key]:
        channels = list(self.by_row) if self.by_row.shape[1] > 1 else [""]
        return self.wide_keys or [(c, s) for c in channels for s in self._rows_of_sensors]

    @cached_property
    def _readings(self) -> list[tuple[Array, Array]]:
        """For each key, its readings and their rows."""
        matrix = self.by_row.to_numpy()
        return [(each[rows], rows) for each in matrix.T for rows in self._rows_of_sensors.values()]

    def _found(self, declared: Declared) -> list[Quantity]:
        times = wall_times(self.by_row.index)
        columns = [
            Column.of(x, None if times is None else times[rows]) for x, rows in self._readings
        ]
        return find_quantities(columns, self._keys, declared, Declared(heading=declared.heading))

    def _note(self, quantities: list[Quantity], bins: list[tuple[Array, Array]]) -> None:
        ways: dict[str, dict[str, None]] = {}
        for quantity, (channel, sensor) in zip(quantities, self._keys, strict=True):
            name = channel or (sensor if self.wide_keys else self.by_row.columns[0])
            ways.setdefault(quantity.resampling, {})[name] = None
        rows = f"{counted(len(self.by_row), 'row')} into steps of {self.columns.resample}"
        if list(ways) == [Level.resampling]:
            notify(f"Averaged {rows}.")
            return
        parts = [f"the {way} of {quoted(names)}" for way, names in ways.items()]
        notify(f"Resampled {rows}: {'; '.join(parts)}. {option('quantities')} changes that.")
        sums = (each for q, each in zip(quantities, bins, strict=True) if isinstance(q, Amount))
        if short := sum(_short_steps(*each) for each in sums):
            notify(
                f"Readings are missing within {counted(short, 'sum')}, which may be too low. To "
                "allow for them, fill the table before you resample it."
            )


def _short_steps(readings: Array, steps: Array) -> int:
    counts = np.bincount(steps[~np.isnan(readings)])
    counts = counts[counts > 0]
    return int((counts < np.median(counts)).sum()) if len(counts) else 0


def _kind_in_steps(quantity: Quantity, starts: pd.DatetimeIndex) -> str:
    """The last value of a total that starts again within each step is an amount."""
    if isinstance(quantity, Counter) and quantity.schedule:
        periods = quantity.schedule.periods(starts.tz_localize(None).to_numpy())
        if np.diff(periods).all():
            return Amount.kind
    return quantity.kind


class _Averages(TableFile):
    frame: pd.DataFrame

    def all_rows(self, texts: Sequence[str]) -> Table:
        return Table(self, self.frame)


def table_of(columns: dict[str, Array], like: TableFile) -> Table:
    """A table that stands in for the file's, when its rows are no longer the file's."""
    file = _Averages(like.path, list(columns), has_header=like.has_header)
    file.frame = pd.DataFrame(columns)
    return file.whole()
