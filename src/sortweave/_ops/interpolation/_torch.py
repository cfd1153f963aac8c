"""Interpolation by plain operations."""

import torch
from torch import Tensor


def interpolated(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    size, seen, known = x.shape[1], ~x.isnan(), x.nan_to_num()
    rows = torch.arange(size).view(size, *[1] * (x.ndim - 2))
    earlier = rows.where(seen, -1).cummax(1).values
    later = rows.where(seen, size).flip(1).cummin(1).values.flip(1)
    before = torch.where(earlier < 0, torch.inf, rows - earlier).to(x.dtype)
    after = torch.where(later == size, torch.inf, later - rows).to(x.dtype)
    start, end = (known.gather(1, each.clamp(0, size - 1)) for each in (earlier, later))
    return start.lerp(end, (before / (before + after)).nan_to_num(1)), before, after
