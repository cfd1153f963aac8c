"""The orders in which one tile of neighbours can meet the scheme and the weights.

A tile has n targets of degree D. B is the batch, P and Q are the input and output channels, and
K is the number of shared weights.
"""

from abc import ABC, abstractmethod
from typing import ClassVar

import torch
from torch import Tensor

from sortweave._ops.graph_conv._gradients import Gradients, Needs


class Contraction(ABC):
    # How the axes of (B, channels, nodes) and of (Q, P, K) are laid out for this order.
    signal_axes: ClassVar[tuple[int, int, int]]
    weight_axes: ClassVar[tuple[int, int, int]]

    def __init__(self, weight: Tensor, batch: int) -> None:
        self.batch = batch
        self.out_channels, self.in_channels, self.kernel_size = weight.shape
        self.weight = weight.permute(self.weight_axes).contiguous().flatten(1)

    def values_per_target(self, degree: int) -> int:
        """The size of the largest temporary, for each target in a tile."""
        return self.batch * max(self.in_channels * max(degree, self.kernel_size), self.out_channels)

    @abstractmethod
    def forward(self, neighbors: Tensor, scheme: Tensor) -> Tensor:
        """Outputs (n, B * Q) from neighbours (n, D, B * P) and their scheme (n, D, K)."""

    @abstractmethod
    def backward(self, neighbors: Tensor, scheme: Tensor, grad: Tensor, needs: Needs) -> Gradients:
        """Gradients for the neighbours, the scheme and `self.weight`, each in its own layout."""


class MixSignals(Contraction):
    """Mix each target's D neighbours into K signals, then apply the weights in one product."""

    signal_axes = (2, 0, 1)
    weight_axes = (0, 1, 2)

    def _mixed(self, neighbors: Tensor, scheme: Tensor) -> Tensor:
        return torch.bmm(neighbors.mT, scheme).view(-1, self.weight.shape[1])

    def forward(self, neighbors: Tensor, scheme: Tensor) -> Tensor:
        return (self._mixed(neighbors, scheme) @ self.weight.T).view(len(neighbors), -1)

    def backward(self, neighbors: Tensor, scheme: Tensor, grad: Tensor, needs: Needs) -> Gradients:
        grad = grad.view(-1, self.out_channels)
        grad_weight = grad.T @ self._mixed(neighbors, scheme) if needs.weight else None
        if not (needs.x or needs.scheme):
            return None, None, grad_weight
        grad_mixed = (grad @ self.weight).view(len(neighbors), -1, self.kernel_size)
        return (
            torch.bmm(scheme, grad_mixed.mT) if needs.x else None,
            torch.bmm(neighbors, grad_mixed) if needs.scheme else None,
            grad_weight,
        )


class MixWeights(Contraction):
    """Mix the K weights for the tile's edges, once for the whole batch, then apply them."""

    signal_axes = (2, 1, 0)
    weight_axes = (2, 1, 0)

    def values_per_target(self, degree: int) -> int:
        widest = max(self.batch, self.out_channels)
        return max(degree * self.in_channels * widest, self.batch * self.out_channels)

    def _mixed(self, scheme: Tensor) -> Tensor:
        return (scheme.flatten(0, 1) @ self.weight).view(len(scheme), -1, self.out_channels)

    def forward(self, neighbors: Tensor, scheme: Tensor) -> Tensor:
        inputs = neighbors.view(len(neighbors), -1, self.batch)
        return torch.bmm(self._mixed(scheme).mT, inputs).flatten(1)

    def backward(self, neighbors: Tensor, scheme: Tensor, grad: Tensor, needs: Needs) -> Gradients:
        grad = grad.view(-1, self.out_channels, self.batch)
        grad_neighbors = (
            torch.bmm(self._mixed(scheme), grad).view_as(neighbors) if needs.x else None
        )
        if not (needs.scheme or needs.weight):
            return grad_neighbors, None, None
        inputs = neighbors.view(len(neighbors), -1, self.batch)
        grad_mixed = torch.bmm(inputs, grad.mT).view(-1, self.weight.shape[1])
        return (
            grad_neighbors,
            (grad_mixed @ self.weight.T).view_as(scheme) if needs.scheme else None,
            scheme.flatten(0, 1).T @ grad_mixed if needs.weight else None,
        )
