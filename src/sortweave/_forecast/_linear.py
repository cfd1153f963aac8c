"""Ridge regression for each step ahead and each channel, shared by all sensors."""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from sortweave._forecast._history import History
from sortweave._series import solve_ridge, spread_evenly

_MOST_SAMPLES, _MOST_CELLS = 2**17, 2**22
_PENALTY = 1e-2  # for each sample; the features have a spread of about 1


class LinearForecast(NamedTuple):
    weights: Tensor  # (horizon, channels, features), with the intercept last

    @classmethod
    def fit(cls, history: History, origins: Tensor, held_out: range = range(0)) -> Self:
        """The rows that are held out are no targets."""
        origins = sample_origins(history, origins)
        (shared, by_step), truth = history.table(origins), history.truth(origins)
        shared = shared.contiguous()
        weights = torch.zeros(
            history.horizon, history.channels, shared.shape[-1] + by_step.shape[-1] + 1
        )
        weights[..., history.window - 1] = 1  # the last value, which the penalty draws it towards
        truth = without_rows(truth, origins, held_out) - shared[:, None, ..., history.window - 1]
        for step, channel in np.ndindex(weights.shape[:2]):
            x = torch.cat([shared[:, channel], by_step[:, step, channel]], -1).flatten(0, 1)
            weights[step, channel] += _ridge(x, truth[:, step, channel].flatten())
        return cls(weights)

    def predict(self, history: History, origins: Tensor) -> Tensor:
        batches = origins.split(history.preprocessor.batch_steps)
        return torch.cat([self._predict(history, each) for each in batches])

    def _predict(self, history: History, origins: Tensor) -> Tensor:
        shared, by_step = history.table(origins)
        first, second, intercept = self.weights.split([shared.shape[-1], by_step.shape[-1], 1], -1)
        return (
            torch.einsum("bcnf,hcf->bhcn", shared, first)
            + torch.einsum("bhcnf,hcf->bhcn", by_step, second)
            + intercept
        )


def _ridge(x: Tensor, y: Tensor) -> Tensor:
    """The weights and then the intercept, from the rows that have a target. It overwrites `x`."""
    seen = (~y.isnan()).float()
    count, y = seen.sum().clamp(1), y.nan_to_num()
    x_mean, y_mean = seen @ x / count, y.sum() / count
    x.sub_(x_mean).mul_(seen[:, None])
    weights = solve_ridge(x.T @ x, ((y - y_mean) @ x)[:, None], _PENALTY * count)[:, 0]
    return torch.cat([weights, (y_mean - x_mean @ weights)[None]])


def sample_origins(history: History, origins: Tensor) -> Tensor:
    """Enough origins for a model that all sensors share."""
    samples = min(_MOST_SAMPLES, _MOST_CELLS // (history.window + history.horizon))
    return spread_evenly(origins, max(samples // history.signals.targets[0].numel(), 128))


def without_rows(truth: Tensor, origins: Tensor, rows: range, inside: bool = True) -> Tensor:
    """The truth with NaN for the targets inside these rows, or else for those outside them."""
    steps = origins[:, None] + torch.arange(truth.shape[1])
    hidden = ((steps >= rows.start) & (steps < rows.stop)) == inside
    return truth.masked_fill(hidden[:, :, None, None], torch.nan)
