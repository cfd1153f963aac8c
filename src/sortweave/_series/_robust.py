"""Statistics that a few faulty readings cannot move."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor


def quantiles(x: Tensor, levels: tuple[float, ...]) -> Tensor:
    """Quantiles along the first axis, of the numbers that are not NaN; NaN if all are."""
    rising, counts = torch.from_numpy(np.sort(x.numpy(), 0)), (~x.isnan()).sum(0)
    places = torch.stack([(level * (counts - 1)).round().long().clamp(0) for level in levels])
    return rising.gather(0, places)


def median(x: Tensor, dim: int) -> Tensor:
    """The median of the numbers that are not NaN. Of an even count, it is the middle two's mean."""
    rising, counts = torch.from_numpy(np.sort(x.numpy(), dim)), (~x.isnan()).sum(dim, True)
    return (
        rising.gather(dim, (counts - 1).clamp(0) // 2) + rising.gather(dim, counts // 2)
    ).squeeze(dim) / 2


def running_median(x: Tensor, width: int) -> Tensor:
    windows = pd.DataFrame(x.numpy()).rolling(width, min_periods=max(1, width // 3), center=True)
    medians = torch.from_numpy(windows.median().to_numpy(np.float32, copy=True))
    return medians.where(x.isfinite(), torch.nan)


def run_lengths(x: Tensor) -> Tensor:
    """How many equal readings in a row each one is among. A gap does not end a run."""
    held, seen = pd.DataFrame(x.numpy()).ffill().to_numpy().T, ~x.isnan().numpy().T
    starts = np.ones(held.shape, bool)
    starts[:, 1:] = held[:, 1:] != held[:, :-1]
    runs = starts.cumsum()
    lengths = np.bincount(runs, seen.ravel())[runs].reshape(held.shape)
    return torch.from_numpy(np.where(seen, lengths, np.nan).T.astype(np.float32))
