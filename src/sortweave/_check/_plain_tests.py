"""All the tests that need no network, with the thresholds that they took from a record."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from sortweave._arrays import Array
from sortweave._check._column import columns_of, peer_groups
from sortweave._check._dry import grade_gauges, usual_rows_at_odds
from sortweave._check._frozen import Repeats, frozen_test, groups_of, usual_repeats
from sortweave._check._grades import FAIL_SCORE, SUSPECT_SCORE, Cause, Grades, short_of_failing
from sortweave._check._habits import Habits
from sortweave._check._plain import is_testable, plain_findings, resets, silence_test
from sortweave._check._runs import TRAVEL_ROWS, lengths_of, rows_of, runs_of
from sortweave._check._thresholds import Thresholds
from sortweave._check._witnesses import JUMP_SCORE, WITNESSES, Jumps
from sortweave._estimator import with_prefix
from sortweave._quantities import Counter, Level
from sortweave._series import Series

_LEAP_ROWS, _LEAP_SCORE = 12, SUSPECT_SCORE + 1


class PlainTests(NamedTuple):
    habits: list[Habits]  # for each column
    frozen_rows: Array  # for each group of columns, its longest usual run of repeated rows

    @classmethod
    def of(cls, series: Series) -> Self:
        clock = series.timeline.clock
        within_days = len(clock.cycles) == 3  # it has a day, beside a week and a year
        habits = [Habits.of(each, within_days=within_days) for each in columns_of(series)]
        repeats = Repeats.of(columns_of(series), habits, series.timeline.size)
        tests = cls(habits, usual_repeats(repeats, groups_of(*series.places.shape), habits))
        tests._add_frozen(grades := Grades.of(_readings(series)), series, repeats)
        frozen = grades.causes == Cause.FROZEN
        habits = [habits[each.place].with_repeats(each) for each in columns_of(series, frozen)]
        dry, wet = usual_rows_at_odds(series, frozen, habits)
        usual = {"repeats": [each.repeats for each in habits], "dry_rows": dry, "wet_rows": wet}
        shared = _at_least_the_median(pd.DataFrame(usual), peer_groups(series)).to_dict("records")
        return tests._replace(
            habits=[own._replace(**rows) for own, rows in zip(habits, shared, strict=True)]
        )

    def grades(self, series: Series, given: Sequence[Thresholds]) -> Grades:
        grades = Grades.of(_readings(series))
        repeats = Repeats.of(columns_of(series), self.habits, series.timeline.size)
        self._add_frozen(grades, series, repeats)
        # A column that merely rested through a freeze must not seem to have stuck around it.
        for column in columns_of(series, grades.failed):
            habits = self.habits[column.place]
            grades.checked[:, column.place] = is_testable(column, habits, given[column.place])
            for finding in plain_findings(column, habits, given[column.place]):
                grades.add(column.place, *finding)
        _spare_shared_events(grades, series, self.habits, given)
        _spare_shared_ceilings(grades, series, given)
        _name_leaps(grades, series)
        for column in columns_of(series, grades.failed):
            if isinstance(column.quantity, Counter):
                grades.add(column.place, resets(column), SUSPECT_SCORE + 1, Cause.RESET)
        grade_gauges(grades, series, self.habits, given)
        for place, habits in enumerate(self.habits):
            if not np.isnan(habits.gap):
                silences = silence_test(np.isnan(grades.scores[:, place]), habits.gap)
                grades.causes[rows_of(silences), place] = Cause.SILENT
        return grades

    def pack(self, tensors: dict[str, Tensor]) -> None:
        habits = torch.tensor(self.habits, dtype=torch.float64).T
        tensors |= with_prefix("habits.", dict(zip(Habits._fields, habits, strict=True)))
        tensors["frozen_rows"] = torch.from_numpy(self.frozen_rows)

    @classmethod
    def unpack(cls, tensors: dict[str, Tensor]) -> Self:
        fields = (tensors[f"habits.{name}"].tolist() for name in Habits._fields)
        return cls(list(map(Habits, *fields)), tensors["frozen_rows"].numpy())

    def _add_frozen(self, grades: Grades, series: Series, repeats: Repeats) -> None:
        for group, usual in zip(groups_of(*series.places.shape), self.frozen_rows, strict=True):
            steps, scores = frozen_test(repeats, group, usual)
            for place in group.places if len(steps) else ():
                grades.add(place, steps, scores, Cause.FROZEN)


def _at_least_the_median(values: pd.DataFrame, groups: Array) -> pd.DataFrame:
    """What is usual for most of its peers is no fault in a column, though it never showed there."""
    return values.clip(values.groupby(groups).transform("median"))


def _readings(series: Series) -> Array:
    return series.values.reshape(series.timeline.size, -1)


def _name_leaps(grades: Grades, series: Series) -> None:
    """Where most peers leave their ranges in the same row and stay outside, all may have changed
    their unit. They are then no witnesses for one another, as they are for other extremes."""
    groups, extreme = peer_groups(series), grades.causes == Cause.EXTREME
    for group in np.unique(groups[extreme.any(0)]):
        leaps: dict[tuple[int, int], Array] = {}
        for place in np.flatnonzero(groups == group).tolist():
            steps = np.flatnonzero(~np.isnan(grades.scores[:, place]))
            runs = runs_of(extreme[steps, place])
            # Near the edge of the range, a slow rise may take all across it at once too.
            sudden = grades.scores[steps[runs[:, 0]], place] > _LEAP_SCORE
            runs = runs[sudden & (lengths_of(runs) >= _LEAP_ROWS)]
            leaps |= {(place, steps[start]): steps[start:stop] for start, stop in runs}
        starts = np.array([start for _, start in leaps])
        for (place, start), steps in leaps.items():
            if 2 * (starts == start).sum() > (groups == group).sum():
                grades.causes[steps, place] = Cause.LEAP


def _spare_shared_ceilings(grades: Grades, series: Series, given: Sequence[Thresholds]) -> None:
    """Readings do not fail for resting at a ceiling that several peers are at too, as in fog."""
    readings, groups = _readings(series), peer_groups(series)
    for column in columns_of(series):
        place, ceiling = column.place, column.quantity.high
        if ceiling is None or not isinstance(column.quantity, Level) or given[place].flat_line:
            continue
        repeated = np.isin(grades.causes[:, place], (Cause.FLAT, Cause.FROZEN))
        steps = np.flatnonzero(repeated & (readings[:, place] == ceiling))
        peers_there = (readings[np.ix_(steps, groups == groups[place])] == ceiling).sum(1) - 1
        for start, stop in runs_of(np.isin(np.arange(len(readings)), steps)):
            if peers_there[(steps >= start) & (steps < stop)].max() >= WITNESSES:
                run = grades.scores[start:stop, place]
                run[:] = short_of_failing(run)


def _spare_shared_events(
    grades: Grades, series: Series, habits: Sequence[Habits], given: Sequence[Thresholds]
) -> None:
    readings, groups = _readings(series), peer_groups(series)

    def jumped(place: int) -> Array:
        steps = np.flatnonzero(grades.scores[:, place] >= JUMP_SCORE)
        return steps[np.isin(grades.causes[steps, place], (Cause.SPIKE, Cause.EXCURSION))]

    for group in np.unique(groups):
        steps = {place: jumped(place) for place in np.flatnonzero(groups == group).tolist()}
        jumps = Jumps.of((own, readings[own, place], habits[place]) for place, own in steps.items())
        for place, own in steps.items():
            if not given[place].spike:
                failing = own[grades.scores[own, place] >= FAIL_SCORE]
                shared = failing[jumps.are_shared(failing, TRAVEL_ROWS)]
                grades.scores[shared, place] = short_of_failing(grades.scores[shared, place])
