"""The formula written plainly: sort each window, and weigh its values."""

import torch
from torch import Tensor

from sortweave._ops.owa_pool._windows import Windows, shrunk


def pool(x: Tensor, operators: Tensor, windows: Windows) -> Tensor:
    values = windows.sorted(x)
    if not any(windows.margins(x)):
        return (values * operators[:, None, None]).sum(-1)
    counts = windows.inside(x).sum(-1)
    real = torch.arange(operators.shape[1], device=x.device) < counts[..., None]
    return (torch.where(real, values, 0) * shrunk(operators, counts)).sum(-1)
