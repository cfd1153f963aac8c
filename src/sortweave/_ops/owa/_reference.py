"""The formula written plainly: sort the activations, mix them, concatenate."""

import torch
from torch import Tensor


def mix(x: Tensor, operators: Tensor, ranking: Tensor, concat: bool) -> Tensor:
    samples = torch.arange(x.shape[0], device=x.device)[:, None]
    ordered = x[samples, ranking]
    averages = torch.einsum("fr,br...->bf...", operators, ordered)
    return torch.cat([x, averages], dim=1) if concat else averages
