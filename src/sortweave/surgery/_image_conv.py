"""A receptive graph layer in the place of a `Conv2d` or a `ConvTranspose2d`."""

from typing import Any

import torch
from torch import Tensor

from sortweave import graphs
from sortweave._errors import UserValueError
from sortweave.nn import ReceptiveGraphConv


class ReceptiveGraphConv2d(ReceptiveGraphConv):
    """Takes and gives images of one size, and starts as the convolution that it replaces."""

    def __init__(self, conv: Any, sides: tuple[int, int]) -> None:
        geometry = {
            key: getattr(conv, key) for key in ("stride", "padding", "dilation", "padding_mode")
        }
        out_sides, weight = _out_sides(conv, sides), conv.weight.detach()
        if conv.transposed:  # the reverse of the convolution that reads its output
            graph = graphs.window(out_sides, conv.kernel_size, **geometry).reverse()
            weight = weight.unflatten(0, (conv.groups, -1)).transpose(1, 2).flatten(0, 1)
        else:
            graph = graphs.window(sides, conv.kernel_size, **geometry)
        with torch.random.fork_rng([]), torch.device("cpu"):
            super().__init__(
                graph,
                conv.in_channels,
                conv.out_channels,
                init="circulant",
                groups=conv.groups,
                bias=False,
            )
        self.to(conv.weight.dtype).to(conv.weight.device)
        weight = weight.flatten(2).clone(memory_format=torch.contiguous_format)
        self.weight = torch.nn.Parameter(weight, conv.weight.requires_grad)
        self.bias = conv.bias
        self.training = conv.training
        self.in_sides, self.out_sides = sides, out_sides

    def forward(self, input: Tensor) -> Tensor:
        if input.ndim not in (3, 4) or input.shape[-3:] != (self.in_channels, *self.in_sides):
            sizes = ", ".join(map(str, (self.in_channels, *self.in_sides)))
            raise UserValueError(
                f"This converted convolution expects input of shape (batch, {sizes}); found "
                f"{tuple(input.shape)}. Its graph fixes the size: convert with an example of yours."
            )
        images = input if input.ndim == 4 else input[None]
        y = super().forward(images.flatten(2)).unflatten(2, self.out_sides)
        return y if input.ndim == 4 else y[0]

    def extra_repr(self) -> str:
        return f"{super().extra_repr()}, images of {self.in_sides} to {self.out_sides}"


def _out_sides(conv: Any, sides: tuple[int, int]) -> tuple[int, ...]:
    if conv.padding == "same":
        return sides
    padding = (0, 0) if conv.padding == "valid" else conv.padding
    axes = zip(sides, conv.kernel_size, conv.stride, padding, conv.dilation, strict=True)
    if conv.transposed:
        spans = ((side - 1) * s - 2 * p + d * (k - 1) + 1 for side, k, s, p, d in axes)
        return tuple(map(sum, zip(spans, conv.output_padding, strict=True)))
    return tuple((side + 2 * p - d * (k - 1) - 1) // s + 1 for side, k, s, p, d in axes)
