"""The readings that passed the plain tests, as the neighbours' test takes them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from sortweave._arrays import Array
from sortweave._check._column import columns_of, peer_groups
from sortweave._check._habits import Habits
from sortweave._quantities import Direction, State
from sortweave._series import Scale, Series, median
from sortweave._time import Timeline

# A sample is a quarter of a series, within these bounds.
_FEWEST_SAMPLE_CELLS, _MOST_SAMPLE_CELLS = 2**18, 2**20
_FEWEST_SAMPLE_ROWS, _BLOCK_ROWS = 2_048, 512
_FEWEST_PEERS, _LEAST_PART, _ABOUT_HALF = 3, 0.1, 0.55
_FAR = 8  # times as far from the others as they lie from one another
_SHIFT = 10  # times as far as a part's readings lie from its own level


class Signals(NamedTuple):
    """A direction has two signals, and a counter has its rises."""

    values: Array  # (steps, signals, sensors), in the user's units
    resting: Array  # the same shape. A rest is no error, and a state always rests

    @classmethod
    def of(cls, series: Series, failed: Array, habits: Sequence[Habits]) -> Self:
        quantities, resting = series.quantities, np.zeros(failed.shape, bool, "F")
        for column in columns_of(series, failed):
            resting[column.steps, column.place] = habits[column.place].resting(column)
        states = quantities.where(lambda each: isinstance(each, State))
        passed = np.where(failed.reshape(series.values.shape), np.nan, series.values)
        return cls(
            quantities.encode(passed, series.wall_times()),
            (resting.reshape(passed.shape) | states)[:, quantities.channel_of_signal],
        )

    def take(self, steps: Array | slice) -> Self:
        return type(self)(self.values[steps], self.resting[steps])


def signal_groups(series: Series) -> Tensor:
    """For each of the signals by the sensors, a number that those share which measure one thing."""
    groups = peer_groups(series).reshape(series.places.shape)[series.quantities.channel_of_signal]
    return torch.from_numpy(groups + (groups.max() + 1) * np.arange(len(groups))[:, None]).flatten()


def resolutions(series: Series, habits: Sequence[Habits], scale: Scale) -> Tensor:
    """Each signal's smallest step, in the scale and in the middle of its range; or 0."""
    found = np.nan_to_num([[(each.low + each.high) / 2, each.resolution] for each in habits])
    middles, steps = found.T.reshape(2, *series.places.shape)
    steps[series.quantities.where(lambda each: isinstance(each, Direction))] = 0
    ends = np.stack([middles, middles + steps])[:, series.quantities.channel_of_signal]
    return scale.apply(ends).diff(dim=0).flatten()


def sample_steps(series: Series, signals: Signals) -> Array:
    """The steps to fit on: all of a small series, and otherwise blocks from all over it. They hold
    whole days, so that the hours still follow one another."""
    size, cycles = series.timeline.size, series.timeline.clock.cycles
    cells = min(max(series.values.size // 4, _FEWEST_SAMPLE_CELLS), _MOST_SAMPLE_CELLS)
    rows = max(cells // series.places.size, _FEWEST_SAMPLE_ROWS)
    if size <= rows:
        return np.arange(size)
    day = round(cycles[0]) if cycles and cycles[0] <= rows / 3 else 1
    block = -(-_BLOCK_ROWS // day) * day if cycles else rows // 3  # to hold an unknown season
    starts = np.arange(0, size - block + 1, block)
    counts = np.add.reduceat((~np.isnan(signals.values)).sum((1, 2))[: starts[-1] + block], starts)
    starts = starts[counts >= np.median(counts[counts > 0]) / 2]
    chosen = np.linspace(0, len(starts) - 1, max(rows // block, 2)).round().astype(int)
    return (starts[np.unique(chosen), None] + np.arange(block)).ravel()


def as_series(series: Series, values: Array, first: int = 0) -> Series:
    """Rows of signals, one after another from this step on, as a series with the first signal of
    each column. The scale, the season and the sources are found on that."""
    steps = np.arange(len(values))
    timeline = Timeline(series.timeline.clock, series.timeline.first + first, len(steps), steps)
    matrix, times = series.in_columns(series.quantities.first_signals(values))[0], timeline.times()
    given = replace(series.given, matrix=matrix, index=times)
    return replace(series, given=given, times=times, timeline=timeline)


def without_dissent(values: Array, groups: Tensor) -> Array:
    """The signals without the part in which a sensor lies far from peers that it otherwise agrees
    with, as it does in other units. A fit would take a large part for right, or split the
    difference."""
    kept = values.reshape(len(values), -1).copy()
    for group in groups.unique():
        places = np.flatnonzero(groups == group)
        if len(places) < _FEWEST_PEERS:
            continue
        peers = torch.from_numpy(kept[:, places])
        differences = peers - median(peers, 1)[:, None]
        usual = float(median(median(differences.abs(), 0), 0))
        for place, own in zip(places, differences.numpy().T, strict=True):
            steps = np.flatnonzero(~np.isnan(own))
            if len(steps) and usual > 0:
                doubted = _far_part(np.abs(own[steps]), usual) | _shifted_part(own[steps])
                kept[steps[doubted], place] = np.nan
    return kept.reshape(values.shape)


def _far_part(distances: Array, usual: float) -> Array:
    """The far ones, if they are well apart from the others, however many they are."""
    far = distances > np.quantile(distances, 1 - _LEAST_PART) / 3
    return far & (
        _is_part(far) and np.median(distances[far]) > _FAR * max(usual, np.median(distances[~far]))
    )


def _shifted_part(differences: Array) -> Array:
    """Of two steady levels, the one further from the peers, unless it is clearly the larger."""
    middle = np.quantile(differences, [_LEAST_PART, 1 - _LEAST_PART]).mean()
    far = differences > middle if middle > 0 else differences < middle
    if not _is_part(far) or far.mean() > _ABOUT_HALF:
        return np.zeros_like(far)
    parts = differences[far], differences[~far]
    scatter = max(np.median(np.abs(part - np.median(part))) for part in parts)  # a jam wavers
    return far & (abs(np.median(parts[0]) - np.median(parts[1])) > _SHIFT * scatter)


def _is_part(mask: Array) -> bool:
    """Whether it is a few long stretches, and neither nearly all nor nearly none."""
    few = np.diff(mask).sum() <= 4 + len(mask) / 200
    return bool(few and _LEAST_PART <= mask.mean() <= 1 - _LEAST_PART)
