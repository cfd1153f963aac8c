"""Whether a saved model would compute, in another, what it did when it was saved."""

import json
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from sortweave._errors import UserTypeError, UserValueError
from sortweave.nn import (
    OWA,
    OWN_TERM,
    GraphPool,
    OWAPool2d,
    ReceptiveGraphConv,
    graph_of,
    graph_with_edges,
)

# What decides a layer's function, beside its tensors.
_SETTINGS: dict[type, tuple[str, ...]] = {
    OWA: ("order", "concat", "dim", "per_position"),
    OWAPool2d: ("kernel_size", "stride", "padding", "ceil_mode"),
    GraphPool: ("mode",),
    ReceptiveGraphConv: ("groups",),
}
_REMEDY = "Build the model as it was when saved, then call sortweave.load(path, model)."


def layer_settings(model: torch.nn.Module) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for name, layer in model.named_modules():
        keys = next((keys for kind, keys in _SETTINGS.items() if isinstance(layer, kind)), ())
        settings = {key: getattr(layer, key) for key in keys}
        if (graph := graph_of(layer)) is not None:
            settings |= {"num_nodes": graph.num_nodes, "num_targets": graph.num_targets}
        if settings:
            found[name] = settings
    return json.loads(
        json.dumps(found, default=lambda v: "a function" if callable(v) else v.item())
    )


def tensor_state(model: torch.nn.Module) -> dict[str, Tensor]:
    state = dict(model.state_dict())
    for name, value in state.items():
        if not isinstance(value, Tensor):
            raise UserTypeError(
                f"A saved model holds only tensors; found {type(value).__name__} under {name!r}. "
                "Keep that state in a buffer."
            )
    return state


def check_fit(
    path: Path,
    model: torch.nn.Module,
    state: dict[str, Tensor],
    settings: dict[str, Any],
    added: tuple[str, ...],
) -> None:
    def misfit(name: str, expected: str, found: str) -> UserValueError:
        return UserValueError(
            f"{path} does not fit this {type(model).__name__}: for {name!r}, expected {expected}; "
            f"found {found}. {_REMEDY}"
        )

    own = tensor_state(model)
    if empty := [name for name, tensor in own.items() if tensor.is_meta]:
        raise UserValueError(
            f"The model must have memory for its weights; found {empty[0]!r} on the meta device. "
            "Call model.to_empty(device='cpu') first."
        )
    for name in dict.fromkeys([*own, *state]):
        expected, found = (
            f"shape {tuple(side[name].shape)}" if name in side else "nothing"
            for side in (own, state)
        )
        optional = name in added or name.rpartition(".")[2] == OWN_TERM
        if expected != found and not optional:
            raise misfit(name, expected, found)
    for name, layer in model.named_modules():
        if (graph := graph_of(layer)) is not None:
            key = f"{name}.edge_index".lstrip(".")
            graph_with_edges(graph, state[key], key)
    for name, here in layer_settings(model).items():
        for key, value in settings.get(name, {}).items():
            if here.get(key, value) != value:
                raise misfit(name or "the layer", f"{key}={here[key]!r}", repr(value))
    firsts: dict[Tensor, str] = {}
    for name, parameter in model.named_parameters(remove_duplicate=False):
        first = firsts.setdefault(parameter, name)
        if first != name and name in state and not state[first].allclose(state[name], 0, 0, True):
            raise misfit(name, f"the values of {first!r}, which it shares", "others")
