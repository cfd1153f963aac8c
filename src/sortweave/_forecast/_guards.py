"""Forecasts for what training never showed: a sensor that has stopped, or a wholly new level."""

from dataclasses import replace
from typing import NamedTuple, Self

import torch
from torch import Tensor

from sortweave._forecast._history import History
from sortweave._series import fit_line, paired, present, windows, without_gaps

_CANDIDATES, _FEWEST_PAIRS = 12, 10
# A stale sensor's estimate is uncertain by this share of its change since the last reading.
_DRIFT = 0.25
_LEAST_RUN, _MARGIN = 5, 0.25  # a new level has lasted so many rows, so many widths past the range
_FAR, _REACH = 0.5, 1.0  # widths past the range: where models fail, and the most that others see
_DAMPING = 0.5  # of the last step, by which a rise may go on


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
        may_jump = history.preprocessor.encoding.of_signals(lambda each: each.jumps)
        recent = recent.masked_fill(torch.from_numpy(may_jump[: history.channels]), torch.nan)
        if history.preprocessor.believes_rises:
            forecasts = self._on_new_slopes(recent, forecasts, levels)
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

    def with_stand_ins(self, history: History) -> History:
        """The history with estimates for the sensors that have stopped, or are absent. Otherwise
        they would seem to rest at their means, and draw the others' forecasts towards those."""
        signals, count = history.signals, history.channels
        if not (stale := history.stale(torch.arange(len(signals.values)) + 1)).any():
            return history
        rows = stale.flatten(1).any(1).nonzero()[:, 0]
        readings, values = signals.targets[rows], signals.values.clone()
        estimates, _ = self._from_sources(history, readings)
        estimates = estimates.where(~estimates.isnan(), readings.nanmean(-1, keepdim=True))
        values[rows, :count] = estimates.where(stale[rows], values[rows, :count])
        return replace(history, signals=replace(signals, values=values))

    def within_reach(self, history: History) -> History | None:
        """The history without what lies very far outside the range, or None if nothing does. A
        flood at one gauge must not be multiplied by weights that were fitted to its ripples."""
        signals, count = history.signals, history.channels
        if not (far := self._widths_outside(signals.values[:, :count]) > _REACH).any():
            return None
        values, reach = signals.values.clone(), _REACH * (self.high - self.low)
        clamped = values[:, :count].clamp(self.low - reach, self.high + reach)
        values[:, :count] = clamped.where(far, values[:, :count])
        return replace(history, signals=replace(signals, values=values))

    def in_range(self, history: History, origins: Tensor) -> Tensor:
        """Which of (origins, 1, channels, sensors) stayed near their range in the window."""
        recent = windows(history.signals.targets, origins - history.window, history.window)
        return ~(self._widths_outside(recent) > _FAR).any(1, keepdim=True)

    def _widths_outside(self, values: Tensor) -> Tensor:
        width = self.high - self.low
        return ((values - self.high).maximum(self.low - values) / width).where(width > 0, 0)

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

    def _on_new_slopes(self, recent: Tensor, forecasts: Tensor, levels: Tensor) -> Tensor:
        """On the move outside the range that the models know, a forecast lies between the last
        reading and its trend. Further ahead than the move has lasted, the models take over."""
        readings = without_gaps(recent)
        outside = self._widths_outside(readings) > _MARGIN
        run = (outside.flip(1).cumprod(1).flip(1) * present(recent)).sum(1, keepdim=True)
        before, last = readings[:, -2:][:, :1], readings[:, -1:]
        swing = readings.amax(1, keepdim=True) - readings.amin(1, keepdim=True)
        moving = (run >= 2) & (self._widths_outside(last) > _FAR) & (swing > self.high - self.low)
        if not moving.any():
            return forecasts
        ahead = torch.arange(1, forecasts.shape[2] + 1)[:, None, None]
        line = last + _DAMPING * (last - before) * ahead.minimum(run)
        low, high = last.minimum(line), last.maximum(line)
        point = forecasts[0].lerp(forecasts[0].clamp(low, high), (run / ahead).clamp(max=1))
        # The band holds both lines, and what the models expected.
        found = torch.where(levels < 0.5, forecasts.minimum(low), forecasts.maximum(high))
        return torch.where(moving, found.where(levels != 0.5, point), forecasts)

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
