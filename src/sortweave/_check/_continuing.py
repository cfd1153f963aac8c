"""Grading the latest rows of a long record, without reading all of it again.

Most tests look only so far back. Those that go by how a stretch began cannot see that once it has
lasted for weeks, so a fault that goes on takes its grade from the rows before.
"""

from collections.abc import Sequence
from typing import NamedTuple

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


class Lasting(NamedTuple):
    """A fault that ran through all of some earlier steps."""

    place: int
    before: Array  # its column's steps with a reading among those
    flag: int
    cause: Cause
    held: Array  # the later steps at which the column still has the same reading, if it is stuck


def lasting_faults(found: Inspection, earlier: slice, stop: int) -> list[Lasting]:
    """The steps after the `earlier` ones, up to `stop`, need have no grades yet."""
    seen = found.flags[earlier] != MISSING
    if not len(seen):
        return []
    lasts, places = earlier.stop - 1 - seen[::-1].argmax(0), np.arange(seen.shape[1])
    flags, causes = found.flags[lasts, places], found.causes[lasts, places]
    alike = ((found.flags[earlier] == flags) & (found.causes[earlier] == causes)).sum(0)
    is_lasting = np.isin(flags, (SUSPECT, FAIL)) & (alike >= _LASTING * seen.sum(0))
    faults, thaw = [], stop
    for place in places[is_lasting].tolist():
        readings, cause = column_of(found.series, place).readings, Cause(causes[place])
        after = earlier.stop + np.flatnonzero(~np.isnan(readings[earlier.stop : stop]))
        same = np.logical_and.accumulate(readings[after] == readings[lasts[place]])
        if cause == Cause.FROZEN:
            thaw = after[~same].min(initial=thaw)
        before = earlier.start + np.flatnonzero(seen[:, place])
        faults.append(Lasting(place, before, flags[place], cause, after[same & (cause in _HELD)]))
    # A freeze ends when any of its columns moves. A dry gauge may well go on reading 0.
    return [
        f._replace(held=f.held[f.held < thaw]) if f.cause == Cause.FROZEN else f for f in faults
    ]


def stuck_cells(found: Inspection, faults: Sequence[Lasting], steps: slice) -> Array:
    """Which of these steps' cells go on failing, and so must be no source for others."""
    stuck = np.zeros(found.flags[steps].shape, bool)
    for fault in faults:
        if fault.flag == FAIL and fault.cause in _HELD:
            failed = fault.before[found.flags[fault.before, fault.place] == FAIL]
            stuck[np.append(failed, fault.held) - steps.start, fault.place] = True
    return stuck


def continue_faults(found: Inspection, faults: Sequence[Lasting], regraded: slice) -> None:
    """Extend them into the steps that were just `regraded`."""
    for place, before, flag, cause, held in faults:
        steps = held[held < regraded.stop]
        if cause == Cause.OFFSET and flag == FAIL:
            after = regraded.start + np.flatnonzero(found.flags[regraded, place] != MISSING)
            steps = _still_off(found, place, before, after)
        steps = steps[found.flags[steps, place] < flag]
        for grades in (found.flags, found.scores, found.causes):
            grades[steps, place] = grades[before[-1], place]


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
