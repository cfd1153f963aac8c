"""Planting faults in a copy of a series, so that finding them can be scored."""

from typing import NamedTuple

import numpy as np

from sortweave._arrays import Array

FAULT_KINDS = ("spike", "stuck", "offset", "gain", "drift", "noise")
# In standard deviations of the column. A stuck value has no size, so it lasts that many stretches.
FAULT_SIZES = (0.5, 1.0, 2.0, 4.0)
STUCK_STRETCH = 12
_SHORTEST, _LONGEST, _LONGEST_SHARE = 6, 336, 0.05
_MARGIN = 3  # rows between two faults of a column
_WILD = 5  # widths of the middle four fifths
_ATTEMPTS, _MOST_GAIN = 20, 100


class PlantedFault(NamedTuple):
    column: int
    start: int
    stop: int
    kind: str
    size: float


def with_planted_faults(
    matrix: Array, share: float, random: np.random.Generator
) -> tuple[Array, list[PlantedFault]]:
    """A copy of (steps, columns) in which about this share of the readings is faulty.

    Every kind and size comes up equally often. Columns that never vary are left alone.
    """
    seen, planted, faults = ~np.isnan(matrix), matrix.copy(), list[PlantedFault]()
    varying = np.flatnonzero(np.fmax.reduce(matrix) > np.fmin.reduce(matrix))
    taken, wanted = np.zeros_like(seen), share * seen[:, varying].sum()
    spreads = {column: tame_deviation(matrix[:, column]) for column in varying.tolist()}
    cases = [(kind, size) for kind in FAULT_KINDS for size in FAULT_SIZES]
    while wanted > 0:
        before = len(faults)
        for kind, size in (cases[each] for each in random.permutation(len(cases))):
            length = _length(kind, size, len(matrix), random)
            for _ in range(_ATTEMPTS if wanted > 0 else 0):
                column = int(random.choice(varying))
                start = int(random.integers(len(matrix) - length + 1))
                rows = slice(start, start + length)
                if taken[rows, column].any() or not seen[start, column]:
                    continue
                sound = matrix[rows, column]
                faulty = _faulty(sound, kind, size * spreads[column], random)
                if 2 * (np.abs(faulty - sound) > 0).sum() >= length:  # or it would change little
                    planted[rows, column] = faulty
                    taken[max(0, start - _MARGIN) : start + length + _MARGIN, column] = True
                    faults.append(PlantedFault(column, start, start + length, kind, size))
                    wanted -= seen[rows, column].sum()
                    break
        if len(faults) == before:
            break
    return planted, faults


def tame_deviation(readings: Array) -> float:
    """The standard deviation, without the wild readings that a logger's error codes are."""
    low, middle, high = np.nanquantile(readings, [0.1, 0.5, 0.9])
    tame = readings[np.abs(readings - middle) <= _WILD * (high - low)]
    return float(np.std(tame) or np.nanstd(readings))


def _length(kind: str, size: float, rows: int, random: np.random.Generator) -> int:
    if kind == "spike":
        return 1
    longest = np.clip(_LONGEST_SHARE * rows, 2 * _SHORTEST, _LONGEST)
    length = np.exp(random.uniform(np.log(_SHORTEST), np.log(longest)))
    return int(min(STUCK_STRETCH * size if kind == "stuck" else length, max(1, rows // 3)))


def _faulty(sound: Array, kind: str, size: float, random: np.random.Generator) -> Array:
    size *= random.choice([-1, 1])
    if kind == "stuck":
        return np.where(np.isnan(sound), np.nan, sound[0])
    if kind == "gain":  # it moves the stretch's readings by the size, on average
        change = size / max(np.nanmean(np.abs(sound)), abs(size) / _MOST_GAIN)
        return sound * (1 + (change if change > -0.9 else -change))
    if kind == "drift":
        return sound + size * np.arange(1, len(sound) + 1) / len(sound)
    if kind == "noise":
        return sound + size * random.normal(size=len(sound))
    return sound + size
