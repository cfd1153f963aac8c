"""Filling amounts so that they keep their totals.

The network estimates a median, and in most hours the median rain is none. Where medians lose much
of the total, the fill is the amount to expect instead: a weighted sum of a few simple estimates.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import torch
from torch import Tensor

from sortweave._impute._context import Context
from sortweave._ops.interpolation import interpolated
from sortweave._series import QUANTILES, Preprocessor, spread_evenly

_DISTANCES = (2, 4)  # rows to the nearest reading, from which a gap has other weights
_CELLS = 2**16
_ENOUGH = 0.85  # of the total. Medians that hold it stay, since they have the least absolute error
_ROUNDS = 200
_LEAST_STEADY = 0.25  # of the total, or else nothing is filled in while the neighbours have none
_TRACE = 0.02  # of a sensor's mean, under which a fill is 0
_PARTS = 6


class Totals(NamedTuple):
    """Its fields are part of the stored format. They are NaN where the median stays."""

    weights: Tensor  # (distances, signals, sensors, parts)
    band: Tensor  # the same with the band's two ends last, as multiples of the fill

    @classmethod
    @torch.no_grad()
    def of(cls, context: Context, outputs: Callable[[Tensor], Tensor], batch: int) -> Self | None:
        """From readings that it hides. None if there are no amounts, or their medians will do."""
        preprocessor = context.signals.preprocessor
        if not (amounts := _amounts(preprocessor)).any():
            return None
        wanted = max(_CELLS // amounts.shape[1], 1)
        steps = spread_evenly(context.live, wanted).repeat(max(1, wanted // len(context.live)))
        samples = [_sample(context, outputs, some) for some in steps.split(batch)]
        parts, distances, truth = map(torch.cat, zip(*samples, strict=True))
        weights = torch.full((len(_DISTANCES) + 1, *amounts.shape, _PARTS), torch.nan)
        band = weights[..., :2].clone()
        for _, channel, sensors in preprocessor.quantities.groups():
            signal = preprocessor.quantities.signals_in(channel)
            x, y = parts[:, signal, sensors], truth[:, signal, sensors]
            for distance in range(len(weights)):
                counted = (distances[:, signal, sensors] == distance) & ~y.isnan()
                if x[counted][:, 0].sum() < _ENOUGH * y[counted].sum():
                    weights[distance, signal, sensors] = own = _fitted(x[counted], y[counted])
                    band[distance, signal, sensors] = _band(x[counted] @ own, y[counted])
        return None if weights.isnan().all() else cls(weights, band)

    def applied(self, preprocessor: Preprocessor, around: Tensor, quantiles: Tensor) -> Tensor:
        """The scaled quantiles, with the amount to expect in the middle and a band around it."""
        parts, distances = _parts(preprocessor, around, quantiles[1])
        weights, band = (each.take_along_dim(distances[..., None], 0) for each in self)
        expected, scale = (weights * parts).sum(-1), preprocessor.scale
        found = torch.stack([expected * band[..., 0], expected, expected * band[..., 1]])
        # Just below 0, so that rounding leaves nothing once the limit applies.
        found = found.masked_fill((expected < _TRACE) | (found < _TRACE), -_TRACE)
        found = ((found - 1) * scale.center / scale.unit).float()
        return found.where(_amounts(preprocessor) & ~expected.isnan(), quantiles)


def _amounts(preprocessor: Preprocessor) -> Tensor:
    """Which of (signals, sensors) add up, and have varied above 0."""
    adds_up = torch.from_numpy(preprocessor.quantities.of_signals(lambda each: each.adds_up))
    nonnegative = torch.from_numpy(preprocessor.quantities.of_signals(lambda each: each.low == 0))
    return adds_up & nonnegative & preprocessor.scale.varies & (preprocessor.scale.center > 0)


def _relative(preprocessor: Preprocessor, scaled: Tensor) -> Tensor:
    """Amounts as multiples of their sensor's mean. All else is NaN."""
    scale = preprocessor.scale
    relative = (1 + scaled * scale.unit / scale.center).float().clamp(0)
    return relative.where(_amounts(preprocessor), torch.nan)


def _sample(
    context: Context, outputs: Callable[[Tensor], Tensor], steps: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    preprocessor, whole = context.signals.preprocessor, context.around(steps)
    hidden, middle = context.gaps_like_real(len(steps)), whole.shape[1] // 2
    around = whole.masked_fill(hidden, torch.nan)
    x, base = context.network_inputs(around, steps)
    median = preprocessor.scale.unwarp(base + outputs(x).chunk(2, 1)[0])
    truth = _relative(preprocessor, context.signals.targets[steps])
    return *_parts(preprocessor, around, median), truth.where(hidden[:, middle], torch.nan)


def _parts(preprocessor: Preprocessor, around: Tensor, median: Tensor) -> tuple[Tensor, Tensor]:
    """The estimates to weigh, along a last axis; and which weights each cell takes."""
    relative = _relative(preprocessor, preprocessor.scale.unwarp(around))
    middle = slice(around.shape[1] // 2, around.shape[1] // 2 + 1)
    line, now = interpolated(relative, middle), relative[:, middle][:, 0]
    closest, near = (preprocessor.sources.mean(now, weighted) for weighted in (True, False))
    alone = near.isnan().float()
    parts = [_relative(preprocessor, median), line.values[:, 0], closest, near, alone, 1 - alone]
    rows = line.before.minimum(line.after)[:, 0]
    distances = torch.bucketize(rows, torch.tensor(_DISTANCES).to(rows), right=True)
    return torch.stack(parts, -1).nan_to_num(posinf=0).clamp(0), distances


def _fitted(parts: Tensor, truth: Tensor) -> Tensor:
    """Weights of at least 0 by Poisson's likelihood, under which the estimates keep the total."""
    sums, usable = parts.sum(0), torch.ones(_PARTS)
    for _ in range(2):
        weights = usable / _PARTS
        for _ in range(_ROUNDS):
            weights = weights * ((truth / (parts @ weights + _TRACE)) @ parts) / sums.clamp(1e-9)
        usable[-1] = float(weights[-1] * sums[-1] >= _LEAST_STEADY * truth.sum())
    weights = weights * truth.sum() / (weights @ sums).clamp(1e-9)
    if sums[-2] < 100:  # too seldom were all neighbours missing: the sensor's mean stands in then
        weights[-2] = (1 - weights[:2].sum()).clamp(0)
    return weights


def _band(expected: Tensor, truth: Tensor) -> Tensor:
    """The outer quantiles of the truth over the fill. Each counts as much as was expected there."""
    ratios, order = (truth / expected.clamp(_TRACE)).sort()
    below = expected[order].cumsum(0)
    low, high = ratios[torch.searchsorted(below, torch.tensor(QUANTILES[::2]) * below[-1])]
    return torch.stack([low.clamp(max=1), high.clamp(min=1)])
