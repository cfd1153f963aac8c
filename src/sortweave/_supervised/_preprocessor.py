"""From readings to a network's input."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from sortweave._arrays import Array, row_blocks
from sortweave._supervised._input_samples import as_rows
from sortweave._supervised._ranges import Ranges
from sortweave.data import Scaling

_ASSUMED_DEVIATIONS = 4


@dataclass(frozen=True)
class SamplePreprocessor:
    """Standardises each channel of each node, in rows or in trials, after clipping wild values."""

    scaling: Scaling
    ranges: Ranges

    @classmethod
    def of(cls, x: Array) -> Self:
        ranges = Ranges.of(x := as_rows(x))
        return cls(Scaling.of(ranges.clipped(x[rows]) for rows in row_blocks(x)), ranges)

    @classmethod
    def assuming_ranges(cls, scaling: Scaling) -> Self:
        """For a model that was stored without ranges. It clips nothing."""
        reach, far = _ASSUMED_DEVIATIONS * scaling.std, np.full(len(scaling.std), np.inf)
        return cls(scaling, Ranges(scaling.mean - reach, scaling.mean + reach, -far, far))

    def apply(self, x: Array, dtype: Any, keep_gaps: bool = False) -> Array:
        """A gap becomes 0, which is the mean, unless it is kept."""
        flat = as_rows(x)
        scaled = np.empty(flat.shape, dtype)
        for rows in row_blocks(flat):
            scaled[rows] = self.scaling.apply(self.ranges.clipped(flat[rows]), dtype)
            if keep_gaps:
                scaled[rows][np.isnan(flat[rows])] = np.nan
        if x.ndim == 2:
            return scaled
        return np.ascontiguousarray(scaled.reshape(x.swapaxes(1, 2).shape).swapaxes(1, 2))
