"""Standardising columns by the training rows."""

import warnings
from typing import Any, NamedTuple, Self

import numpy as np

from sortweave.graphs import Array

_BLOCK_COLUMNS = 64


class Scaling(NamedTuple):
    mean: Array
    std: Array  # infinite for a column that never varied, which then stays at 0

    @classmethod
    def of(cls, x: Array) -> Self:
        blocks = [x[:, i : i + _BLOCK_COLUMNS] for i in range(0, x.shape[1], _BLOCK_COLUMNS)]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)  # a column may be missing in every row
            mean, std = (
                np.concatenate([measure(block, axis=0, dtype=float) for block in blocks])
                for measure in (np.nanmean, np.nanstd)
            )
        return cls(np.nan_to_num(mean), np.where(std > 1e-12 * np.abs(mean), std, np.inf))

    def apply(self, x: Array, dtype: Any) -> Array:
        """Missing values become 0, which is the mean."""
        scaled = x - self.mean
        scaled /= self.std
        return np.nan_to_num(np.ascontiguousarray(scaled, dtype), copy=False)

    def undo(self, scaled: Array) -> Array:
        return scaled * np.where(np.isinf(self.std), 0, self.std) + self.mean
