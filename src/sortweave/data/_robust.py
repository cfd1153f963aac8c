"""Statistics that a few faulty readings cannot move, and a scale that rests on them."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from sortweave.graphs import Array

_LEAST_SKEW = 1.6  # how much further the upper tenth lies from the median than the lower one does
_BEND = 0.5  # of the median


class RobustScale(NamedTuple):
    """Each field has a number for each column. The fields are part of the stored format."""

    # Above this reading, a long-tailed channel goes by logarithms. It is infinite for the others.
    bend: Tensor
    center: Tensor
    unit: Tensor

    @classmethod
    def of(cls, values: Array) -> Self:
        """`values` are (steps, channels, sensors)."""
        x = torch.from_numpy(values)
        lowest, low, middle, high = quantiles(x, (0.05, 0.1, 0.5, 0.9))
        skewed = ((high - middle) / (middle - low)).nanmedian(1).values > _LEAST_SKEW
        skewed &= (lowest / (high - low)).nanmedian(1).values >= 0
        bend = _BEND * middle.maximum(high / 10)
        bend = bend.where(skewed[:, None] & (bend > 0), torch.inf).flatten()
        bent = _bent(x.flatten(1), bend)
        low, center, high = quantiles(bent, (0.1, 0.5, 0.9))
        spread = (bent - center).abs().nanmean(0)  # for a sensor that mostly reads one value
        unit = ((high - low) / 2.56).where(high > low, spread)
        return cls(bend, center.nan_to_num(), unit.where(unit > 0, 1))

    def apply(self, values: Array) -> Tensor:
        """The readings as (steps, columns), with a usual deviation of about 1."""
        bent = _bent(torch.from_numpy(values).flatten(1), self.bend)
        return ((bent - self.center) / self.unit).clamp(-1e6, 1e6).float()

    def undo(self, scaled: Tensor) -> Tensor:
        bent = scaled * self.unit + self.center
        return bent.where(self.bend.isinf(), self.bend * (bent / self.bend).clamp(-50, 50).sinh())


def _bent(x: Tensor, bend: Tensor) -> Tensor:
    return x.where(bend.isinf(), bend * (x / bend).asinh())


def quantiles(x: Tensor, levels: tuple[float, ...]) -> Tensor:
    """Quantiles along the first axis, of the numbers that are not NaN; NaN if all are."""
    rising, counts = torch.from_numpy(np.sort(x.numpy(), 0)), (~x.isnan()).sum(0)
    places = torch.stack([(level * (counts - 1)).round().long().clamp(0) for level in levels])
    return rising.gather(0, places)


def median(x: Tensor, dim: int) -> Tensor:
    """The median of the numbers that are not NaN. Of an even count, it is the middle two's mean."""
    rising, counts = torch.from_numpy(np.sort(x.numpy(), dim)), (~x.isnan()).sum(dim, True)
    return (
        rising.gather(dim, (counts - 1).clamp(0) // 2) + rising.gather(dim, counts // 2)
    ).squeeze(dim) / 2


def running_median(x: Tensor, width: int) -> Tensor:
    windows = pd.DataFrame(x.numpy()).rolling(width, min_periods=max(1, width // 3), center=True)
    return torch.from_numpy(windows.median().to_numpy(np.float32, copy=True)) + 0 * x


def run_lengths(x: Tensor) -> Tensor:
    """How many equal readings in a row each one is among. A gap does not end a run."""
    held, seen = pd.DataFrame(x.numpy()).ffill().to_numpy().T, ~x.isnan().numpy().T
    starts = np.ones(held.shape, bool)
    starts[:, 1:] = held[:, 1:] != held[:, :-1]
    runs = starts.cumsum()
    lengths = np.bincount(runs, seen.ravel())[runs].reshape(held.shape)
    return torch.from_numpy(np.where(seen, lengths, np.nan).T.astype(np.float32))
