"""The estimators' networks."""

import torch
from torch import Tensor

from sortweave.graphs import Graph
from sortweave.models import GraphResNet
from sortweave.nn import OWA, QuickDropout, ReceptiveGraphConv

# A stage keeps about a quarter of its nodes, and another is added while enough would be left.
_NODES_FOR_A_STAGE = (32, 128)


class SignalNet(torch.nn.Module):
    """The graph paper's network, beside a linear path that starts at zero.

    That path lets few rows get at least a linear fit. Without a graph the first layer is dense,
    which makes the MLP that the network is compared with.
    """

    def __init__(
        self,
        graph: Graph | None,
        shape: tuple[int, int],
        *,
        outputs: int,
        maps: int,
        dropout: float,
        owa_features: int,
        hidden: int,
    ) -> None:
        super().__init__()
        channels, nodes = shape
        if graph is None:
            first = [
                torch.nn.Flatten(),
                torch.nn.Linear(channels * nodes, 2 * hidden),
                torch.nn.ReLU(),
            ]
            width = 2 * hidden
        else:
            first = [ReceptiveGraphConv(graph, channels, maps), torch.nn.ReLU()]
            first += [OWA(maps, owa_features)] if owa_features else []
            width = (maps + owa_features) * graph.num_targets
        self.first = torch.nn.Sequential(*first)
        self.dropout = QuickDropout(dropout)
        self.hidden = torch.nn.Linear(width, hidden)
        self.output = torch.nn.Linear(hidden, outputs)
        self.linear = _linear_path(shape, outputs)

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.hidden(self.dropout(self.first(x).flatten(1))).relu()
        return self.output(self.dropout(hidden)) + self.linear(x.flatten(1))


class DeepSignalNet(GraphResNet):
    """A deep network beside the same linear path, which keeps what pooling loses of each node."""

    def __init__(
        self,
        shape: tuple[int, int],
        *,
        outputs: int,
        maps: int,
        dropout: float,
        owa_features: int,
        graph: Graph | list[Graph],
        kernel_size: list[int] | None = None,
    ) -> None:
        stages = len(kernel_size or ()) or 1 + sum(shape[1] >= n for n in _NODES_FOR_A_STAGE)
        super().__init__(
            shape,
            outputs,
            graph=graph,
            widths=[maps * 2**stage for stage in range(stages)],
            kernel_size=kernel_size,
            owa_features=owa_features,
            dropout=dropout,
        )
        self.linear = _linear_path(shape, outputs)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x) + self.linear(x.flatten(1))


def _linear_path(shape: tuple[int, int], outputs: int) -> torch.nn.Linear:
    linear = torch.nn.Linear(shape[0] * shape[1], outputs, bias=False)
    torch.nn.init.zeros_(linear.weight)
    return linear
