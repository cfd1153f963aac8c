"""Statistics that a few faulty readings cannot move."""

import numpy as np
import pandas as pd
import torch
from scipy import ndimage
from torch import Tensor


def quantiles(x: Tensor, levels: tuple[float, ...]) -> Tensor:
    """Quantiles along the first axis, of the numbers that are not NaN; NaN if all are."""
    rising, counts = torch.from_numpy(np.sort(x.numpy(), 0)), (~x.isnan()).sum(0)
    places = torch.stack([(level * (counts - 1)).round().long().clamp(0) for level in levels])
    return rising.gather(0, places)


def median(x: Tensor, dim: int) -> Tensor:
    """The median of the numbers that are not NaN. Of an even count, it is the middle two's mean."""
    rising = np.sort(x.numpy(), dim)
    counts = torch.from_numpy((rising == rising).sum(dim, np.int32, keepdims=True)).long()
    middles = (torch.from_numpy(rising).gather(dim, (counts - by).clamp(0) >> 1) for by in (1, 0))
    return torch.add(*middles).squeeze(dim) / 2


def running_median(x: Tensor, width: int) -> Tensor:
    """Of (steps, columns), in centred windows of an odd width. A third of one must be numbers.

    SciPy's filter is five times as fast as pandas', and knows no NaN. So each NaN becomes an
    infinity, with alternating signs that cancel. An odd one out moves the median to one of the
    middle two, and the opposite signs give the other.
    """
    padded = np.pad(x.numpy().T, [(0, 0), (width // 2, width // 2)], constant_values=np.nan)
    line, missing = padded.ravel(), np.isnan(padded.ravel())
    line[missing] = np.resize(np.array([np.inf, -np.inf], line.dtype), missing.sum())
    gaps = np.rint(width * ndimage.uniform_filter1d(missing, width, output=np.float32))
    medians, near = ndimage.median_filter(line, width), gaps > 0
    if (needed := ndimage.maximum_filter1d(near & ~missing, width)).any():
        opposite = np.full_like(line, np.nan)
        opposite[needed] = ndimage.median_filter(np.where(missing, -line, line)[needed], width)
        with np.errstate(invalid="ignore"):
            medians = np.where(near, (medians + opposite) / 2, medians)
    medians[missing | (width - gaps < width // 3)] = np.nan
    inside = medians.reshape(padded.shape)[:, width // 2 : width // 2 + len(x)]
    return torch.from_numpy(inside.T).float().contiguous()


def running_mean(x: Tensor, width: int) -> Tensor:
    """Of the numbers in centred windows, wherever `x` has one."""
    sums, counts = (
        ndimage.uniform_filter1d(each.double().numpy(), width, axis=0, mode="constant")
        for each in (x.nan_to_num(), x.isfinite())
    )
    return torch.from_numpy(sums / counts.clip(1e-9)).float().where(x.isfinite(), torch.nan)


def run_lengths(x: Tensor) -> Tensor:
    """How many equal readings in a row each one is among. A gap does not end a run."""
    held, seen = pd.DataFrame(x.numpy()).ffill().to_numpy().T, ~x.isnan().numpy().T
    starts = np.ones(held.shape, bool)
    starts[:, 1:] = held[:, 1:] != held[:, :-1]
    runs = starts.cumsum()
    lengths = np.bincount(runs, seen.ravel())[runs].reshape(held.shape)
    return torch.from_numpy(np.where(seen, lengths, np.nan).T.astype(np.float32))
