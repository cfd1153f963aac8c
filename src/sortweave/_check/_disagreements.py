"""The disagreements with the neighbours that leave little doubt, and so can fail a reading.

A real event at one place is unusual too. What tells a fault from it is its shape.
"""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from scipy import ndimage

from sortweave._arrays import Array
from sortweave._check._clocks import lasting
from sortweave._check._column import Column, is_gauge
from sortweave._check._grades import FAIL_SCORE, SUSPECT_SCORE, Cause, graded
from sortweave._check._habits import HABIT, Habits, largest_usual
from sortweave._check._neighbors import Comparison
from sortweave._check._plain import Finding, spike_sizes
from sortweave._check._runs import joined, lengths_of, runs_of
from sortweave._quantities import Counter, Level, Quantity

# In usual errors: where a stretch begins and ends, and what it must reach to fail.
_EDGE, _LARGE = 8, 14
_LEAST_ERROR = 0.004  # of a column's width: so small an error is always usual
_FEWEST_ROWS = 12
_STEADY = 0.15  # of an offset: so far may the readings typically be from a shifted estimate
_SPIKE = 2.5  # in the error's largest usual changes
_STILL = 0.1  # of how much the estimate moves
_SHORTEST_CYCLE, _LONGEST_CYCLE = 24, 288
_LOAD_SHARE, _LOAD_MARGIN = 0.02, 1.5  # of the rows; and by how much a load may vary


class Errors(NamedTuple):
    """For the steps at which a column has both a signal and an estimate from its sources."""

    steps: Array
    values: Array
    estimates: Array
    errors: Array
    outvoted: Array
    explained: Array  # by an event

    @classmethod
    def of(cls, column: Column, comparison: Comparison, explained: Array) -> Self:
        steps = column.steps[comparison.compared[column.steps, column.place]]
        cells, values = (steps, column.place), column.signal[steps]
        estimates = comparison.estimates[cells]
        outvoted = comparison.outvoted[cells] & ~comparison.travelling[cells]
        errors = column.quantity.difference(values, estimates)
        return cls(steps, values, estimates, errors, outvoted, explained[steps])


def with_usual_errors(
    habits: Habits,
    quantity: Quantity,
    errors: Array,
    sound: Array,
    explained: Array,
    *,
    has_sources: bool,
) -> Habits:
    """`errors` follow one another in time."""
    if not habits.known or sound.sum() < 2 * _FEWEST_ROWS:
        return habits
    least = max(_LEAST_ERROR * habits.width, habits.resolution / 4)
    error = max(float(np.median(np.abs(errors[sound]))), least)
    calm = errors[~explained] if (~explained).sum() >= 2 * _FEWEST_ROWS else errors
    # Rain's large errors are its showers. A level's are faults, if its sources do not share them.
    if not quantity.jumps and (quantity.adds_up or not has_sources):
        habits = habits._replace(load=_usual_load(np.abs(calm), error))
    jump, calm_jump = (max(_usual_jump(each), _EDGE * error) for each in (errors, calm))
    return habits._replace(error=error, error_jump=jump, calm_error_jump=calm_jump)


def _usual_jump(errors: Array) -> float:
    changes = np.sort(np.abs(np.diff(errors)))
    return max(1.5 * largest_usual(changes, 0.01, 3), largest_usual(changes, 0.002, HABIT))


def _usual_load(sizes: Array, error: float) -> float:
    """A bound on the large errors that a column makes time and again, as a meter does whenever its
    pump runs; or NaN."""
    size = float(np.quantile(sizes, 1 - _LOAD_SHARE))
    if size < _EDGE * error:
        return np.nan
    # One long fault wavers around its size, so a spell ends only where the error is nearly gone.
    spells = (sizes[start:stop] for start, stop in runs_of(sizes > size / 4))
    # A load is switched on and off, which may take part of a row. A storm recedes.
    switched = [
        min(each[:2].max(), each[-2:].max()) > each.max() / 2
        for each in spells
        if each.max() > size / _LOAD_MARGIN
    ]
    return _LOAD_MARGIN * size if sum(switched) >= max(HABIT, 0.75 * len(switched)) else np.nan


def disagreements(
    column: Column, habits: Habits, comparison: Comparison, explained: Array, season: int | None
) -> Iterator[Finding]:
    found = Errors.of(column, comparison, explained)
    if np.isnan(habits.error) or len(found.steps) < _FEWEST_ROWS:
        return
    if not is_gauge(column.quantity) and not isinstance(column.quantity, Counter):
        yield from offset_test(found, habits)
    if not column.quantity.jumps:
        yield from clock_test(column, habits, comparison.lagging[:, column.place], season)
    if isinstance(column.quantity, Level):
        yield lone_spike_test(found, habits)
        cycle = int(np.clip(season or 0, _SHORTEST_CYCLE, _LONGEST_CYCLE))
        yield from stillness_test(found, habits, cycle)


def offset_test(whole: Errors, habits: Habits) -> Iterator[Finding]:
    """A stretch fails if the sensor still follows its sources, but 14 usual errors off; and if it
    left them in one step and came back in one. One of those steps may lie outside the record, or
    within an event, whose rows say nothing either way.

    A jam or a local flood is as large, but it builds up, wavers or recedes.
    """
    kept = np.flatnonzero(~whole.explained)
    found = Errors(*(each[kept] for each in whole))
    # For each place before, between and after those rows, whether an edge would show there.
    errors, shows = found.errors, np.pad(np.diff(kept) == 1, 1)
    smooth = ndimage.median_filter(errors, 5, mode="mirror")
    far = (np.abs(smooth) > _EDGE * habits.error) & ~habits.has_stopped(found.values)
    stretches = joined(runs_of(far))
    for start, stop in stretches[lengths_of(stretches) >= _FEWEST_ROWS]:
        rows = slice(start, stop)
        size = float(np.median(np.abs(errors[rows])))
        edges = [_is_abrupt(errors, edge, habits) for edge in (start, stop) if shows[edge]]
        lasts = stop - start >= 2 * _FEWEST_ROWS or size > habits.width / 2
        if size < _LARGE * habits.error or not (lasts and edges and all(edges)):
            continue
        if found.outvoted[rows].mean() > 0.7 and _is_steady(found, rows, size):
            score = graded(np.array([size]), np.nan, _LARGE * habits.error)
            yield whole.steps[_through_events(whole, kept[rows][far[rows]])], score, Cause.OFFSET


def _through_events(found: Errors, places: Array) -> Array:
    """Where an offset lies: at these places, in each event that it is seen to last through, and in
    as much of those beside it as is still as far off. A few rows show neither."""
    off = np.isin(np.arange(len(found.steps)), places)
    runs = runs_of(off)
    runs = runs[lengths_of(runs) >= _FEWEST_ROWS / 2]
    for start, stop in runs:
        off[start - _still_off(found, start, -1) : stop + _still_off(found, stop - 1, 1)] = True
    for start, stop in zip(runs[:-1, 1], runs[1:, 0], strict=True):
        off[start:stop] |= (found.explained | off)[start:stop].all()
    return off


def _still_off(found: Errors, edge: int, direction: int) -> int:
    errors, explained = (each[edge::direction] for each in (found.errors, found.explained))
    alike = explained[1:] & (np.abs(errors[1:] - errors[0]) < np.abs(errors[0]) / 3)
    return int(np.append(alike, False).argmin())


def _is_abrupt(errors: Array, edge: int, habits: Habits) -> bool:
    """Whether one step at the edge is most of the difference between its two sides. A median may
    place the edge a row off."""
    sides = np.median(errors[max(edge - 5, 0) : edge]) - np.median(errors[edge : edge + 5])
    step = np.abs(np.diff(errors[max(edge - 2, 0) : edge + 2])).max()
    return bool(step > max(habits.calm_error_jump, 0.6 * abs(sides)))


def _is_steady(found: Errors, rows: slice, size: float) -> bool:
    """Whether an offset and a gain explain the errors. The gain must be positive: readings that do
    not follow the estimate at all may be of something real."""
    errors, estimates = found.errors[rows], found.estimates[rows] - found.estimates[rows].mean()
    gain = max(errors @ estimates / max(estimates @ estimates, 1e-300), -0.7)
    left = errors - gain * estimates
    return bool(np.median(np.abs(left - np.median(left))) < _STEADY * size)


def clock_test(
    column: Column, habits: Habits, lagging: Array, season: int | None
) -> Iterator[Finding]:
    """A stretch that is late or early is suspect, but for its rests, which no lag would change."""
    for sign, cause in ((1, Cause.LATE), (-1, Cause.EARLY)):
        if len(steps := lasting(lagging == sign, season)):
            moving = column.steps[~habits.resting(column)]
            yield np.intersect1d(steps, moving), SUSPECT_SCORE + 2, cause


def lone_spike_test(found: Errors, habits: Habits) -> Finding:
    """A spike that is too small for the plain test fails if the sources, which usually explain the
    sensor closely, show none of it."""
    of_errors, of_values = (spike_sizes(each, Level()) for each in (found.errors, found.values))
    alone = np.abs(found.errors - of_errors) < 0.3 * np.abs(of_errors)
    sure = alone & found.outvoted & (of_values * of_errors > 0) & ~habits.has_stopped(found.values)
    sure &= ~ndimage.maximum_filter1d(found.explained, 3)  # it may be the peak of a flood
    sizes = np.minimum(np.abs(of_errors), 2 * np.abs(of_values)) * sure
    return found.steps, graded(sizes, np.nan, _SPIKE * habits.error_jump), Cause.SPIKE


def stillness_test(found: Errors, habits: Habits, cycle: int) -> Iterator[Finding]:
    """A sensor that moves less than a tenth as much as its estimate, for a whole cycle, is suspect;
    and after two cycles it fails. Where it may be at rest, the estimate must also be far off."""
    own, expected = (_moving_deviation(each, cycle) for each in (found.values, found.estimates))
    moving = expected > max(2 * habits.error, 2 * habits.resolution, 0.04 * habits.width)
    still = ndimage.maximum_filter1d(moving & (own < _STILL * expected), cycle | 1)
    for start, stop in runs_of(still):
        values, errors = found.values[start:stop], found.errors[start:stop]
        value, distance = np.median(values), np.median(np.abs(errors))
        at_end = not habits.lower < value < habits.higher or habits.near_zero(value)
        least = max(8 * habits.error, habits.width / 4) if at_end else 2 * habits.error
        if (
            distance < least
            or found.outvoted[start:stop].mean() < 0.5
            or value == habits.floor == 0
        ):
            continue
        # Water under ice and soil under snow stay near 0, whatever the weather does.
        may_rest = habits.has_stopped(value) or (value != 0 and habits.near_zero(value))
        may_rest |= value in (habits.floor, habits.ceiling)
        fails = stop - start >= 2 * cycle and not may_rest
        # The windows reach a few rows into the readings that still moved.
        near = np.abs(values - value) <= 5 * np.median(np.abs(values - value))
        first, last = start + np.flatnonzero(near)[[0, -1]]
        yield (
            found.steps[first : last + 1],
            (FAIL_SCORE if fails else SUSPECT_SCORE) + 2,
            Cause.STILL,
        )


def is_calm(column: Column, steps: Array, habits: Habits, comparison: Comparison) -> bool:
    """Whether a coarse sensor's sources moved too little for it to show."""
    steps = steps[comparison.compared[steps, column.place]]
    if not len(steps) or not habits.is_coarse or is_gauge(column.quantity):
        return False
    errors = column.quantity.difference(
        column.signal[steps], comparison.estimates[steps, column.place]
    )
    return bool(
        np.ptp(np.quantile(errors, [0.05, 0.95])) < 2 * habits.resolution + 4 * habits.error
    )


def _moving_deviation(values: Array, width: int) -> Array:
    centered = values - np.median(values)
    mean, square = (ndimage.uniform_filter1d(centered**power, width | 1) for power in (1, 2))
    return np.sqrt((square - mean**2).clip(0))
