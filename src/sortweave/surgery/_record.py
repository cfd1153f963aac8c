"""What was done to a model, as JSON, so that loading can do it again."""

from typing import Any

import torch
from torch.nn import Module

from sortweave.nn import ReceptiveGraphConv, is_pruned, keep_edges, scheme_owners
from sortweave.surgery._convert import CONVERTIBLE, replace_convs
from sortweave.surgery._frozen import OWA_WEIGHT, match_owa_weight
from sortweave.surgery._image_conv import ReceptiveGraphConv2d
from sortweave.surgery._insert import KINDS, inserted, widen

Record = dict[str, dict[str, Any]]


def record_of(model: Module) -> Record:
    """An order that is a function is recorded as None."""
    record: Record = {"converted": {}, "inserted": {}, "pruned": {}}
    for name, layer in model.named_modules():
        if isinstance(layer, ReceptiveGraphConv2d):
            record["converted"][name] = list(layer.in_sides)
        if owa := inserted(layer):
            order = None if callable(owa.order) else owa.order
            record["inserted"][name] = {
                "features": owa.features,
                "order": order,
                "per_position": owa.per_position,
                "frozen": hasattr(layer, OWA_WEIGHT),
            }
    for name, owner in scheme_owners(model).items():
        if is_pruned(owner):
            record["pruned"][name] = owner.graph.num_edges
    return record


def still_to_do(model: Module, record: Record) -> Record:
    """The steps that this model lacks, and has the layers for."""
    layers = dict(model.named_modules())
    return {
        "converted": {
            name: sides
            for name, sides in record.get("converted", {}).items()
            if name and isinstance(layers.get(name), CONVERTIBLE)
        },
        "inserted": {
            name: step
            for name, step in record.get("inserted", {}).items()
            if step["order"] and isinstance(layers.get(name), KINDS) and not inserted(layers[name])
        },
        "pruned": record.get("pruned", {}),
    }


def match_state(model: Module, state: dict[str, Any]) -> None:
    """Change a saved state as loading it into this model would."""
    for name, layer in model.named_modules():
        if inserted(layer):
            match_owa_weight(layer, state, f"{name}.".lstrip("."))


def repeat(model: Module, record: Record) -> Module:
    """Make the recorded changes again, in place."""
    for name, step in record["inserted"].items():
        widen(model.get_submodule(name), **step)
    model = replace_convs(model, record["converted"])
    # Which edges are kept does not matter, since the saved ones replace them.
    kept = {
        name: torch.arange(count)
        for name, count in record["pruned"].items()
        if isinstance(layer := dict(model.named_modules()).get(name), ReceptiveGraphConv)
        and layer.graph.num_edges > count
    }
    return keep_edges(model, kept)
