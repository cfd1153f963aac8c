"""Linear layers whose weights we read, instead of calling them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
import torch_geometric.nn
from torch import Tensor


class Split(NamedTuple):
    """A network as what comes before its last linear layer, and that layer."""

    before: list[Callable[[Tensor], Tensor]]
    linear: Any
    containers: list[torch.nn.Module]


class _WithoutLastLayer:
    """An `MLP` as its own `forward` sees it, but for the plain last layer."""

    plain_last = False

    def __init__(self, mlp: Any) -> None:
        self.mlp = mlp

    def __getattr__(self, name: str) -> Any:
        return getattr(self.mlp, name)

    def __call__(self, x: Tensor) -> Tensor:
        return torch_geometric.nn.MLP.forward(self, x)


def _runs_as(module: Any, kind: Any) -> bool:
    if not isinstance(module, kind):
        return False
    return type(module).forward is kind.forward and "forward" not in module.__dict__


def is_linear(module: Any) -> bool:
    return _runs_as(module, torch.nn.Linear) or _runs_as(module, torch_geometric.nn.Linear)


def split_last_linear(network: Any) -> Split | None:
    if is_linear(network):
        return Split([], network, [])
    before: list[Any]
    if _runs_as(network, torch.nn.Sequential) and len(network):
        *before, last = network
    elif _runs_as(network, torch_geometric.nn.MLP) and network.plain_last:
        if network.dropout[-1]:
            return None
        before, last = [_WithoutLastLayer(network)], network.lins[-1]
    else:
        return None
    if (rest := split_last_linear(last)) is None:
        return None
    return Split([*before, *rest.before], rest.linear, [network, *rest.containers])


def must_be_called(module: torch.nn.Module) -> bool:
    """Lazy weights, pruning and spectral norms all work through hooks."""
    if module._forward_pre_hooks or module._forward_hooks:
        return True
    return bool(module._backward_pre_hooks or module._backward_hooks)
