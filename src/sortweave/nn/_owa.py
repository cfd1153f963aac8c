"""The OWA layer."""

import torch
from torch import Tensor

from sortweave._checks import check_choice, check_flag, check_int
from sortweave._errors import UserTypeError, UserValueError
from sortweave._ops import BACKENDS, in_layout, is_channels_last
from sortweave._ops import owa as ops
from sortweave._placement import moved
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
        dim: The axis of the channels, such as -1 for tokens or channels-last images.
        per_position: Rank the channels by their values at each position by itself. Otherwise each
            output depends on all positions, which in a causal model lets the future in.
        backend: "auto", "numba" (CPU), "torch", "triton" (CUDA, experimental) or "reference".

    Shapes:
        (B, C, *spatial) to (B, C + F, *spatial), with zero to three spatial axes. `weight` is
        (F, C), and `operators()` gives it normalised. `forward(x, mask)` takes a mask of the shape
        of `x` without its channels, true where it is real. Padding then counts in no score, and
        its averages are 0.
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
        dim: int = 1,
        per_position: bool = False,
        backend: str = "auto",
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        features = check_int("features", features, 0)
        _check_options(
            features,
            order=order,
            concat=concat,
            graph=graph,
            dim=dim,
            per_position=per_position,
            backend=backend,
        )
        super().__init__(graph, device)
        self.in_channels = check_int("in_channels", in_channels)
        self.features = features
        self.order = order
        self.concat = concat
        self.dim, self.per_position = int(dim), bool(per_position)
        self.backend = backend
        shape = (features, self.in_channels)
        self._make_operators(
            shape,
            init=init,
            init_scale=init_scale,
            learn_operators=learn_operators,
            device=device,
            dtype=dtype,
        )

    @property
    def graph(self) -> Graph | None:
        return self._graph

    @property
    def out_channels(self) -> int:
        return self.features + (self.in_channels if self.concat else 0)

    def reset_parameters(self) -> None:
        super().reset_parameters()
        self._reset_edge_index()

    def forward(self, x: Tensor, mask: Tensor | None = None) -> Tensor:
        self._check_edge_index()
        return owa(
            x,
            self.weight,
            order=self.order,
            concat=self.concat,
            graph=self._graph,
            dim=self.dim,
            per_position=self.per_position,
            mask=mask,
            backend=self.backend,
        )

    def _ranking(self, x: Tensor, mask: Tensor | None = None) -> Tensor:
        """The channel at each rank, with a row for each sample or position that is real."""
        x, real = _channels_first(
            x, self.weight, order=self.order, graph=self._graph, dim=self.dim, mask=mask
        )
        ranking = ops.rank_channels(*_to_rank(x, real, self.order, self._graph, self.per_position))
        if real is None:
            return ranking
        return ranking[real.flatten() if self.per_position else real.flatten(1).any(1)]

    def extra_repr(self) -> str:
        order = getattr(self.order, "__name__", None) or repr(self.order)
        text = f"{self.in_channels}, {self.features}, order={order}"
        for name, default in [
            ("concat", True),
            ("graph", None),
            ("dim", 1),
            ("per_position", False),
        ]:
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
    dim: int = 1,
    per_position: bool = False,
    mask: Tensor | None = None,
    backend: str = "auto",
) -> Tensor:
    """What `OWA` computes, for raw weights of shape (features, channels)."""
    if weight.ndim != 2:
        raise UserValueError(
            f"weight must have shape (features, channels); found {tuple(weight.shape)}."
        )
    _check_options(
        weight.shape[0],
        order=order,
        concat=concat,
        graph=graph,
        dim=dim,
        per_position=per_position,
        backend=backend,
    )
    first, real = _channels_first(x, weight, order=order, graph=graph, dim=dim, mask=mask)
    if not weight.shape[0]:
        return x
    by_value = per_position and real is None and order in ("sum", "max", "median")
    y = ops.owa_at_positions(first, weight, backend) if by_value else None
    appended = y is None and concat and real is None
    if y is None:
        samples, order, edge_index = _to_rank(first, real, order, graph, per_position)
        y = ops.owa(samples, weight, order, edge_index, appended, backend)
        if per_position:
            y = y.reshape(first.shape[0], *first.shape[2:], y.shape[1]).movedim(-1, 1)
    if concat and not appended:  # the input passes as it came, padding and all
        y = torch.cat([first, y], 1)
    if per_position or real is not None or dim != 1:
        y = in_layout(y, is_channels_last(first))
    return y if dim == 1 else y.movedim(1, dim)


def _channels_first(
    x: Tensor,
    weight: Tensor,
    *,
    order: ops.Order,
    graph: Graph | None,
    dim: int,
    mask: Tensor | None,
) -> tuple[Tensor, Tensor | None]:
    """The checked input, and its mask with an axis for the channels."""
    check_input(x, weight)
    channels = weight.shape[1]
    if dim != 1:
        if not -x.ndim < dim < x.ndim or x.shape[dim] != channels:
            raise UserValueError(
                f"OWA expects a batch with {channels} channels along dim={dim}; found input of "
                f"shape {tuple(x.shape)}."
            )
        x = x.movedim(dim, 1)
    _check_shape(x, channels, order, graph)
    if mask is None:
        return x, None
    if not isinstance(mask, Tensor) or mask.is_floating_point():
        found = mask.dtype if isinstance(mask, Tensor) else type(mask).__name__
        raise UserTypeError(
            f"mask must be a tensor that is True where the input is real; found {found}."
        )
    if mask.shape != (expected := (x.shape[0], *x.shape[2:])):
        raise UserValueError(
            f"mask must have the input's shape without its channels, {expected}; found "
            f"{tuple(mask.shape)}."
        )
    return x, moved(mask, x.device, torch.bool).unsqueeze(1)


def _to_rank(
    x: Tensor, real: Tensor | None, order: ops.Order, graph: Graph | None, per_position: bool
) -> tuple[Tensor, ops.Order, Tensor | None]:
    """The samples whose channels are ranked, their order, and the edges that it follows."""
    edge_index = None
    if graph is not None and order == "total_variation":
        edges = edge_list(graph).on(x.device)
        edge_index = torch.stack([edges.sources, edges.targets])
    if real is not None:
        x = torch.where(real, x, 0)
    if per_position:  # the sum, the maximum and the median of one value are the same
        order = "sum" if order in ("max", "median") else order
        return x.movedim(1, -1).reshape(-1, x.shape[1], 1), order, None
    return x, order if real is None else ops.over_real(order, real, edge_index), edge_index


def _check_options(
    features: int,
    *,
    order: ops.Order,
    concat: bool,
    graph: Graph | None,
    dim: int,
    per_position: bool,
    backend: str,
) -> None:
    if not callable(order):
        check_choice("order", order, ops.ORDERS)
    check_choice("backend", backend, BACKENDS)
    check_flag("concat", concat)
    if not features and not concat:
        raise UserValueError("features must be at least 1 when concat=False; found 0.")
    if not check_int("dim", dim, -4, 4):
        raise UserValueError("dim must be the axis of the channels; found 0, which is the batch's.")
    check_flag("per_position", per_position)
    if per_position and order in ("entropy", "total_variation"):
        raise UserValueError(
            f"order={order!r} needs several positions, or every score ties; found "
            "per_position=True. Use order='sum', or per_position=False."
        )
    if graph is not None:
        check_graph(graph)
        check_square(graph, "OWA")


def _check_shape(x: Tensor, channels: int, order: ops.Order, graph: Graph | None) -> None:
    if graph is not None and x.shape[1:] != (channels, graph.num_nodes):
        raise UserValueError(
            f"OWA on this graph expects input of shape (batch, {channels}, {graph.num_nodes}); "
            f"found {tuple(x.shape)}."
        )
    if not 2 <= x.ndim <= 5 or x.shape[1] != channels or 0 in x.shape[2:]:
        raise UserValueError(
            f"OWA expects input of shape (batch, {channels}, *spatial), with at most three spatial "
            f"axes and none empty; found {tuple(x.shape)}."
            + (
                " If the channels come last, pass dim=-1."
                if x.shape[-1:] == (channels,) and x.ndim > 2
                else ""
            )
        )
    if x.ndim == 2 and order in ("entropy", "total_variation"):
        raise UserValueError(
            f"order={order!r} needs a spatial axis, or every score ties; found input of shape "
            f"{tuple(x.shape)}. Use order='sum' to sort plain features by value."
        )
