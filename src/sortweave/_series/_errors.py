"""Pooling the errors of channels that have different units."""

import numpy as np

from sortweave._arrays import Array
from sortweave._quantities import Quantities
from sortweave._tasks import mean_of


def channel_units(truth: Array, quantities: Quantities) -> Array:
    """What each channel of (..., channels, sensors) is counted in when errors are pooled: its
    standard deviation, or its own unit if it is the only one."""
    if truth.shape[-2] == 1:
        return np.ones((1, 1))
    squares = np.full(truth.shape, np.nan)
    for quantity, channel, sensors in quantities.groups(truth.shape[-2]):
        squares[..., channel, sensors] = quantity.deviations(truth[..., channel, sensors]) ** 2
    spreads = np.sqrt(mean_of(np.moveaxis(squares, -2, 0).reshape(truth.shape[-2], -1), 1))
    return np.where(spreads > 0, spreads, 1)[:, None]
