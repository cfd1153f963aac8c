"""From readings to a network's input."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from sortweave.data import Ranges, Scaling, readings, row_blocks
from sortweave.graphs import Array

_ASSUMED_DEVIATIONS = 4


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
        """The scaler of a model that was stored without ranges. It clips nothing."""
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
