"""Sensors that died before they showed how they move."""

import torch
from torch import Tensor

from sortweave._series._scale import Scale

_LEAST_MISSING = 0.25  # of the rows in which other sensors read
_FEWEST_READINGS = 30
_FLAT = 1 / 3  # of the channel's usual spread
_REPEATS = 0.9  # of its readings are the one before, if it was stuck
_MOST_DISTANCE = 3  # from the other sensors' means, in their spreads


def dead_sensors(values: Tensor, scale: Scale) -> Tensor:
    """Which of (channels, sensors) are often missing, and whose readings are like the others' in
    size but too few, stuck, or all from a calm spell."""
    seen = ~values.isnan()
    counts, rows = seen.sum(0), seen.any(2).sum(0)[:, None]
    sparse = (counts > 0) & (counts <= (1 - _LEAST_MISSING) * rows)
    if not sparse.any():
        return sparse
    center, unit = (
        each.where(scale.varies, torch.nan).nanmedian(1, keepdim=True).values
        for each in (scale.center, scale.unit)
    )
    changes = values.diff(dim=0)
    repeats = (changes == 0).sum(0) >= _REPEATS * (~changes.isnan()).sum(0)
    network = (values - scale.center).nanmean(2, keepdim=True).where(seen, torch.nan)
    uninformative = (_spread(values) < _FLAT * unit) & (repeats | (_spread(network) < _FLAT * unit))
    near = (scale.center - center).abs() <= _MOST_DISTANCE * unit
    return sparse & near & (uninformative | (counts < torch.clamp(rows // 4, max=_FEWEST_READINGS)))


def _spread(values: Tensor) -> Tensor:
    return (values - values.nanmean(0)).square().nanmean(0).sqrt()
