"""A layer with its batch norm and ReLU."""

import torch
from torch import Tensor
from torch.nn.functional import batch_norm


class Block(torch.nn.Module):
    def __init__(self, layer: torch.nn.Module, channels: int, residual: bool) -> None:
        super().__init__()
        self.layer, self.norm, self.residual = layer, _BatchNorm(channels), residual

    def forward(self, x: Tensor) -> Tensor:
        y = self.norm(self.layer(x))
        return (y + x if self.residual else y).relu_()


class _BatchNorm(torch.nn.BatchNorm1d):
    """Batch normalisation for nodes and images alike, even for one value, which has no spread."""

    def forward(self, x: Tensor) -> Tensor:
        if self.training and x.numel() == x.shape[1]:
            return batch_norm(x, self.running_mean, self.running_var, self.weight, self.bias)
        return super().forward(x)

    def _check_input_dim(self, x: Tensor) -> None:
        pass
