"""Runs of successive rows."""

import numpy as np
from scipy import ndimage

from sortweave._arrays import Array

TRAVEL_ROWS = 16  # within so many, an event reaches the sensors nearby
_LONG_RUNS = 0.01
_LONGEST_SPIKE = 2


def runs_of(mask: Array) -> Array:
    """The start and the stop of each run of true values, as (runs, 2)."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def lengths_of(runs: Array) -> Array:
    return runs[:, 1] - runs[:, 0]


def rows_of(runs: Array) -> Array:
    """All the rows of some runs, in their order."""
    lengths = lengths_of(runs)
    return np.arange(lengths.sum()) + (runs[:, 1] - lengths.cumsum()).repeat(lengths)


def usual_length(lengths: Array) -> float:
    """The length that only one run in a hundred exceeds. The longest never counts as usual."""
    if len(lengths) < 2:
        return 0.0
    return float(np.sort(lengths)[-2 - int(_LONG_RUNS * len(lengths))])


def swings(signal: Array) -> Array:
    """For each step, how far a signal moves within the rows that an event takes to travel."""
    highest, minus_lowest = (
        ndimage.maximum_filter1d(np.nan_to_num(each, nan=-np.inf), 2 * TRAVEL_ROWS + 1)
        for each in (signal, -signal)
    )
    return np.where(highest > -np.inf, highest + minus_lowest, np.nan)


def joined(runs: Array, pause: int = 0) -> Array:
    """The runs, joined across pauses of this length, and across any that is no longer than they
    are. Two spikes do not join in the second way, but a run that lasts takes in those beside it."""
    found: list[list[int]] = []
    for start, stop in runs.tolist():
        if found:
            shorter, longer = sorted([found[-1][1] - found[-1][0], stop - start])
            if start - found[-1][1] <= max(pause, shorter + 2 if longer > _LONGEST_SPIKE else 0):
                found[-1][1] = stop
                continue
        found.append([start, stop])
    return np.array(found, int).reshape(-1, 2)
