"""A residual network for small images, with OWA layers inside its blocks."""

from collections import OrderedDict
from collections.abc import Sequence

import torch
from torch import Tensor

from sortweave._checks import check_int
from sortweave._ops.owa import Order
from sortweave.models._network import Network, check_widths, for_each_stage
from sortweave.nn import OWA


class ResNet(Network):
    """The CIFAR network of He, Zhang, Ren and Sun (2016); by default ResNet-20.

    A convolution, stages of basic blocks, a mean over the image, and a linear layer. Each stage
    after the first halves the image, with a 1x1 convolution as that block's shortcut. An OWA layer
    stands between a block's two convolutions, so the shortcut keeps its width.

    Args:
        input_shape: (channels, height, width).
        classes: The number of outputs.
        widths: The channels of each stage.
        blocks: The blocks in each stage.
        owa_features: The ordered averages in each block, or a list with a number for each stage.
            Zero gives plain blocks.
        owa_order: The OWA layers' `order`.
    """

    def __init__(
        self,
        input_shape: Sequence[int] = (3, 32, 32),
        classes: int = 10,
        *,
        widths: Sequence[int] = (16, 32, 64),
        blocks: int = 3,
        owa_features: int | Sequence[int] = 0,
        owa_order: Order = "sum",
    ) -> None:
        widths = check_widths(widths)
        features = for_each_stage("owa_features", owa_features, len(widths), minimum=0)
        super().__init__(
            input_shape,
            classes,
            widths=widths,
            blocks=check_int("blocks", blocks),
            owa_features=features,
            owa_order=owa_order,
        )
        channels = widths[0]
        self.stem = _normalized_conv(self._image_shape("ResNet")[0], channels, 3, 1)
        self.stages = torch.nn.Sequential()
        for number, (width, averages) in enumerate(zip(widths, features, strict=True)):
            self.stages.append(stage := torch.nn.Sequential())
            for block in range(blocks):
                stride = 2 if number > 0 and block == 0 else 1
                stage.append(_BasicBlock(channels, width, stride, averages, owa_order))
                channels = width
        self.output = torch.nn.Linear(channels, classes)

    def forward(self, x: Tensor) -> Tensor:
        self._check_input(x)
        return self.output(self.stages(self.stem(x).relu_()).mean((2, 3)))


class _BasicBlock(torch.nn.Module):
    def __init__(self, channels: int, width: int, stride: int, features: int, order: Order) -> None:
        super().__init__()
        self.first = _normalized_conv(channels, width, 3, stride)
        self.owa = OWA(width, features, order=order) if features else torch.nn.Identity()
        self.second = _normalized_conv(width + features, width, 3, 1)
        self.shortcut = (
            torch.nn.Identity() if stride == 1 else _normalized_conv(channels, width, 1, stride)
        )

    def forward(self, x: Tensor) -> Tensor:
        y = self.second(self.owa(self.first(x).relu_()))
        return (y + self.shortcut(x)).relu_()


def _normalized_conv(channels: int, width: int, size: int, stride: int) -> torch.nn.Sequential:
    conv = torch.nn.Conv2d(channels, width, size, stride, padding=size // 2, bias=False)
    return torch.nn.Sequential(OrderedDict(conv=conv, norm=torch.nn.BatchNorm2d(width)))
