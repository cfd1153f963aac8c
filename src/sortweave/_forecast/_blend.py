"""Weighing several forecasts."""

import numpy as np
import torch
from torch import Tensor

from sortweave._arrays import Array

_STRETCHES = 12
# The squared standard error of a gap between two parts, relative to their errors, at which even
# weights count as much as a good fit.
_FULL_DISAGREEMENT = 0.02
_STANDARD_ERRORS = 2  # by which a part may trail the best one, and still be given most of its share
_NEARLY_BEST = 1.1  # times the least error


def blended(parts: Tensor, weights: Tensor) -> Tensor:
    """`parts` are (parts, origins, horizon, channels, sensors), and `weights` are (parts, horizon,
    channels). Where a part is NaN, the others share its weight."""
    shares = weights[:, None, :, :, None] * ~parts.isnan()
    return (shares * parts.nan_to_num()).sum(0) / shares.sum(0)


def as_totals(parts: Tensor, truth: Tensor, counters: Tensor) -> tuple[Tensor, Tensor]:
    """The same with the rises of `counters` added up, since a bias in them grows with each step."""
    if not counters.any():
        return parts, truth
    totals = truth + (parts - truth).nan_to_num().cumsum(2)
    return totals.where(counters & ~parts.isnan() & ~truth.isnan(), parts), truth


def fit_weights(parts: Tensor, truth: Tensor, channel_of_signal: Array) -> Tensor:
    """Each channel's weights are fitted alone. The held-out rows may settle those of a temperature,
    and hold too few highs and lows to settle those of the air's pressure.

    If there are several parts, the last is the last value.
    """
    widths = np.bincount(channel_of_signal[: truth.shape[2]]).tolist()
    channels = zip(parts.split(widths, 3), truth.split(widths, 2), strict=True)
    return torch.cat([_channel_weights(*each) for each in channels], 2)


def _channel_weights(parts: Tensor, truth: Tensor) -> Tensor:
    """In doubt each part gets a share. The last value must earn its own, since it lags."""
    errors = (parts - truth).abs().flatten(1).nanmean(1).nan_to_num(torch.inf)
    if len(parts) == 1 or errors[-1] <= _NEARLY_BEST * errors.min():
        return _weights(parts, truth)
    weights = _weights(parts[:-1], truth)
    return torch.cat([weights, torch.zeros_like(weights[:1])])


def _weights(parts: Tensor, truth: Tensor) -> Tensor:
    """The weights with the least absolute and squared error. They glide from step to step."""
    horizon, channels = truth.shape[1:3]
    progress = torch.arange(1, horizon + 1).log()[:, None] / np.log(max(horizon, 2))
    logits = torch.zeros(2, len(parts), 1, channels, requires_grad=True)
    counted = ~truth.isnan()
    evenness = 1e-4 + (_fold_disagreement(parts, truth) / _FULL_DISAGREEMENT) ** 2
    prior = _prior(parts, truth)[:, None, None]
    counts, truth = counted.sum((0, 3)).clamp(1), truth.nan_to_num()

    def weights() -> Tensor:
        return logits[0].lerp(logits[1], progress).softmax(0)

    def errors() -> Tensor:
        error = (blended(parts, weights()) - truth) * counted
        absolute, squared = (each.sum((0, 3)) / counts for each in (error.abs(), error.square()))
        return ((absolute + 1e-6).log() + (squared + 1e-12).log() / 2).mean(0).sum() / 2

    def objective() -> Tensor:
        logits.grad = None
        loss = errors() - evenness * (prior * weights().log()).sum(0).mean()
        loss.backward()
        return loss

    with torch.enable_grad():
        torch.optim.LBFGS([logits], max_iter=25, line_search_fn="strong_wolfe").step(objective)
    return weights().detach().clamp(1e-12)


def _by_stretch(errors: Tensor) -> Tensor:
    """Each part's mean error in each stretch of the origins."""
    stretches = errors.flatten(2).nanmean(2).tensor_split(_STRETCHES, 1)
    return torch.stack([each.nanmean(1) for each in stretches], 1)


def _prior(parts: Tensor, truth: Tensor) -> Tensor:
    """The weights to shrink towards: even ones, but for parts that trail in every stretch."""
    errors = _by_stretch((parts - truth).abs())
    gaps = errors - errors[errors.nanmean(1).nan_to_num(torch.inf).argmin()]
    mean = gaps.nanmean(1)
    variance = (gaps - mean[:, None]).square().nanmean(1) / (_STRETCHES - 1)
    lag = (mean.clamp(0) / variance.sqrt().clamp(1e-12)).nan_to_num()
    return (-((lag / _STANDARD_ERRORS) ** 2) / 2).softmax(0)


def _fold_disagreement(parts: Tensor, truth: Tensor) -> float:
    """How much it differs between stretches which part is best, as it does over a few epidemics."""
    errors = _by_stretch((parts - truth).square())
    relative = errors / errors.nanmean(1, keepdim=True)
    gaps = (relative[1:] - relative[0]) / 2  # halved, as for the root of an error
    return float(gaps.square().nanmean().nan_to_num()) / (_STRETCHES - 1)
