"""The range of each column's readings, and the wild ones that lie far outside it."""

import math
from typing import NamedTuple, Self

import numpy as np

from sortweave._arrays import Array, row_blocks

_MOST_SORTED_ROWS = 10_000
# A wild reading is this many times further from the middle 98% of its column than those are wide.
_WILD_WIDTHS = 10
_FEWEST_READINGS = 10
# Fewer wild readings are taken for faults. So many may be the signal, and must stay distinct.
_RECURRING = 3


class Ranges(NamedTuple):
    """The bounds of each column's readings. One that is not known is infinite."""

    low: Array
    high: Array
    wild_below: Array
    wild_above: Array

    @classmethod
    def of(cls, x: Array) -> Self:
        """`x` is (rows, columns). NaN is passed over."""
        ordered = np.sort(x[:: math.ceil(len(x) / _MOST_SORTED_ROWS)], axis=0)  # NaN comes last
        counts = (~np.isnan(ordered)).sum(0)
        skipped = np.maximum(1, counts // 100)
        places = np.stack([skipped, counts - 1 - skipped]).clip(0, len(ordered) - 1)
        first, last = np.take_along_axis(ordered, places, 0).astype(float)
        known, reach = (counts >= _FEWEST_READINGS) & (last > first), _WILD_WIDTHS * (last - first)
        below, above = np.where(known, [first - reach, last + reach], [[-np.inf], [np.inf]])
        low, high = np.full(len(below), np.inf), np.full(len(below), -np.inf)
        wild = np.zeros((2, len(below)), int)
        for rows in row_blocks(x):
            block = x[rows]
            low = np.minimum(low, block.min(0, initial=np.inf, where=block >= below))
            high = np.maximum(high, block.max(0, initial=-np.inf, where=block <= above))
            wild += [(block < below).sum(0), (block > above).sum(0)]
        low, high = np.where(low <= high, [low, high], [[-np.inf], [np.inf]])
        room = np.where(wild >= _RECURRING, high - low, 0)
        return cls(low - room[0], high + room[1], below, above)

    def wild(self, x: Array) -> Array:
        return (x < self.wild_below) | (x > self.wild_above)

    def clipped(self, x: Array) -> Array:
        """The readings, with each wild one at the nearer end of the range."""
        return np.where(wild, x.clip(self.low, self.high), x) if (wild := self.wild(x)).any() else x

    def outside(self, x: Array, widths: float) -> Array:
        """Which readings lie over so many widths outside the range, in the columns that varied."""
        margin = np.where(self.high > self.low, widths * (self.high - self.low), np.inf)
        return (x < self.low - margin) | (x > self.high + margin)
