"""Scoring an imputer on readings that are hidden from it, beside simple baselines."""

from typing import Any

import numpy as np
import torch

from sortweave.data import interpolated
from sortweave.estimators._series._imputer import ReceptiveGraphImputer
from sortweave.estimators._series._layout import scattered
from sortweave.graphs import Array

_FRACTION, _ENOUGH_CELLS = 0.1, 2_000
_SHIFTS, _STRETCHES = 20, 6


def like_real_gaps(gaps: Array, seed: int) -> Array:
    """Readings to hide, for (times, columns): the real gaps, moved in time. Their lengths stay, and
    so does which sensors fail together. It hides none if there is no gap to move."""
    random, hidden = np.random.default_rng(seed), np.zeros_like(gaps)
    readings = (~gaps).sum(0)
    wanted = _FRACTION * readings.sum()
    for _ in range(_SHIFTS):
        if hidden.sum() >= min(wanted / 2, _ENOUGH_CELLS):
            break
        moved = np.roll(gaps, random.integers(len(gaps) // 8, len(gaps) * 7 // 8 + 1), 0) & ~gaps
        kept = (wanted - hidden.sum()) / max(1, moved.sum())
        # Some stretches spread over the series, so that no one time of year decides.
        more = hidden | (
            moved & ((np.arange(len(gaps)) * _STRETCHES / len(gaps)) % 1 < kept)[:, None]
        )
        hidden = np.where(2 * more.sum(0) <= readings, more, hidden)
    return hidden


def single_cells(gaps: Array, seed: int) -> Array:
    return ~gaps & (np.random.default_rng(seed).random(gaps.shape) < _FRACTION)


def simple_fills(model: ReceptiveGraphImputer, series: Any) -> dict[str, Array]:
    """As matrices in the order of the series' rows and columns."""
    readings, encoding = model._read(series, "The series"), model._encoding
    scaled = encoding.scale.apply(readings.values)
    line = torch.cat([interpolated(part[None]).values[0] for part in scaled.split(64, 2)], 2)
    near = encoding.neighbors.mean(scaled, weighted=False)
    fills = {
        "linear interpolation": line,
        "neighbours' mean": torch.where(near.isnan(), line, near),
    }
    in_units = (encoding.in_units(each, readings.values).numpy() for each in fills.values())
    matrices = (scattered(each[readings.timeline.steps], readings.places)[0] for each in in_units)
    return dict(zip(fills, matrices, strict=True))
