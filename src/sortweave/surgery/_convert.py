"""Receptive graph layers in the place of convolutions."""

from typing import Any, cast

from torch.nn import Conv2d, ConvTranspose2d, Module

from sortweave._errors import UserValueError
from sortweave._notes import notify
from sortweave.nn import Model, copy_of
from sortweave.surgery._frozen import OWA_WEIGHT, add_new_inputs, add_owa_weight
from sortweave.surgery._image_conv import ReceptiveGraphConv2d
from sortweave.surgery._insert import append_averages, attach, inserted
from sortweave.surgery._probe import Probe
from sortweave.surgery._targets import Names, Targets, refuse

CONVERTIBLE = (Conv2d, ConvTranspose2d)


def convert_convs(model: Model, example_input: Any, *, only: Names | None = None) -> Model:
    """A copy of the model whose convolutions are receptive graph layers with the same outputs.

    Each `Conv2d` and `ConvTranspose2d`, grouped or not, gets its window as a graph, and a circulant
    scheme that learns. It is a subclass of `nn.ReceptiveGraphConv` that takes and gives images, of
    the example's size only.

    Args:
        model: Any model. It is left as it is.
        example_input: A tensor, a tuple of arguments or a dict of keywords.
        only: The qualified names of the layers to convert; by default, all. `convertible_convs`
            lists those that can be.

    Shapes:
        `NAME.weight` becomes (Q, P / groups, K), where K = height * width.
        `NAME.scheme`, of (edges, K), and `NAME.edge_index` are new.
    """
    targets = Targets(model, CONVERTIBLE, "Conv2d or ConvTranspose2d")
    layers = targets.all if only is None else targets.named(only, "only")
    if not layers:
        raise UserValueError(
            f"Expected a Conv2d to convert; found none in this {type(model).__name__}."
        )
    probe = Probe(model, layers, example_input)
    for name in [name for name in layers if only is None and layers[name].transposed]:
        if reason := _obstacle(targets, probe, name):
            notify(f"Left the transposed convolution {name!r} as it is: {reason}.")
            layers = {other: layer for other, layer in layers.items() if other != name}
    remedy = "To convert the rest, pass only=surgery.convertible_convs(model, example_input)."
    refuse(layers, lambda name: _obstacle(targets, probe, name), remedy)
    sides = {name: probe.shapes[name][0][-2:] for name in layers}
    return cast(Model, replace_convs(copy_of(model), sides))


def convertible_convs(model: Module, example_input: Any) -> dict[str, tuple[int, ...]]:
    """The names that `convert_convs` can take, each with the shape of its input.

    The arguments are those of `convert_convs`.
    """
    targets = Targets(model, CONVERTIBLE, "Conv2d or ConvTranspose2d")
    probe = Probe(model, targets.all, example_input)
    return {
        name: probe.shapes[name][0] for name in targets.all if not _obstacle(targets, probe, name)
    }


def _obstacle(targets: Targets, probe: Probe, name: str) -> str | None:
    conv: Any = targets.all[name]
    if reason := targets.own_method(conv) or targets.obstacle(conv) or probe.obstacle(name):
        return reason
    if name in probe.with_options:
        return "it is called with an output_size"
    if any(map(int.__ge__, conv.output_padding, conv.stride)):
        return "its output_padding is not below its stride"
    if len(sizes := list(dict.fromkeys(shape[-2:] for shape in probe.shapes[name]))) > 1:
        return f"it is called at two sizes, {sizes[0]} and {sizes[1]}, and a graph has one"
    hooks = {*conv._forward_pre_hooks.values(), *conv._forward_hooks.values()}
    if (
        hooks - {append_averages, add_new_inputs}
        or conv._backward_hooks
        or conv._backward_pre_hooks
    ):
        return "it has hooks, which would be lost; add them after converting"
    own = ("weight", "bias", "owa", OWA_WEIGHT) if inserted(conv) else ("weight", "bias")
    if extras := [key for key in conv.state_dict() if key.partition(".")[0] not in own]:
        return f"it also holds {extras[0]}, which would be lost"
    if not conv.weight.is_floating_point():
        return f"its weights are {conv.weight.dtype}"
    return None


def replace_convs(model: Module, sides: dict[str, Any]) -> Module:
    """Convert in place, under every name that a layer has. Returns the model, or its successor."""
    successors = {}
    for name, (height, width) in sides.items():
        conv = model.get_submodule(name)
        successors[conv] = layer = ReceptiveGraphConv2d(conv, (height, width))
        if owa := inserted(conv):
            attach(layer, owa)
        if (weight := getattr(conv, OWA_WEIGHT, None)) is not None:
            add_owa_weight(layer, weight.detach().flatten(2).clone())
            layer.owa_weight.requires_grad_(weight.requires_grad)
    for parent in list(model.modules()):
        for key, child in parent._modules.items():
            if child in successors:
                parent._modules[key] = successors[child]
    return successors.get(model, model)
