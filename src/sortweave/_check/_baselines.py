"""The ways of finding faulty readings that the detector must beat.

Each gets the training series in the detector's scale, as (steps, columns), and its choice of
sources, so that only the method differs. It returns a function from such a series to its scores.
"""

from collections.abc import Callable

import pandas as pd
import torch
from sklearn.utils.extmath import randomized_svd
from torch import Tensor

from sortweave._check._calibration import Calibration
from sortweave._series import interpolated_series, running_median, solve_ridge

Scorer = Callable[[Tensor], Tensor]

_WINDOW = 13
_PENALTY = 1e-2  # for each row
_EXPLAINED, _MOST_COMPONENTS = 0.9, 32
_MOST_DEVIATIONS = 6  # in fitting, so that one wild reading does not decide


def hampel_filter(training: Tensor, calibration: Calibration) -> Scorer:
    """A reading's distance from its window's median, over the window's usual distance."""

    def scores(x: Tensor) -> Tensor:
        distances = (x - running_median(x, _WINDOW)).abs()
        usual = running_median(distances, _WINDOW)
        return distances / (usual + distances.nanmean(0) + 1e-9)  # a flat window has no spread

    return scores


def neighbors_median(training: Tensor, calibration: Calibration) -> Scorer:
    return lambda x: _distances(x, calibration.sources_median(x).where(calibration.counts > 0, 0))


def regression(training: Tensor, calibration: Calibration) -> Scorer:
    def inputs(filled: Tensor, column: int) -> Tensor:
        sources = calibration.sources[:, column]
        return torch.cat([filled[:, sources[sources != column]], torch.ones(len(filled), 1)], 1)

    training = training.clamp(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
    filled, weights = interpolated_series(training), []
    for column, seen in enumerate(~training.isnan().T):
        x, y = inputs(filled, column)[seen], training[seen, column, None]
        weights.append(solve_ridge(x.T @ x, x.T @ y, _PENALTY * len(x) + 1)[:, 0])

    def scores(x: Tensor) -> Tensor:
        filled = interpolated_series(x)
        return _distances(x, torch.stack([inputs(filled, i) @ w for i, w in enumerate(weights)], 1))

    return scores


def principal_components(training: Tensor, calibration: Calibration) -> Scorer:
    """The distance from the readings as the leading components rebuild them."""
    filled = interpolated_series(training).clamp(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
    mean, columns = filled.mean(0), filled.shape[1]
    centered, most = (filled - mean).numpy(), min(_MOST_COMPONENTS, columns // 4 + 1, columns - 1)
    _, sizes, found = randomized_svd(centered, max(most, 1), random_state=0)
    needed = 1 + ((sizes**2).cumsum() < _EXPLAINED * (centered**2).sum()).sum()
    axes = torch.from_numpy(found[: min(needed, most)].copy())
    return lambda x: _distances(x, (interpolated_series(x) - mean) @ axes.T @ axes + mean)


def _distances(x: Tensor, estimates: Tensor) -> Tensor:
    """The distance from an estimate, over the column's usual one, averaged over a window."""
    distances = pd.DataFrame((x - estimates).abs().numpy())
    usual = distances.median().clip(distances.mean() / 10)
    means = (distances / usual).rolling(_WINDOW, min_periods=1, center=True).mean()
    return torch.tensor(means.to_numpy())


BASELINES = {
    "Hampel filter": hampel_filter,
    "neighbours' median": neighbors_median,
    "regression on neighbours": regression,
    "PCA": principal_components,
}
