"""Forecasts for what training never showed: a sensor that has stopped, or a wholly new level."""

from typing import NamedTuple, Self

import torch
from torch import Tensor

from sortweave._forecast._history import History
from sortweave._series import fit_line, paired, windows

_CANDIDATES, _FEWEST_PAIRS = 12, 10
# A stale sensor's estimate is uncertain by this share of its change since the last reading.
_DRIFT = 0.25
_LEAST_RUN, _MARGIN = 5, 0.25  # a new level has lasted so many rows, so many widths past the range


class Guards(NamedTuple):
    """All are in scaled units. Its fields are part of the stored format."""

    # The range of each of (channels, sensors), before the last rows of training.
    low: Tensor
    high: Tensor
    # A line from each of a sensor's first sources to it, as (channels, sensors, sources).
    slope: Tensor
    intercept: Tensor
    variance: Tensor  # of what the line leaves; infinite if there is none

    @classmethod
    def of(cls, history: History) -> Self:
        values, ranked = history.signals.targets, history.preprocessor.sources.ranked
        settled = values[: len(values) - min(2 * history.window, len(values) // 4)]
        low, high = settled.nan_to_num(torch.inf).amin(0), settled.nan_to_num(-torch.inf).amax(0)
        lines = [_line(values[..., sources], values) for sources in ranked[:, :_CANDIDATES].T]
        stacked = torch.stack(lines, -1) if lines else torch.empty(3, *low.shape, 0)
        return cls(low, high, *stacked)

    def applied(
        self, history: History, origins: Tensor, forecasts: Tensor, levels: Tensor
    ) -> Tensor:
        """`forecasts` are (1 + levels, origins, horizon, channels, sensors): the point first, and
        then the quantiles of these `levels`."""
        levels = torch.cat([torch.tensor([0.5]), levels])[:, None, None, None, None]
        recent = windows(history.signals.targets, origins - history.window, history.window)
        forecasts = self._at_new_levels(recent, forecasts, levels)
        if not (stale := history.stale(origins)[:, None]).any():
            return forecasts
        last = history.last_value(origins)
        point, variance = self._from_sources(history, forecasts[0].masked_fill(stale, torch.nan))
        point, variance = point.where(~point.isnan(), last), variance.clamp(max=1)
        spread = (variance + (_DRIFT * (point - last)) ** 2).sqrt()
        offsets = torch.special.ndtri(levels) * spread
        offsets = offsets.sign() * offsets.abs().maximum((forecasts - forecasts[0]).abs())
        return torch.where(stale, point + offsets, forecasts)

    def _from_sources(self, history: History, point: Tensor) -> tuple[Tensor, Tensor]:
        """Each sensor's estimate from its sources' forecasts, and the best line's variance."""
        total, weights = torch.zeros(2, *point.shape)
        least = torch.full_like(point, torch.inf)
        for rank in range(self.slope.shape[-1]):
            source = point[..., history.preprocessor.sources.ranked[:, rank]]
            variance = self.variance[..., rank].where(~source.isnan(), torch.inf)
            estimate = self.intercept[..., rank] + self.slope[..., rank] * source.nan_to_num()
            total, weights = total + estimate / variance**2, weights + 1 / variance**2
            least = least.minimum(variance)
        return total / weights, least

    def _at_new_levels(self, recent: Tensor, forecasts: Tensor, levels: Tensor) -> Tensor:
        """Models head back to the range that they know. A steady level outside it holds instead."""
        width = self.high - self.low
        for sign, edge in ((1, self.high), (-1, -self.low)):
            readings = sign * recent.flip(1)
            beyond = (readings > edge + _MARGIN * width) & (width > 0)
            run = (beyond | readings.isnan()).cumprod(1).bool() & beyond
            floor = readings.where(run, torch.inf).amin(1, keepdim=True)
            top = readings.where(run, -torch.inf).amax(1, keepdim=True)
            steady = (run.sum(1, keepdim=True) >= _LEAST_RUN) & (top - floor < floor - edge)
            if (held := steady & (sign * forecasts[0] < floor)).any():
                # The band still includes the earlier level, and the new level's own extreme.
                outward = sign * (levels - 0.5)
                bound = torch.where(outward > 0, top, floor).maximum(sign * forecasts)
                forecasts = torch.where(held & (outward >= 0), sign * bound, forecasts)
        return forecasts


def _line(x: Tensor, y: Tensor) -> Tensor:
    """The slope, the intercept and the residual variance, over the rows that have both."""
    x, y = paired(x, y)
    both, x_mean, y_mean = x.isfinite(), x.nanmean(0), y.nanmean(0)
    x, y = x - x_mean, y - y_mean
    slope, _ = fit_line(x.nan_to_num(), y.nan_to_num(), both.float())
    variance = (y - slope * x).square().nanmean(0).clamp(1e-6)
    variance = variance.where(both.sum(0) >= _FEWEST_PAIRS, torch.inf)
    return torch.stack([slope, (y_mean - slope * x_mean).nan_to_num(), variance])
