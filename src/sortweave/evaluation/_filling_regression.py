"""Filling by a regression on the other sensors, whose residuals are interpolated across a gap."""

import torch
from torch import Tensor

from sortweave.data import interpolated

_ROUNDS = 4
_PENALTY = 1e-3  # for each row, relative to the sensor's variance
_MOST_SOURCES, _BLOCK_CELLS = 16, 2**22


def regression_fill(x: Tensor, ranked: Tensor) -> Tensor:
    """Fill (steps, channels, sensors) from each sensor's `ranked` sources.

    A source may have gaps too, so each round reads the fills of the one before.
    """
    sources, filled = ranked[:, :_MOST_SOURCES], interpolated(x[None]).values[0]
    blocks = torch.arange(x.shape[2]).split(
        max(1, _BLOCK_CELLS // (x[..., 0].numel() * _MOST_SOURCES))
    )
    for _ in range(_ROUNDS):
        filled = torch.cat([_regressed(x[..., b], filled[..., sources[b]]) for b in blocks], 2)
    return filled


def _regressed(y: Tensor, others: Tensor) -> Tensor:
    """`others` has the sources of each of y's cells along a last axis."""
    y, others = y.permute(1, 2, 0), others.permute(1, 2, 0, 3)
    # What counts is how the sensors change together, since a gap's ends give the level.
    changes, their_changes = y.diff(dim=2), others.diff(dim=2)
    their_changes = their_changes * ~changes.isnan()[..., None]
    gram = their_changes.mT @ their_changes
    penalty = _PENALTY * gram.diagonal(0, -2, -1) + 1e-6
    products = their_changes.mT @ changes.nan_to_num()[..., None]
    explained = (others @ torch.linalg.solve(gram + penalty.diag_embed(), products))[..., 0]
    residuals = (y - explained).permute(2, 0, 1)
    return explained.permute(2, 0, 1) + interpolated(residuals[None]).values[0]
