"""Runs of successive rows."""

import numpy as np

from sortweave._arrays import Array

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
