"""Pooling over the clusters of a graph."""

from typing import Any, cast

import numpy as np
import torch
from torch import Tensor

from sortweave._checks import check_choice, check_int
from sortweave._errors import UserValueError
from sortweave._ops import graph_pool as ops
from sortweave.graphs import Graph, check_graph, edge_array
from sortweave.nn._graph_module import GraphModule
from sortweave.nn._inputs import check_input
from sortweave.nn._operator_init import Init
from sortweave.nn._operator_module import OperatorModule


class GraphPool(GraphModule, OperatorModule):
    """Pool the sources of each target: by their maximum, their mean, or a learned ordered average.

        y[b, c, i] = sum over r of w[c, r] * (the r-th largest x[b, c, j] over the edges j -> i)

    With "owa", `w = relu(weight) / relu(weight).sum(1)` has a rank for each member of the largest
    cluster, and a smaller cluster shares the same weights out among its members.

    Args:
        graph: The `clusters` of `graphs.coarsen`, or any graph in which every target has an edge.
            On a `graphs.window` this is the pooling of images.
        mode: "max", "mean" or "owa". The other options are for "owa" alone.
        channels: Give each of this many channels its own operator. By default they share one.
        init, init_scale, learn_operators: As for `OWA`.

    Shapes:
        (B, C, *extra, sources) to (B, C, *extra, targets). With "owa", `weight` is (1 or C, largest
        cluster).
    """

    def __init__(
        self,
        graph: Graph,
        mode: str = "max",
        *,
        channels: int | None = None,
        init: Init = "mean",
        init_scale: float = 1.0,
        learn_operators: bool = True,
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        check_graph(graph)
        check_choice("mode", mode, ops.MODES)
        super().__init__(graph, device)
        self.mode = mode
        self.channels = None if channels is None else check_int("channels", channels)
        if mode == "owa":
            shape = (self.channels or 1, int(_cluster_sizes(graph).max()))
            self._make_operators(
                shape,
                init=init,
                init_scale=init_scale,
                learn_operators=learn_operators,
                device=device,
                dtype=dtype,
            )
        else:
            self.register_parameter("weight", None)
            self.reset_parameters()

    @property
    def graph(self) -> Graph:
        return cast(Graph, self._graph)

    def reset_parameters(self) -> None:
        if self.mode == "owa":
            super().reset_parameters()
        self._reset_edge_index()

    def _make_tables(self) -> None:
        sizes = _cluster_sizes(self.graph)
        if self.mode == "owa" and sizes.max() > self.weight.shape[1]:
            raise UserValueError(
                f"This GraphPool takes clusters of up to {self.weight.shape[1]} nodes; found one "
                f"of {sizes.max()}. Build the layer on the graph that it was trained on."
            )
        members, order, self._groups = ops.grouped(edge_array(self.graph)[0], sizes)
        self._members, self._order = self._table(members), self._table(order)

    def forward(self, x: Tensor) -> Tensor:
        self._check_edge_index()
        _check_input(self, x, self.channels if self.mode == "owa" else None, self.graph.num_nodes)
        return ops.pool(x, self._members, self._order, self._groups, self.mode, self.weight)

    def extra_repr(self) -> str:
        text = f"{self.graph}, mode={self.mode!r}"
        if self.mode != "owa":
            return text
        channels = "" if self.channels is None else f", channels={self.channels}"
        return text + channels + self._operator_repr("mean")


class GraphUnpool(GraphModule):
    """Give each finer node its cluster's value, as up-sampling by the nearest pixel does.

    Args:
        clusters: The graph that `GraphPool` took, in which each source has exactly one edge.

    Shapes:
        (B, C, *extra, targets) to (B, C, *extra, sources).
    """

    def __init__(self, clusters: Graph, *, device: torch.device | str | None = None) -> None:
        check_graph(clusters)
        super().__init__(clusters, device)
        self._reset_edge_index()

    @property
    def graph(self) -> Graph:
        return cast(Graph, self._graph)

    def _make_tables(self) -> None:
        sources, targets = edge_array(self.graph)
        if (wrong := (counts := np.bincount(sources, minlength=self.graph.num_nodes)) != 1).any():
            raise UserValueError(
                f"GraphUnpool needs each node in exactly one cluster; found node {wrong.argmax()} "
                f"in {counts[wrong.argmax()]}. Use the clusters of graphs.coarsen(graph), or a "
                "ReceptiveGraphConv on graph.reverse()."
            )
        self._clusters = self._table(targets[sources.argsort()])

    def forward(self, x: Tensor) -> Tensor:
        self._check_edge_index()
        _check_input(self, x, None, self.graph.num_targets)
        return ops.unpool(x, self._clusters)

    def extra_repr(self) -> str:
        return str(self.graph)


def _check_input(layer: GraphModule, x: Tensor, channels: int | None, nodes: int) -> None:
    check_input(x, cast(Tensor, layer.edge_index))
    if x.ndim < 3 or x.shape[-1] != nodes or channels not in (None, x.shape[1]):
        raise UserValueError(
            f"{type(layer).__name__} expects input of shape (batch, {channels or 'channels'}, "
            f"{nodes}); found {tuple(x.shape)}. Any other axes come before the nodes."
        )


def _cluster_sizes(graph: Graph) -> Any:
    sizes = np.bincount(edge_array(graph)[1], minlength=graph.num_targets)
    if not sizes.all():
        raise UserValueError(
            f"GraphPool needs an edge to every target; found none to target {sizes.argmin()}. Use "
            "the clusters of graphs.coarsen(graph), or add self-loops with graph.power(1)."
        )
    return sizes
