"""An OWA layer before a convolution.

The convolution keeps its place, class and keys. The OWA layer becomes its child `owa`, and a hook
passes the input through that first.
"""

import warnings
from typing import Any

import torch
from torch import Tensor
from torch.nn import Conv1d, Conv2d, Conv3d, Module

from sortweave._checks import check_int
from sortweave._ops import in_layout, is_channels_last
from sortweave._ops.owa import Order
from sortweave.nn import OWA, Init, ReceptiveGraphConv
from sortweave.surgery._image_conv import ReceptiveGraphConv2d
from sortweave.surgery._probe import Probe
from sortweave.surgery._targets import Model, Names, Targets, copy_of, refuse

KINDS = (Conv1d, Conv2d, Conv3d, ReceptiveGraphConv2d, ReceptiveGraphConv)


def insert_owa(
    model: Model,
    before: Names,
    features: int,
    *,
    order: Order = "sum",
    init: Init = "random",
    init_scale: float = 1.0,
    learn_operators: bool = True,
) -> Model:
    """A copy of the model with an OWA layer before each of some convolutions.

    Each convolution is widened with zeros, so the copy computes the same function. The zeros
    learn from the first step, and the operators from the second.

    Args:
        model: Any model. It is left as it is.
        before: The qualified name of a `Conv1d`, `Conv2d`, `Conv3d` or receptive graph layer, or
            several. `owa_places` lists them.
        features, order, init, init_scale, learn_operators: As for `nn.OWA`. Before a graph layer,
            total variation follows its edges.

    Shapes:
        `NAME.weight` goes from (Q, C, ...) to (Q, C + features, ...), and `NAME.owa.weight` is new.
    """
    targets = _targets(model)
    layers = targets.named(before, "before")
    check_int("features", features)
    remedy = "surgery.owa_places(model, example_input) lists the valid places."
    refuse(layers, lambda name: _obstacle(targets, layers[name], order), remedy)
    model = copy_of(model)
    options: dict[str, Any] = {
        "init": init,
        "init_scale": init_scale,
        "learn_operators": learn_operators,
    }
    for name in layers:
        widen(model.get_submodule(name), features, order, **options)
    if frozen := [name for name, layer in layers.items() if not layer.weight.requires_grad]:
        warnings.warn(
            f"The weight of {frozen[0]!r} is frozen, so its new inputs stay at zero and the OWA "
            f"layer has no effect. Call get_submodule({frozen[0]!r}).requires_grad_().",
            stacklevel=2,
        )
    return model


def owa_places(model: Module, example_input: Any) -> dict[str, tuple[int, ...]]:
    """The names that `insert_owa` can take, each with the shape of its input.

    Args:
        model: Any model. A copy of it is run once.
        example_input: A tensor, a tuple of arguments or a dict of keywords.
    """
    targets = _targets(model)
    names = [name for name, layer in targets.all.items() if not _obstacle(targets, layer, "sum")]
    probe = Probe(model, names, example_input)
    return {name: probe.shapes[name][0] for name in names if not probe.obstacle(name)}


def _targets(model: Module) -> Targets:
    return Targets(model, KINDS, "Conv1d, Conv2d, Conv3d or receptive graph layer")


def _obstacle(targets: Targets, layer: Any, order: Order) -> str | None:
    if hasattr(layer, "owa"):
        return "it has an OWA layer already"
    if _follows_edges(layer, order) and layer.graph.num_targets != layer.graph.num_nodes:
        return "total variation needs a square graph, and this one has a stride"
    return targets.obstacle(layer)


def _on_graph(layer: Module) -> bool:
    return isinstance(layer, ReceptiveGraphConv) and not isinstance(layer, ReceptiveGraphConv2d)


def _follows_edges(layer: Module, order: Order) -> bool:
    return order == "total_variation" and _on_graph(layer)


def widen(layer: Any, features: int, order: Order, **options: Any) -> None:
    """Insert the OWA layer in place."""
    weight, graph = layer.weight, layer.graph if _follows_edges(layer, order) else None
    options |= {"device": weight.device, "dtype": weight.dtype}
    owa = OWA(layer.in_channels, features, order=order, graph=graph, **options)
    zeros = weight.new_zeros(len(weight), features, *weight.shape[2:])
    wider = in_layout(torch.cat([weight.detach(), zeros], dim=1), is_channels_last(weight))
    layer.weight = torch.nn.Parameter(wider, weight.requires_grad)
    layer.in_channels = owa.out_channels
    attach(layer, owa.train(layer.training))


def attach(layer: Module, owa: OWA) -> None:
    layer.owa = owa
    layer.register_forward_pre_hook(append_averages, with_kwargs=True)


def inserted(layer: Any) -> OWA | None:
    return layer.owa if append_averages in layer._forward_pre_hooks.values() else None


def append_averages(
    layer: Any, arguments: Any, keywords: Any
) -> tuple[tuple[Tensor], dict[str, Any]]:
    (x,) = arguments or keywords.values()
    axes = 4 if isinstance(layer, ReceptiveGraphConv2d) else layer.weight.ndim
    lone_sample = x.ndim == axes - 1 and not _on_graph(layer)  # torch's convolutions allow it
    return (layer.owa(x[None])[0] if lone_sample else layer.owa(x),), {}
