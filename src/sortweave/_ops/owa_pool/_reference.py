"""The formula written plainly: sort each window, and weigh its values."""

import torch
from torch import Tensor

from sortweave._ops.owa_pool._windows import Windows, shrunk


def pool(x: Tensor, operators: Tensor, windows: Windows) -> Tensor:
    if not any(windows.margins(x)):
        return (windows.sorted(x) * operators[:, None, None]).sum(-1)
    return weighted(x, shrunk(operators, windows.inside(x).sum(-1)), windows)


def weighted(x: Tensor, operators: Tensor, windows: Windows) -> Tensor:
    """The sorted windows, each weighted by its operator in (1 or C, H', W', window size)."""
    counts = windows.inside(x).sum(-1, keepdim=True)
    real = torch.arange(operators.shape[3], device=x.device) < counts
    return (torch.where(real, windows.sorted(x), 0) * operators).sum(-1)
