"""Readings that are angles, which a model would take for amounts."""

import numpy as np

from sortweave.graphs import Array


def compass_directions(values: Array) -> Array:
    """Which of (channels, sensors) seem to be degrees: they cross from 360 to 0 more often than
    they swing half of the way round."""
    moves = np.abs(np.diff(values, axis=0))
    wraps, swings = (moves > 300).sum(0), ((moves > 150) & (moves < 210)).sum(0)
    return ~((values < 0) | (values > 360)).any(0) & (wraps >= 3) & (wraps > swings)
