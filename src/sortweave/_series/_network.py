"""The network that the forecaster and the imputer train."""

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from sortweave._ops import in_layout
from sortweave.graphs import Graph, edge_array
from sortweave.nn import OWA, ReceptiveGraphConv

LAYERS = ("learned", "frozen", "diffusion", "none")
SCHEMES = ("auto", "computed", "free")


class NodeLinear(torch.nn.Linear):
    """The same map at every node, for (batch, channels, nodes). It leaves the channels last in
    memory, where that is one matrix product, and where a graph layer need not transpose."""

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.mT).mT


class SeriesNet(torch.nn.Module):
    """Residual blocks of graph layers, from a few features of each node to a few outputs.

    The outputs start at 0, and are corrections to a simple estimate. With `spreads`, as many again
    follow them: the logarithm of the error to expect, whose training leaves the rest alone. With
    a `direct_gain` they also read the inputs, such as a gap's length, which the maps may drop.
    """

    def __init__(
        self,
        graph: Graph,
        features: int,
        outputs: int,
        *,
        spreads: bool,
        direct_gain: float = 0,
        maps: int,
        blocks: int,
        kernel_size: int,
        layer: str,
        owa_features: int,
        dropout: float,
        edge_features: Tensor | None = None,
    ) -> None:
        super().__init__()
        self.input = NodeLinear(features, maps)
        self.embedding = torch.nn.Parameter(torch.zeros(maps, graph.num_nodes))
        self.blocks = torch.nn.ModuleList(
            torch.nn.Sequential(
                _graph_layer(graph, maps, kernel_size, layer, edge_features),
                torch.nn.ReLU(),
                OWA(maps, owa_features) if owa_features else torch.nn.Identity(),
                torch.nn.Dropout1d(dropout),
                NodeLinear(maps + owa_features, maps),
            )
            for _ in range(blocks)
        )
        self.output = _starting_at_zero(NodeLinear(maps, outputs))
        self.spread = _starting_at_zero(NodeLinear(maps, outputs)) if spreads else None
        self.direct_gain = direct_gain
        if spreads and direct_gain:
            self.direct_spread = _starting_at_zero(NodeLinear(features, outputs))

    def hidden_weights(self) -> list[Tensor]:
        kinds = NodeLinear, ReceptiveGraphConv
        return [
            each.weight for each in (self.input, *self.blocks.modules()) if isinstance(each, kinds)
        ]

    def forward(self, x: Tensor) -> Tensor:
        x = in_layout(x, channels_last=True)
        hidden = self.input(x) + self.embedding.T.contiguous().T
        for block in self.blocks:
            hidden = hidden + block(hidden)
        hidden = hidden.relu()
        if self.spread is None:
            return self.output(hidden)
        spread = self.spread(hidden.detach())
        if hasattr(self, "direct_spread"):
            spread = spread + self.direct_gain * self.direct_spread(x)
        return torch.cat([self.output(hidden), spread], 1)


def _starting_at_zero(layer: NodeLinear) -> NodeLinear:
    for parameter in layer.parameters():
        torch.nn.init.zeros_(parameter)
    return layer


def _graph_layer(
    graph: Graph, maps: int, kernel_size: int, layer: str, edge_features: Tensor | None
) -> torch.nn.Module:
    if layer == "none":
        return NodeLinear(maps, maps)
    if layer == "diffusion":
        return _diffusion(graph, maps)
    return ReceptiveGraphConv(
        graph, maps, maps, kernel_size, edge_features=edge_features, learn_scheme=layer == "learned"
    )


def _diffusion(graph: Graph, maps: int) -> ReceptiveGraphConv:
    """The diffusion convolution of Li et al. (2018) is one fixed scheme: a weight for the node
    itself, and for one and two steps of a random walk along the edges and against them."""
    size = graph.num_nodes
    adjacency = sparse.csr_array((np.ones(graph.num_edges), tuple(edge_array(graph))), (size, size))
    walks = [sparse.csr_array(each / each.sum(0)) for each in (adjacency, adjacency.T)]
    terms = [sparse.eye_array(size, format="csr"), *walks, *(walk @ walk for walk in walks)]
    reach = Graph.from_adjacency(sum(terms))
    layer = ReceptiveGraphConv(reach, maps, maps, len(terms), learn_scheme=False)
    scheme = np.stack([term[tuple(edge_array(reach))] for term in terms], 1)
    # The weights were drawn for a sum over all of a node's edges, and each term is a mean.
    layer.scheme.copy_(torch.from_numpy(scheme * np.sqrt(reach.num_edges / size / len(terms))))
    return layer
