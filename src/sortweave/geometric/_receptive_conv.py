"""The receptive graph layer for a new graph at each call."""

import math
from typing import Any

import torch
from torch import Tensor

from sortweave._checks import check_choice, check_flag, check_int
from sortweave._errors import UserTypeError
from sortweave._ops.receptive_conv import BACKENDS, receptive_conv
from sortweave.geometric._inputs import (
    Nodes,
    Size,
    check_nodes,
    check_scheme,
    count_targets,
    plain_edge_index,
)
from sortweave.geometric._means import as_means


class ReceptiveConv(torch.nn.Module):
    """A receptive graph layer whose scheme is a function of each edge's features.

    It follows PyTorch Geometric's conventions, and does not need it. Over the edges e from source j
    to target i,

        y[i] = bias + root(x[i]) + sum over e, k of scheme(edge_attr)[e, k] * weight[:, :, k] @ x[j]

    Edges may come in any order. Each repeat and each self-loop counts as an edge like any other.

    Args:
        in_channels: P, or for a bipartite graph the sources' channels and the targets'.
        out_channels: Q.
        kernel_size: K, the weights in the pool.
        scheme: Any module from `edge_attr` to (edges, K). It trains with the layer.
        aggr: "sum" (or "add") over a target's edges, or "mean".
        root_weight: Add each target's own input, through the linear layer `root`.
        bias: Learn a bias for each output channel.
        backend: "auto", "numba" (CPU), "torch" or "reference".

    Shapes:
        `x` is (nodes, P), or a pair for the sources and the targets. `edge_index` is (2, edges),
        sources first, and `edge_attr` has a row for each edge. The output is (targets, Q). Where
        the targets' `x` is None, `size=(sources, targets)` counts them. `weight` is (Q, P, K).
    """

    def __init__(
        self,
        in_channels: int | tuple[int, int],
        out_channels: int,
        kernel_size: int,
        scheme: torch.nn.Module,
        *,
        aggr: str = "sum",
        root_weight: bool = True,
        bias: bool = True,
        backend: str = "auto",
    ) -> None:
        if not callable(scheme):
            raise UserTypeError(
                "scheme must be a module from (edges, D) to (edges, kernel_size); found "
                f"{type(scheme).__name__}. To use edge_attr as it is, pass torch.nn.Identity()."
            )
        check_choice("aggr", aggr, ("sum", "add", "mean"))
        check_choice("backend", backend, BACKENDS)
        check_flag("root_weight", root_weight)
        check_flag("bias", bias)
        super().__init__()
        of_sources, of_targets = _channels_of_both(in_channels)
        self.in_channels = in_channels
        self.out_channels = check_int("out_channels", out_channels)
        self.kernel_size = check_int("kernel_size", kernel_size)
        self.aggr, self.backend, self.scheme = aggr, backend, scheme
        self.weight = torch.nn.Parameter(torch.empty(out_channels, of_sources, kernel_size))
        self.root = torch.nn.Linear(of_targets, out_channels, bias=False) if root_weight else None
        self.bias: torch.nn.Parameter | None
        self.register_parameter(
            "bias", torch.nn.Parameter(torch.empty(out_channels)) if bias else None
        )
        self._reset_pool()

    @torch.no_grad()
    def _reset_pool(self) -> None:
        limit = 1 / math.sqrt(self.weight[0].numel())
        self.weight.uniform_(-limit, limit)
        if self.bias is not None:
            self.bias.zero_()

    def reset_parameters(self) -> None:
        """Draw the weights again, and those of the scheme, as PyTorch Geometric's layers do."""
        self._reset_pool()
        for child in self.children():
            _reset(child)

    def forward(self, x: Nodes, edge_index: Tensor, edge_attr: Tensor, size: Size = None) -> Tensor:
        sources, targets = x if isinstance(x, tuple | list) else (x, x)
        check_nodes(sources, self.weight.shape[1], self.weight)
        if targets is not None and self.root is not None:
            check_nodes(targets, self.root.in_features, self.weight)
        edge_index = plain_edge_index(edge_index, sources.device)
        num_targets = count_targets(sources, targets, size)
        if edge_attr is None:
            raise UserTypeError(
                "edge_attr must have a row for each edge; found None. Describe the edges by the "
                "steps between their ends, their types, or their ends' degrees."
            )
        scheme = self.scheme(edge_attr)
        check_scheme(scheme, edge_index, self.kernel_size)
        pool = self.weight.permute(2, 1, 0)
        y = receptive_conv(sources, edge_index, scheme, pool, num_targets, self.backend)
        if self.aggr == "mean":
            y = as_means(y, edge_index)
        if targets is not None and self.root is not None:
            y = y + self.root(targets)
        return y if self.bias is None else y + self.bias.to(y.dtype)

    def extra_repr(self) -> str:
        text = f"{self.in_channels}, {self.out_channels}, kernel_size={self.kernel_size}"
        text += f", aggr={self.aggr!r}"
        if self.bias is None:
            text += ", bias=False"
        return text if self.backend == "auto" else f"{text}, backend={self.backend!r}"


def _channels_of_both(in_channels: Any) -> list[int]:
    is_pair = isinstance(in_channels, tuple | list) and len(in_channels) == 2
    return [
        check_int("in_channels", each) for each in (in_channels if is_pair else [in_channels] * 2)
    ]


def _reset(module: torch.nn.Module) -> None:
    if callable(reset := getattr(module, "reset_parameters", None)):
        reset()
    else:
        for child in module.children():
            _reset(child)
