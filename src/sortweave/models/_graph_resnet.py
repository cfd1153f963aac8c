"""A deep residual network on any graph."""

import math
from collections import OrderedDict
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from sortweave._checks import check_choice, check_flag, check_fraction, check_int
from sortweave._errors import UserValueError
from sortweave.graphs import Graph, Values, as_numbers, infer
from sortweave.models._blocks import Block
from sortweave.models._hierarchy import hierarchy_of, kernel_sizes
from sortweave.models._network import Network, check_widths
from sortweave.models._stages import LAYERS, POOLS, GraphStage, Stage, image_stages
from sortweave.nn import OWA, share_schemes


class GraphResNet(Network):
    """Stages of graph layers with pooling between them, and then a linear layer.

    Each layer is followed by batch norm and a ReLU. On a grid, however it is numbered, the defaults
    make a CNN of 3 x 3 convolutions and 2 x 2 max pooling, up to rotation and reflection.

    Args:
        input_shape: (channels, *spatial). The spatial axes are the nodes.
        classes: The number of outputs.
        graph: A square graph, which `graphs.coarsen` reduces. Or a hierarchy of your own, as a
            list: the graph of a stage, the graph that pools it, the next stage's, and so on.
        widths: The channels of each stage.
        depth: The layers in each stage.
        residual: Add a layer's input to its output, in all but the first layer of a stage.
        neighborhood: "box" reads the nodes within a box three nodes wide, if the graph has
            positions or lies flat, and otherwise follows the edges. "edges" always follows them.
        kernel_size: K, or a list with one for each stage. By default a lattice's offsets, or else
            3, 9 or 27 by the dimension.
        init, learn_scheme: As for `nn.ReceptiveGraphConv`.
        share_scheme: The layers of a stage have one scheme between them.
        pool: "max", "mean" or "owa" for `nn.GraphPool`, or "stride" for a strided graph layer.
        owa_features: After each stage but the last, append this many ordered averages of the
            channels, sorted by their total variation along the edges.
        dropout: The fraction of the linear layer's inputs that training drops.
        layer: "graph", or a baseline in the same architecture: "conv" (3 x 3, on images) or
            "chebyshev" (PyTorch Geometric's `ChebConv`, with `kernel_size` terms, by default 3).
    """

    def __init__(
        self,
        input_shape: Sequence[int],
        classes: int,
        *,
        graph: Graph | Sequence[Graph] | None = None,
        widths: Sequence[int] = (16, 32, 64),
        depth: int = 2,
        residual: bool = True,
        neighborhood: str = "box",
        kernel_size: int | Sequence[int] | None = None,
        init: str = "aligned",
        learn_scheme: bool = False,
        share_scheme: bool = True,
        pool: str = "max",
        owa_features: int = 0,
        dropout: float = 0.0,
        layer: str = "graph",
    ) -> None:
        options = {
            key: value for key, value in locals().items() if key not in ("self", "__class__")
        }
        super().__init__(**options)
        check_choice("layer", layer, LAYERS)
        check_choice("pool", pool, POOLS)
        check_choice("neighborhood", neighborhood, ("box", "edges"))
        check_flag("residual", residual)
        check_flag("share_scheme", share_scheme)
        check_int("depth", depth)
        check_int("owa_features", owa_features, 0)
        self._arguments["widths"] = widths = check_widths(widths)

        stages: list[Stage]
        if layer == "conv":
            stages = image_stages(self._image_shape("layer='conv'")[1:], len(widths), pool)
        else:
            hierarchy = hierarchy_of(graph, self.input_shape, len(widths), neighborhood, pool)
            sizes = kernel_sizes(kernel_size, hierarchy, layer, init)
            # With these stored, a saved model does not depend on how they were found.
            self._arguments |= {"graph": hierarchy, "kernel_size": sizes}
            stages = [
                GraphStage(own, pooling, layer, size, init, learn_scheme, pool)
                for own, pooling, size in zip(hierarchy[::2], hierarchy[1::2], sizes, strict=True)
            ]
        self._on_nodes = layer != "conv"
        self.stages = torch.nn.Sequential()
        channels = self.input_shape[0]
        for number, (stage, width) in enumerate(zip(stages, widths, strict=True), 1):
            features = owa_features if number < len(widths) else 0
            self.stages.append(
                _assembled(
                    stage,
                    channels=channels,
                    width=width,
                    depth=depth,
                    residual=residual,
                    owa_features=features,
                )
            )
            if share_scheme:
                share_schemes(self.stages[-1])
            channels = width + features
        self.dropout = torch.nn.Dropout(check_fraction("dropout", dropout))
        self.output = torch.nn.Linear(channels * stages[-1].pooled_nodes, classes)

    @classmethod
    def from_signals(cls, signals: Values, classes: int, **options: Any) -> "GraphResNet":
        """The network for samples like these, on the graph that `graphs.infer` finds in them.

        `signals` are training samples, of shape (samples, channels, *spatial).
        """
        values = as_numbers("signals", signals)
        if values.ndim < 3:
            raise UserValueError(
                f"signals must have shape (samples, channels, *spatial); found {values.shape}. "
                "Add a channel axis with signals[:, None]."
            )
        graph = infer(values.reshape(*values.shape[:2], math.prod(values.shape[2:])))
        return cls(values.shape[1:], classes, graph=graph, **options)

    def forward(self, x: Tensor) -> Tensor:
        self._check_input(x)
        x = self.stages(x.flatten(2) if self._on_nodes else x)
        return self.output(self.dropout(x.flatten(1)))


def _assembled(
    stage: Stage, *, channels: int, width: int, depth: int, residual: bool, owa_features: int
) -> torch.nn.Sequential:
    modules: OrderedDict[str, torch.nn.Module] = OrderedDict()
    for number in range(depth):
        layer = stage.layer(width if number else channels, width)
        modules[f"block{number}"] = Block(layer, width, residual and number > 0)
    if owa_features:
        modules["owa"] = OWA(width, owa_features, order="total_variation", graph=stage.graph)
    width += owa_features
    pooling = stage.pooling(width)
    modules["pool"] = Block(pooling, width, False) if stage.pool == "stride" else pooling
    return torch.nn.Sequential(modules)
