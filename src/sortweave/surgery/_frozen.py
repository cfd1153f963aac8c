"""A weight for the new inputs of a frozen layer, since a parameter cannot be frozen in part."""

from typing import Any

import torch
from torch import Tensor

from sortweave.nn import ReceptiveGraphConv
from sortweave.nn.functional import receptive_graph_conv
from sortweave.surgery._image_conv import ReceptiveGraphConv2d

OWA_WEIGHT = "owa_weight"


def add_owa_weight(layer: torch.nn.Module, weight: Tensor) -> None:
    layer.register_parameter(OWA_WEIGHT, torch.nn.Parameter(weight))
    layer.register_forward_hook(add_new_inputs, prepend=True)  # before the user's hooks look


def add_new_inputs(layer: Any, arguments: tuple[Any, ...], output: Tensor) -> Tensor:
    """A layer is linear in its weight, so the new channels' part can be computed apart."""
    x, weight = arguments[0], layer.owa_weight
    features = weight.shape[1]
    if isinstance(layer, torch.nn.Linear):
        return output + torch.nn.functional.linear(x[..., -features:], weight)
    if not isinstance(layer, ReceptiveGraphConv):
        averages = x.narrow(1 - weight.ndim, -features, features)
        return output + layer._conv_forward(averages, weight, None)
    if isinstance(layer, ReceptiveGraphConv2d):
        x = x.reshape(-1, layer.in_channels, layer.graph.num_nodes)
    added = receptive_graph_conv(
        x[:, -features:], layer.graph, layer.scheme, weight, backend=layer.backend
    )
    return output + added.view_as(output)


def match_owa_weight(layer: Any, state: dict[str, Any], prefix: str, *_: Any) -> None:
    """Let a state load into this widened layer, whether or not its own was frozen."""
    key, whole = prefix + OWA_WEIGHT, f"{prefix}weight"
    if hasattr(layer, OWA_WEIGHT):
        if f"{prefix}owa.weight" in state:
            state.setdefault(key, torch.zeros_like(layer.owa_weight))
    elif key in state and whole in state:
        added, state[whole] = state.pop(key), state[whole].clone()
        state[whole][:, -added.shape[1] :] += added
