"""What a detector makes of a series: the plain tests' grades, with the neighbours' on top."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from sortweave._arrays import Array
from sortweave._check._column import Column, columns_of, is_gauge
from sortweave._check._disagreements import disagreements, is_calm
from sortweave._check._events import Events
from sortweave._check._grades import (
    FAIL_SCORE,
    SUSPECT_SCORE,
    Cause,
    Grades,
    short_of_failing,
    short_of_suspect,
)
from sortweave._check._habits import Habits
from sortweave._check._neighbors import SUSPECT, Comparison
from sortweave._check._runs import runs_of
from sortweave._check._statistics import WIDTHS
from sortweave._check._thresholds import Thresholds
from sortweave._series import Series


class Inspection(NamedTuple):
    """Each array is (steps, channels by sensors)."""

    series: Series
    flags: Array
    scores: Array
    causes: Array
    estimates: Array  # in the user's units. A counter's are of its rises
    habits: Sequence[Habits]
    # The rows across which a column's suspect readings make one fault. None if they are joined
    # already.
    pause: int | None

    def on_rows(self, values: Array) -> Array:
        """One of the arrays, laid out as the user's table is."""
        return self.series.on_rows(values.reshape(self.series.values.shape))


def inspected(
    series: Series,
    grades: Grades,
    comparison: Comparison,
    *,
    habits: Sequence[Habits],
    peers: Sequence[Array],
    given: Sequence[Thresholds],
    season: int | None,
    false_alarms: float,
) -> Inspection:
    for column in columns_of(series):
        if not given[column.place].flat_line:
            _clear_calms(grades, comparison, column, habits[column.place])
    signals = (each.signal for each in columns_of(series, grades.failed))
    events = Events.of(signals, series.timeline.size, habits, peers)
    for column in columns_of(series, grades.failed):
        place, own = column.place, habits[column.place]
        if not own.known:
            continue
        errors = column.quantity.difference(column.signal, comparison.estimates[:, place])
        explained = events.explain(place, errors, column.quantity)
        _clear_what_the_sources_share(grades, comparison, column, explained, given[place])
        grades.checked[:, place] |= comparison.compared[:, place]
        for finding in disagreements(column, own, comparison, explained, season):
            grades.add(place, *finding)
        scores = short_of_failing(comparison.scores[:, place])
        allowed = explained | (np.abs(errors) < own.load)
        scores[allowed] = short_of_suspect(scores[allowed])
        # Where an offset or a spike ends is known to the row, so no window may carry it further.
        sharp = np.isin(grades.causes[:, place], (Cause.OFFSET, Cause.SPIKE))
        sharp &= grades.scores[:, place] >= FAIL_SCORE
        sharp[np.isnan(column.readings)] = False  # the windows never saw what failed before
        beside = ndimage.maximum_filter1d(sharp, WIDTHS[1] + 2)
        scores[beside & (np.abs(errors) < own.error_jump)] = 0
        grades.add(place, column.steps, scores[column.steps], Cause.NEIGHBORS)
    flags, estimates = grades.flags(false_alarms), comparison.estimates
    # While its sources are frozen too, a sensor's estimate is a guess from the time of day.
    estimates[(grades.causes == Cause.FROZEN) & grades.failed & ~comparison.compared] = np.nan
    return Inspection(
        series, flags, grades.scores, grades.causes, estimates, habits, 2 * (season or 0)
    )


def plainly_inspected(
    series: Series, grades: Grades, habits: Sequence[Habits], false_alarms: float
) -> Inspection:
    """With no estimates."""
    flags, none = grades.flags(false_alarms), np.full(grades.scores.shape, np.nan)
    return Inspection(series, flags, grades.scores, grades.causes, none, habits, 0)


def _clear_what_the_sources_share(
    grades: Grades, comparison: Comparison, column: Column, explained: Array, given: Thresholds
) -> None:
    """A jump or an extreme is no longer suspect if the sources see it too, unless the user's own
    threshold says so."""
    place = column.place
    scores, causes = grades.scores[:, place], grades.causes[:, place]
    ordinary = comparison.compared[:, place] & (comparison.scores[:, place] < SUSPECT)
    ordinary &= not is_gauge(column.quantity)  # whose jumps are not scored
    doubted = (causes == Cause.EXTREME) | ((causes == Cause.SPIKE) & (not given.spike))
    doubted |= causes == Cause.EXCURSION
    shared = ordinary | comparison.travelling[:, place] | (explained & (causes == Cause.EXTREME))
    cleared = doubted & (scores < FAIL_SCORE) & shared
    scores[cleared], causes[cleared] = 0, Cause.NONE


def _clear_calms(grades: Grades, comparison: Comparison, column: Column, habits: Habits) -> None:
    """A flat line is one grade better if the sources say that nothing moved."""
    scores, causes = grades.scores[:, column.place], grades.causes[:, column.place]
    for start, stop in runs_of(causes[column.steps] == Cause.FLAT):
        if is_calm(column, steps := column.steps[start:stop], habits, comparison):
            scores[steps] = np.where(scores[steps] >= FAIL_SCORE, SUSPECT_SCORE, 0)
