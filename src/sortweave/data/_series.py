"""Readings over time, and windows on them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from sortweave.data._batches import Split


def windows(series: Tensor, starts: Tensor, length: int) -> Tensor:
    """Windows of (len(starts), length, ...) along a series' first axis, with NaN beyond its ends.

    Only a batch is ever gathered, so a series takes its own memory and no more.
    """
    rows = starts[:, None] + torch.arange(length)
    inside = rows.clamp(0, len(series) - 1)
    found = series.index_select(0, inside.flatten()).unflatten(0, inside.shape)
    if (outside := rows != inside).any():
        found[outside] = torch.nan
    return found


class Interpolation(NamedTuple):
    values: Tensor
    # The rows to the reading before and to the one after: 0 at a reading, and inf if there is none.
    before: Tensor
    after: Tensor


def interpolated(x: Tensor) -> Interpolation:
    """Straight lines across the gaps along axis 1, level at its ends, and 0 without any reading."""
    size, seen, known = x.shape[1], ~x.isnan(), x.nan_to_num()
    rows = torch.arange(size).view(size, *[1] * (x.ndim - 2))
    earlier = torch.where(seen, rows, -1).cummax(1).values
    later = torch.where(seen, rows, size).flip(1).cummin(1).values.flip(1)
    before = torch.where(earlier < 0, torch.inf, rows - earlier)
    after = torch.where(later == size, torch.inf, later - rows)
    towards_later = (before / (before + after)).nan_to_num(1).to(x.dtype)
    start, end = known.gather(1, earlier.clamp(0)), known.gather(1, later.clamp(max=size - 1))
    return Interpolation(start.lerp(end, towards_later), before, after)


@dataclass(frozen=True)
class WindowSplit:
    """One sample for each of some steps of a series, made when its batch is."""

    steps: Tensor
    samples: Callable[[Tensor], Split]

    @property
    def size(self) -> int:
        return len(self.steps)

    def batch(self, indices: Tensor) -> Split:
        return self.samples(self.steps[indices])
