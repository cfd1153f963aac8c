"""The ways of filling gaps that the network must beat.

Each gets a series in the network's scale, as (steps, channels, sensors), and returns it filled.
"""

import torch
from torch import Tensor

from sortweave._series import Preprocessor, interpolated_series, solve_ridge

_ROUNDS = 4
_PENALTY = 1e-3  # for each row, relative to the sensor's variance
_MOST_SOURCES, _BLOCK_CELLS = 16, 2**22


def interpolation(scaled: Tensor, preprocessor: Preprocessor) -> Tensor:
    return torch.cat(list(map(interpolated_series, scaled.split(64, 2))), 2)


def neighbors_mean(scaled: Tensor, preprocessor: Preprocessor) -> Tensor:
    """The neighbours' mean, or the interpolation where no neighbour has a reading."""
    near = preprocessor.sources.mean(scaled, weighted=False)
    return torch.where(near.isnan(), interpolation(scaled, preprocessor), near)


def regression(scaled: Tensor, preprocessor: Preprocessor) -> Tensor:
    """A regression on each sensor's sources, whose residuals are interpolated across a gap.

    A source may have gaps too, so each round reads the fills of the one before.
    """
    x, sources = preprocessor.scale.warp(scaled), preprocessor.sources.ranked[:, :_MOST_SOURCES]
    block_size = max(1, _BLOCK_CELLS // (x[..., 0].numel() * _MOST_SOURCES))
    filled, blocks = interpolated_series(x), torch.arange(x.shape[2]).split(block_size)
    for _ in range(_ROUNDS):
        filled = torch.cat([_regressed(x[..., b], filled[..., sources[b]]) for b in blocks], 2)
    return preprocessor.scale.unwarp(filled)


def _regressed(y: Tensor, others: Tensor) -> Tensor:
    """`others` has the sources of each of y's cells along a last axis."""
    y, others = y.permute(1, 2, 0), others.permute(1, 2, 0, 3)
    # What counts is how the sensors change together, since a gap's ends give the level.
    changes, source_changes = y.diff(dim=2), others.diff(dim=2)
    source_changes = source_changes * ~changes.isnan()[..., None]
    gram = source_changes.mT @ source_changes
    penalty = _PENALTY * gram.diagonal(0, -2, -1) + 1e-6
    products = source_changes.mT @ changes.nan_to_num()[..., None]
    explained = (others @ solve_ridge(gram, products, penalty))[..., 0]
    residuals = (y - explained).permute(2, 0, 1)
    return explained.permute(2, 0, 1) + interpolated_series(residuals)


BASELINES = {
    "linear interpolation": interpolation,
    "neighbours' mean": neighbors_mean,
    "regression on other sensors": regression,
}
