"""Scaled readings over time, and windows on them."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from sortweave._ops.interpolation import interpolated
from sortweave.data import Split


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


def present(x: Tensor) -> Tensor:
    """1 for a reading and 0 for NaN. Torch is several times as slow to make and use booleans."""
    return x.clone().eq_(x)


def live_steps(values: Tensor) -> Tensor:
    """The steps that have any reading."""
    return (~values.isnan()).flatten(1).any(1).nonzero()[:, 0]


def interpolated_series(x: Tensor) -> Tensor:
    """One series of (steps, ...), with straight lines across its gaps."""
    return interpolated(x[None]).values[0]


def without_gaps(x: Tensor) -> Tensor:
    return interpolated(x).values if x.sum().isnan() else x


def spread_evenly(steps: Tensor, most: int) -> Tensor:
    """At most so many steps. The golden ratio keeps them out of step with any season."""
    if len(steps) <= most:
        return steps
    turns = torch.arange(max(1, most), dtype=torch.float64) * 0.6180339887498949 % 1
    return steps[(turns * len(steps)).long().unique()]


def sometimes(rate: float, *shape: int) -> Tensor:
    return torch.rand(shape) < rate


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
