"""Choosing readings to hide, so that filling can be scored."""

import numpy as np

from sortweave._arrays import Array
from sortweave._errors import UserValueError
from sortweave._notes import notify

_FRACTION, _ENOUGH_CELLS = 0.1, 2_000
_SHIFTS, _STRETCHES = 20, 6
_FEWEST_HIDDEN, _LEAST_FRACTION = 10, 0.01


def readings_to_hide(matrix: Array, seed: int) -> Array:
    """A mask for (times, columns), among the columns that vary."""
    gaps, varies = np.isnan(matrix), np.fmax.reduce(matrix) > np.fmin.reduce(matrix)
    hidden = like_real_gaps(gaps, seed) & varies
    if hidden.sum() < _FEWEST_HIDDEN:
        notify("The table has too few gaps to copy, so the score is on single cells.")
        hidden = ~gaps & varies & (np.random.default_rng(seed).random(gaps.shape) < _FRACTION)
    elif hidden.sum() < _enough(gaps) / 2:
        hidden = (hidden | _in_other_columns(gaps, seed)) & varies
    if not hidden.any():
        raise UserValueError(
            "Scoring needs readings to hide; found too few that vary. Give more rows."
        )
    return hidden


def like_real_gaps(gaps: Array, seed: int) -> Array:
    """Readings to hide, for (times, columns): the real gaps, moved in time. Their lengths stay, and
    so does which sensors fail together. It hides none if there is no gap to move."""
    random, hidden = np.random.default_rng(seed), np.zeros_like(gaps)
    readings = (~gaps).sum(0)
    wanted = _FRACTION * readings.sum()
    for _ in range(_SHIFTS):
        if hidden.sum() >= _enough(gaps):
            break
        moved = np.roll(gaps, random.integers(len(gaps) // 8, len(gaps) * 7 // 8 + 1), 0) & ~gaps
        kept = (wanted - hidden.sum()) / max(1, moved.sum())
        # Some stretches spread over the series, so that no one time of year decides.
        more = hidden | (
            moved & ((np.arange(len(gaps)) * _STRETCHES / len(gaps)) % 1 < kept)[:, None]
        )
        hidden = np.where(2 * more.sum(0) <= readings, more, hidden)
    return hidden


def _enough(gaps: Array) -> float:
    return min(_FRACTION * (~gaps).sum() / 2, _ENOUGH_CELLS)


def _in_other_columns(gaps: Array, seed: int) -> Array:
    """Copies that are moved across the columns too. One short gap in a large network would
    otherwise leave a test of one sensor, with hardly a drop of rain in it."""
    random, hidden = np.random.default_rng(seed), np.zeros_like(gaps)
    cells = np.argwhere(gaps & ~gaps.all(0))
    wanted = max(_enough(gaps), _LEAST_FRACTION * (~gaps).sum())
    shifts = random.integers(gaps.shape, size=(int(wanted // len(cells)), 1, 2))
    rows, columns = ((cells + shifts) % gaps.shape).T
    hidden[rows, columns] = True
    hidden &= ~gaps
    return hidden & (4 * hidden.sum(0) <= (~gaps).sum(0))
