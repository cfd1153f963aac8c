"""A sensor whose clock is late or early. Its errors then follow the slope of what its sources say.

The network would learn a lag that lasts, so this goes by the sources' plain median.
"""

from typing import NamedTuple, Self

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from sortweave._arrays import Array
from sortweave._check._runs import lengths_of, rows_of, runs_of
from sortweave._check._statistics import WIDTHS

_HOURS = 24  # in a season: a lag is measured in these, or in rows if those are longer
_SEASONS = 3  # in a window
_IN_STEP, _OUT_OF_STEP = 0.25, 0.6  # in hours
_LEAST_SHARE = 0.1  # of the record must be in step, or the lag is the place's own
_EXPLAINED = 0.7  # of the errors' squares
_TAME = 3  # deviations, so that no spike decides a window
_LASTING = 2  # windows; one flood that comes late fills one


class Clocks(NamedTuple):
    """The fields are part of the stored format."""

    season: Tensor  # in rows, or 0. Without one there is no test
    in_step: Tensor  # for each column, whether it ever keeps time with its sources

    @classmethod
    def of(cls, x: Tensor, medians: Tensor, season: int | None) -> Self:
        clocks = cls(torch.tensor(season or 0), torch.full(x.shape[1:], bool(season)))
        lags = np.abs(clocks._lags(x, medians)[0])
        in_step = (lags < _IN_STEP).sum(1) > _LEAST_SHARE * np.isfinite(lags).sum(1)
        return clocks._replace(in_step=clocks.in_step & torch.from_numpy(in_step))

    def lagging(self, x: Tensor, medians: Tensor) -> Tensor:
        """As (steps, columns): 1 where the window around a reading is late, and -1 where early."""
        if not self.in_step.any():
            return torch.zeros_like(x, dtype=torch.int8)
        lags, explained = self._lags(x, medians)
        found = np.where((np.abs(lags) > _OUT_OF_STEP) & (explained > _EXPLAINED), np.sign(lags), 0)
        return torch.from_numpy(found.T.astype(np.int8)) * self.in_step

    def _lags(self, x: Tensor, medians: Tensor) -> tuple[Array, Array]:
        """For the window around each of (columns, steps), the lag that fits best, and the share of
        the errors that it explains."""
        hour = min(max(int(self.season) // _HOURS, 1), WIDTHS[-2])
        # Halfway between the two, the slope is in phase with the errors whatever the lag.
        padded = torch.nn.functional.pad((x + medians).T / 2, (hour, hour), value=torch.nan)
        falls, errors = (padded[:, : -2 * hour] - padded[:, 2 * hour :]) / 2, (x - medians).T
        both = (falls + errors).isfinite()
        a, b = (each.clamp(-_TAME, _TAME).where(both, 0).numpy() for each in (falls, errors))
        shared, of_falls, of_errors = (
            ndimage.uniform_filter1d(each, _window(int(self.season)), mode="constant")
            for each in (a * b, a**2, b**2)
        )
        lags = shared / np.where(of_falls > 1e-6, of_falls, np.nan)
        return lags, lags * shared / of_errors.clip(1e-9)


def lasting(lagging: Array, season: int | None) -> Array:
    """The steps of one column's long stretches. The windows show a little less than all of one."""
    window, runs = _window(season or 0), runs_of(lagging)
    runs = runs[lengths_of(runs) >= _LASTING * window] + [-(window // 4), window // 4]
    return np.unique(rows_of(runs.clip(0, len(lagging))))


def _window(season: int) -> int:
    return min(_SEASONS * max(season, _HOURS), WIDTHS[-1]) | 1
