"""The model file: a `state_dict`, and for a built-in network the arguments that rebuild it."""

import os
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from sortweave._errors import UserTypeError, UserValueError
from sortweave.checkpoints._container import read_tensors, write_tensors
from sortweave.checkpoints._fit import check_fit, layer_settings, tensor_state
from sortweave.graphs import Graph, pack_graph, pack_graphs, unpack_graph, unpack_graphs
from sortweave.models import (
    MEAN,
    NETWORKS,
    STD,
    TARGET_MEAN,
    TARGET_STD,
    arguments_of,
    is_rescaled,
    is_standardized,
    rescale_outputs,
    standardize_inputs,
)
from sortweave.nn import copy_of, uncompiled
from sortweave.surgery import match_state, record_of, repeat, still_to_do

# No `state_dict` key starts with a dot.
_GRAPH_PREFIX = ".graph."


def save(model: torch.nn.Module, path: str | os.PathLike[str]) -> None:
    """Write a model's weights, graphs and frozen flags to one safetensors file, atomically."""
    if not isinstance(model, torch.nn.Module):
        raise UserTypeError(
            f"model must be a torch.nn.Module; found {type(model).__name__}. "
            "The call is save(model, path)."
        )
    with uncompiled(model) as plain:
        _save(plain, Path(path))


def _save(model: torch.nn.Module, path: Path) -> None:
    tensors = tensor_state(model)
    content = {
        "class": type(model).__qualname__,
        "network": _describe(model, tensors),
        "frozen": [name for name, p in model.named_parameters() if not p.requires_grad],
        "standardized": is_standardized(model),
        "rescaled": is_rescaled(model),
        "surgery": record_of(model),
        "layers": layer_settings(model),
    }
    write_tensors(path, "model", tensors, content)


def load(path: str | os.PathLike[str], model: torch.nn.Module | None = None) -> torch.nn.Module:
    """Read a saved model, and return it in evaluation mode. Nothing in the file is ever run.

    Args:
        path: A file from `save` or from training.
        model: A model of the same architecture to fill. Without it, a built-in network is
            rebuilt on the CPU. Surgery that the saved model had is done to it first. If the file
            does not fit, as under another `order`, the model is left as it was.
    """
    path = Path(path)
    tensors, content = read_tensors(path, "model", "Restore it from a copy, or train again.")
    state = {_plain(name): t for name, t in tensors.items() if not name.startswith(_GRAPH_PREFIX)}
    rebuilt = model is None
    if model is None:
        model = _rebuild(path, content, tensors)
    with uncompiled(model) as plain:
        _fill(path, plain, state, content, rebuilt)
    return model.eval()


def _plain(name: str) -> str:
    """The first release saved a compiled model under its wrapper's names."""
    return name.replace("_orig_mod.", "")


def _fill(
    path: Path,
    model: torch.nn.Module,
    state: dict[str, Tensor],
    content: dict[str, Any],
    rebuilt: bool,
) -> None:
    added: tuple[str, ...] = (MEAN, STD) if content["standardized"] else ()
    added += (TARGET_MEAN, TARGET_STD) if content.get("rescaled") else ()
    surgery = still_to_do(model, content.get("surgery", {}))
    with torch.random.fork_rng(devices=[]):
        trial = repeat(copy_of(model), surgery) if any(surgery.values()) else model
        match_state(trial, state)
        check_fit(path, trial, state, content.get("layers", {}), added)
        repeat(model, surgery)
    if content["standardized"]:
        standardize_inputs(model, state[MEAN], state[STD])
    if content.get("rescaled"):
        rescale_outputs(model, state[TARGET_MEAN], state[TARGET_STD])
    if rebuilt:  # keep the saved types; load_state_dict(assign=True) would untie shared schemes
        for name, tensor in model.state_dict(keep_vars=True).items():
            tensor.data = tensor.data.to(state.get(name, tensor).dtype)
    model.load_state_dict(state)
    frozen = set(map(_plain, content["frozen"]))
    for name, parameter in model.named_parameters():
        parameter.requires_grad_(name not in frozen)


def _describe(model: Any, tensors: dict[str, Tensor]) -> dict[str, Any] | None:
    """The name and arguments of a built-in network, if JSON and tensors can hold them."""
    name = next((name for name, network in NETWORKS.items() if type(model) is network), None)
    if name is None or any(
        callable(v) or isinstance(v, Tensor) for v in arguments_of(model).values()
    ):
        return None
    arguments: dict[str, Any] = {}
    graphs: dict[str, Any] = {}
    for key, value in arguments_of(model).items():
        if isinstance(value, Graph):
            graphs[key] = pack_graph(value, f"{_GRAPH_PREFIX}{key}.", tensors)
        elif isinstance(value, list) and value and isinstance(value[0], Graph):
            graphs[key] = pack_graphs(value, f"{_GRAPH_PREFIX}{key}.", tensors)
        elif isinstance(value, Real) and not isinstance(value, bool):  # NumPy's numbers too
            arguments[key] = int(value) if isinstance(value, Integral) else float(value)
        else:
            arguments[key] = value
    return {"name": name, "arguments": arguments, "graphs": graphs}


def _rebuild(path: Path, content: dict[str, Any], tensors: dict[str, Tensor]) -> torch.nn.Module:
    network = content["network"]
    if network is None:
        raise UserValueError(
            f"Expected a built-in network in {path}; found a {content['class']} that needs your "
            "own code. Build it, then call sortweave.load(path, model)."
        )
    if network["name"] not in NETWORKS:
        raise UserValueError(
            f"Expected one of the networks {', '.join(NETWORKS)} in {path}; "
            f"found {network['name']!r}. Upgrade sortweave."
        )
    graphs: dict[str, Any] = {
        key: _unpacked(description, f"{_GRAPH_PREFIX}{key}.", tensors)
        for key, description in network["graphs"].items()
    }
    with torch.random.fork_rng(devices=[]), torch.device("cpu"):
        return NETWORKS[network["name"]](**network["arguments"], **graphs)


def _unpacked(description: Any, prefix: str, tensors: dict[str, Tensor]) -> Graph | list[Graph]:
    if isinstance(description, list):
        return unpack_graphs(description, prefix, tensors)
    return unpack_graph(description, prefix, tensors)
