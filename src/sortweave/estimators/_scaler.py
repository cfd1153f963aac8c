"""From readings to a network's input, and what is odd about them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from sortweave._wording import counted, quoted
from sortweave.data import Ranges, Scaling, row_blocks
from sortweave.estimators._inputs import readings
from sortweave.graphs import Array

# A column has left its range if this fraction of its readings are outside: several of them by a
# tenth of the range's width, or any number by all of it.
_OUTSIDE_FRACTION, _SEVERAL, _MARGINS = 0.25, 5, (0.1, 1.0)
_ASSUMED_DEVIATIONS = 4


class ReadingWarning(UserWarning):
    """The commands give these in their own words, with the rows of the file."""


@dataclass(frozen=True)
class Scaler:
    """Standardises each channel of each node, in rows or in trials, after clipping wild values."""

    scaling: Scaling
    ranges: Ranges

    @classmethod
    def of(cls, x: Array) -> Self:
        ranges = Ranges.of(x := readings(x))
        return cls(Scaling.of(ranges.clipped(x[rows]) for rows in row_blocks(x)), ranges)

    @classmethod
    def assuming_ranges(cls, scaling: Scaling) -> Self:
        """For a model that was stored without them, and which clips nothing."""
        reach, far = _ASSUMED_DEVIATIONS * scaling.std, np.full(len(scaling.std), np.inf)
        return cls(scaling, Ranges(scaling.mean - reach, scaling.mean + reach, -far, far))

    def apply(self, x: Array, dtype: Any, keep_gaps: bool = False) -> Array:
        """A gap becomes 0, which is the mean, unless it is kept."""
        flat = readings(x)
        scaled = np.empty(flat.shape, dtype)
        for rows in row_blocks(flat):
            scaled[rows] = self.scaling.apply(self.ranges.clipped(flat[rows]), dtype)
            if keep_gaps:
                scaled[rows][np.isnan(flat[rows])] = np.nan
        if x.ndim == 2:
            return scaled
        return np.ascontiguousarray(scaled.reshape(x.swapaxes(1, 2).shape).swapaxes(1, 2))


class Oddities:
    """Counts the readings that are unlike those of training, a part of the table at a time."""

    def __init__(self, ranges: Ranges, names: Sequence[Any]) -> None:
        self._ranges, self._names = ranges, names
        self._seen, self._wild = np.zeros((2, len(names)), int)
        self._outside = np.zeros((len(_MARGINS), len(names)), int)
        self._first_wild: dict[int, tuple[float, int]] = {}
        self._extremes = np.full((2, len(names)), np.nan)

    def add(self, x: Array, numbers: Sequence[int] | Array) -> Self:
        """`x` is (rows, columns), and `numbers` are what the user calls those rows."""
        for rows in row_blocks(x):
            block, wild = x[rows], self._ranges.wild(x[rows])
            self._seen += (~np.isnan(block)).sum(0)
            self._outside += [self._ranges.outside(block, each).sum(0) for each in _MARGINS]
            for column in np.flatnonzero(wild.any(0) & (self._wild == 0)).tolist():
                row = int(wild[:, column].argmax())
                self._first_wild[column] = block[row, column], numbers[rows][row]
            self._wild += wild.sum(0)
            for extreme, pick in zip(self._extremes, (np.fmin, np.fmax), strict=True):
                pick(extreme, pick.reduce(block), out=extreme)
        return self

    @property
    def _shifted(self) -> Array:
        enough = np.maximum([[_SEVERAL], [1]], _OUTSIDE_FRACTION * self._seen)
        return np.logical_or(*self._outside >= enough)

    def of_range(self, whose: str) -> list[str]:
        if not (columns := np.flatnonzero(self._shifted).tolist()):
            return []
        first, names = columns[0], [self._names[column] for column in columns]
        (least, most), low, high = self._extremes[:, first], *(r[first] for r in self._ranges[:2])
        return [
            f"{whose} lie outside the training range in {counted(len(names), 'column')} "
            f"({quoted(names, 4)}), so the predictions may be wrong. Column {names[0]!r} runs from "
            f"{least:g} to {most:g}, against {low:g} to {high:g} in training. Check the units, or "
            "fit on such data."
        ]

    def of_wild_cells(self, place: str = "row") -> list[str]:
        if not len(columns := np.flatnonzero((self._wild > 0) & ~self._shifted)):
            return []
        cells = [
            f"{value:g} in {place} {row}, column {self._names[column]!r}"
            for column in columns[:3]
            for value, row in [self._first_wild[column]]
        ]
        count = int(self._wild[columns].sum())
        return [
            f"Clipped {counted(count, 'wild reading')}, far outside the rest of the column: "
            f"{'; '.join(cells)}{'; and others' * (count > len(cells))}. Correct what is a fault, "
            "or mark it as missing."
        ]
