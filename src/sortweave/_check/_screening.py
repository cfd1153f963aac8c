"""The range and spike tests on a table that is about to be resampled.

A step's mean would hide a wild reading from every later test, and be wrong itself.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from sortweave._arrays import Array
from sortweave._check._column import Column
from sortweave._check._grades import FAIL_SCORE, Cause
from sortweave._check._habits import Habits
from sortweave._check._plain import range_and_spike_findings
from sortweave._check._runs import TRAVEL_ROWS
from sortweave._check._thresholds import Thresholds
from sortweave._check._witnesses import JUMP_SCORE, Jumps
from sortweave._notes import notify
from sortweave._quantities import Amount, Quantity, pack_quantity, unpack_quantity, wall_times
from sortweave._tables import RawColumn
from sortweave._wording import counted

_GAP = 5  # usual intervals, beyond which two readings no longer stand beside each other
_MOST_SHOWN = 5


class _Tested(NamedTuple):
    """The arrays are for a raw column's rows."""

    raw: RawColumn
    habits: Habits
    beyond_limits: Array
    jumps: Array  # the scores of its spikes and excursions
    interval: float  # its usual one, in the unit of its times

    @classmethod
    def of(cls, raw: RawColumn) -> Self:
        quantity = unpack_quantity(raw.stored["quantity"]) if raw.stored else raw.quantity
        # Sensors may take turns in a table, so a row without a reading need be no gap.
        rows = np.flatnonzero(~np.isnan(raw.readings))
        intervals = np.diff(raw.times.asi8[rows])
        interval = float(np.median(intervals)) if len(intervals) else 0.0
        gaps = np.flatnonzero(intervals > _GAP * interval) + 1
        readings = np.insert(raw.readings[rows], gaps, np.nan)
        rows = np.insert(rows, gaps, rows[gaps])
        column = Column(0, readings, _for_parts(quantity), wall_times(raw.times[rows]))
        if raw.stored:
            habits = Habits(**raw.stored["habits"])
        else:
            within_days = pd.Timedelta(interval, raw.times.unit) < pd.Timedelta(days=1)
            habits = Habits.of(column, within_days=within_days)
        limits, jumps = np.zeros((2, len(raw.readings)))
        for steps, scores, cause in range_and_spike_findings(column, habits, Thresholds()):
            if cause != Cause.EXTREME:
                np.maximum.at(limits if cause == Cause.LIMITS else jumps, rows[steps], scores)
        return cls(raw._replace(quantity=quantity), habits, limits >= FAIL_SCORE, jumps, interval)

    def to_store(self) -> dict[str, Any]:
        known = {
            name: float(each) for name, each in self.habits._asdict().items() if np.isfinite(each)
        }
        return {"quantity": pack_quantity(self.raw.quantity), "habits": known}


def without_failures(columns: Sequence[RawColumn]) -> list[tuple[Array, dict[str, Any]]]:
    """For each column, its readings to resample, and what a later table is to be tested by."""
    tested = list(map(_Tested.of, columns))
    failed = [each.beyond_limits.copy() for each in tested]
    for place, rows in _lone_jumps(tested):
        failed[place][rows] = True
    failed = list(map(_among_others, columns, failed))
    _note(columns, failed)
    return [
        (_without(each.raw, own), each.to_store()) for each, own in zip(tested, failed, strict=True)
    ]


def _for_parts(quantity: Quantity) -> Quantity:
    """A lower limit for a step's sum is none for its parts."""
    if isinstance(quantity, Amount) and (quantity.low or 0) > 0:
        return replace(quantity, low=0.0, given_limits=(None, quantity.given_limits[1]))
    return quantity


def _lone_jumps(tested: Sequence[_Tested]) -> Iterator[tuple[int, Array]]:
    """Each column, with the rows of its failing jumps that its peers do not make too."""
    groups: dict[tuple[str, str], list[int]] = {}
    for place, each in enumerate(tested):
        groups.setdefault((each.raw.channel, each.raw.quantity.kind), []).append(place)
    for places in groups.values():
        peers = [tested[place] for place in places]
        rows = [np.flatnonzero(each.jumps >= JUMP_SCORE) for each in peers]
        jumps = Jumps.of(
            (each.raw.times.asi8[own], each.raw.readings[own], each.habits)
            for each, own in zip(peers, rows, strict=True)
        )
        for place, each, own in zip(places, peers, rows, strict=True):
            failing = own[each.jumps[own] >= FAIL_SCORE]
            times, reach = each.raw.times.asi8[failing], TRAVEL_ROWS * each.interval
            yield place, failing[~jumps.are_shared(times, reach)]


def _among_others(raw: RawColumn, failed: Array) -> Array:
    """A step of nothing but failures stays, for the check itself to fail and to list."""
    return failed & np.isin(raw.steps, raw.steps[~failed & ~np.isnan(raw.readings)])


def _without(raw: RawColumn, failed: Array) -> Array:
    """A sum that lacks a part would be too low, so its whole step goes."""
    if isinstance(raw.quantity, Amount):
        failed = np.isin(raw.steps, raw.steps[failed])
    return np.where(failed, np.nan, raw.readings)


def _note(columns: Sequence[RawColumn], failed: Sequence[Array]) -> None:
    found = list(zip(columns, map(np.flatnonzero, failed), strict=True))
    if not (count := sum(len(rows) for _, rows in found)):
        return
    each = (
        f"{raw.readings[row]:.10g} in {raw.name!r} at {raw.times[row]}"
        for raw, rows in found
        for row in rows
    )
    text = "; ".join(islice(each, _MOST_SHOWN)) + ("; and others." if count > _MOST_SHOWN else ".")
    if any(len(rows) and isinstance(raw.quantity, Amount) for raw, rows in found):
        text += " A sum that would lack one is empty."
    notify(
        f"Left out {counted(count, 'reading')} that failed the range or the spike test, before "
        f"resampling: {text}"
    )
