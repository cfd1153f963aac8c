"""The OWA layer."""

import torch
from torch import Tensor

from sortweave._checks import check_choice, check_flag, check_int
from sortweave._ops import BACKENDS
from sortweave._ops import owa as ops
from sortweave.graphs import Graph, check_graph, check_square, edge_list
from sortweave.nn._graph_module import GraphModule
from sortweave.nn._inputs import check_input
from sortweave.nn._operator_init import Init
from sortweave.nn._operator_module import OperatorModule


class OWA(GraphModule, OperatorModule):
    """Sort the channels by a score, and append learned ordered weighted averages of them.

    From Dominguez-Catena, Paternain and Galar, "Additional Feature Layers from Ordered
    Aggregations for Deep Neural Networks". For each sample,

        y[f] = sum over r of w[f, r] * (the channel with the r-th highest score)

    where `w = relu(weight) / relu(weight).sum(1)`. No gradient flows through the scores, and the
    lower channel comes first on a tie.

    Args:
        in_channels: C, the channels of the input.
        features: F, the averages to learn. With 0 the layer is the identity.
        order: The score: "sum", "total_variation", "max", "median", "entropy", the controls
            "random" and "none", or a function from (B, C, *spatial) to (B, C).
        concat: Return the input followed by the averages; if false, the averages alone.
        init: The operators at the start: "random"; "max", "soft_max", "mean", "median",
            "soft_min", "min" or an orness, as for `functional.operator`; a list with one of these
            for each feature, at least one by name; or weights of shape (C,) or (F, C).
        init_scale: The largest raw weight at the start; random ones are U(0, init_scale). Rows
            are normalised, so under Adam a smaller scale learns faster.
        learn_operators: If false, the operators are frozen.
        graph: For signals on a square graph. Total variation then follows its edges.
        backend: "auto", "numba" (CPU), "torch", "triton" (CUDA, experimental) or "reference".

    Shapes:
        (B, C, *spatial) to (B, C + F, *spatial), with zero to three spatial axes. `weight` is
        (F, C), and `operators()` gives it normalised.
    """

    def __init__(
        self,
        in_channels: int,
        features: int,
        *,
        order: ops.Order = "sum",
        concat: bool = True,
        init: Init = "random",
        init_scale: float = 1.0,
        learn_operators: bool = True,
        graph: Graph | None = None,
        backend: str = "auto",
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        features = check_int("features", features, 0)
        _check_options(features, order, concat, graph, backend)
        super().__init__(graph, device)
        self.in_channels = check_int("in_channels", in_channels)
        self.features = features
        self.order = order
        self.concat = concat
        self.backend = backend
        shape = (features, self.in_channels)
        self._make_operators(shape, init, init_scale, learn_operators, device, dtype)

    @property
    def graph(self) -> Graph | None:
        return self._graph

    @property
    def out_channels(self) -> int:
        return self.features + (self.in_channels if self.concat else 0)

    def reset_parameters(self) -> None:
        super().reset_parameters()
        self._reset_edge_index()

    def forward(self, x: Tensor) -> Tensor:
        self._check_edge_index()
        return owa(
            x,
            self.weight,
            order=self.order,
            concat=self.concat,
            graph=self._graph,
            backend=self.backend,
        )

    def extra_repr(self) -> str:
        order = getattr(self.order, "__name__", None) or repr(self.order)
        text = f"{self.in_channels}, {self.features}, order={order}"
        for name, default in [("concat", True), ("graph", None)]:
            if getattr(self, name) != default:
                text += f", {name}={getattr(self, name)!r}"
        text += self._operator_repr("random")
        return text if self.backend == "auto" else f"{text}, backend={self.backend!r}"


def owa(
    x: Tensor,
    weight: Tensor,
    *,
    order: ops.Order = "sum",
    concat: bool = True,
    graph: Graph | None = None,
    backend: str = "auto",
) -> Tensor:
    """What `OWA` computes, for raw weights of shape (features, channels)."""
    if weight.ndim != 2:
        raise ValueError(
            f"weight must have shape (features, channels); found {tuple(weight.shape)}."
        )
    features, channels = weight.shape
    _check_options(features, order, concat, graph, backend)
    check_input(x, weight)
    _check_shape(x, channels, order, graph)
    if not features:
        return x
    edge_index = None
    if graph is not None and order == "total_variation":
        edges = edge_list(graph).on(x.device)
        edge_index = torch.stack([edges.sources, edges.targets])
    return ops.owa(x, weight, order, edge_index, concat, backend)


def _check_options(
    features: int, order: ops.Order, concat: bool, graph: Graph | None, backend: str
) -> None:
    if not callable(order):
        check_choice("order", order, ops.ORDERS)
    check_choice("backend", backend, BACKENDS)
    check_flag("concat", concat)
    if not features and not concat:
        raise ValueError("features must be at least 1 when concat=False; found 0.")
    if graph is not None:
        check_graph(graph)
        check_square(graph, "OWA")


def _check_shape(x: Tensor, channels: int, order: ops.Order, graph: Graph | None) -> None:
    if graph is not None and x.shape[1:] != (channels, graph.num_nodes):
        raise ValueError(
            f"OWA on this graph expects input of shape (batch, {channels}, {graph.num_nodes}); "
            f"found {tuple(x.shape)}."
        )
    if not 2 <= x.ndim <= 5 or x.shape[1] != channels or 0 in x.shape[2:]:
        raise ValueError(
            f"OWA expects input of shape (batch, {channels}, *spatial), with at most three spatial "
            f"axes and none empty; found {tuple(x.shape)}."
        )
    if x.ndim == 2 and order in ("entropy", "total_variation"):
        raise ValueError(
            f"order={order!r} needs a spatial axis, or every score ties; found input of shape "
            f"{tuple(x.shape)}. Use order='sum' to sort plain features by value."
        )
