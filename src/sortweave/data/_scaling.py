"""Standardising by the training samples."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np

from sortweave._arrays import Array, row_blocks


class Scaling(NamedTuple):
    mean: Array
    std: Array  # infinite for a column that never varied, which then stays at 0

    @classmethod
    def of(cls, parts: Iterable[Array]) -> Self:
        """The scaling of each value of a sample, over all these parts. NaN is passed over."""
        from sklearn.preprocessing import StandardScaler

        scaler = StandardScaler()
        for part in parts:
            flat, sample_shape = part.reshape(len(part), -1), part.shape[1:]
            for rows in row_blocks(flat):
                with np.errstate(invalid="ignore"):  # a column may be missing in every row
                    scaler.partial_fit(flat[rows])
        return cls._of_moments(
            scaler.mean_.reshape(sample_shape), scaler.var_.reshape(sample_shape)
        )

    @classmethod
    def _of_moments(cls, mean: Array, variance: Array) -> Self:
        std = np.sqrt(variance)
        return cls(np.nan_to_num(mean), np.where(std > 1e-12 * np.abs(mean), std, np.inf))

    def by_channel(self) -> Self:
        """Pooled over all axes but the first."""
        pooled: dict[str, Any] = {"axis": tuple(range(1, self.mean.ndim)), "keepdims": True}
        variance = np.nan_to_num(self.std**2, posinf=0).mean(**pooled) + self.mean.var(**pooled)
        return self._of_moments(self.mean.mean(**pooled), variance)

    def apply(self, x: Array, dtype: Any) -> Array:
        """Missing values become 0, which is the mean."""
        scaled = x - self.mean
        scaled /= self.std
        return np.nan_to_num(np.ascontiguousarray(scaled, dtype), copy=False)

    def undo(self, scaled: Array) -> Array:
        return scaled * np.nan_to_num(self.std, posinf=0) + self.mean
