"""The receptive graph layer."""

import math
from collections.abc import Callable
from typing import Any, Self, cast

import numpy as np
import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from sortweave._arrays import Array
from sortweave._checks import check_choice, check_flag, check_int
from sortweave._errors import UserValueError
from sortweave._ops import BACKENDS, reads_memory
from sortweave.graphs import Graph, Values, check_graph
from sortweave.nn._computed_scheme import (
    DEFAULT_KERNEL_SIZE,
    OWN_TERM,
    checked_features,
    computed_scheme,
    has_own_weight,
    needs_own_term,
    nodes_without_loop,
    with_own_term,
)
from sortweave.nn._constraints import CONSTRAINTS, enforce, project, violates
from sortweave.nn._graph_module import GraphModule
from sortweave.nn._receptive_graph_function import checked_groups, receptive_graph_conv
from sortweave.nn._scheme_init import (
    INITS,
    given_start,
    initial_scheme,
    mean_in_degree,
    resolve_kernel_size,
)

_SUCCESSORS = WeakIdKeyDictionary()


class ReceptiveGraphConv(GraphModule):
    """Convolution on a graph, which learns how its edges share a small pool of weights.

    From Vialatte, Gripon and Coppin, "Learning Local Receptive Fields and their Weight Sharing
    Scheme on Graphs" (arXiv 1706.02684). Over the edges e from source j to target i,

        y[b, q, i] = bias[q] + sum over e, k, p of scheme[e, k] * weight[q, p, k] * x[b, p, j]

    In the paper the scheme is free: K learned numbers for each edge. With `edge_features` it is
    computed instead, after Simonovsky and Komodakis (2017) and Monti et al. (2017). The first
    weight is each node's own, with a self-loop or without. For each other weight k, over a
    target's edges but its self-loop,

        scheme[e, k] = softmax over e of (scheme_map[k - 1] . edge_features[e])

    Args:
        graph: The one graph that all samples share. Under a free scheme, a node sees itself only
            by a self-loop.
        in_channels: P.
        out_channels: Q.
        kernel_size: K, the weights in the pool. By default the number of offsets for a circulant
            scheme or an aligned one on a lattice, and otherwise the largest in-degree, at most 25.
            A computed scheme has 4.
        init: The scheme's start. "one_hot" gives each edge one weight at random, evenly within a
            target; "uniform" draws within Glorot's limits; "circulant" gives equal offsets the
            same weight, as a convolution does; "aligned" makes each weight mean one direction at
            every node, by the graph's positions, or without any by its edges alone;
            "weights" is "one_hot" times the graph's weights. Or a tensor of shape (edges, K).
        edge_features: Shape (edges, D), such as `graphs.edge_features` gives. The scheme is then
            computed, and no parameter grows with the edges. It takes no `init` or `constraint`.
            If K is 1, or the graph is not square, no weight is a node's own. The features are
            fixed; `geometric.ReceptiveConv` takes some that learn.
        groups: As for `Conv2d`. All groups share the scheme.
        learn_scheme: If false, the scheme is frozen from the start.
        constraint: None, "positive", "normalized" (l1 norm of 1) or "simplex" (both), for each
            edge's vector. A forward pass first projects the scheme back onto it.
        bias: Learn a bias for each output channel.
        backend: "auto", "numba" (CPU), "torch", "triton" (CUDA, experimental) or "reference".

    Shapes:
        (B, P, *extra, sources) to (B, Q, *extra, targets), with any extra axes, such as time.
        `weight` is (Q, P / groups, K). `scheme` is (edges, K), and its row e belongs to column e
        of `graph.edge_index`. A computed scheme's parameter is `scheme_map`, of (K - 1, D).
    """

    edge_features: Tensor

    def __init__(
        self,
        graph: Graph,
        in_channels: int,
        out_channels: int,
        kernel_size: int | None = None,
        *,
        init: str | Tensor = "one_hot",
        edge_features: Values | None = None,
        groups: int = 1,
        learn_scheme: bool = True,
        constraint: str | None = None,
        bias: bool = True,
        backend: str = "auto",
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        check_graph(graph)
        start = (
            given_start(graph, init, kernel_size) if isinstance(init, Tensor | np.ndarray) else None
        )
        if start is None:
            check_choice("init", init, INITS)
        check_choice("constraint", constraint, CONSTRAINTS)
        check_choice("backend", backend, BACKENDS)
        check_flag("learn_scheme", learn_scheme)
        check_flag("bias", bias)
        super().__init__(graph, device)
        features = None
        self._given_features: Array | None = None
        if edge_features is not None:
            _check_computable(init, constraint)
            features = checked_features(graph, edge_features)
            kernel_size = DEFAULT_KERNEL_SIZE if kernel_size is None else kernel_size
        self.in_channels = check_int("in_channels", in_channels)
        self.out_channels = check_int("out_channels", out_channels)
        self.groups = checked_groups(groups, self.in_channels, self.out_channels)
        self.init, self._start = init if isinstance(init, str) else "tensor", start
        self.kernel_size = (
            resolve_kernel_size(graph, self.init, kernel_size) if start is None else start.shape[1]
        )
        self.constraint = constraint
        self.backend = backend
        self._pruned = False
        # Whether the scheme is to stay as `constrain_` or a stored model left it, until it trains.
        self._settled = False

        def parameter(*shape: int) -> torch.nn.Parameter:
            return torch.nn.Parameter(torch.empty(shape, device=device, dtype=dtype))

        self.weight = parameter(
            self.out_channels, self.in_channels // self.groups, self.kernel_size
        )
        if features is None:
            self.scheme = parameter(graph.num_edges, self.kernel_size)
            self.scheme.requires_grad_(bool(learn_scheme))
        else:
            shared = self.kernel_size - has_own_weight(graph, self.kernel_size)
            self.scheme_map = parameter(shared, features.shape[1])
            self.scheme_map.requires_grad_(bool(learn_scheme))
            self._store_features(features)
            self._set_own_term(needs_own_term(graph, self.kernel_size))
        self.bias: torch.nn.Parameter | None
        self.register_parameter("bias", parameter(self.out_channels) if bias else None)
        self.reset_parameters()

    @property
    def graph(self) -> Graph:
        return cast(Graph, self._graph)

    def __getattr__(self, name: str) -> Any:
        if name == "scheme" and self._given_features is not None:
            own = has_own_weight(self.graph, self.kernel_size)
            return computed_scheme(
                self.graph, self.edge_features, self.scheme_map, own, self.backend
            )
        return super().__getattr__(name)

    def _store_features(self, features: Array) -> None:
        self._given_features = features
        self.register_buffer("edge_features", self.weight.new_empty(features.shape))
        self.edge_features.copy_(torch.from_numpy(features))

    def _set_own_term(self, present: bool) -> None:
        marks = self.weight.new_empty(self.graph.num_nodes) if present else None
        self.register_buffer(OWN_TERM, marks)

    def _make_tables(self) -> None:
        if (marks := self._buffers.get(OWN_TERM)) is not None:
            marks.copy_(torch.from_numpy(nodes_without_loop(self.graph)))

    def with_graph(self, graph: Graph, edge_features: Values) -> Self:
        """This layer with its computed scheme on another graph, with the same kind of features.

        The two share their parameters, so a loss through either trains both. For a layer that
        trains apart, use `copy.deepcopy` on the result.
        """
        if self._given_features is None:
            raise UserValueError(
                "Only a scheme that is computed can move to another graph; found a free one, which "
                "belongs to its edges. Build the layer with edge_features."
            )
        check_graph(graph)
        features = checked_features(graph, edge_features)
        found = self.kernel_size - has_own_weight(graph, self.kernel_size), features.shape[1]
        if found != self.scheme_map.shape:
            raise UserValueError(
                f"The layer's scheme_map has shape {tuple(self.scheme_map.shape)}; found a graph "
                f"and features that need {found}. Give the same features, on a graph that "
                "is square if the layer's is."
            )
        # A layer that was trained without its own term never trained the weight for it.
        untrained = needs_own_term(self.graph, self.kernel_size)
        untrained &= self._buffers.get(OWN_TERM) is None
        moved = self._tied_on(graph)
        moved._store_features(features)
        moved._set_own_term(needs_own_term(graph, self.kernel_size) and not untrained)
        moved._reset_edge_index()
        return moved

    @torch.no_grad()
    def reset_parameters(self) -> None:
        computed = self._given_features is not None
        # A computed scheme gives each weight a mean of the sources, and a free one a sum.
        terms = self.kernel_size if computed else mean_in_degree(self.graph) or 1
        limit = 1 / math.sqrt(self.weight.shape[1] * terms)
        self.weight.uniform_(-limit, limit)
        if self.bias is not None:
            self.bias.uniform_(-limit, limit)
        if computed:
            shape = self.scheme_map.shape
            self.scheme_map.copy_(torch.randn(shape, device="cpu") / math.sqrt(shape[1]))
        else:
            if self._start is None:
                scheme = initial_scheme(self.graph, self.init, self.kernel_size)
            else:
                scheme = torch.from_numpy(self._start)
            self.scheme.copy_(project(scheme.to(self.scheme.dtype), self.constraint))
        self._reset_edge_index()

    def forward(self, x: Tensor) -> Tensor:
        self._check_edge_index()
        y = receptive_graph_conv(
            x,
            self.graph,
            self._constrained_scheme(),
            self.weight,
            self.bias,
            groups=self.groups,
            backend=self.backend,
        )
        marks = self._buffers.get(OWN_TERM)
        return y if marks is None else with_own_term(y, x, self.weight, marks)

    def _load_from_state_dict(
        self, state_dict: dict[str, Any], prefix: str, *args: Any, **kwargs: Any
    ) -> None:
        # The term goes with the saved edges. Before release 0.2 no layer had it.
        saved, here = prefix + OWN_TERM in state_dict, self._buffers.get(OWN_TERM) is not None
        computed = self._given_features is not None
        if computed and prefix + "edge_index" in state_dict and saved != here:
            self._set_own_term(saved)
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)
        if self.constraint is not None and reads_memory(self.scheme):
            # An average of weights may lie off the constraint, and was scored as it is.
            self._settled = violates(self.scheme, self.constraint)

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        before = self._parameters.get("scheme")
        features = self._buffers.get("edge_features")
        super()._apply(fn, recurse)
        if features is not None and self.edge_features is not features:
            # `to_empty` would leave them undefined.
            given = torch.from_numpy(self._given_features) if features.is_meta else features
            self.edge_features.copy_(given)
        if before is not None and (after := self.scheme) is not before:
            # `to_empty` gives each layer a new parameter, which would untie a shared scheme.
            first = _SUCCESSORS.setdefault(before, after)
            self.scheme = (
                first if (first.device, first.dtype) == (after.device, after.dtype) else after
            )
        return self

    def _constrained_scheme(self) -> Tensor:
        scheme = self.scheme
        if self.constraint is None:
            return scheme
        if scheme.requires_grad and torch.is_grad_enabled() and self.training:
            self._settled = False
        return scheme if self._settled else enforce(scheme, self.constraint)

    def _save_to_state_dict(self, *arguments: Any) -> None:
        if self.constraint is not None:
            with torch.no_grad():
                self._constrained_scheme()
        super()._save_to_state_dict(*arguments)

    def extra_repr(self) -> str:
        text = (
            f"{self.graph}, {self.in_channels}, {self.out_channels}, kernel_size={self.kernel_size}"
        )
        if self._given_features is None:
            text, learned = f"{text}, init={self.init!r}", self.scheme
        else:
            text, learned = f"{text}, edge_features={self.scheme_map.shape[1]}", self.scheme_map
        if self.groups != 1:
            text += f", groups={self.groups}"
        if not learned.requires_grad:
            text += ", learn_scheme=False"
        if self.constraint is not None:
            text += f", constraint={self.constraint!r}"
        if self.bias is None:
            text += ", bias=False"
        return text if self.backend == "auto" else f"{text}, backend={self.backend!r}"


def _check_computable(init: str | Tensor, constraint: str | None) -> None:
    default_init = isinstance(init, str) and init == "one_hot"
    if constraint or not default_init:
        given = "constraint" if constraint else "init"
        raise UserValueError(
            f"{given} is for a free scheme; found edge_features too, from which the scheme is "
            "computed. Leave one of them out."
        )
