"""The tests that look at one column alone: range, spike, flat line and silence.

The first three functions take thresholds, as QARTOD's do, and give a score for each reading. Those
after them choose the thresholds from a column's habits, and spare what may well be real.
"""

from collections.abc import Iterator

import numpy as np

from sortweave._arrays import Array
from sortweave._check._column import Column, is_gauge
from sortweave._check._grades import FAIL_SCORE, SUSPECT_SCORE, Cause, graded, short_of_failing
from sortweave._check._habits import Habits
from sortweave._check._runs import lengths_of, rows_of, runs_of
from sortweave._check._thresholds import Pair, Thresholds
from sortweave._quantities import Counter, Direction, Level, Quantity, State

Finding = tuple[Array, Array | float, Cause]  # some steps, their scores, and the test

_EXTREME, _GROSS = 0.5, 5  # in widths: beyond the rarest readings, and beyond the common ones
_SPIKE_SUSPECT, _SPIKE_FAIL = 2, 5  # in a column's jumps
_BURST = 5  # so many times as large may an amount's spike be, since crowds and showers are real
_CALM = 0.2  # of a spike: what the readings around it may move, if it is to fail
_FLAT_SUSPECT, _FLAT_FAIL = 2, 4  # in usual runs
_FEWEST_SUSPECT_REPEATS, _FEWEST_FAILED_REPEATS = 4, 9
_CALMS, _SLOWING_ROWS = 3, 6
_FEWEST_SILENT = 6


def range_test(readings: Array, suspect: Pair, fail: Pair, width: float = 1.0) -> Array:
    """Each span is the lowest and the highest value that it allows. `width` only scales scores."""
    scores = np.zeros(len(readings))
    for (low, high), least in ((suspect, SUSPECT_SCORE), (fail, FAIL_SCORE)):
        excess = np.fmax(low - readings, readings - high)
        found = least + 2 * np.log2(1 + excess[excess > 0] / width)
        scores[excess > 0] = found if least == FAIL_SCORE else short_of_failing(found)
    return scores


def spike_test(readings: Array, suspect: float, fail: float, quantity: Quantity) -> Array:
    """A spike lies above both the readings beside it, or below both, by more than a threshold."""
    return graded(np.abs(spike_sizes(readings, quantity)), suspect, fail)


def flat_line_test(column: Column, suspect: float, fail: float) -> Array:
    """A run that repeats a value at least so many times. The score is for each run."""
    return graded(lengths_of(column.runs) - 1, suspect - 0.5, fail - 0.5)


def silence_test(missing: Array, usual_gap: float) -> Array:
    """The gaps that last twice as long as the usual ones. A late start is none."""
    gaps = runs_of(missing)
    fell = (gaps[:, 0] > 0) | missing.all()
    return gaps[fell & (lengths_of(gaps) >= max(_FEWEST_SILENT, 2 * usual_gap))]


def spike_sizes(readings: Array, quantity: Quantity) -> Array:
    """The smaller of a reading's distances from those beside it, with its sign; 0 on a slope."""
    moves = quantity.difference(readings[1:], readings[:-1])
    rise, fall = moves[:-1], -moves[1:]
    sizes = np.zeros(len(readings))
    sizes[1:-1] = np.where(rise * fall > 0, np.sign(rise) * np.minimum(abs(rise), abs(fall)), 0)
    return sizes


def plain_findings(column: Column, habits: Habits, given: Thresholds) -> Iterator[Finding]:
    """A test whose thresholds the user gave applies them as they are."""
    yield from range_and_spike_findings(column, habits, given)
    if given.flat_line:
        readings = Column(column.place, column.readings, Level(), None)
        yield _repeated(readings, habits, flat_line_test(readings, *given.flat_line))
    elif isinstance(column.quantity, Counter):  # a steady load is no fault
        yield _standstills(column, habits)
    else:
        yield _repeated(column, habits, _flat_lines(column, habits))


def range_and_spike_findings(
    column: Column, habits: Habits, given: Thresholds
) -> Iterator[Finding]:
    steps, quantity = np.arange(len(column.readings)), column.quantity
    yield steps, _beyond_limits(column, habits, given.range), Cause.LIMITS
    if given.range is None:
        yield column.steps, _new_extremes(column, habits), Cause.EXTREME
        yield _excursions(column, habits), FAIL_SCORE + 3, Cause.EXCURSION
    if given.spike:
        yield steps, spike_test(column.readings, *given.spike, quantity), Cause.SPIKE
    elif isinstance(quantity, Counter):
        yield steps, _counter_spikes(column, habits), Cause.SPIKE
    elif not quantity.jumps:
        yield steps, _spikes(column, habits), Cause.SPIKE


def is_testable(column: Column, habits: Habits, given: Thresholds) -> Array:
    """For each step, whether these tests could have found a fault: the column is known to move, and
    a reading stands beside this one."""
    seen = np.pad(~np.isnan(column.readings), 1)
    return (seen[:-2] | seen[2:]) & (habits.known or any(given))


def resets(column: Column) -> Array:
    """The steps at which a counter falls, and no schedule says so."""
    seen = np.flatnonzero(~np.isnan(column.readings))[1:]
    return seen[np.isnan(column.signal[seen])]


def _beyond_limits(column: Column, habits: Habits, suspect: Pair | None) -> Array:
    """The user's limits fail a reading, and so do those of its kind: rain is never negative. A
    limit that was only seen in the readings makes it suspect."""
    quantity, width = column.quantity, habits.width if habits.known else 1.0
    if isinstance(quantity, State) and quantity.given_limits == (None, None):
        return SUSPECT_SCORE * ~np.isin(column.readings, quantity.states)
    seen, given = (
        np.array(each, float) for each in ((quantity.low, quantity.high), quantity.given_limits)
    )
    implied = seen + (np.nan if isinstance(quantity, Level) else np.array([-width, width]) / 20)
    fail = np.where(np.isnan(given), implied, given)
    return range_test(column.readings, suspect or tuple(seen), tuple(fail), width)


def _new_extremes(column: Column, habits: Habits) -> Array:
    """Half a width beyond all but one reading in a thousand. Rain may go five widths beyond all but
    one in fifty: it has so few that a wild one would set the rarer mark itself."""
    if isinstance(column.quantity, Direction):
        return np.zeros(len(column.values))
    reach, top = (_BURST, habits.higher) if column.quantity.jumps else (_EXTREME, habits.highest)
    low = max(habits.lowest, habits.low - _GROSS * habits.width) - reach * habits.width
    high = top + reach * habits.width
    return range_test(column.values, (low, high), (np.nan, np.nan), habits.width)


def _excursions(column: Column, habits: Habits) -> Array:
    """The steps of each stretch that lies five widths beyond the common readings, and that began
    and ended with one jump. A flood goes as far, but it recedes."""
    values, reach = column.values, _GROSS * habits.width
    if column.quantity.jumps or isinstance(column.quantity, Counter):
        return column.steps[:0]
    distances = np.fmax(habits.low - values, values - habits.high)
    found = runs_of((distances > reach) & ~habits.has_stopped(values))
    found = found[(found[:, 0] > 0) & (found[:, 1] < len(values)) & (lengths_of(found) > 1)]
    # Before and after it, the readings are back among the common ones.
    beside = distances[found - [1, 0]].max(1)
    jumps = np.abs(column.changes[found]).min(1)
    sudden = (jumps > _failing_jump(column, habits)) & (beside < _CALM * reach)
    steady = [distances[a:b].max() < 2 * jump for (a, b), jump in zip(found, jumps, strict=True)]
    return column.steps[rows_of(found[sudden & np.array(steady, bool)])]


def _failing_jump(column: Column, habits: Habits) -> float:
    jump = max(_SPIKE_FAIL * habits.jump, 2 * habits.rare_jump, 10 * habits.resolution)
    return jump * _BURST if column.quantity.adds_up else jump


def _spikes(column: Column, habits: Habits) -> Array:
    """Suspect at twice the column's jump, and failing at five times, if it stands alone: the
    readings on both sides are calm, and agree."""
    readings, suspect = column.readings, max(_SPIKE_SUSPECT * habits.jump, 4 * habits.resolution)
    scores = spike_test(readings, suspect, _failing_jump(column, habits), column.quantity)
    for step in np.flatnonzero(scores >= FAIL_SCORE).tolist():
        around = np.delete(readings[max(step - 2, 0) : step + 3], min(step, 2))
        calm = np.nanmax(around) - np.nanmin(around) < _CALM * abs(readings[step] - around[1])
        if not calm or habits.has_stopped(readings[step]):
            scores[step] = short_of_failing(scores[step])
    return scores


def _counter_spikes(column: Column, habits: Habits) -> Array:
    """A total cannot leave its course and come back, so this fails beyond the usual rises."""
    readings, steps = column.readings, np.flatnonzero(~np.isnan(column.readings))
    totals, fell = readings[steps], np.isin(steps, resets(column))
    # Of the two readings at a fall, it is the one without which the total goes on rising.
    returns = np.zeros(len(steps), bool)
    returns[1:-1] = (totals[2:] >= totals[:-2]) & (fell[1:-1] | fell[2:])
    sizes = np.zeros(len(readings))
    sizes[steps] = np.abs(spike_sizes(totals, column.quantity)) * returns
    return graded(sizes, habits.higher, _SPIKE_FAIL * habits.higher)


def _flat_lines(column: Column, habits: Habits) -> Array:
    """Suspect at twice the column's longest usual run, and failing at four times. A rest is
    neither; nor is a run that a slow level crept into, and left by as small a step."""
    # A vane holds its direction through a calm, however long that lasts.
    usual = habits.repeats * (_CALMS if isinstance(column.quantity, Direction) else 1)
    scores = flat_line_test(column, *_repeats_allowed(usual)) * habits.may_be_stuck(column)
    if is_gauge(column.quantity):
        return np.where(habits.at_rest(column), short_of_failing(scores), scores)
    for run in np.flatnonzero(scores):
        start, stop = column.runs[run]
        before = column.changes[max(start - _SLOWING_ROWS, 1) : start + 1]
        beside = np.append(before, column.changes[stop : stop + _SLOWING_ROWS])
        if usual > 2 and np.abs(beside).max(initial=0) < 1.5 * habits.change:
            scores[run] = 0
    return scores


def _repeats_allowed(usual: float) -> Pair:
    """From so many on, they are suspect, and fail."""
    return (
        np.maximum(_FLAT_SUSPECT * usual + 2, _FEWEST_SUSPECT_REPEATS),
        np.maximum(_FLAT_FAIL * usual + 2, _FEWEST_FAILED_REPEATS),
    )


def _standstills(column: Column, habits: Habits) -> Finding:
    """A counter's flat line. The plant may have been shut, so it fails only if the total then makes
    up in one step for what it had missed."""
    runs = runs_of(column.repeats)
    lengths, (suspect, fail) = lengths_of(runs), _repeats_allowed(habits.standstill)
    scores = graded(lengths, suspect - 0.5, fail - 0.5)
    missed = np.maximum(_SPIKE_SUSPECT * habits.higher, lengths * habits.low / 2)
    caught_up = (np.append(column.values, 0)[runs[:, 1]] > missed) & (not is_gauge(column.quantity))
    scores = np.where(caught_up, scores, short_of_failing(scores))
    return column.steps[rows_of(runs)], scores.repeat(lengths), Cause.STANDSTILL


def _repeated(column: Column, habits: Habits, scores: Array) -> Finding:
    """Each run's score for its readings. The first is sound, unless it too is a dropout."""
    runs = column.runs[scores > 0]
    runs[:, 0] += ~is_dropout(column, habits, runs[:, 0])
    return column.steps[rows_of(runs)], scores[scores > 0].repeat(lengths_of(runs)), Cause.FLAT


def is_dropout(column: Column, habits: Habits, places: Array) -> Array:
    """Whether the values at these places jumped to 0, or out of the usual range."""
    values = column.values[places]
    odd = (values == 0) | (values < habits.lower) | (values > habits.higher)
    return odd & (np.abs(column.changes[places]) > habits.jump)
