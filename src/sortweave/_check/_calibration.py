"""Each sensor's sources, brought to its own scale by lines that faults cannot move."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from sortweave._series import fit_line, median, paired, spread_evenly, windows

_MOST_ROWS, _FEWEST_PAIRS, _BLOCK_CELLS = 2_048, 20, 2**18
_TAME = 2  # deviations, within which no reading is dropped for being far from a line
_ROUNDS, _CUTOFF = 3, 7  # of reweighting; and the usual errors at which a reading has no weight
# A source counts if its line leaves at most this share of the sensor's usual deviation, and is not
# many times as rough as the best one's. The median needs a few, though.
_MOST_UNEXPLAINED, _MOST_ROUGHER, FEWEST_FOR_MEDIAN = 0.95, 2, 3
_MOST_PLACES, _FEWEST_SEASONS = 96, 4


class Calibration(NamedTuple):
    """A line from each source to its column. The fields are part of the stored format."""

    # Each is (slots, columns), with the closest source first. A slot that is not used has NaN.
    sources: Tensor
    slope: Tensor
    intercept: Tensor
    error: Tensor  # the line's usual one
    profile: Tensor  # (places in the season, columns): a column's usual reading at each

    @classmethod
    def of(
        cls, x: Tensor, ranked: Tensor, groups: Tensor, places: Tensor | None, season: int | None
    ) -> Self:
        """`x` is (steps, columns). `ranked` is (sensors, slots), the same in every channel. A
        source must be of its column's group, so that a speed never explains a direction."""
        sensors, columns = len(ranked), x.shape[1]
        if not ranked.shape[1]:  # a lone sensor has one slot, which is not used
            ranked = torch.zeros(1, 1, dtype=torch.long)
        sources = torch.cat([ranked.T + first for first in range(0, columns, sensors)], 1)
        some = x[spread_evenly(torch.arange(len(x)), _MOST_ROWS)]
        blocks = torch.arange(columns).split(max(1, _BLOCK_CELLS // (len(some) * len(sources))))
        lines = torch.cat(
            [_robust_lines(some[:, sources[:, b]], some[:, None, b]) for b in blocks], 2
        )
        lines[:, (sources == torch.arange(columns)) | (groups[sources] != groups)] = torch.nan
        order = lines[3].nan_to_num(torch.inf).argsort(dim=0, stable=True)
        slope, intercept, error, unexplained = lines.gather(1, order.expand_as(lines))
        needed = torch.arange(len(sources))[:, None] < FEWEST_FOR_MEDIAN
        used = (unexplained < _MOST_UNEXPLAINED) & (
            needed | (unexplained < _MOST_ROUGHER * unexplained[0])
        )
        slope = slope.where(used, torch.nan)
        return cls(sources.gather(0, order), slope, intercept, error, _profile(x, places, season))

    @property
    def counts(self) -> Tensor:
        """How many sources each column has."""
        return (~self.slope.isnan()).sum(0)

    def calibrated(self, x: Tensor, steps: Tensor) -> Tensor:
        """Each source's estimate of its column, as (steps, slots, columns). NaN outside `x`."""
        rows = windows(x, steps, 1)[:, 0]
        found = rows.index_select(1, self.sources.flatten()).unflatten(1, self.sources.shape)
        return torch.addcmul(self.intercept, found, self.slope)

    def of_sources(self, values: Tensor, reduce: Callable[[Tensor], Tensor]) -> Tensor:
        """What `reduce` makes of the sources' values. It gets (steps, slots, columns), with NaN in
        the slots that are not used, and drops the slots."""
        blocks = values.split(max(1, _BLOCK_CELLS // self.sources.numel()))
        sources = self.sources.where(self.slope.isfinite(), values.shape[1])  # a column of NaN
        padded = (torch.nn.functional.pad(rows, (0, 1), value=torch.nan) for rows in blocks)
        gathered = (rows.index_select(1, sources.flatten()) for rows in padded)
        return torch.cat([reduce(each.unflatten(1, sources.shape)) for each in gathered])

    def sources_median(self, x: Tensor) -> Tensor:
        """The median of the sources' estimates of each column, or NaN if none has a reading."""
        return self.of_sources(x, lambda found: median(found * self.slope + self.intercept, 1))

    def sources_range(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The lowest and the highest of those estimates."""

        def ends(found: Tensor) -> Tensor:
            estimates = torch.addcmul(self.intercept, found, self.slope).numpy()
            both = [np.fmin.reduce(estimates, 1), np.fmax.reduce(estimates, 1)]
            return torch.from_numpy(np.stack(both, 1))

        lowest, highest = self.of_sources(x, ends).unbind(1)
        return lowest, highest

    def usual(self, places: Tensor | None, steps: int) -> Tensor:
        """Each column's usual reading at each step. `places` are in the season, from 0 to 1."""
        if places is None:
            return self.profile.median(0).values.expand(steps, -1)
        return self.profile[(places * len(self.profile) + 1e-6).long() % len(self.profile)]


def _robust_lines(x: Tensor, y: Tensor) -> Tensor:
    """Tukey's robust regression along the first axis: its slope, its intercept, its usual error,
    and the share of y's deviations that it leaves."""
    x, y = paired(x, y)
    both, x_middle, y_middle = ~x.isnan(), median(x, 0), median(y, 0)
    x, y = (x - x_middle).nan_to_num(), (y - y_middle).nan_to_num()
    tame_x, tame_y = (each.clamp(-_TAME, _TAME) for each in (x, y))
    slope = (tame_x * tame_y).sum(0) / tame_x.square().sum(0).clamp(1e-9)
    shift = torch.zeros_like(slope)
    for _ in range(_ROUNDS):
        errors = y - shift - slope * x
        usual = _mean_size(errors, both)
        biweights = (1 - (errors / (_CUTOFF * usual).clamp(_TAME)) ** 2).clamp(0) ** 2
        leverage = 1 + (x / 4) ** 4
        slope, shift = fit_line(x, y, biweights * both / leverage)
    usual = _mean_size(y - shift - slope * x, both)
    lines = torch.stack(
        [slope, y_middle + shift - slope * x_middle, usual, usual / _mean_size(y, both)]
    )
    return lines.where(both.sum(0) >= _FEWEST_PAIRS, torch.nan)


def _mean_size(errors: Tensor, counted: Tensor) -> Tensor:
    """The mean absolute error along the first axis, with the large ones capped."""
    sizes, count = errors.abs().clamp(max=4) * counted, counted.sum(0).clamp(1)
    usual = sizes.sum(0) / count
    for _ in range(2):
        usual = sizes.minimum(3 * usual).sum(0) / count
    return usual.clamp(1e-4)


def _profile(x: Tensor, places: Tensor | None, season: int | None) -> Tensor:
    if places is None or season is None or len(x) < _FEWEST_SEASONS * season:
        return torch.zeros(1, x.shape[1])
    count = min(season, _MOST_PLACES)
    bins = (places * count + 1e-6).long() % count
    rows = [x[bins == each] for each in range(count)]
    return torch.stack(
        [median(r, 0) if len(r) else torch.zeros_like(x[0]) for r in rows]
    ).nan_to_num()
