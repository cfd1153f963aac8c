"""Grading the latest rows of a long record, without reading all of it again.

Most tests look only so far back. Those that go by how a stretch began cannot see that once it has
lasted for weeks, so a fault that goes on takes its grade from the rows before.
"""

import numpy as np
from scipy import ndimage

from sortweave._arrays import Array
from sortweave._check._column import column_of
from sortweave._check._grades import FAIL, MISSING, SUSPECT, Cause
from sortweave._check._inspection import Inspection
from sortweave._check._plain import silence_test
from sortweave._check._runs import joined, rows_of, runs_of

_HELD = (Cause.FLAT, Cause.FROZEN, Cause.DRY, Cause.STANDSTILL, Cause.WET)
_LASTING = 0.7  # of the earlier readings must have been flagged alike
_STILL_OFF = 0.5  # of an offset


def continue_faults(found: Inspection, earlier: slice, regraded: slice) -> None:
    """Extend the faults that ran through all the `earlier` steps into those just `regraded`."""
    seen = found.flags[earlier] != MISSING
    if not len(seen):
        return
    lasts, places = earlier.stop - 1 - seen[::-1].argmax(0), np.arange(seen.shape[1])
    flags, causes = found.flags[lasts, places], found.causes[lasts, places]
    alike = ((found.flags[earlier] == flags) & (found.causes[earlier] == causes)).sum(0)
    lasting = np.isin(flags, (SUSPECT, FAIL)) & (alike >= _LASTING * seen.sum(0))
    continued = {}
    for place in places[lasting].tolist():
        before = earlier.start + np.flatnonzero(seen[:, place])
        after = regraded.start + np.flatnonzero(found.flags[regraded, place] != MISSING)
        if causes[place] in _HELD:
            continued[place] = _still_held(found, place, before, after), after
        elif causes[place] == Cause.OFFSET and flags[place] == FAIL:
            continued[place] = _still_off(found, place, before, after), after
    # A freeze ends when any of its columns moves. A dry gauge may well go on reading 0.
    frozen = (each for place, each in continued.items() if causes[place] == Cause.FROZEN)
    moved = [after[len(steps)] for steps, after in frozen if len(steps) < len(after)]
    for place, (steps, _) in continued.items():
        if causes[place] == Cause.FROZEN:
            steps = steps[steps < min(moved, default=regraded.stop)]
        steps = steps[found.flags[steps, place] < flags[place]]
        for grades in (found.flags, found.scores, found.causes):
            grades[steps, place] = grades[lasts[place], place]


def _still_held(found: Inspection, place: int, before: Array, after: Array) -> Array:
    readings = column_of(found.series, place).readings
    return after[np.logical_and.accumulate(readings[after] == readings[before[-1]])]


def _still_off(found: Inspection, place: int, before: Array, after: Array) -> Array:
    column, failed = column_of(found.series, place), found.flags[before, place] == FAIL
    errors = column.quantity.difference(column.signal, found.estimates[:, place])
    if not len(after):
        return after
    size = np.median(errors[before[failed]])
    far = ndimage.median_filter(np.nan_to_num(errors[after] / size), 5, mode="mirror") > _STILL_OFF
    far &= found.flags[after, place] >= SUSPECT
    # The first value stands for the rows before, so the first stretch is the one that goes on.
    stop = joined(runs_of(np.append([True] * len(before), far)))[0, 1] - len(before)
    return after[:stop][far[:stop]]


def find_silences(found: Inspection) -> None:
    """Over the whole record, since a sensor may have been silent for longer than any part."""
    for place, habits in enumerate(found.habits):
        causes, missing = found.causes[:, place], found.flags[:, place] == MISSING
        causes[missing] = Cause.NONE
        if not np.isnan(habits.gap):
            causes[rows_of(silence_test(missing, habits.gap))] = Cause.SILENT
