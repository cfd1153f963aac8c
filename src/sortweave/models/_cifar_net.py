"""The network of TensorFlow's CIFAR-10 tutorial, as the receptive graph paper uses it."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from sortweave import graphs
from sortweave._checks import check_choice, check_int
from sortweave._errors import UserValueError
from sortweave.models._network import Network
from sortweave.nn import ReceptiveGraphConv


class CIFARNet(Network):
    """Two 5x5 layers with pooling and response normalisation, then three dense layers.

    Each image is standardised on the way in. Graph layers start from a circulant scheme.

    Args:
        input_shape: (channels, height, width). The tutorial crops its images to 24x24.
        classes: The number of logits.
        support: "window" for graph layers on a 5x5 window, "grid" for graph layers on a power of
            the grid, or "conv" for the tutorial's own convolutions.
        power: The grid's power.
        maps: The output channels of the first two layers.
        learn_scheme, constraint: As for `nn.ReceptiveGraphConv`.
    """

    def __init__(
        self,
        input_shape: Sequence[int] = (3, 24, 24),
        classes: int = 10,
        *,
        support: str = "window",
        power: int = 2,
        maps: int = 64,
        learn_scheme: bool = True,
        constraint: str | None = None,
    ) -> None:
        super().__init__(
            input_shape,
            classes,
            support=support,
            power=power,
            maps=maps,
            learn_scheme=learn_scheme,
            constraint=constraint,
        )
        check_choice("support", support, ("window", "grid", "conv"))
        check_int("maps", maps)
        channels, *sides = self._image_shape("CIFARNet")
        if min(sides) < 4:
            raise UserValueError(f"CIFARNet needs images of at least 4x4; found {tuple(sides)}.")

        def local_layer(in_channels: int, shape: list[int]) -> torch.nn.Module:
            if support == "conv":
                return torch.nn.Conv2d(in_channels, maps, 5, padding=2)
            if support == "window":
                graph = graphs.window(shape, 5, padding=2)
            else:
                graph = graphs.grid(shape, power=power)
            return ReceptiveGraphConv(
                graph,
                in_channels,
                maps,
                init="circulant",
                learn_scheme=learn_scheme,
                constraint=constraint,
            )

        self.first = _started(local_layer(channels, sides), 0.05, bias=0)
        self.second = _started(local_layer(maps, [side // 2 for side in sides]), 0.05, bias=0.1)
        self.pool = torch.nn.MaxPool2d(3, 2, ceil_mode=True)
        self.norm = _ResponseNorm(9, alpha=0.001, beta=0.75, k=1)
        pooled = maps * math.prod(side // 4 for side in sides)
        self.hidden1 = _started(torch.nn.Linear(pooled, 384), 0.04, bias=0.1)
        self.hidden2 = _started(torch.nn.Linear(384, 192), 0.04, bias=0.1)
        self.output = _started(torch.nn.Linear(192, classes), 1 / 192, bias=0)

    def forward(self, x: Tensor) -> Tensor:
        self._check_input(x)
        x = self.norm(self.pool(_on_images(self.first, _standardize_each(x)).relu()))
        x = self.pool(self.norm(_on_images(self.second, x).relu()))
        return self.output(self.hidden2(self.hidden1(x.flatten(1)).relu()).relu())


class _ResponseNorm(torch.nn.LocalResponseNorm):
    """The same function as a banded product, since its parent's pooling has no deterministic
    gradient on CUDA."""

    def forward(self, input: Tensor) -> Tensor:
        channels = torch.arange(input.shape[1], device=input.device)
        band = ((channels[:, None] - channels).abs() <= self.size // 2).to(input.dtype)
        mean_square = (band / self.size).expand(len(input), -1, -1) @ input.square().flatten(2)
        return input * (self.k + self.alpha * mean_square.view_as(input)).pow(-self.beta)


def _on_images(layer: torch.nn.Module, x: Tensor) -> Tensor:
    if type(layer) is ReceptiveGraphConv:  # a converted convolution takes images
        return layer(x.flatten(2)).unflatten(2, x.shape[2:])
    return layer(x)


def _standardize_each(x: Tensor) -> Tensor:
    std, mean = torch.std_mean(x, dim=(1, 2, 3), correction=0, keepdim=True)
    # TensorFlow's floor for flat images, carried over from pixels in 0..255 to 0..1.
    return (x - mean) / std.clamp_min(1 / (255 * math.sqrt(math.prod(x.shape[1:]))))


def _started(layer: torch.nn.Module, deviation: float, bias: float) -> torch.nn.Module:
    limit = 2 * deviation  # where TensorFlow truncates
    torch.nn.init.trunc_normal_(layer.get_parameter("weight"), std=deviation, a=-limit, b=limit)
    torch.nn.init.constant_(layer.get_parameter("bias"), bias)
    return layer
