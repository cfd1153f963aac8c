"""What was done to a model, as JSON, so that loading can do it again."""

from typing import Any

from torch.nn import Conv2d, Module

from sortweave.surgery._convert import replace_convs
from sortweave.surgery._image_conv import ReceptiveGraphConv2d
from sortweave.surgery._insert import KINDS, inserted, widen

Record = dict[str, dict[str, Any]]


def record_of(model: Module) -> Record:
    """An order that is a function is recorded as None."""
    record: Record = {"converted": {}, "inserted": {}}
    for name, layer in model.named_modules():
        if isinstance(layer, ReceptiveGraphConv2d):
            record["converted"][name] = list(layer.in_sides)
        if owa := inserted(layer):
            order = None if callable(owa.order) else owa.order
            record["inserted"][name] = {"features": owa.features, "order": order}
    return record


def still_to_do(model: Module, record: Record) -> Record:
    """The steps that this model lacks, and has the layers for."""
    layers = dict(model.named_modules())
    return {
        "converted": {
            name: sides
            for name, sides in record.get("converted", {}).items()
            if name and isinstance(layers.get(name), Conv2d)
        },
        "inserted": {
            name: step
            for name, step in record.get("inserted", {}).items()
            if step["order"] and isinstance(layers.get(name), KINDS) and not inserted(layers[name])
        },
    }


def repeat(model: Module, record: Record) -> Module:
    """In place."""
    for name, step in record["inserted"].items():
        widen(model.get_submodule(name), step["features"], step["order"])
    return replace_convs(model, record["converted"])
