"""The error that a network expects of itself: its loss, and the quantiles that follow from it."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from sortweave._series._windows import present

QUANTILES = (0.1, 0.5, 0.9)
_LOG_SPREADS = (-8, 4)


def error_and_spread_loss(outputs: Tensor, y: Tensor) -> Tensor:
    """The absolute error. Laplace's likelihood trains the spreads, adding nothing to the value."""
    counted = present(y)
    change, log_spread = outputs.chunk(2, 1)
    error, log_spread = (change - y.nan_to_num()).abs(), log_spread.clamp(*_LOG_SPREADS)
    likelihood_loss = error.detach() / log_spread.exp() + log_spread
    return (
        (likelihood_loss - likelihood_loss.detach() + error) * counted
    ).sum() / counted.sum().clamp(1)


def spreads_of(log_spread: Tensor) -> Tensor:
    return log_spread.clamp(*_LOG_SPREADS).exp()


def fit_offsets(errors: Tensor, levels: Sequence[float]) -> Tensor:
    """The quantiles of errors that were divided by their predicted spread, as (levels, horizon,
    channels). They rise with the level, and the median's is 0, so that none cross."""
    offsets = torch.zeros(len(levels), *errors.shape[1:3])
    for step, channel in np.ndindex(offsets.shape[1:]):
        for sample in (errors[:, step, channel], errors[:, :, channel]):
            if len(seen := sample[~sample.isnan()]):
                found = np.quantile(seen.numpy(), levels, method="weibull")
                offsets[:, step, channel] = torch.from_numpy(found)
                break
    side = torch.tensor(levels).sub(0.5).sign()[:, None, None]
    return side * (side * offsets).clamp(0)
