"""What is usual for a column. The plain tests take their thresholds from it."""

from typing import NamedTuple, Self

import numpy as np

from sortweave._arrays import Array
from sortweave._check._column import Column, is_gauge
from sortweave._check._runs import lengths_of, runs_of, swings, usual_length
from sortweave._quantities import Counter, Quantity, State

_FEWEST_CHANGES = 10  # with fewer, nothing is known of how a column moves
HABIT = 5  # what a column does so many separate times is its habit, and no sure fault
_COARSE = 2.5
_DRIZZLE = 3.5
_NEAR_ZERO = 0.03  # of the width
_LEAST_COUNT_WIDTH = 0.1  # of the median: whole numbers that vary less are no counts
# Counts have Poisson's noise at least, whose median second difference is 1.65 roots of their mean.
_LEAST_COUNT_NOISE = 1.65 / 3


class Habits(NamedTuple):
    """In the column's units, and in rows. What is not known is NaN, which no size exceeds. The
    fields are part of the stored format.

    A run of equal readings counts once in the quantiles, so a stuck sensor does not set them.
    """

    lowest: float = np.nan  # the quantiles of 0.1%, 2%, 5%, 95%, 98% and 99.9%
    lower: float = np.nan
    low: float = np.nan
    high: float = np.nan
    higher: float = np.nan
    highest: float = np.nan
    resolution: float = np.nan  # the smallest usual change
    change: float = np.nan  # the median one
    jump: float = np.nan  # the change that one in a hundred exceeds
    rare_jump: float = np.nan  # the largest that is a habit
    floor: float = np.nan  # a value at the lower end that it comes back to time and again
    ceiling: float = np.nan
    may_stop: float = 0.0  # 1 if a 0 may mean that a shop was shut or a machine was off
    gap: float = np.nan  # the longest usual one
    swing: float = np.nan  # how far it usually moves while an event would travel; 1 for a gauge
    standstill: float = np.nan  # the longest usual one of a counter
    # These are set later, since they depend on other columns.
    repeats: float = np.nan  # of the longest usual run that is no rest
    dry_rows: float = np.nan  # the most for which it is usually at 0 while its peers are not
    wet_rows: float = np.nan  # and the reverse
    error: float = np.nan  # the usual one of the neighbours' estimate
    error_jump: float = np.nan  # the largest usual change of that error
    calm_error_jump: float = np.nan  # the same, outside floods and storms
    load: float = np.nan  # a large error that comes and goes time and again

    @classmethod
    def of(cls, column: Column, *, within_days: bool) -> Self:
        """`within_days` says that there are several rows a day."""
        gaps = lengths_of(runs_of(np.isnan(column.readings)))
        gap = float(np.quantile(gaps, 0.95, method="lower")) if len(gaps) > HABIT else 0.0
        gap = gap if len(column.steps) else np.nan
        visited, quantity = column.values[column.runs[:, 0]], column.quantity
        if len(visited) <= _FEWEST_CHANGES or isinstance(quantity, State):
            unknown = cls(gap=gap, may_stop=1.0)
            return unknown._replace(floor=0.0, swing=1.0) if is_gauge(column.quantity) else unknown
        levels = np.quantile(visited, [0.001, 0.02, 0.05, 0.95, 0.98, 0.999], method="nearest")
        lowest, lower, low, high, higher, highest = levels.tolist()
        changes = np.sort(np.abs(column.changes[column.runs[1:, 0]]))
        counts = _are_counts(column.values, high - low, quantity)
        return cls(
            *(lowest, lower, low, high, higher, highest),
            resolution=changes[len(changes) // 50],
            change=changes[len(changes) // 2],
            jump=largest_usual(changes, 0.01, 3),
            rare_jump=largest_usual(changes, 0.002, HABIT),
            floor=0.0 if is_gauge(column.quantity) else _habitual(visited[visited <= lower]),
            ceiling=_habitual(visited[visited >= higher]),
            may_stop=float(quantity.adds_up or counts or not within_days),
            gap=gap,
            swing=_usual_swing(column, changes[len(changes) // 2]),
            standstill=_usual_standstill(column),
        )

    @property
    def known(self) -> bool:
        return not np.isnan(self.jump)

    @property
    def is_coarse(self) -> bool:
        """Whether its steps are so few that a sound reading often repeats."""
        return self.change < _COARSE * self.resolution

    @property
    def width(self) -> float:
        """Of the middle nine tenths."""
        return max(self.high - self.low, self.resolution)

    @property
    def drizzle(self) -> float:
        """A few tips of a gauge's bucket."""
        return _DRIZZLE * self.resolution

    def at_rest(self, column: Column, *, alone: bool = True) -> Array:
        """For each run, whether its value is one at which sound readings may stay.

        Those are a floor or a ceiling that is a habit; a gauge's drizzle; and, unless the readings
        jumped there, zero, at which water freezes, and the very ends of the range. A 0 that means
        "shut" counts however it came, but only `alone`: not as an excuse for a whole network.
        """
        values, entries = (each[column.runs[:, 0]] for each in (column.values, column.changes))
        wide = self.is_coarse and alone
        low, high = (self.lower, self.higher) if wide else (self.lowest, self.highest)
        bound = (values <= low) | (values >= high) | self.near_zero(values) | (not self.known)
        gradual = ~(np.abs(entries) > self.jump)
        drizzle = (values <= self.drizzle) & is_gauge(column.quantity)
        stopped = self.has_stopped(values) & alone
        habit = self._is_habit(values, column)
        if self.is_coarse and not alone:  # it comes back to any value near an end, by chance
            limits = np.array([0, column.quantity.low, column.quantity.high], float)
            habit &= bound | np.isin(values, limits)
        return habit | (bound & gradual) | drizzle | stopped

    def _is_habit(self, values: Array, column: Column) -> Array:
        limits = column.quantity.given_limits
        return np.isin(values, np.array([self.floor, self.ceiling, *limits], float))

    def near_zero(self, values: Array) -> Array:
        return np.abs(values) <= _NEAR_ZERO * self.width

    def has_stopped(self, values: Array) -> Array:
        return (values == 0) & bool(self.may_stop or self.floor == 0)

    def resting(self, column: Column) -> Array:
        """For each of a column's values, whether it lies in a rest so sure that no estimate should
        be held against it: one that is a habit, or zero at the lower end of the range."""
        lengths, values = lengths_of(column.runs), column.values[column.runs[:, 0]]
        freezes = (
            self.near_zero(values) & (values <= self.lower) & self.at_rest(column, alone=False)
        )
        lasts = (lengths > 2) | ((values == 0) & (self.floor == 0))
        return ((self._is_habit(values, column) | freezes) & lasts).repeat(lengths)

    def may_be_stuck(self, column: Column) -> Array:
        """For each run, whether it would be odd if it lasted. Even a drizzle ends."""
        if is_gauge(column.quantity):
            return column.values[column.runs[:, 0]] != 0
        return ~self.at_rest(column)

    def with_repeats(self, column: Column) -> Self:
        """The column is without its frozen rows, so that those do not seem usual."""
        repeats = lengths_of(column.runs)[self.may_be_stuck(column)] - 1
        known = len(repeats) >= 2 * _FEWEST_CHANGES
        usual = max(usual_length(repeats), np.sort(repeats)[-HABIT]) if known else np.nan
        return self._replace(repeats=float(usual))


def largest_usual(rising: Array, share: float, events: int) -> float:
    """The largest change after this share of them, and after both edges of so many events."""
    skipped = max(int(share * len(rising)), min(2 * events - 1, len(rising) // 4))
    return float(rising[-1 - skipped])


def _are_counts(values: Array, width: float, quantity: Quantity) -> bool:
    """Whole numbers that are smooth, or end at 100, are a level that was rounded: a humidity."""
    if (values % 1).any() or quantity.high == 100 or not (values > 0).any():
        return False
    mean, bends = np.median(values[values > 0]), np.abs(np.diff(values[values > 0], 2))
    noisy = len(bends) > 0 and np.median(bends) >= np.floor(_LEAST_COUNT_NOISE * np.sqrt(mean))
    return bool(noisy and width > _LEAST_COUNT_WIDTH * mean)


def _usual_swing(column: Column, change: float) -> float:
    """Of the stretches in which it moves at all. Gauges are compared in their own units."""
    if column.quantity.jumps:
        return 1.0 if is_gauge(column.quantity) else np.nan
    found = swings(column.values)
    return max(float(np.median(found[found > 0])), 2 * change)


def _usual_standstill(column: Column) -> float:
    """Of a total that mostly stands still, that is known only if its pauses are many and alike, as
    a pump's are. A drought may last any time."""
    if not isinstance(column.quantity, Counter):
        return np.nan
    lengths = np.sort(lengths_of(runs_of(column.repeats)))
    usual = float(lengths[-max(HABIT, len(lengths) // 100)]) if len(lengths) >= HABIT else 0.0
    regular = len(lengths) >= 2 * _FEWEST_CHANGES and usual <= 2 * np.median(lengths)
    return usual if regular or not column.quantity.intermittent else np.nan


def _habitual(visited: Array) -> float:
    values, counts = np.unique(visited, return_counts=True)
    return float(values[counts.argmax()]) if counts.max() >= HABIT else np.nan
