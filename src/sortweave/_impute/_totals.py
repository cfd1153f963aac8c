"""Filling amounts so that they keep their totals.

The network estimates a median, and in most hours the median rain is none. Where medians lose much
of the total, the fill is the amount to expect instead: a weighted sum of a few simple estimates.
Amounts here count from 0, in the unit of their scale.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import torch
from torch import Tensor

from sortweave._impute._context import DEPTHS, Context, depths
from sortweave._ops.interpolation import interpolated
from sortweave._series import QUANTILES, Preprocessor, Signals, paired, spread_evenly

_CELLS, _MOST_REPEATS = 2**17, 24
_ENOUGH = 0.85  # of the total. Medians that hold it stay, since they have the least absolute error
_ROUNDS, _MEAN_ROUNDS = 200, 3
_LEAST_STEADY = 0.25  # of the total, or else nothing is filled in while the neighbours have none
_MOST_WEIGHT = 2  # medians that are nearly always 0 would get any, and then overshoot in a storm
_TRACE = 0.02  # of a sensor's mean, under which a fill is 0
_STRETCHES, _DOUBTED_STORMS = 50, 2
_PARTS = 6


class Totals(NamedTuple):
    """Its fields are part of the stored format. They are NaN where the median stays."""

    means: Tensor  # (signals, sensors): each one's mean, had it had no gaps
    weights: Tensor  # (depths, signals, sensors, parts)
    band: Tensor  # the same with the band's two ends last, as multiples of the fill

    @classmethod
    @torch.no_grad()
    def of(cls, context: Context, outputs: Callable[[Tensor], Tensor], batch: int) -> Self | None:
        """From readings that it hides. None if there are no amounts, or their medians will do."""
        preprocessor = context.signals.preprocessor
        if not (amounts := _are_amounts(preprocessor)).any():
            return None
        means, wanted = _means(context.signals), max(_CELLS // amounts.shape[1], 1)
        repeats = min(max(wanted // len(context.live), 1), _MOST_REPEATS)
        steps = spread_evenly(context.live, wanted).repeat(repeats)
        samples = [_sample(context, means, outputs, some) for some in steps.split(batch)]
        parts, cell_depths, truth = map(torch.cat, zip(*samples, strict=True))
        weights = torch.full((DEPTHS, *amounts.shape, _PARTS), torch.nan)
        band = weights[..., :2].clone()
        for quantity, channel, sensors in preprocessor.quantities.groups():
            signal = preprocessor.quantities.signals_in(channel)
            for depth in range(DEPTHS):
                y = truth[:, signal, sensors]
                counted = (cell_depths[:, signal, sensors] == depth) & ~y.isnan()
                x, y = parts[:, signal, sensors][counted], y[counted]
                # The network may know a few storms by heart, and still miss the next one.
                held = 0 if quantity.jumps else x[:, 0].sum()
                if held < _ENOUGH * y.sum():
                    weights[depth, signal, sensors] = own = _fitted(x, y)
                    band[depth, signal, sensors] = _band(x @ own, y)
        return None if weights.isnan().all() else cls(means, weights, band)

    def applied(self, preprocessor: Preprocessor, around: Tensor, quantiles: Tensor) -> Tensor:
        """The scaled quantiles, with the amount to expect in the middle and a band around it."""
        parts, depth = _parts(preprocessor, self.means, around, quantiles[1]), depths(around)
        weights, band = (
            each.take_along_dim(depth[..., None], 0) for each in (self.weights, self.band)
        )
        expected, scale = (weights * parts).sum(-1), preprocessor.scale
        found = torch.stack([expected * band[..., 0], expected, expected * band[..., 1]])
        # Just below 0, so that rounding leaves nothing once the limit applies.
        trace = _TRACE * self.means
        found = found.where((expected >= trace) & (found >= trace), -_TRACE)
        found = (found - scale.center / scale.unit).float()
        return found.where(_are_amounts(preprocessor) & ~expected.isnan(), quantiles)


def _are_amounts(preprocessor: Preprocessor) -> Tensor:
    """Which of (signals, sensors) add up, and have varied above 0."""
    adds_up = torch.from_numpy(preprocessor.quantities.of_signals(lambda each: each.adds_up))
    nonnegative = torch.from_numpy(preprocessor.quantities.of_signals(lambda each: each.low == 0))
    return adds_up & nonnegative & preprocessor.scale.varies & (preprocessor.scale.center > 0)


def _amounts(preprocessor: Preprocessor, scaled: Tensor) -> Tensor:
    """All that is no amount is NaN."""
    scale = preprocessor.scale
    amounts = (scaled + scale.center / scale.unit).float().clamp(0)
    return amounts.where(_are_amounts(preprocessor), torch.nan)


def _means(signals: Signals) -> Tensor:
    """A gauge that was out during the one storm is no dry gauge. So each is set against its sources
    in the rows that it read, as in the normal ratio method. A few storms say little of a gauge, so
    for some of the rain that it missed, it counts as the median one."""
    preprocessor = signals.preprocessor
    amounts, unit = _amounts(preprocessor, signals.targets), preprocessor.scale.unit.float()
    bursts = torch.from_numpy(preprocessor.quantities.of_signals(lambda each: each.jumps))
    means = plain = amounts.nanmean(0)
    for _ in range(_MEAN_ROUNDS):
        wetness = preprocessor.sources.ratio(amounts, means, weighted=False)
        wetness = wetness / wetness.nanmean(0)
        own, seen = (each.nansum(0) for each in paired(amounts, wetness))
        doubt = (wetness.nansum(0) - seen).minimum(_DOUBTED_STORMS * _one_storm(wetness))
        doubt = doubt.clamp(0) * (bursts & preprocessor.stands_in)
        median = (means * unit).nanmedian(1, keepdim=True).values / unit
        means = (own + doubt * median) / (seen + doubt)
        means = means.where(means.isfinite() & (means > 0), plain)
    return means


def _one_storm(amounts: Tensor) -> Tensor:
    """The total of the stretch that a drop typically falls in, whatever the step."""
    totals = torch.stack([each.nansum(0) for each in amounts.tensor_split(_STRETCHES)])
    return totals.square().sum(0) / totals.sum(0)


def _sample(
    context: Context, means: Tensor, outputs: Callable[[Tensor], Tensor], steps: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    preprocessor, whole = context.signals.preprocessor, context.around(steps)
    hidden, middle = context.gaps_like_real(len(steps)), whole.shape[1] // 2
    around = whole.masked_fill(hidden, torch.nan)
    x, base = context.network_inputs(around, steps)
    median = preprocessor.scale.unwarp(base + outputs(x).chunk(2, 1)[0])
    truth = _amounts(preprocessor, context.signals.targets[steps])
    parts = _parts(preprocessor, means, around, median)
    return parts, depths(around), truth.where(hidden[:, middle], torch.nan)


def _parts(preprocessor: Preprocessor, means: Tensor, around: Tensor, median: Tensor) -> Tensor:
    """The estimates to weigh, along a last axis."""
    amounts = _amounts(preprocessor, preprocessor.scale.unwarp(around))
    middle = slice(around.shape[1] // 2, around.shape[1] // 2 + 1)
    line, now = interpolated(amounts, middle).values[:, 0], amounts[:, middle][:, 0]
    closest, near = (means * preprocessor.sources.ratio(now, means, by) for by in (True, False))
    alone = near.isnan()
    line = line.where(amounts.isfinite().any(1), near)  # a gap's ends may be out of sight
    # With no source to go by, the network drifts to the mean, which has a part of its own.
    deserted = alone & preprocessor.sources.mean(means, weighted=False).isfinite()
    median = _amounts(preprocessor, median).masked_fill(deserted, 0)
    parts = [median, line, closest, near, means * alone, means * ~alone]
    return torch.stack(parts, -1).nan_to_num(posinf=0).clamp(0)


def _fitted(parts: Tensor, truth: Tensor) -> Tensor:
    """Weights of at least 0 by Poisson's likelihood, under which the estimates keep the total."""
    sums, usable, trace = parts.sum(0), torch.ones(_PARTS), _TRACE * parts[:, -2:].sum(1)
    for _ in range(2):
        weights = usable / _PARTS
        for _ in range(_ROUNDS):
            weights = weights * ((truth / (parts @ weights + trace)) @ parts) / sums.clamp(1e-9)
            weights = weights.clamp(max=_MOST_WEIGHT)
        usable[-1] = float(weights[-1] * sums[-1] >= _LEAST_STEADY * truth.sum())
    weights = weights * truth.sum() / (weights @ sums).clamp(1e-9)
    if parts[:, -2].count_nonzero() < 100:  # too seldom were all neighbours missing
        weights[-2] = (1 - weights[1]).clamp(0)
    return weights


def _band(expected: Tensor, truth: Tensor) -> Tensor:
    """The outer quantiles of the truth over the fill. Each counts as much as was expected there."""
    ratios, order = (truth / expected.clamp(1e-9)).sort()
    below = expected[order].cumsum(0)
    low, high = ratios[torch.searchsorted(below, torch.tensor(QUANTILES[::2]) * below[-1])]
    return torch.stack([low.clamp(max=1), high.clamp(min=1)])
