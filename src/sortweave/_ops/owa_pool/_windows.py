"""The windows of a pooling layer, and operators for those that the border cuts short."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from sortweave._errors import UserValueError

Pair = tuple[int, int]


class Windows(NamedTuple):
    kernel_size: Pair
    stride: Pair
    padding: Pair
    ceil_mode: bool

    def margins(self, x: Tensor) -> list[int]:
        """The padding on the left, right, top and bottom, as torch's pooling layers have it."""
        margins = []
        for axis in (1, 0):
            side, size = x.shape[2 + axis], self.kernel_size[axis]
            stride, padding = self.stride[axis], self.padding[axis]
            steps = (side + 2 * padding - size + (stride - 1) * self.ceil_mode) // stride
            if self.ceil_mode and steps * stride >= side + padding:  # wholly in the padding
                steps -= 1
            if steps < 0:
                raise UserValueError(
                    f"A window of {self.kernel_size} must fit in the padded input; found a map of "
                    f"{tuple(x.shape[2:])}. Use a smaller kernel_size, or ceil_mode=True."
                )
            margins += [padding, max(0, steps * stride + size - side - padding)]
        return margins

    def of(self, x: Tensor, fill: float) -> Tensor:
        """A view of shape (B, C, H', W', kernel height, kernel width)."""
        if any(margins := self.margins(x)):
            x = pad(x, margins, value=fill)
        (height, width), (down, across) = self.kernel_size, self.stride
        return x.unfold(2, height, down).unfold(3, width, across)

    def inside(self, x: Tensor) -> Tensor:
        """Which places of each window are in the map, (H', W', window size)."""
        ones = torch.ones(1, 1, *x.shape[2:], device=x.device)
        return self.of(ones, 0)[0, 0].flatten(2) > 0

    def sorted(self, x: Tensor) -> Tensor:
        """The windows as (B, C, H', W', window size), descending, with the padding last."""
        return self.of(x, -math.inf).flatten(4).sort(-1, descending=True).values


def shrunk(operators: Tensor, counts: Tensor) -> Tensor:
    """Operators (C, K) for windows of only `counts` values: (C, *counts.shape, K), then zeros.

    The K ranks and the n values each divide one line evenly, and a value gets the weight that lies
    on its part. So the maximum, the minimum and the mean stay what they are.
    """
    size = operators.shape[1]
    ranks = torch.arange(size, device=operators.device)
    n, old, new = counts[..., None, None], ranks[:, None], ranks
    overlaps = torch.minimum((old + 1) * n, (new + 1) * size) - torch.maximum(old * n, new * size)
    shares = overlaps.clamp_min(0).to(operators.dtype) / n
    return (operators @ shares).movedim(-2, 0)
