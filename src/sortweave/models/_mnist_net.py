"""The MNIST network of the receptive graph paper."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from sortweave._checks import check_choice, check_fraction, check_int
from sortweave._errors import UserValueError
from sortweave._ops.dense import skipping_zeros
from sortweave.graphs import Graph, check_fits, check_graph, edge_features
from sortweave.models._network import Network
from sortweave.nn import QuickDropout, ReceptiveGraphConv


class MNISTNet(Network):
    """One wide first layer without pooling, a dense layer with dropout, and a linear layer.

    Args:
        input_shape: (channels, *spatial). A graph layer takes the spatial axes as its nodes.
        classes: The number of logits.
        first: "graph", or one of its baselines: "conv" (5x5) or "dense".
        graph: The first layer's graph; the baselines pass over it and the graph options.
        maps: The output channels of a graph or convolution layer.
        units: The outputs of a dense first layer.
        kernel_size, init, learn_scheme, constraint: As for `nn.ReceptiveGraphConv`.
        hidden: The width of the second layer.
        dropout: The fraction of the second layer's outputs that training drops.
        dropout_on: "outputs", or "inputs" to drop that layer's inputs instead. The paper's text
            allows both readings.
        scheme: "free", or "computed" from the graph's weights and positions.
    """

    def __init__(
        self,
        input_shape: Sequence[int] = (1, 28, 28),
        classes: int = 10,
        *,
        first: str = "graph",
        graph: Graph | None = None,
        maps: int = 50,
        units: int = 500,
        kernel_size: int | None = None,
        init: str = "one_hot",
        learn_scheme: bool = True,
        constraint: str | None = None,
        hidden: int = 300,
        dropout: float = 0.5,
        dropout_on: str = "outputs",
        scheme: str = "free",
    ) -> None:
        super().__init__(
            input_shape,
            classes,
            first=first,
            graph=graph if first == "graph" else None,
            maps=maps,
            units=units,
            kernel_size=kernel_size,
            init=init,
            learn_scheme=learn_scheme,
            constraint=constraint,
            hidden=hidden,
            dropout=dropout,
            dropout_on=dropout_on,
            scheme=scheme,
        )
        check_choice("first", first, ("graph", "conv", "dense"))
        for name, size in [("maps", maps), ("units", units), ("hidden", hidden)]:
            check_int(name, size)
        check_fraction("dropout", dropout)
        check_choice("dropout_on", dropout_on, ("outputs", "inputs"))
        check_choice("scheme", scheme, ("free", "computed"))

        channels, nodes = self.input_shape[0], math.prod(self.input_shape[1:])
        self.first: torch.nn.Module
        self._first_input: tuple[int, ...]
        if first == "graph":
            graph = self._checked_graph(graph)
            self.first = ReceptiveGraphConv(
                graph,
                channels,
                maps,
                kernel_size,
                init=init,
                edge_features=edge_features(graph) if scheme == "computed" else None,
                learn_scheme=learn_scheme,
                constraint=constraint,
            )
            self._first_input, outputs = (channels, nodes), maps * graph.num_targets
        elif first == "conv":
            self.first = torch.nn.Conv2d(channels, maps, 5, padding=2)
            self._first_input, outputs = self._image_shape("first='conv'"), maps * nodes
        else:
            self.first = torch.nn.Linear(channels * nodes, units)
            self._first_input, outputs = (channels * nodes,), units
        self.hidden = torch.nn.Linear(outputs, hidden)
        self.dropout = (QuickDropout if dropout_on == "inputs" else torch.nn.Dropout)(dropout)
        self.dropout_on = dropout_on
        self.output = torch.nn.Linear(hidden, classes)

    def _checked_graph(self, graph: Graph | None) -> Graph:
        if graph is None:
            raise UserValueError(
                f"first='graph' needs a graph, such as graphs.grid({self.input_shape[1:]}); found "
                "none. In a recipe, add a [graph] table."
            )
        check_graph(graph)
        check_fits(graph, self.input_shape)
        return graph

    def forward(self, x: Tensor) -> Tensor:
        self._check_input(x)
        x = self.first(x.reshape(-1, *self._first_input)).relu().flatten(1)
        if self.dropout_on == "inputs":
            return self.output(skipping_zeros(self.hidden, self.dropout(x)).relu())
        return self.output(self.dropout(skipping_zeros(self.hidden, x).relu()))
