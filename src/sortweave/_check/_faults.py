"""From flagged readings to faults as people speak of them: one for each cause."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sortweave._arrays import Array
from sortweave._check._column import Column, columns_of
from sortweave._check._frozen import Group, groups_of
from sortweave._check._grades import FAIL, MISSING, PASS, SUSPECT, SUSPECT_SCORE, Cause
from sortweave._check._inspection import Inspection
from sortweave._check._reasons import Description, describe, describe_group
from sortweave._check._runs import joined, runs_of
from sortweave._series import column_name

ALL = "*"
BY_MODEL, BY_MARK = "model", "mark"
_LATER_ROWS, _LATELY = 2, 24  # a fault goes on if no more readings follow it, and it is this recent
_FRINGE = 6
_A_LITTLE = 0.05  # of a column's width
_FEWEST_SILENT = 6  # rows of its own, beside those in which a larger group is silent


class Fault(NamedTuple):
    group: Group  # its columns, of which there may be only one
    first: int  # step
    last: int
    flag: int
    readings: int  # that have this flag
    score: float
    description: Description
    steps: Array  # that a verdict on it must cover; a group's may reach a little past its ends
    marked: bool = False  # whether a person decided it
    until: str = ""  # the end of that mark, if it reaches the last row, and so may lie beyond it
    # A suspect reading is kept, so one that lies far off weighs as much as many that lie a little.
    harm: float = 0.0

    @property
    def weight(self) -> float:
        score = SUSPECT_SCORE if self.flag == MISSING else self.score
        return score * (self.readings + self.harm)


class Faults(NamedTuple):
    """Both have the gravest first: those that fail, and then those with the most suspicion."""

    each: list[Fault]
    table: pd.DataFrame


def faults_of(found: Inspection) -> Faults:
    return listed_faults(found, find_faults(found))


def find_faults(found: Inspection, marked: Array | None = None) -> list[Fault]:
    """Cells that are `marked` belong to none of these."""
    layout, flags = found.series.layout, found.flags
    # A group's fault takes its cells, so that no smaller group and no column lists them again.
    taken, faults = np.zeros_like(flags, bool), list[Fault]()
    if marked is not None:
        taken, found = marked.copy("K"), found._replace(flags=np.where(marked, PASS, flags))
    for group in groups_of(*found.series.places.shape):
        faults += [*_frozen(found, group, taken), *_silent(found, group, taken)]
    for column in columns_of(found.series):
        alone = Group(*divmod(column.place, len(layout.sensors)), np.array([column.place]))
        faults += [*_of_column(found, column, alone, taken), *_silent(found, alone, taken)]
    return faults


def listed_faults(found: Inspection, faults: list[Fault]) -> Faults:
    if found.pause is None:
        faults.sort(key=lambda each: -each.score)
    else:
        faults.sort(key=lambda each: (each.flag != FAIL, each.flag == PASS, -each.weight))
    return Faults(faults, _table(found, faults))


def _table(found: Inspection, faults: list[Fault]) -> pd.DataFrame:
    layout, times = found.series.layout, found.series.step_labels()

    def names(places: list[int | None], offered: list[str]) -> pd.Series:
        everything = ALL if len(offered) > 1 else offered[0]
        return pd.Series([everything if i is None else offered[i] for i in places], dtype=str)

    order = [(each.first, each.group.places[0], each.flag) for each in faults]
    ids = np.empty(len(faults), int)
    ids[sorted(range(len(faults)), key=order.__getitem__)] = 1 + np.arange(len(faults))
    return pd.DataFrame(
        {
            "sensor": names([each.group.sensor for each in faults], layout.sensors),
            "channel": names([each.group.channel for each in faults], layout.targets),
            "start": times[[each.first for each in faults]],
            "end": times[[each.last for each in faults]],
            "kind": pd.Series([each.description.kind for each in faults], dtype=str),
            "size": np.array([each.description.size for each in faults], float),
            "score": np.array([each.score for each in faults], float),
            "readings": np.array([each.readings for each in faults], int),
            "id": ids,
            "flag": np.array([each.flag for each in faults], int),
            "reason": pd.Series([each.description.reason for each in faults], dtype=str),
            "decided_by": pd.Series([BY_MARK if f.marked else BY_MODEL for f in faults], dtype=str),
            "ongoing": np.array([_goes_on(found, each) for each in faults], bool),
        }
    )


def _goes_on(found: Inspection, fault: Fault) -> bool:
    """Whether it reaches the last rows. A test may need a reading or two after those it flags."""
    later, allowed = found.flags[fault.last + 1 :], 0 if fault.flag == MISSING else _LATER_ROWS
    if fault.flag == SUSPECT:  # it comes and goes
        allowed = max(allowed, min(fault.last - fault.first, found.pause or 0))
    if fault.flag == PASS or len(later) > allowed + _LATELY or fault.description.kind == "spike":
        return False
    return bool((later[:, fault.group.places] != MISSING).any(1).sum() <= allowed)


def _frozen(found: Inspection, group: Group, taken: Array) -> Iterator[Fault]:
    flags = found.flags[:, group.places]
    free = ~taken[:, group.places] & (flags != MISSING)
    causes = found.causes[:, group.places]
    frozen = free & ((causes == Cause.FROZEN) | (causes == Cause.STANDSTILL)) & (flags >= SUSPECT)
    whole = (2 * frozen.sum(1) > free.sum(1)) & ((flags >= SUSPECT) | ~free).all(1)
    steps = np.flatnonzero(free.any(1))
    for start, stop in joined(runs_of(whole[steps]), max(found.pause or 0, 2 * _FRINGE)):
        own = steps[start:stop][whole[steps[start:stop]]]
        flag = int(flags[own][frozen[own]].max())
        # Some of a network's loggers stop a few rows sooner, or come back a few rows later.
        near = np.unique((own[:, None] + np.arange(-_FRINGE, _FRINGE + 1)).clip(0, len(flags) - 1))
        cells = (frozen[near] | (free[near] & whole[near, None])) & (flags[near] <= flag)
        taken[np.ix_(near, group.places)] |= cells
        graded = cells & (flags[near] == flag)
        score = float(found.scores[np.ix_(near, group.places)][graded].max(initial=0))
        description = describe_group(found.series, group, own, Cause.FROZEN)
        # Columns that are frozen all along have faults of their own.
        covered = np.union1d(own, near[cells.sum(1) > cells.sum(1).min()])
        yield Fault(group, own[0], own[-1], flag, int(graded.sum()), score, description, covered)


def _silent(found: Inspection, group: Group, taken: Array) -> Iterator[Fault]:
    """A group is silent if none of it has a reading, and half of those that ever had one have been
    silent for unusually long."""
    silent = found.causes[:, group.places] == Cause.SILENT
    if not silent.any():
        return
    missing, free = found.flags[:, group.places] == MISSING, silent & ~taken[:, group.places]
    fewest = min(max(2, (~missing).any(0).sum() / 2), len(group.places))
    for start, stop in runs_of(missing.all(1) & (silent.sum(1) >= fewest)):
        if free[start:stop].any(1).sum() >= _FEWEST_SILENT:
            steps, count = np.arange(start, stop), int(free[start:stop].sum())
            description = describe_group(found.series, group, steps, Cause.SILENT)
            yield Fault(group, start, stop - 1, MISSING, count, np.nan, description, steps[:0])
            taken[start:stop, group.places] = True


def _of_column(found: Inspection, column: Column, group: Group, taken: Array) -> Iterator[Fault]:
    flags = found.flags[:, column.place]
    steps = np.flatnonzero((flags != MISSING) & (~taken[:, column.place] | (flags == PASS)))
    for own, flag in stretches_of(steps, flags[steps], found.pause):
        graded = own[flags[own] == flag]
        score = float(found.scores[graded, column.place].max())
        description = describe(found, column, graded)
        harm = _harm(found, column, graded) if flag == SUSPECT else 0.0
        yield Fault(group, own[0], own[-1], flag, len(graded), score, description, own, harm=harm)


def _harm(found: Inspection, column: Column, steps: Array) -> float:
    errors = column.quantity.difference(column.signal[steps], found.estimates[steps, column.place])
    return float(np.nansum(np.abs(errors) / (_A_LITTLE * found.habits[column.place].width)))


def stretches_of(steps: Array, flags: Array, pause: int | None) -> Iterator[tuple[Array, int]]:
    """The flagged steps of each of a column's faults, and its flag. A failure takes in the suspect
    readings around it, unless those are the larger part."""
    flagged = flags >= SUSPECT
    if pause is None:
        yield from ((steps[start:stop], FAIL) for start, stop in runs_of(flagged))
        return
    suspect = flags == SUSPECT
    for start, stop in joined(runs_of(flagged)):
        failed = flags[start:stop] == FAIL
        if failed.sum() >= suspect[start:stop].sum():
            yield steps[start:stop][flagged[start:stop]], FAIL
            suspect[start:stop] = False
        else:
            for first, end in joined(runs_of(failed)):
                yield steps[start:stop][first:end][failed[first:end]], FAIL
    for start, stop in joined(runs_of(suspect), pause):
        yield steps[start:stop][suspect[start:stop]], SUSPECT


def fault_name(row: Any) -> str:
    """Where a row of the table of faults lies, in words."""
    if row.sensor == ALL:
        return "All sensors" if row.channel in ("", ALL) else f"{row.channel}, all sensors"
    return (
        f"{row.sensor}, all channels"
        if row.channel == ALL
        else column_name((row.channel, row.sensor))
    )
