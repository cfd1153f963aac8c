"""A quantity says what the networks see of a column, how estimates come back, how readings are
resampled, and how an error is measured.

Readings are (steps, columns), for columns of one quantity. `times` has each step's time on the wall
clock as datetime64, or is None. Estimates have a first axis for the point estimate and then its
quantiles, whose `levels` start with 0.5 for the point.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sortweave._arrays import Array

Limits = tuple[float | None, float | None]


@dataclass(frozen=True)
class Quantity:
    """It behaves as a level. The fields of each kind are part of the stored format."""

    low: float | None = None
    high: float | None = None
    given_limits: Limits = (None, None)  # the ends that the user set, and that were not inferred

    kind: ClassVar[str]
    resampling: ClassVar[str] = "mean"

    @property
    def width(self) -> int:
        """The signals that the networks see for each column."""
        return 1

    @property
    def adds_up(self) -> bool:
        """Whether its signal is so much for each step, so that the total matters."""
        return False

    @property
    def jumps(self) -> bool:
        """Whether a lone jump of any size may be real, as a cloudburst is."""
        return False

    def encode(self, readings: Array, times: Array | None) -> Array:
        """The signals, as (steps, width, columns). No step depends on a later one."""
        return readings[:, None]

    def decode(self, signals: Array, levels: Array) -> Array:
        """From estimates of (levels, ..., width, columns) to (levels, ..., columns)."""
        return self.within_limits(signals[..., 0, :])

    def filled(self, signals: Array, levels: Array, readings: Array, times: Array | None) -> Array:
        """The readings, with estimates in their gaps. There are signals for each step."""
        return np.where(np.isnan(readings), self.decode(signals, levels), readings)

    def continued(
        self, signals: Array, levels: Array, readings: Array, times: Array | None, origins: Array
    ) -> Array:
        """Forecasts of (levels, origins, horizon, columns). `times` go on to the last of them."""
        return self.decode(signals, levels)

    def difference(self, a: Array, b: Array) -> Array:
        """How far `a` lies above `b`. Its size is the error of an estimate."""
        return a - b

    def deviations(self, readings: Array) -> Array:
        """How far each reading of (..., columns) lies from what is usual."""
        return self.difference(readings, self.usual(readings))

    def usual(self, readings: Array) -> Array:
        return self.resampled(readings.ravel(), np.zeros(readings.size, int), 1)

    def beside(self, values: Array, others: Array) -> Array:
        """The values as they are best drawn beside others: a direction, within half a turn."""
        return values

    def between(self, low: Array, values: Array, high: Array) -> Array:
        return (low <= values) & (values <= high)

    def within_limits(self, values: Array) -> Array:
        return values if self.low is self.high is None else np.clip(values, self.low, self.high)

    def resampled(self, readings: Array, bins: Array, count: int) -> Array:
        """One value for each of `count` bins, from one column's readings in the order of time."""
        seen = ~np.isnan(readings)
        filled, places = np.unique(bins[seen], return_inverse=True)
        values = np.full(count, np.nan)
        if len(filled):
            values[filled] = self._of_bins(readings[seen], places)
        return values

    def _of_bins(self, readings: Array, bins: Array) -> Array:
        """No reading is missing, and no bin is empty."""
        return np.bincount(bins, readings) / np.bincount(bins)

    def __str__(self) -> str:
        if self.low is None:
            return self.kind if self.high is None else f"{self.kind}, at most {self.high:g}"
        if self.high is None:
            return f"{self.kind}, at least {self.low:g}"
        return f"{self.kind}, from {self.low:g} to {self.high:g}"


@dataclass(frozen=True)
class Level(Quantity):
    """What has a value at each moment, such as a temperature. A limit that was only inferred gives
    way to readings beyond it, and a skipped range to readings within it."""

    # The range that it jumps across and never lies in, as a flow does when its pump starts.
    skipped: tuple[float, float] | None = None

    kind = "level"

    def filled(self, signals: Array, levels: Array, readings: Array, times: Array | None) -> Array:
        found = signals[..., 0, :]
        if self != Level():
            ends = np.stack([_held(readings), _held(readings[::-1])[::-1]])
            found = self._possible(found, ends)
        return np.where(np.isnan(readings), found, readings)

    def continued(
        self, signals: Array, levels: Array, readings: Array, times: Array | None, origins: Array
    ) -> Array:
        latest = readings[(origins - np.arange(1, 4)[:, None]).clip(0)]
        return self._possible(signals[..., 0, :], latest[:, :, None])

    def _possible(self, values: Array, nearby: Array) -> Array:
        if self.skipped:
            low, high = self.skipped
            nearer_end = np.where(values < (low + high) / 2, low, high)
            is_skipped = ~((low < nearby) & (nearby < high)).all(0)
            values = np.where(is_skipped & (low < values) & (values < high), nearer_end, values)
        return self._within_limits_or(values, nearby)

    def _within_limits_or(self, values: Array, nearby: Array) -> Array:
        """Or as far beyond them as all the readings along the first axis of `nearby` lie."""
        if self.low is not None:
            lowest = np.fmin(self.low, nearby.max(0)) if self.given_limits[0] is None else self.low
            values = np.maximum(values, lowest)
        if self.high is not None:
            top = np.fmax(self.high, nearby.min(0)) if self.given_limits[1] is None else self.high
            values = np.minimum(values, top)
        return values

    def __str__(self) -> str:
        if not self.skipped:
            return super().__str__()
        return f"{super().__str__()}, not between {self.skipped[0]:g} and {self.skipped[1]:g}"


def _held(readings: Array) -> Array:
    """The latest reading at each step."""
    steps = np.where(np.isnan(readings), 0, np.arange(len(readings))[:, None])
    return np.take_along_axis(readings, np.maximum.accumulate(steps), 0)


@dataclass(frozen=True)
class Amount(Quantity):
    """So much in each step, such as rain or a count of passengers."""

    low: float | None = 0.0
    intermittent: bool = False  # most steps have none

    kind = "amount"
    resampling = "sum"

    @property
    def adds_up(self) -> bool:
        return True

    @property
    def jumps(self) -> bool:
        return self.intermittent

    def usual(self, readings: Array) -> Array:
        return Level().usual(readings)

    def _of_bins(self, readings: Array, bins: Array) -> Array:
        return np.bincount(bins, readings)


@dataclass(frozen=True)
class Direction(Quantity):
    """An angle. Its limits are one full turn apart, and a band runs upward around the circle from
    its lower end, which is the larger number if the band holds north."""

    low: float = 0.0
    high: float = 360.0

    kind = "direction"
    resampling = "mean direction"

    @property
    def turn(self) -> float:
        return self.high - self.low

    @property
    def width(self) -> int:
        return 2

    @property
    def jumps(self) -> bool:
        return True

    def encode(self, readings: Array, times: Array | None) -> Array:
        angles = readings * (2 * np.pi / self.turn)
        return np.stack([np.cos(angles), np.sin(angles)], 1)

    def decode(self, signals: Array, levels: Array) -> Array:
        cosines, sines = signals[..., 0, :], signals[..., 1, :]
        angle, length = np.arctan2(sines[0], cosines[0]), np.hypot(sines[0], cosines[0])
        # Where a signal falls as the angle rises, its low quantile tells of the angle's high one.
        mirrored = np.isclose(levels[:, None], 1 - levels)
        opposite = np.where(mirrored.any(1), mirrored.argmax(1), np.arange(len(levels)))
        across = np.zeros(cosines.shape)
        for signal, slope in ((cosines, -np.sin(angle)), (sines, np.cos(angle))):
            across += np.abs((np.where(slope > 0, signal, signal[opposite]) - signal[0]) * slope)
        # A small error across the vector turns it by across / length. As the vector shrinks, the
        # quantile tends to that of a direction about which nothing is known.
        widest = (2 * levels - 1).reshape(-1, *[1] * angle.ndim) * np.pi
        turned = widest * np.arctan2(across * np.pi / 2, length * np.abs(widest)) * 2 / np.pi
        return self._from_radians(angle + turned)

    def difference(self, a: Array, b: Array) -> Array:
        return (a - b + self.turn / 2) % self.turn - self.turn / 2

    def beside(self, values: Array, others: Array) -> Array:
        return others + self.difference(values, others)

    def between(self, low: Array, values: Array, high: Array) -> Array:
        return (values - low) % self.turn <= (high - low) % self.turn

    def within_limits(self, values: Array) -> Array:
        return (values - self.low) % self.turn + self.low

    def _of_bins(self, readings: Array, bins: Array) -> Array:
        cosines, sines = (np.bincount(bins, each) for each in self.encode(readings, None).T)
        return self._from_radians(np.arctan2(sines, cosines))

    def _from_radians(self, angles: Array) -> Array:
        # Rounding keeps a hair west of north from becoming 360.
        return self.within_limits((angles * (self.turn / 2 / np.pi)).round(9))


@dataclass(frozen=True)
class State(Quantity):
    """One of a few values, such as a pump's on and off."""

    states: tuple[float, ...] = (0.0, 1.0)  # rising

    kind = "state"
    resampling = "most frequent value"

    @property
    def width(self) -> int:
        return len(self.states) if len(self.states) > 2 else 1

    @property
    def jumps(self) -> bool:
        return True

    def encode(self, readings: Array, times: Array | None) -> Array:
        """Of more than two states, none lies between the others, so each has its own signal."""
        if self.width == 1:
            return readings[:, None]
        is_in = readings[:, None] == np.array(self.states)[:, None]
        return np.where(np.isnan(readings)[:, None], np.nan, is_in)

    def decode(self, signals: Array, levels: Array) -> Array:
        if self.width == 1:
            return self.within_limits(signals[..., 0, :])
        states, shares = np.array(self.states), signals[0].clip(1e-9)
        point = states[shares.argmax(-2)]
        # A state is possible as far as its highest quantile says.
        shares = (shares + signals.max(0).clip(0)).cumsum(-2)
        ends = [states[(shares >= level * shares[..., -1:, :]).argmax(-2)] for level in levels]
        sides = np.sign(levels - 0.5).reshape(-1, *[1] * point.ndim)
        found = point + sides * (sides * (np.stack(ends) - point)).clip(0)
        return np.where(np.isnan(signals[..., 0, :]), np.nan, self.within_limits(found))

    def difference(self, a: Array, b: Array) -> Array:
        """A wrong state is an error of 1."""
        return np.sign(a - b)

    def within_limits(self, values: Array) -> Array:
        states = np.array(self.states)
        nearest = states[np.searchsorted((states[1:] + states[:-1]) / 2, values)]
        return np.where(np.isnan(values), np.nan, nearest)

    def _of_bins(self, readings: Array, bins: Array) -> Array:
        states, codes = np.unique(readings, return_inverse=True)
        counts = np.zeros((bins.max() + 1, len(states)))
        np.add.at(counts, (bins, codes), 1)
        return states[counts.argmax(1)]

    def __str__(self) -> str:
        return f"state, one of {', '.join(f'{each:g}' for each in self.states)}"
