"""A gauge that stays dry through its peers' storms, or wet through their dry hours.

Rain is patchy, so no estimate says what one gauge should have caught, and no reading of it can
fail. But a gauge that is at odds with its peers for far longer than they ever are is suspect. The
same goes for a panel that yields nothing in the sun, or a cup that stands still in the wind.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sortweave._arrays import Array
from sortweave._check._column import columns_of, is_gauge, peer_groups
from sortweave._check._grades import FAIL_SCORE, Cause, Grades, graded
from sortweave._check._habits import Habits
from sortweave._check._runs import lengths_of, runs_of, usual_length
from sortweave._check._thresholds import Thresholds
from sortweave._series import Series

_SUSPECT, _FEWEST_ROWS = 3, 6  # in usual runs; and beyond those


class _AtOdds(NamedTuple):
    place: int
    cause: Cause  # dry or wet
    steps: Array  # at which most of its peers are the opposite
    runs: Array  # among those steps
    is_gauge: bool


def usual_rows_at_odds(
    series: Series, without: Array, habits: Sequence[Habits]
) -> tuple[Array, Array]:
    """For each column, the most rows for which it is usually dry alone, and wet alone."""
    usual = {cause: np.full(len(habits), np.nan) for cause in (Cause.DRY, Cause.WET)}
    for place, cause, _, runs, _ in _at_odds(series, without, habits):
        usual[cause][place] = usual_length(lengths_of(runs))
    return usual[Cause.DRY], usual[Cause.WET]


def grade_gauges(
    grades: Grades, series: Series, habits: Sequence[Habits], given: Sequence[Thresholds]
) -> None:
    for place, cause, steps, runs, catches in _at_odds(series, grades.failed, habits):
        if cause == Cause.DRY and catches and not given[place].flat_line:
            _clear_drizzle(grades, place, steps)
        usual = habits[place].dry_rows if cause == Cause.DRY else habits[place].wet_rows
        scores = graded(lengths_of(runs), _SUSPECT * usual + _FEWEST_ROWS)
        for (start, stop), score in zip(runs[scores > 0], scores[scores > 0], strict=True):
            grades.add(place, np.arange(steps[start], steps[stop - 1] + 1), score, cause)


def _clear_drizzle(grades: Grades, place: int, storms: Array) -> None:
    """A small amount may well repeat while it rains on the others too."""
    scores, causes = grades.scores[:, place], grades.causes[:, place]
    drizzle = storms[(causes[storms] == Cause.FLAT) & (scores[storms] < FAIL_SCORE)]
    scores[drizzle], causes[drizzle] = 0, Cause.NONE


def _at_odds(series: Series, without: Array, habits: Sequence[Habits]) -> Iterator[_AtOdds]:
    """For each column that rests at 0. Above 0, all but a gauge have an estimate to go by."""
    rests, groups = np.array([each.floor == 0 for each in habits]), peer_groups(series)
    if rests.sum() < 2:
        return
    wet, dry = (np.zeros(without.shape, bool, "F") for _ in range(2))
    gauges = np.zeros_like(rests)
    for column in columns_of(series, without):
        wet[:, column.place], dry[:, column.place] = column.signal > 0, column.signal == 0
        gauges[column.place] = is_gauge(column.quantity)
    for group in np.unique(groups[rests]):
        peers = np.flatnonzero(rests & (groups == group))
        wets, drys = wet[:, peers].sum(1), dry[:, peers].sum(1)
        for place in peers.tolist():
            majority = (wets - wet[:, place]) - (drys - dry[:, place])
            majority *= wet[:, place] | dry[:, place]
            storms, calms = np.flatnonzero(majority > 0), np.flatnonzero(majority < 0)
            yield _AtOdds(place, Cause.DRY, storms, runs_of(dry[storms, place]), gauges[place])
            if gauges[place]:
                yield _AtOdds(place, Cause.WET, calms, runs_of(wet[calms, place]), True)
