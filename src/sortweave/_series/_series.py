"""The one form in which all the series jobs hold readings."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from sortweave._arrays import Array
from sortweave._notes import notify
from sortweave._quantities import Column, Declared, Level, Quantities, find_quantities, wall_times
from sortweave._series._layout import Layout, gathered
from sortweave._series._user_table import UserTable
from sortweave._time import Clock, Timeline, as_times
from sortweave._wording import counted, option, quoted

_MOST_LISTED = 12


@dataclass(frozen=True, eq=False)
class Series:
    """A user's readings, with what each column means and where each row lies in time.

    It is made once, where a table comes in. Parts and variants of it are derived without parsing.
    """

    given: UserTable
    layout: Layout
    places: Array  # the table's column for each channel and sensor, or -1
    times: pd.Index  # of the table's rows
    timeline: Timeline
    quantities: Quantities

    @classmethod
    def of(
        cls,
        given: UserTable,
        layout: Layout | None = None,
        clock: Clock | None = None,
        quantities: Quantities | None = None,
    ) -> Self:
        """By default the layout and the clock are the table's own, and not a fitted model's; and
        every column is a level."""
        layout, times = layout or Layout.of(given), as_times(given.index, clock and clock.tzinfo)
        if clock:
            given, times = _while_open(given, times, clock)
        places = layout.places(given)
        quantities = quantities or Quantities.levels(places.shape)
        return cls(given, layout, places, times, Timeline.of(times, clock), quantities)

    @classmethod
    def of_values(
        cls,
        values: Array,
        layout: Layout,
        timeline: Timeline,
        times: pd.Index,
        quantities: Quantities,
    ) -> Self:
        """From stored (steps, channels, sensors), and the `times` of the steps that have a row."""
        cells, matrix = layout.cells.ravel(), values.reshape(len(values), -1)
        if not np.array_equal(cells, np.arange(len(layout.keys))):
            matrix = matrix[:, cells.argsort()[(cells < 0).sum() :]]
        matrix = matrix if len(times) == len(values) else matrix[timeline.steps]
        keys = [(channel, sensor) for channel, sensor in layout.keys]
        labels = pd.Index(layout.column_names) if layout.named else None
        given = UserTable(matrix, keys, times, labels, None, None, np.arange(len(keys)))
        series = cls(given, layout, layout.cells, times, timeline, quantities)
        vars(series)["values"] = values  # which spares a copy of a long record
        return series

    def with_found_quantities(self, given: Declared) -> Self:
        """What is not given is found from the readings."""
        keys, order = self.layout.keys, self.time_order
        times, places = wall_times(self.times[order]), self.layout.columns(self.given)
        columns = [Column.of(self.matrix[order, place], times) for place in places]
        found = find_quantities(columns, keys, given, self.given.declared)
        return replace(self, quantities=Quantities.of(found, self.layout.cells))

    def wall_times(self, ahead: int = 0) -> Array | None:
        """Each step's time as the quantities take it, and that of so many steps after the last."""
        return wall_times(self.timeline.times(0, self.timeline.size + ahead))

    @property
    def matrix(self) -> Array:
        """The readings in the table's own rows and columns."""
        return self.given.matrix

    @cached_property
    def values(self) -> Array:
        """The readings as (steps, channels, sensors), with NaN at the steps that have no row."""
        return self.on_steps(self.matrix)

    @property
    def targets(self) -> Array:
        """The same without the covariates."""
        return self.values[:, : len(self.layout.targets)]

    @property
    def rows_with_readings(self) -> int:
        return int((~np.isnan(self.matrix)).any(1).sum())

    def on_steps(self, matrix: Array) -> Array:
        """Numbers for the table's cells, laid out as `values` are."""
        values = np.full((self.timeline.size, *self.places.shape), np.nan)
        values[self.timeline.steps] = gathered(matrix, self.places)
        return values

    def on_rows(self, values: Array) -> Array:
        """The reverse of `on_steps`."""
        return self.in_columns(values[self.timeline.steps])[0]

    def in_columns(self, values: Array) -> tuple[Array, Array]:
        """Rows of the first channels as a matrix, and which of the table's columns it has."""
        places = self.places[: values.shape[1]].ravel()
        order = places.argsort()[(places < 0).sum() :]
        return values.reshape(len(values), -1)[:, order], places[order]

    def take(self, rows: Array) -> Self:
        given, timeline = self.given.take(rows), self.timeline.take(rows)
        return replace(self, given=given, times=self.times[rows], timeline=timeline)

    def in_time_order(self) -> Self:
        return self if self.times.is_monotonic_increasing else self.take(self.time_order)

    @property
    def time_order(self) -> Array:
        return self.timeline.steps.argsort()

    def with_matrix(self, matrix: Array) -> Self:
        return replace(self, given=replace(self.given, matrix=matrix))

    def on_clock(self, clock: Clock) -> Self:
        """The same readings on a model's clock, which may have opening hours."""
        if clock == self.timeline.clock:
            return self
        given, times = _while_open(self.given, self.times, clock)
        return replace(self, given=given, times=times, timeline=Timeline.of(times, clock))

    def row_labels(self) -> pd.Index:
        """The rows' times, as the kind of index that the table has."""
        return self.given.like_index(self.times)

    def step_labels(self, start: int = 0, stop: int | None = None) -> pd.Index:
        """The same for these steps, which may lie beyond the last."""
        return self.given.like_index(self.timeline.times(start, stop))

    def to_table(self) -> Any:
        """A new frame or array of the readings, for the user's own code."""
        return self.given.wrap(self.matrix.copy(), self.row_labels())

    def summary(self) -> str:
        layout, timeline = self.layout, self.timeline
        text = counted(len(layout.sensors), "sensor")
        if len(layout.targets) > 1:
            text += f" of {len(layout.targets)} channels"
        text += f", {counted(len(self.matrix), 'row')}"
        if timeline.clock.dated:
            first, last = timeline.times()[[0, -1]].astype(str)
            text += f" at steps of {timeline.clock}, from {first} to {last}"
        missing = np.isnan(self.matrix[:, layout.target_columns(self.given)]).mean()
        return f"{text}; {missing:.1%} of their cells are missing. {self.measures()}".strip()

    def measures(self) -> str:
        """What the columns measure, as a sentence; nothing if each is a level without limits."""
        by_quantity = self.layout.grouped(self.quantities)
        plain = by_quantity.pop(str(Level()), None)
        parts = [f"{quoted(names, 4)}: {quantity}" for quantity, names in by_quantity.items()]
        if not parts:
            return ""
        if len(parts) > _MOST_LISTED:
            parts[_MOST_LISTED:] = ["the report lists the others"]
        elif plain:
            parts.append("the others are levels")
        return (
            f"Quantities: {'; '.join(parts)}. Correct any with {option('quantities')} and "
            f"{option('limits')}."
        )


def _while_open(given: UserTable, times: pd.Index, clock: Clock) -> tuple[UserTable, pd.Index]:
    """The rows within a clock's opening hours. Times of another kind stay, to be refused."""
    alike = isinstance(times, pd.DatetimeIndex) and (times.tz is None) == (clock.zone is None)
    if not alike or not 0 < (closed := clock.closed(times)).sum() < len(times):
        return given, times
    notify(f"Passed over {counted(int(closed.sum()), 'row')} outside the fitted opening hours.")
    return given.take(~closed), times[~closed]
