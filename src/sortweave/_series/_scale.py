"""Bringing the readings of a series to a common scale."""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from sortweave._arrays import Array
from sortweave._series._robust import quantiles
from sortweave.data import Scaling

# Sensors share a channel's unit, so that an error counts alike everywhere, unless their spreads
# differ by more than this factor.
_MOST_SPREAD_RATIO = 3
_LEAST_SKEW = 1.0
_FEWEST_ALIKE, _MOST_ALIKE = 3, 2 / 3
_LEAST_TAIL_RATIO = 1.6  # of the upper tenth's distance from the median, to the lower tenth's
_BEND = 0.5  # of the median
_ROOT_SHIFT = 0.01  # keeps the root's slope finite at zero


class Scale(NamedTuple):
    """The scaling of each of (channels, sensors). The fields are part of the stored format."""

    center: Tensor
    unit: Tensor
    varies: Tensor
    empty: Tensor
    positive: Tensor  # no reading was below 0
    skewed: Tensor  # its whole channel is positive, with a long upper tail, as counts have
    bend: Tensor  # above this reading, a column goes by logarithms; for most it is infinite

    @classmethod
    def of(cls, values: Array) -> Self:
        """By the means and the standard deviations."""
        mean, std = scaling = Scaling.of([values])
        varies, counts = np.isfinite(std), (~np.isnan(values)).sum(0)
        skews = (scaling.apply(values, np.float32) ** 3).sum(0) / counts.clip(1)
        shared = _medians(std, varies, 1)
        unit = np.where(
            varies, shared.clip(std / _MOST_SPREAD_RATIO, std * _MOST_SPREAD_RATIO), shared
        )
        center = np.where(counts > 0, mean, _medians(mean, counts > 0, 0))
        negative = np.asarray((values < 0).any(0))
        positive = np.where(counts > 0, ~negative, ~negative.any(1, keepdims=True))
        # Far from 0, the root would only flatten the signal.
        near_zero = _medians(mean / unit, varies, 0) < _MOST_SPREAD_RATIO
        skewed = (
            positive.all(1, keepdims=True) & near_zero & (_medians(skews, varies, 0) > _LEAST_SKEW)
        )
        skewed = skewed.repeat(values.shape[2], 1)
        bend = np.full(center.shape, np.inf)
        return cls(*map(torch.tensor, (center, unit, varies, counts == 0, positive, skewed, bend)))

    def robust(self, values: Array) -> Self:
        """By medians and quantiles instead, which a few faulty readings cannot move."""
        x = torch.from_numpy(values)
        lowest, low, middle, high = quantiles(x, (0.05, 0.1, 0.5, 0.9))
        long_tailed = ((high - middle) / (middle - low)).nanmedian(1).values > _LEAST_TAIL_RATIO
        long_tailed &= (lowest / (high - low)).nanmedian(1).values >= 0
        bend = _BEND * middle.maximum(high / 10)
        bend = bend.where(long_tailed[:, None] & (bend > 0), torch.inf)
        bent = _bent(x, bend)
        low, center, high = quantiles(bent, (0.1, 0.5, 0.9))
        spread = (bent - center).abs().nanmean(0)  # for a sensor that mostly reads one value
        unit = ((high - low) / 2.56).where(high > low, spread)
        return self._replace(center=center.nan_to_num(), unit=unit.where(unit > 0, 1), bend=bend)

    def of_channels(self, count: int) -> Self:
        return type(self)(*(each[:count] for each in self))

    def alike(self, counted: Tensor, named: bool) -> Tensor:
        """Whether each channel's sensors plainly read alike: several of them are `counted`, and
        their means and spreads are close. A channel with a name may have a few that differ."""
        found = []
        for center, unit, kept in zip(self.center, self.unit, self.varies & counted, strict=True):
            center, unit = center[kept], unit[kept]
            if len(center) < _FEWEST_ALIKE:
                found.append(False)
            elif named:
                close = (unit == unit.median()) & ((center - center.median()).abs() <= unit)
                found.append(bool(close.float().mean() >= _MOST_ALIKE))
            else:
                found.append(
                    bool(np.ptp(center.numpy()) <= 2 * unit[0] and (unit == unit[0]).all())
                )
        return torch.tensor(found)

    def apply(self, values: Array) -> Tensor:
        centered = _bent(torch.from_numpy(values), self.bend) - self.center
        return centered.div_(self.unit).float().contiguous()

    def undo(self, scaled: Tensor) -> Tensor:
        bent, straight = scaled * self.unit + self.center, self.bend.isinf()
        if straight.all():
            return bent
        return bent.where(straight, self.bend * (bent / self.bend).clamp(-50, 50).sinh())

    def warp(self, scaled: Tensor) -> Tensor:
        """The square root of skewed channels, under which peaks and calm times vary alike."""
        if not self.skewed.any():
            return scaled
        zero = self._zero
        above = scaled - zero
        warped = 2 * (above.abs().sqrt().copysign(above) - zero.abs().sqrt())
        return warped if self.skewed.all() else torch.where(self.skewed, warped, scaled)

    def unwarp(self, warped: Tensor) -> Tensor:
        root = warped / 2 + self._zero.abs().sqrt()
        return torch.where(self.skewed, root * root.abs() + self._zero, warped)

    @property
    def _zero(self) -> Tensor:
        return (-self.center / self.unit - _ROOT_SHIFT).float()


def _bent(x: Tensor, bend: Tensor) -> Tensor:
    return x if bend.isinf().all() else x.where(bend.isinf(), bend * (x / bend).asinh())


def _medians(values: Array, counted: Array, default: float) -> Array:
    """The median over each channel's sensors, as a column."""
    rows = zip(values, counted, strict=True)
    return np.array(
        [[np.median(row[kept]) if kept.any() else default] for row, kept in rows], float
    )
