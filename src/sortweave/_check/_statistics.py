"""How unusual each reading is beside its estimate, by several test statistics on one scale."""

import math
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from sortweave._check._calibration import FEWEST_FOR_MEDIAN, Calibration
from sortweave._series import median, quantiles, running_mean, running_median, windows

WIDTHS = (5, 21, 81, 321)  # of the running medians, which leave a fault's edges where they are
_SHORT_WIDTH, _NOISE_WIDTH, _LASTING_WIDTH = 13, 21, 101
_LEAST_MOVE, _MOST_MOVE = 0.01, 8  # of a sensor's spread; and in median moves
_OF_JUMPS = 3  # the first statistics, which mean nothing where any jump may be real
_SIZE_QUANTILE = 0.7
_HIGH = 1.5  # times its usual size, a statistic may be high
_LEAST_SIZE = 0.03  # of a sensor's spread. However smooth it is, a much smaller wobble is no fault
# Beyond the bulk, a statistic's sound values are taken to follow a Pareto tail of this shape.
_BULK, _TAIL_SHAPE = 0.8, 0.15


class Evidence(NamedTuple):
    """Each field is (steps, columns), scaled."""

    readings: Tensor
    estimates: Tensor
    spreads: Tensor  # the error to expect, over the column's usual one
    checked: Tensor  # false where a column has sources, and none of them has a reading

    @property
    def errors(self) -> Tensor:
        return ((self.readings - self.estimates) / self.spreads).where(self.checked, torch.nan)


def statistics_of(evidence: Evidence, sources: Tensor, calibration: Calibration) -> Tensor:
    """As (statistics, steps, columns). Each is high at a fault of some kind."""
    errors = evidence.errors
    return torch.stack(
        [
            *spike_and_noise(evidence),
            roughness(evidence),
            *offsets(errors),
            lasting_error(errors),
            outside_sources(evidence, *calibration.sources_range(sources)),
        ]
    )


def spike_and_noise(evidence: Evidence) -> tuple[Tensor, Tensor]:
    """A reading's distance from those on each side; and the median of those in a window, which is
    too wide for a few spikes to move it.

    A fault shows in the readings and in the errors alike: neither a jump that the sources share
    counts, nor one that only they make.
    """
    readings, estimates, spreads, _ = evidence
    jumps = [(each - around(each)).abs() / spreads for each in (readings, readings - estimates)]
    # A reading beside a step looks like half a jump, but agrees with one side and the estimate.
    nearest = torch.fmin(*((readings - _shifted(readings, by)).abs() for by in (-1, 1)))
    spike = torch.minimum(*jumps).minimum(2 * nearest.fmax((readings - estimates).abs()) / spreads)
    return spike, torch.minimum(*(running_median(each, _NOISE_WIDTH) for each in jumps))


def offsets(errors: Tensor) -> list[Tensor]:
    """The median error in windows of several widths, since a small one shows only in a wide one."""
    short, medium, *wide = (running_median(errors, width) for width in WIDTHS)
    return [short.abs(), _where_shown(medium, short), *(_where_shown(w, medium) for w in wide)]


def lasting_error(errors: Tensor) -> Tensor:
    """The mean size of the errors, which a median misses if they change sign: a late clock's do."""
    sizes = errors.abs()
    nearby = running_median(sizes, _NOISE_WIDTH)
    return _where_shown(running_mean(sizes.minimum(3 * nearby), _LASTING_WIDTH), nearby)


def outside_sources(evidence: Evidence, lowest: Tensor, highest: Tensor) -> Tensor:
    """How far the readings lie beyond what any source says, on average over a few rows. Where the
    sources disagree among themselves, an error of the estimate means little."""
    readings, estimates, *_ = evidence
    beyond = (
        (readings - readings.clamp(lowest, highest)).abs().minimum((readings - estimates).abs())
    )
    return _where_shown(running_mean(beyond, _SHORT_WIDTH), running_median(beyond, WIDTHS[0]))


def roughness(evidence: Evidence) -> Tensor:
    """By what share the readings move more from row to row than their estimates do. A fouled or
    iced sensor may flutter without lying far off."""
    readings, estimates, _, checked = evidence
    moves = (readings - _shifted(readings, -1)).abs().where(checked, torch.nan)
    expected = (estimates - _shifted(estimates, -1)).abs().where(moves.isfinite(), torch.nan)
    # A spike or a step is not roughness, and must not taint the readings around it.
    moves = moves.minimum(_MOST_MOVE * running_median(moves, _NOISE_WIDTH) + _LEAST_MOVE)
    own, expected = (running_mean(each, _NOISE_WIDTH) + _LEAST_MOVE for each in (moves, expected))
    return (own / expected - 1).clamp(0)


def _where_shown(wide: Tensor, narrow: Tensor) -> Tensor:
    """The size of what a wide window finds. It fades where a narrow one shows less than half of it,
    so that a fault does not reach past its end."""
    return wide.abs() * (2 * narrow / wide).nan_to_num(1).clamp(0, 1) ** 2


class Pools(NamedTuple):
    """What is known of the columns before their norms are."""

    groups: list[Tensor]  # each has columns that share their norms
    least_sizes: Tensor  # that each can show
    jumps: Tensor  # whether any jump may be real


class Norms(NamedTuple):
    """What is usual for a series' sound readings. The fields are part of the stored format."""

    sizes: Tensor  # (statistics, columns)
    tails: Tensor  # (2, statistics, columns): where the tail starts, and its width

    @classmethod
    def of(cls, statistics: Tensor, calibration: Calibration, pools: Pools) -> Self:
        """The statistics are NaN for readings in doubt."""
        kept = statistics.transpose(0, 1)
        (sizes,) = quantiles(kept, (_SIZE_QUANTILE,))
        sizes = sizes.where(sizes > 0, kept.nanmean(0))
        for peers in pools.groups:
            # Halfway to its peers', since a column's own may be swollen by its faults.
            own = sizes[:, peers]
            pooled = median(own.where(own > 0, torch.nan), 1)[:, None].nan_to_num(1)
            sizes[:, peers] = (own.nan_to_num().clamp(min=pooled / 10) * pooled).sqrt()
        relative = _beyond_sources(statistics / sizes[:, None], calibration, _HIGH)
        tails = torch.empty(2, *sizes.shape)
        for peers in pools.groups:
            tails[:, :, peers] = _tail(relative[:, :, peers].flatten(1).T)[:, :, None]
        sizes[:_OF_JUMPS, pools.jumps] = torch.inf
        return cls(sizes.maximum(pools.least_sizes.clamp(_LEAST_SIZE)), tails)

    def rarities(self, statistics: Tensor, calibration: Calibration, high: float = _HIGH) -> Tensor:
        """For each statistic, minus the logarithm of the share of its tail that lies further
        out."""
        relative = _beyond_sources(statistics / self.sizes[:, None], calibration, high)
        start, width = self.tails[:, :, None]
        # In place, since these are a check's largest arrays.
        excess = relative.sub_(start).div_(width).nan_to_num_(-torch.inf)
        in_tail = excess.clamp(0).mul_(_TAIL_SHAPE).log1p_().div_(_TAIL_SHAPE)
        return excess.clamp_(max=0).add_(in_tail)

    def scores(self, statistics: Tensor, calibration: Calibration) -> Tensor:
        """Minus the decimal logarithm of the share of sound readings that would look as bad.
        Several high statistics count for a little more than one."""
        return scores_of(self.rarities(statistics, calibration).logsumexp(0), len(statistics))


def scores_of(rarity: Tensor, statistics: int) -> Tensor:
    """Any statistic could be high by chance. A smooth floor keeps calm readings in order."""
    chances = math.log((1 - _BULK) * statistics)
    return torch.nn.functional.softplus(rarity - chances) / math.log(10)


def _tail(relative: Tensor) -> Tensor:
    middle, start = quantiles(relative.where(relative > 0, torch.nan), (0.5, _BULK)).nan_to_num(1)
    ratio = (0.5 / (1 - _BULK)) ** _TAIL_SHAPE
    width = (start - middle) * _TAIL_SHAPE * ratio / (ratio - 1)
    # A wide window gives few independent values, whose spread may be small by chance.
    return torch.stack([start, width.maximum(start / 3)])


def around(x: Tensor) -> Tensor:
    """The median of the two values before each and the two after."""
    a, b, c, d = (_shifted(x, by) for by in (-2, -1, 1, 2))
    found = (a.minimum(b).maximum(c.minimum(d)) + a.maximum(b).minimum(c.maximum(d))) / 2
    gaps = found.isnan().nonzero(as_tuple=True)  # only these need sorting
    return found.index_put_(gaps, median(torch.stack([each[gaps] for each in (a, b, c, d)]), 0))


def _shifted(x: Tensor, by: int) -> Tensor:
    return windows(x, torch.tensor([by]), len(x))[0]


def _beyond_sources(sizes: Tensor, calibration: Calibration, least: float) -> Tensor:
    """In a storm all sensors deviate, so a high statistic counts less if the sources' is too. That
    takes none below `least`, which spares most of the work. It changes `sizes` in place."""
    sizes, counts = sizes.contiguous(), calibration.counts.numpy()
    flat = sizes.numpy().ravel()  # NumPy gathers several times as fast
    cells = np.flatnonzero((sizes.numpy() > least) & (counts >= FEWEST_FOR_MEDIAN))
    columns = cells % len(counts)
    strides = calibration.sources.numpy().T - np.arange(len(counts))[:, None]
    unused = np.where(calibration.slope.isfinite().numpy().T, np.float32(0), np.nan)
    found = flat.take(strides.take(columns, 0) + cells[:, None]) + unused.take(columns, 0)
    # The median exceeds 1 only if half of the sources do, which is seldom.
    high = 2 * (found > 1).sum(1) >= (found == found).sum(1)
    of_sources = median(torch.from_numpy(found[high]), 1).nan_to_num().clamp(1).numpy()
    flat[cells[high]] = (flat[cells[high]] / np.sqrt(of_sources)).clip(least)
    return sizes
