"""How suspect each reading is, by several test statistics on one scale."""

import math
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from sortweave._check._calibration import FEWEST_FOR_MEDIAN, Calibration
from sortweave._series import median, quantiles, run_lengths, running_median, windows

_WIDTHS = (5, 21, 81, 321)  # of the running medians, which leave a fault's edges where they are
_NOISE_WIDTH = 21
_SIZE_QUANTILE = 0.7
_LEAST_SIZE = 0.03  # of a sensor's spread. However smooth it is, a much smaller wobble is no fault
# Beyond the bulk, a statistic's sound values are taken to follow a Pareto tail of this shape.
_BULK, _TAIL_SHAPE = 0.8, 0.15
_LONG_RUNS = 0.005  # of a column's runs of equal readings
_STUCK_SCORE, _PER_DOUBLING = 1.5, 3  # of a run that is just too long


class Evidence(NamedTuple):
    """Each field is (steps, columns), scaled."""

    readings: Tensor
    estimates: Tensor
    spreads: Tensor  # the error to expect, over the column's usual one
    checked: Tensor  # false where a column has sources, and none of them has a reading


class TestStatistics(NamedTuple):
    """Each is high where (steps, columns) has a fault of some kind."""

    sizes: Tensor  # with a first axis for a spike, for noise, and for each width of an offset
    runs: Tensor  # how many equal readings in a row it is among

    @classmethod
    def of(cls, evidence: Evidence) -> Self:
        readings, estimates, spreads, _ = evidence
        jumps = _Jumps(
            *((each - around(each)).abs() / spreads for each in (readings, readings - estimates))
        )
        sizes = [_spike(evidence, jumps), _noise(jumps), *_offsets(evidence)]
        return cls(torch.stack(sizes), run_lengths(readings))


class _Jumps(NamedTuple):
    """The distance from the values on each side. A fault shows in both: neither a jump that the
    sources share counts, nor one that only they make."""

    of_readings: Tensor
    of_errors: Tensor


def _spike(evidence: Evidence, jumps: _Jumps) -> Tensor:
    """A reading beside a step looks like half a jump, but agrees with one side and the estimate."""
    readings, estimates, spreads, _ = evidence
    nearest = torch.fmin(*((readings - _shifted(readings, by)).abs() for by in (-1, 1)))
    return torch.minimum(*jumps).minimum(2 * nearest.fmax((readings - estimates).abs()) / spreads)


def _noise(jumps: _Jumps) -> Tensor:
    """The median jump in a window, which is too wide for a few spikes to move it."""
    return torch.minimum(*(running_median(each, _NOISE_WIDTH) for each in jumps))


def _offsets(evidence: Evidence) -> list[Tensor]:
    """The median error in windows of several widths, since a small one shows only in a wide one."""
    readings, estimates, spreads, checked = evidence
    errors = ((readings - estimates) / spreads).where(checked, torch.nan)
    return [running_median(errors, width).abs() for width in _WIDTHS]


class Norms(NamedTuple):
    """What is usual for a series' sound readings. The fields are part of the stored format."""

    sizes: Tensor  # (statistics, columns)
    tails: Tensor  # (2, statistics): where the tail starts, and its width
    longest_runs: Tensor

    @classmethod
    def of(cls, statistics: TestStatistics, calibration: Calibration, sound: Tensor) -> Self:
        kept = statistics.sizes.where(sound, torch.nan).transpose(0, 1)
        (sizes,) = quantiles(kept, (_SIZE_QUANTILE,))
        sizes = sizes.where(sizes > 0, kept.nanmean(0))
        # Halfway to the other columns', since a column's own may be swollen by its faults.
        pooled = median(sizes.where(sizes > 0, torch.nan), 1)[:, None].nan_to_num(1)
        sizes = (sizes.nan_to_num().clamp(min=pooled / 10) * pooled).sqrt()
        relative = _beyond_sources(statistics.sizes / sizes[:, None], calibration)
        relative = relative.where(sound & (relative > 0), torch.nan)
        middle, start = quantiles(relative.flatten(1).T, (0.5, _BULK)).nan_to_num(1)
        ratio = (0.5 / (1 - _BULK)) ** _TAIL_SHAPE
        width = (start - middle) * _TAIL_SHAPE * ratio / (ratio - 1)
        # A wide window gives few independent values, whose spread may be small by chance.
        return cls(
            sizes.clamp(_LEAST_SIZE),
            torch.stack([start, width.maximum(start / 3)]),
            _longest_runs(statistics.runs),
        )

    def scores(self, statistics: TestStatistics, calibration: Calibration) -> Tensor:
        """Minus the decimal logarithm of the share of sound readings that would look as bad."""
        relative = _beyond_sources(statistics.sizes / self.sizes[:, None], calibration)
        start, width = self.tails[:, :, None, None]
        excess = (relative - start) / width
        rarity = excess.clamp(max=0) + (_TAIL_SHAPE * excess.clamp(0)).log1p() / _TAIL_SHAPE
        # Any statistic could be high by chance. A smooth floor keeps calm readings in order.
        worst = rarity.nan_to_num(-torch.inf).amax(0) - math.log((1 - _BULK) * len(relative))
        scores = torch.nn.functional.softplus(worst) / math.log(10)
        scores = scores.maximum(self.stuck(statistics, calibration))
        return scores.where(statistics.runs.isfinite(), torch.nan)

    def stuck(self, statistics: TestStatistics, calibration: Calibration) -> Tensor:
        """A score for readings that repeat for longer than usual, while the sources' do not."""
        of_sources = calibration.of_sources(statistics.runs, _median_over_slots).nan_to_num()
        doublings = (statistics.runs / self.longest_runs.maximum(2 * of_sources)).log2()
        return (_STUCK_SCORE + _PER_DOUBLING * doublings).clamp(0).nan_to_num()


def around(x: Tensor) -> Tensor:
    """The median of the two values before each and the two after."""
    return median(torch.stack([_shifted(x, by) for by in (-2, -1, 1, 2)], -1), -1)


def _shifted(x: Tensor, by: int) -> Tensor:
    return windows(x, torch.tensor([by]), len(x))[0]


def _median_over_slots(values: Tensor) -> Tensor:
    return median(values, 1)


def _beyond_sources(sizes: Tensor, calibration: Calibration) -> Tensor:
    """In a storm all sensors deviate, so a high statistic counts less if the sources' is too."""
    of_sources = calibration.of_sources(sizes.flatten(0, 1), _median_over_slots).view_as(sizes)
    of_sources = of_sources.nan_to_num().where(calibration.counts >= FEWEST_FOR_MEDIAN, 1)
    return sizes / of_sources.clamp(1).sqrt()


def _longest_runs(runs_of_cells: Tensor) -> Tensor:
    """The length that few of each column's runs exceed, with some to spare."""
    found = []
    for column in runs_of_cells.T.numpy():
        lengths, cells = np.unique(column[~np.isnan(column)], return_counts=True)
        runs = (cells / lengths).cumsum()
        found.append(
            lengths[runs.searchsorted((1 - _LONG_RUNS) * runs[-1] - 1)] if len(runs) else 1
        )
    return torch.tensor(found).float() + 2
