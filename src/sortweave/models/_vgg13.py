"""The network of the OWA paper."""

import math
from collections import OrderedDict
from collections.abc import Sequence

import torch
from torch import Tensor

from sortweave._checks import check_int, check_positive
from sortweave._ops.owa import Order
from sortweave.models._network import Network
from sortweave.nn import OWA

_WIDTHS = (64, 64, 128, 128, 256, 256, 512, 512, 512, 512)


class VGG13(Network):
    """Ten 3x3 convolutions with batch norm, a pool after every second one, and a linear layer.

    Args:
        input_shape: (channels, height, width). Pools round up, so small images work too.
        classes: The number of logits.
        width: Scales every convolution's channels, and `owa_features` with them.
        owa_position: k, from 1 to 9, puts an OWA layer directly before convolution k + 1.
            None gives the plain network.
        owa_features: The OWA layer's features at full width.
        owa_order, owa_init_scale: The OWA layer's `order` and `init_scale`.
    """

    def __init__(
        self,
        input_shape: Sequence[int] = (3, 32, 32),
        classes: int = 10,
        *,
        width: float = 1.0,
        owa_position: int | None = None,
        owa_features: int = 16,
        owa_order: Order = "sum",
        owa_init_scale: float = 1.0,
    ) -> None:
        super().__init__(
            input_shape,
            classes,
            width=width,
            owa_position=owa_position,
            owa_features=owa_features,
            owa_order=owa_order,
            owa_init_scale=owa_init_scale,
        )
        channels, *sides = self._image_shape("VGG13")
        check_positive("width", width)
        check_int("owa_features", owa_features, 0)
        if owa_position is not None:
            check_int("owa_position", owa_position, 1, len(_WIDTHS) - 1)

        def narrowed(count: int) -> int:
            return max(1, round(count * width)) if count else 0

        layers: OrderedDict[str, torch.nn.Module] = OrderedDict()
        for number, out_channels in enumerate(map(narrowed, _WIDTHS), start=1):
            layers[f"conv{number}"] = torch.nn.Conv2d(channels, out_channels, 3, padding=1)
            layers[f"norm{number}"] = torch.nn.BatchNorm2d(out_channels)
            layers[f"relu{number}"] = torch.nn.ReLU(inplace=True)
            channels = out_channels
            if number % 2 == 0:
                layers[f"pool{number // 2}"] = torch.nn.MaxPool2d(2, ceil_mode=True)
                sides = [math.ceil(side / 2) for side in sides]
            if number == owa_position:
                layers["owa"] = owa = OWA(
                    channels, narrowed(owa_features), order=owa_order, init_scale=owa_init_scale
                )
                channels = owa.out_channels
        self.features = torch.nn.Sequential(layers)
        self.output = torch.nn.Linear(channels * math.prod(sides), classes)

    def forward(self, x: Tensor) -> Tensor:
        self._check_input(x)
        return self.output(self.features(x).flatten(1))
