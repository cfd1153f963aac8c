"""One column of a series, as the tests look at it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sortweave._arrays import Array
from sortweave._quantities import Counter, Quantity
from sortweave._series import Series


@dataclass(frozen=True, eq=False)
class Column:
    place: int  # among the channels by the sensors
    readings: Array  # for each step
    quantity: Quantity
    times: Array | None

    @cached_property
    def signal(self) -> Array:
        """For each step, what is tested: a counter's rise, and any other column's reading."""
        if isinstance(self.quantity, Counter):
            return self.quantity.encode(self.readings[:, None], self.times)[:, 0, 0]
        return self.readings

    @cached_property
    def steps(self) -> Array:
        """Those that have a signal. The arrays below are for these, so a gap ends no run."""
        return np.flatnonzero(~np.isnan(self.signal))

    @cached_property
    def values(self) -> Array:
        return self.signal[self.steps]

    @cached_property
    def changes(self) -> Array:
        """From the value before. The first is NaN."""
        return self.quantity.difference(self.values, np.append(np.nan, self.values)[:-1])

    @cached_property
    def repeats(self) -> Array:
        """Whether the reading is the one before once more."""
        return self.values == 0 if isinstance(self.quantity, Counter) else self.changes == 0

    @cached_property
    def runs(self) -> Array:
        """The start and the stop of each run of equal values, however short, as (runs, 2)."""
        edges = np.append(np.flatnonzero(self.changes != 0), len(self.values))
        return np.stack([edges[:-1], edges[1:]], 1)


def is_gauge(quantity: Quantity) -> bool:
    """Whether it catches something in a few steps, and nothing in most."""
    return quantity.adds_up and quantity.jumps


def column_of(series: Series, place: int) -> Column:
    channel, sensor = divmod(place, series.places.shape[1])
    quantity = series.quantities[channel, sensor]
    times = series.wall_times() if getattr(quantity, "schedule", None) else None
    return Column(place, series.values[:, channel, sensor].copy(), quantity, times)


def columns_of(series: Series, without: Array | None = None) -> Iterator[Column]:
    """One at a time, since a long series' would fill the memory. `without` is (steps, columns)."""
    for place in range(series.places.size):
        column = column_of(series, place)
        if without is not None:
            column.readings[without[:, place]] = np.nan
        yield column


def peer_groups(series: Series) -> Array:
    """A number for each column. Those that share one are of one channel and one kind."""
    kinds = np.unique(series.quantities.where(lambda each: each.kind), return_inverse=True)[1]
    kinds = kinds.reshape(series.places.shape)
    return (kinds + (kinds.max() + 1) * np.arange(len(kinds))[:, None]).ravel()
