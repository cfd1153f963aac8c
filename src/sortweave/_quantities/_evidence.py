"""What one column's readings show of each kind of quantity.

A kind is plain if the readings alone settle it. A likely one needs other columns of that kind, and
one that is only possible needs a heading that suggests it.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import cast

import numpy as np

from sortweave._arrays import Array
from sortweave._quantities._counter import is_reset
from sortweave._quantities._schedule import Schedule, find_schedule

# The usual ranges of an angle, the narrowest first.
CIRCLES = ((0.0, 2 * np.pi), (-np.pi, np.pi), (0.0, 360.0), (-180.0, 180.0))
_COMPASS_STEPS = (22.5, 10)  # in degrees
_STRAYS = 0.01  # of the readings may be faults that break a kind's rule
_FEWEST_READINGS = 20
_MOST_STATES = 6
_NEAR = 0.3
_FEWEST_RESETS, _FEWEST_CROSSINGS = 5, 10
# A skipped range is so much of the readings' own, and has so many of them on each side.
_LEAST_SKIPPED, _LEAST_SIDE = 2 / 3, 0.1
_SMALL_COUNT = 50  # larger whole numbers are as often a level, rounded


class Evidence(IntEnum):
    NONE = 0
    POSSIBLE = 1
    LIKELY = 2
    PLAIN = 3


def _graded(possible: object, likely: object, plain: object) -> Evidence:
    if not possible:
        return Evidence.NONE
    return Evidence.PLAIN if plain else Evidence.LIKELY if likely else Evidence.POSSIBLE


@dataclass(frozen=True, eq=False)
class Column:
    """One column's readings in the order of time, without its gaps."""

    readings: Array
    times: Array | None

    @classmethod
    def of(cls, readings: Array, times: Array | None) -> "Column":
        seen = np.isfinite(readings)
        return cls(readings[seen], None if times is None else times[seen])

    @cached_property
    def tally(self) -> tuple[Array, Array]:
        """The distinct readings, rising, and how often each comes."""
        return np.unique(self.readings, return_counts=True)

    @cached_property
    def changes(self) -> Array:
        return np.diff(self.readings)

    @property
    def varies(self) -> bool:
        return len(self.tally[0]) > 1

    @cached_property
    def zero_share(self) -> float:
        return np.count_nonzero(self.readings == 0) / max(len(self.readings), 1)

    def lies_within(self, low: float, high: float) -> bool:
        values, counts = self.tally
        return counts[(values < low) | (values > high)].sum() <= _STRAYS * len(self.readings)

    @cached_property
    def evidence(self) -> dict[str, Evidence]:
        """By kind, with the one that wins a tie first."""
        tests = {"counter": _counter, "direction": _direction, "amount": _amount, "state": _state}
        if not self.varies:  # a gauge that stayed dry, or a meter that stood still
            dry = Evidence.LIKELY if self.zero_share == 1 else Evidence.NONE
            return dict.fromkeys(tests, Evidence.NONE) | {"counter": dry, "amount": dry}
        most = Evidence.PLAIN if len(self.readings) >= _FEWEST_READINGS else Evidence.LIKELY
        return {kind: min(test(self), most) for kind, test in tests.items()}

    @cached_property
    def circle(self) -> tuple[float, float] | None:
        """The range around which the readings wrap: they reach both its ends, and cross from one
        to the other in small moves. On a line, the longest moves would be the rarest."""
        for low, high in CIRCLES:
            turn = high - low
            if not self.lies_within(low - turn / 1000, high + turn / 1000):
                continue
            moves = np.abs(self.changes) / turn
            wraps = (moves > 0.75) & (moves <= 1.001)
            swings = np.count_nonzero((moves > 0.5) & ~wraps)
            if wraps.sum() <= 0.7 * swings or moves[wraps].max() < 0.85:
                continue
            usual = np.median(moves[(moves > 0) & ~wraps]) if (moves[~wraps] > 0).any() else 0
            small = np.median(1 - moves[wraps]) <= 4 * usual + 0.01
            # A level that drops out to 0 comes to the same value each time.
            quarters = (self.tally[0] - low) / turn
            ends = (quarters < 0.25).sum(), (quarters > 0.75).sum()
            is_coarse = any((self.tally[0] % step == 0).all() for step in _COMPASS_STEPS)
            varied = min(ends) >= 3 or (is_coarse and ends[0] >= 2)
            in_degrees = turn == 360  # many things lie between 0 and 6, so radians need more
            if small and varied and (in_degrees or (wraps.sum() >= 10 and self.zero_share < 0.1)):
                return low, high
        return None

    @cached_property
    def skipped(self) -> tuple[float, float] | None:
        """A range that is most of the readings' own, and that they often jump across. A few may be
        caught on their way."""
        values, counts = self.tally
        if len(self.readings) < _FEWEST_READINGS or not self.varies:
            return None
        ordered, caught = values.repeat(counts), int(_STRAYS / 5 * len(self.readings))
        side = int(_LEAST_SIDE * len(ordered))
        widths = (ordered[caught + 1 :] - ordered[: -caught - 1])[side:-side]
        if widths.max() <= _LEAST_SKIPPED * (ordered[-side] - ordered[side]):
            return None
        if len(values) > 2 and widths.max() <= 4 * np.diff(values).min():
            return None  # the readings are only coarse, as a tipping bucket's are
        start = side + widths.argmax()
        low, high = float(ordered[start]), float(ordered[start + caught + 1])
        crossings = np.count_nonzero(np.diff(self.readings > (low + high) / 2))
        return (low, high) if crossings >= _FEWEST_CROSSINGS else None

    def comes_near(self, value: float) -> bool:
        """Whether the readings other than this value reach towards it."""
        distances = np.abs(self.readings[self.readings != value] - value)
        return bool(np.quantile(distances, 0.02) <= _NEAR * np.quantile(distances, 0.9))

    def rests_at(self, end: int) -> float | None:
        """The lowest reading, for an `end` of 0, or the highest, for -1, if the readings pile up
        there: time and again, and far more than at the values beside it."""
        values, counts = (each if end == 0 else each[::-1] for each in self.tally)
        if len(values) <= _MOST_STATES:
            return None
        # A few faulty readings may lie beyond it.
        candidates = np.count_nonzero(counts.cumsum() <= _STRAYS / 5 * len(self.readings)) + 1
        place = counts[:candidates].argmax()
        count, beside = counts[place], counts[place + 1 : place + 4]
        if count < max(0.03 * len(self.readings), 10) or count < 2.5 * beside.max(initial=0):
            return None
        value, resting = float(values[place]), self.readings == values[place]
        if not self.comes_near(value):
            return None  # a dropout
        if value in (0, 100):  # one long rest will do, as under ice
            return value
        # Elsewhere the longest rests may be those of a sensor that stuck.
        rests = np.sort(np.diff(np.flatnonzero(np.diff(resting, prepend=False, append=False)))[::2])
        return value if len(rests) >= 5 and rests[:-2].sum() >= 2.5 * beside.max() else None


def schedule_of(columns: list[Column]) -> Schedule | None:
    """When these totals are reset, if they keep to one schedule."""
    pairs = []
    for column in columns:
        x, times = column.readings, column.times
        if times is not None and (fell := column.changes < 0).any():
            running = x[:-1] > 0
            pairs.append((times[:-1][running], times[1:][running], fell[running]))
    return find_schedule(*map(np.concatenate, zip(*pairs, strict=True))) if pairs else None


def _counter(column: Column) -> Evidence:
    """It rises, and falls only to start again."""
    x, changes = column.readings, column.changes
    rises, falls = int((changes > 0).sum()), int((changes < 0).sum())
    if falls > rises or not column.lies_within(0, np.inf):
        return Evidence.NONE
    strays = (changes < 0) & ~is_reset(x[:-1], x[1:])
    if 0 < 2 * strays.sum() <= falls and (schedule := schedule_of([column])):
        strays &= np.diff(schedule.periods(cast(Array, column.times))) == 0
    # Rain too falls to 0, but it does not stand still above it.
    holds = int(((changes == 0) & (x[1:] > 0)).sum())
    possible = strays.sum() <= 2 * _STRAYS * rises and rises + holds >= 4 * max(falls, 1)
    # A switch rises as often as it falls, and to the same few values.
    climbs = rises >= 1.5 * falls and len(column.tally[0]) > _MOST_STATES
    steadily = rises >= max(4 * falls, _FEWEST_READINGS)
    plain = climbs and (steadily or min(holds, 2 * rises) >= _FEWEST_READINGS)
    return _graded(possible and not _keeps_time(column), climbs or falls <= _FEWEST_RESETS, plain)


def _keeps_time(column: Column) -> bool:
    """Whether it is a straight line, or counts off hours, weekdays or months. Its rises would then
    tell nothing."""
    changes = column.changes
    if np.ptp(changes) <= 1e-6 * np.abs(changes).max():
        return True
    spells = np.diff(np.flatnonzero(changes))
    if len(spells) < 2 or column.tally[0][-1] > 366:
        return False
    regular = np.abs(spells / np.median(spells) - 1) <= 0.1
    return bool((changes[changes > 0] == 1).mean() >= 0.8 and regular.mean() >= 0.8)


def _direction(column: Column) -> Evidence:
    if column.circle:
        return Evidence.PLAIN
    in_degrees = column.lies_within(0, 360) or column.lies_within(-180, 180)
    span = np.ptp(column.tally[0])
    return _graded(in_degrees and span >= 60, span >= 300, False)


def _amount(column: Column) -> Evidence:
    """It comes in bursts between zeros, as rain does; or it is a small count."""
    x, zeros = column.readings, column.zero_share
    whole = (column.tally[0] % 1 == 0).all()
    if not (zeros or whole) or not column.lies_within(0, np.inf) or not (x > 0).any():
        return Evidence.NONE
    roughness = np.abs(column.changes).mean() / np.abs(x).mean()  # 2 if each burst is one step
    bursts = (zeros >= 0.3 and roughness >= 0.9) or (zeros >= 0.65 and roughness >= 0.25)
    switched = len(column.tally[0]) > 2 and column.skipped  # as a pump's flow is
    bursts = bursts and not switched and not _is_zero_by_the_clock(column)
    # A count's variance is at least its mean, from one step to the next too.
    noisy = (column.changes**2).mean() / 2 >= 0.7 * x.mean()
    small = np.median(x[x > 0]) <= _SMALL_COUNT or ((x > 0) & (x <= 5)).mean() >= zeros / 3
    counts = whole and noisy and small and not switched
    plain = (bursts or (counts and zeros >= 0.05)) and len(column.tally[0]) > 2
    return _graded(True, bursts or counts or (zeros >= 0.5 and not switched), plain)


def _is_zero_by_the_clock(column: Column) -> bool:
    """As sunshine is each night."""
    if column.times is None:
        return False
    hours = column.times.astype("datetime64[h]").astype(np.int64) % 24
    active = column.readings != 0
    by_hour = np.bincount(hours, active) / np.bincount(hours).clip(1)
    return bool(by_hour[hours].var() > 0.6 * active.var())


def _state(column: Column) -> Evidence:
    """It switches between two values; or it dwells on each of a few, and skips some when it moves,
    as a level that is coarsely rounded does not."""
    values = column.tally[0]
    if len(values) > _MOST_STATES:
        return Evidence.NONE
    moves = np.abs(np.diff(values.searchsorted(column.readings)))
    moves = moves[moves > 0]
    if len(values) == 2:
        on_and_off = 0 in values or (values == (1, 2)).all()
        return _graded(True, on_and_off, on_and_off and len(moves) >= 3)
    dwells = len(column.readings) >= 4 * len(moves)
    return _graded(True, False, dwells and len(moves) >= 10 and (moves > 1).mean() >= 0.2)
