"""A frozen logger or network: all its columns repeat their last readings at once.

That is sure sooner than any one column's flat line is, and it takes in the columns that may rest.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np

from sortweave._arrays import Array
from sortweave._check._column import Column
from sortweave._check._grades import graded
from sortweave._check._habits import Habits
from sortweave._check._plain import is_dropout
from sortweave._check._runs import lengths_of, runs_of, usual_length

_FEWEST_TELLING, _TELLING_SHARE = 2, 0.25  # of the columns must be away from any rest
_SUSPECT, _FAIL = 2, 4  # in usual runs
_FEWEST_SUSPECT, _FEWEST_FAILED = 2, 5


class Group(NamedTuple):
    """Columns that one cause may take down together. None stands for all."""

    channel: int | None
    sensor: int | None
    places: Array


def groups_of(channels: int, sensors: int) -> list[Group]:
    """The network; and each channel and each sensor, where those are neither all nor one column."""
    places = np.arange(channels * sensors).reshape(channels, sensors)
    groups = [Group(None, None, places.ravel())] if places.size > 1 else []
    if channels > 1 and sensors > 1:
        groups += [Group(None, sensor, places[:, sensor]) for sensor in range(sensors)]
        groups += [Group(channel, None, places[channel]) for channel in range(channels)]
    return groups


class Repeats(NamedTuple):
    """Each is (steps, columns)."""

    changed: Array
    repeated: Array
    # It repeats, where a sound sensor would not rest: as one of a logger's, or of the network's.
    telling_alone: Array
    telling_together: Array
    dropout: Array  # it is the first of a run, and no sound reading either

    @classmethod
    def of(cls, columns: Iterable[Column], habits: Sequence[Habits], steps: int) -> Self:
        found = cls(*(np.zeros((steps, len(habits)), bool, "F") for _ in cls._fields))
        for column, own in zip(columns, habits, strict=True):
            cells, lengths = (column.steps, column.place), lengths_of(column.runs)
            found.changed[cells], found.repeated[cells] = ~column.repeats, column.repeats
            for telling, alone in ((found.telling_alone, True), (found.telling_together, False)):
                telling[cells] = column.repeats & ~own.at_rest(column, alone=alone).repeat(lengths)
            found.dropout[cells] = is_dropout(column, own, np.arange(len(column.steps)))
        return found

    def runs(self, group: Group) -> tuple[Array, Array]:
        """The steps at which a group has a reading, and among them the runs that repeat."""
        telling = self.telling_together if group.sensor is None else self.telling_alone
        changed, repeated = self.changed[:, group.places].any(1), self.repeated[:, group.places]
        needed = np.maximum(_FEWEST_TELLING, _TELLING_SHARE * repeated.sum(1))
        frozen = ~changed & (telling[:, group.places].sum(1) >= needed)
        steps = np.flatnonzero(changed | repeated.any(1))
        return steps, runs_of(frozen[steps])


def usual_repeats(repeats: Repeats, groups: Sequence[Group], habits: Sequence[Habits]) -> Array:
    """For each group, the longest usual run of repeated rows.

    A logger that is frozen half of the time must not set its own, so a sensor's is the median
    sensor's. It keeps its own if it only reports less often, or if its readings are coarse.
    """
    usual, excused = np.zeros(len(groups)), np.zeros(len(groups), bool)
    for number, group in enumerate(groups):
        steps, runs = repeats.runs(group)
        lengths = lengths_of(runs)
        lengths = np.pad(lengths, (0, max(len(steps) - lengths.sum() - len(lengths), 0)))
        usual[number], counts = usual_length(lengths), np.bincount(lengths, minlength=1)
        regular = counts.argmax() > 0 and 2 * counts.max() > len(lengths)
        fine = any(habits[i].known and not habits[i].is_coarse for i in group.places)
        excused[number] = regular or not fine
    if (loggers := np.array([group.sensor is not None for group in groups], bool)).any():
        typical = np.quantile(usual[loggers], 0.5, method="lower")
        usual[loggers & ~excused] = typical
    return usual


def frozen_test(repeats: Repeats, group: Group, usual: float) -> tuple[Array, Array]:
    """The steps at which a group is frozen, and their scores. It is suspect at twice its longest
    usual run, and fails at four times."""
    steps, runs = repeats.runs(group)
    scores = graded(
        lengths_of(runs), _SUSPECT * usual + _FEWEST_SUSPECT, _FAIL * usual + _FEWEST_FAILED
    )
    found = np.zeros(len(repeats.changed))
    for (start, stop), score in zip(runs[scores > 0], scores[scores > 0], strict=True):
        # The row that is repeated is sound, unless the readings jumped to it, as they do to 0.
        dropped = start > 0 and repeats.dropout[steps[start - 1], group.places].mean() >= 0.5
        found[steps[start - dropped : stop]] = score
    return np.flatnonzero(found), found[found > 0]
