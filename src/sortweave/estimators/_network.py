"""The estimators' network."""

import torch
from torch import Tensor

from sortweave.graphs import Graph
from sortweave.nn import OWA, ReceptiveGraphConv


class SignalNet(torch.nn.Module):
    """The graph paper's network, beside a linear path that starts at zero.

    That path lets few rows get at least a linear fit. Without a graph the first layer is dense,
    which makes the MLP that the network is compared with.
    """

    def __init__(
        self,
        graph: Graph | None,
        shape: tuple[int, int],
        outputs: int,
        maps: int,
        hidden: int,
        dropout: float,
        owa_features: int,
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
        self.dropout = torch.nn.Dropout(dropout)
        self.hidden = torch.nn.Linear(width, hidden)
        self.output = torch.nn.Linear(hidden, outputs)
        self.linear = torch.nn.Linear(channels * nodes, outputs, bias=False)
        torch.nn.init.zeros_(self.linear.weight)

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.hidden(self.dropout(self.first(x).flatten(1))).relu()
        return self.output(self.dropout(hidden)) + self.linear(x.flatten(1))
