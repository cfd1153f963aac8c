"""Pooling over the clusters of a graph."""

from typing import Any, cast

import numpy as np
import torch
from torch import Tensor

from sortweave._checks import check_choice, check_int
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
        (B, C, sources) to (B, C, targets). With "owa", `weight` is (1 or C, largest cluster).
    """

    _members: Tensor
    _order: Tensor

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
            self._make_operators(shape, init, init_scale, learn_operators, device, dtype)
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

    def _reset_edge_index(self) -> None:
        super()._reset_edge_index()
        self._make_tables()

    def _make_tables(self) -> None:
        sizes = _cluster_sizes(self.graph)
        if self.mode == "owa" and sizes.max() > self.weight.shape[1]:
            raise ValueError(
                f"This GraphPool takes clusters of up to {self.weight.shape[1]} nodes; found one "
                f"of {sizes.max()}. Build the layer on the graph that it was trained on."
            )
        members, order, self._groups = ops.grouped(edge_array(self.graph)[0], sizes)
        for name, table in [("_members", members), ("_order", order)]:
            tensor = torch.from_numpy(table).to(cast(Tensor, self.edge_index).device)
            self.register_buffer(name, tensor, persistent=False)

    def _load_from_state_dict(self, *args: Any, **kwargs: Any) -> None:
        super()._load_from_state_dict(*args, **kwargs)
        self._make_tables()

    def forward(self, x: Tensor) -> Tensor:
        self._check_edge_index()
        check_input(x, self._members)
        wrong_channels = (
            self.mode == "owa" and x.ndim == 3 and self.channels not in (None, x.shape[1])
        )
        if x.ndim != 3 or x.shape[2] != self.graph.num_nodes or wrong_channels:
            raise ValueError(
                f"GraphPool expects input of shape (batch, {self.channels or 'channels'}, "
                f"{self.graph.num_nodes}); found {tuple(x.shape)}."
            )
        return ops.pool(x, self._members, self._order, self._groups, self.mode, self.weight)

    def extra_repr(self) -> str:
        text = f"{self.graph}, mode={self.mode!r}"
        if self.mode != "owa":
            return text
        channels = "" if self.channels is None else f", channels={self.channels}"
        return text + channels + self._operator_repr("mean")


def _cluster_sizes(graph: Graph) -> Any:
    sizes = np.bincount(edge_array(graph)[1], minlength=graph.num_targets)
    if not sizes.all():
        raise ValueError(
            f"GraphPool needs an edge to every target; found none to target {sizes.argmin()}. Use "
            "the clusters of graphs.coarsen(graph), or add self-loops with graph.power(1)."
        )
    return sizes
