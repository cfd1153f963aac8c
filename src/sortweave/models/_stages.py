"""The layers and the pooling of one stage of a `GraphResNet`, on a graph or on images."""

import math
from dataclasses import dataclass

import torch

from sortweave._errors import UserValueError
from sortweave.graphs import Graph
from sortweave.nn import GraphPool, OWAPool2d, ReceptiveGraphConv

LAYERS = ("graph", "conv", "chebyshev")
POOLS = ("max", "mean", "owa", "stride")


@dataclass(frozen=True)
class GraphStage:
    graph: Graph
    clusters: Graph
    kind: str
    kernel_size: int
    init: str
    learn_scheme: bool
    pool: str

    @property
    def pooled_nodes(self) -> int:
        return self.clusters.num_targets

    def layer(self, in_channels: int, out_channels: int) -> torch.nn.Module:
        if self.kind == "graph":
            return self._graph_layer(self.graph, in_channels, out_channels)
        try:
            from sortweave.models._chebyshev import Chebyshev
        except ImportError as error:
            raise UserValueError(
                f"layer='chebyshev' needs PyTorch Geometric; found none ({error}). Install it with "
                "pip install torch-geometric."
            ) from None
        return Chebyshev(self.graph, in_channels, out_channels, self.kernel_size)

    def pooling(self, channels: int) -> torch.nn.Module:
        if self.pool == "stride":
            return self._graph_layer(self.clusters, channels, channels)
        return GraphPool(self.clusters, self.pool, channels=channels, init="soft_max")

    def _graph_layer(self, graph: Graph, in_channels: int, out_channels: int) -> torch.nn.Module:
        sizes = in_channels, out_channels, self.kernel_size
        return ReceptiveGraphConv(
            graph, *sizes, init=self.init, learn_scheme=self.learn_scheme, bias=False
        )


@dataclass(frozen=True)
class ImageStage:
    pooled_nodes: int
    pool: str
    graph: None = None

    def layer(self, in_channels: int, out_channels: int) -> torch.nn.Module:
        return torch.nn.Conv2d(in_channels, out_channels, 3, padding=1, bias=False)

    def pooling(self, channels: int) -> torch.nn.Module:
        if self.pool == "stride":
            return torch.nn.Conv2d(channels, channels, 3, stride=2, padding=1, bias=False)
        if self.pool == "owa":
            return OWAPool2d(2, ceil_mode=True, channels=channels, init="soft_max")
        return (torch.nn.MaxPool2d if self.pool == "max" else torch.nn.AvgPool2d)(2, ceil_mode=True)


Stage = GraphStage | ImageStage


def image_stages(sides: tuple[int, ...], count: int, pool: str) -> list[Stage]:
    return [
        ImageStage(math.prod(math.ceil(side / 2**number) for side in sides), pool)
        for number in range(1, count + 1)
    ]
