"""What a person has ruled on a stretch of readings. It overrules the model, whose flags stay
beneath it, so that a mark can be withdrawn."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sortweave._arrays import Array
from sortweave._check._column import column_of
from sortweave._check._faults import (
    ALL,
    Fault,
    Faults,
    faults_of,
    find_faults,
    listed_faults,
    stretches_of,
)
from sortweave._check._frozen import Group
from sortweave._check._grades import FAIL, FAIL_SCORE, MISSING, PASS, SUSPECT, Cause
from sortweave._check._inspection import Inspection
from sortweave._check._reasons import Description, describe
from sortweave._check._runs import joined, runs_of
from sortweave._names import plainly
from sortweave._series import Series

FAULTY, SOUND, UNMARKED = "faulty", "sound", "unmarked"
_NO_MARK = -1
_SEEN_SHARE = 0.25  # of a faulty stretch must be flagged, for the model to name its kind


class Mark(NamedTuple):
    """Its fields are part of the stored format."""

    sensor: str
    channel: str
    start: str  # a number, a date or a time, by ISO 8601
    end: str
    verdict: str
    note: str = ""

    def group(self, series: Series) -> Group:
        layout = series.layout
        channel = None if self.channel == ALL else _place(self.channel, layout.targets)
        sensor = None if self.sensor == ALL else _place(self.sensor, layout.sensors)
        places = np.arange(series.places.size).reshape(series.places.shape)
        own = places[tuple(slice(None) if each is None else each for each in (channel, sensor))]
        return Group(channel, sensor, np.ravel(own))


def _place(name: str, names: list[str]) -> int:
    """A refit may meet another spelling of a name first."""
    return names.index(name) if name in names else list(map(plainly, names)).index(plainly(name))


class MarkedRows:
    """Finds the rows of a mark. One counts by its own time or by its step's, since a logger may
    stamp it a little early or late."""

    def __init__(self, series: Series) -> None:
        order = series.time_order
        self._steps = series.timeline.steps[order]
        self._times = series.times[order], series.timeline.times()[self._steps]

    def steps(self, mark: Mark) -> Array:
        start, end, end_side = self._ends(mark)
        spans = [
            (each.searchsorted(start), each.searchsorted(end, end_side)) for each in self._times
        ]
        spans = [(first, stop) for first, stop in spans if first < stop] or [(0, 0)]
        return self._steps[min(first for first, _ in spans) : max(stop for _, stop in spans)]

    def _ends(self, mark: Mark) -> tuple[Any, Any, str]:
        if not isinstance(times := self._times[0], pd.DatetimeIndex):
            return float(mark.start), float(mark.end), "right"
        start, end = pd.Timestamp(mark.start), pd.Timestamp(mark.end)
        whole_day = ":" not in mark.end
        end += pd.Timedelta(days=int(whole_day))
        if times.tz and not start.tz:
            start = start.tz_localize(times.tz, ambiguous=True, nonexistent="shift_forward")
        if times.tz and not end.tz:
            end = end.tz_localize(times.tz, ambiguous=whole_day, nonexistent="shift_forward")
        # pandas compares no finer than the index is.
        return start.ceil(times.unit), end.floor(times.unit), "left" if whole_day else "right"


def _deciding(series: Series, marks: Sequence[Mark]) -> Array:
    """For each of (steps, columns), the number of the mark that stands there. The later wins."""
    numbers = np.full((series.timeline.size, series.places.size), _NO_MARK, np.int32, "F")
    rows = MarkedRows(series)
    for number, mark in enumerate(marks):
        cells = np.ix_(rows.steps(mark), mark.group(series).places)
        numbers[cells] = _NO_MARK if mark.verdict == UNMARKED else number
    return numbers


def without_faulty(series: Series, marks: Sequence[Mark]) -> Series:
    """The series to learn from."""
    if not marks:
        return series
    is_faulty = np.array([*(mark.verdict == FAULTY for mark in marks), False])
    faulty = is_faulty[_deciding(series, marks)].reshape(series.values.shape)
    return series.with_matrix(np.where(series.on_rows(faulty), np.nan, series.matrix))


def marked_flags(found: Inspection, marks: Sequence[Mark]) -> Array:
    """The final flags."""
    return _overruled(found.flags, marks, _deciding(found.series, marks)) if marks else found.flags


def _overruled(flags: Array, marks: Sequence[Mark], deciding: Array) -> Array:
    verdicts = np.array([FAIL if mark.verdict == FAULTY else PASS for mark in marks])
    marked, flags = (deciding != _NO_MARK) & (flags != MISSING), flags.copy("K")
    flags[marked] = verdicts[deciding[marked]]
    return flags


def with_marks(found: Inspection, marks: Sequence[Mark]) -> tuple[Inspection, Faults]:
    """The final flags, and the faults. One that was marked sound is listed too, as passing."""
    if not marks:
        return found, faults_of(found)
    deciding, missing = _deciding(found.series, marks), found.flags == MISSING
    # A mark on a silence says that a person knows of it, as of a sensor that was taken down.
    causes = np.where(missing & (deciding != _NO_MARK), np.uint8(Cause.NONE), found.causes)
    final = found._replace(flags=_overruled(found.flags, marks, deciding), causes=causes)
    deciding[missing] = _NO_MARK
    faults = [*find_faults(final, deciding != _NO_MARK), *_decided(found, marks, deciding)]
    return final, listed_faults(found, faults)


def _decided(found: Inspection, marks: Sequence[Mark], deciding: Array) -> Iterator[Fault]:
    """A fault for each mark. Those that rule alike on one of the model's faults make one."""
    rows, ruled = MarkedRows(found.series), dict[tuple[Any, ...], list[int]]()
    models: dict[tuple[str, str], Array] = {}
    for number, mark in enumerate(marks):
        places, steps = mark.group(found.series).places, rows.steps(mark)
        own = deciding[np.ix_(steps, places)] == number
        flagged = steps[(own & (found.flags[np.ix_(steps, places)] >= SUSPECT)).any(1)]
        if len(flagged):
            if (names := (mark.sensor, mark.channel)) not in models:
                models[names] = _numbered_faults(found, places)
            ruled.setdefault((*names, mark.verdict, models[names][flagged[0]]), []).append(number)
        elif own.any() and mark.verdict == FAULTY:
            ruled[(number,)] = [number]
    for numbers in ruled.values():
        steps = np.unique(np.concatenate([rows.steps(marks[each]) for each in numbers]))
        mark = marks[numbers[-1]]
        group = mark.group(found.series)
        yield _fault(
            found, mark, group, steps, np.isin(deciding[np.ix_(steps, group.places)], numbers)
        )


def _numbered_faults(found: Inspection, places: Array) -> Array:
    """For each step, a number that those share which the model puts into one fault."""
    flags, numbers = found.flags[:, places], np.zeros(len(found.flags), int)
    if len(places) == 1:  # a freeze is its group's fault, and interrupts none of the column's
        flags = np.where(found.causes[:, places] == Cause.FROZEN, MISSING, flags)
    steps = np.flatnonzero((flags != MISSING).any(1))
    gravest = np.where(flags == MISSING, 0, flags).max(1)[steps]
    if len(places) == 1:
        stretches = [own for own, _ in stretches_of(steps, gravest, found.pause)]
    else:
        stretches = [steps[a:b] for a, b in joined(runs_of(gravest >= SUSPECT), found.pause or 0)]
    for number, own in enumerate(stretches, 1):
        numbers[own] = number
    return numbers


def _fault(found: Inspection, mark: Mark, group: Group, steps: Array, own: Array) -> Fault:
    """`own` are the marked ones among these steps of the group's columns."""
    cells = np.ix_(steps, group.places)
    flagged = own & (found.flags[cells] >= SUSPECT)
    counted = own if mark.verdict == FAULTY else flagged
    reason = f"Marked {mark.verdict}" + (f": {mark.note.rstrip('.')}." if mark.note else ".")
    description = Description("marked", np.nan, reason)
    if flagged.sum() >= _SEEN_SHARE * counted.sum():
        worst = int(flagged.sum(0).argmax())
        column = column_of(found.series, int(group.places[worst]))
        seen = describe(found, column, steps[flagged[:, worst]])
        description = seen._replace(reason=f"{reason} {seen.reason}")
    first, last = steps[counted.any(1)][[0, -1]]
    flag, score = PASS, float(found.scores[cells][counted].max())
    if mark.verdict == FAULTY:
        flag, score = FAIL, max(score, FAIL_SCORE)
    readings, covered = int(counted.sum()), steps[own.any(1)]
    fault = Fault(group, first, last, flag, readings, score, description, covered, marked=True)
    return fault._replace(until=mark.end) if covered[-1] == len(found.flags) - 1 else fault
