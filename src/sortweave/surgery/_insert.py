"""An OWA layer before a convolution or a linear layer.

That layer keeps its place, class and keys. The OWA layer becomes its child `owa`, and a hook passes
the input through that first.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import Conv1d, Conv2d, Conv3d, Linear, Module
from torch.nn.modules.linear import NonDynamicallyQuantizableLinear
from torch.nn.utils.parametrizations import _WeightNorm
from torch.nn.utils.weight_norm import WeightNorm

from sortweave._checks import check_int
from sortweave._ops import in_layout, is_channels_last
from sortweave._ops.owa import Order
from sortweave.nn import OWA, Init, Model, ReceptiveGraphConv, copy_of
from sortweave.surgery._frozen import add_owa_weight, match_owa_weight
from sortweave.surgery._image_conv import ReceptiveGraphConv2d
from sortweave.surgery._probe import Probe
from sortweave.surgery._targets import Names, Targets, refuse

KINDS = (Conv1d, Conv2d, Conv3d, Linear, ReceptiveGraphConv2d, ReceptiveGraphConv)


def insert_owa(
    model: Model,
    before: Names,
    features: int,
    *,
    order: Order = "sum",
    per_position: bool | None = None,
    init: Init = "random",
    init_scale: float = 1.0,
    learn_operators: bool = True,
) -> Model:
    """A copy of the model with an OWA layer before each of some layers.

    Each of those is widened with zeros, so the copy computes the same function. The zeros
    learn from the first step, and the operators from the second.

    Args:
        model: Any model. It is left as it is.
        before: The qualified name of a `Conv1d`, `Conv2d`, `Conv3d`, `Linear` or receptive graph
            layer, or several. `owa_places` lists them.
        per_position: As for `nn.OWA`. By default it is true before a `Linear` alone. **A causal
            model needs it,** or it learns to see the future.
        features, order, init, init_scale, learn_operators: As for `nn.OWA`. Before a graph layer,
            total variation follows its edges.

    Shapes:
        `NAME.weight` goes from (Q, C, ...) to (Q, C + features, ...), and `NAME.owa.weight` is new.
        A frozen weight stays frozen, and its new inputs learn in `NAME.owa_weight`.
    """
    targets = _targets(model)
    layers = targets.named(before, "before")
    check_int("features", features)
    remedy = "surgery.owa_places(model, example_input) lists the valid places."
    refuse(layers, lambda name: _obstacle(targets, layers[name], order), remedy)
    model = copy_of(model)
    options: dict[str, Any] = {
        "per_position": per_position,
        "init": init,
        "init_scale": init_scale,
        "learn_operators": learn_operators,
    }
    for name, layer in layers.items():
        frozen = not _parameter(layer).requires_grad
        widen(model.get_submodule(name), features, order, frozen=frozen, **options)
    return model


def owa_places(
    model: Module, example_input: Any, *, linear: bool | None = None
) -> dict[str, tuple[int, ...]]:
    """The names that `insert_owa` can take, each with the shape of its input.

    Args:
        model: Any model. A copy of it is run once.
        example_input: A tensor, a tuple of arguments or a dict of keywords.
        linear: List `Linear` layers too. By default only in a model that has no other place.
    """
    targets = _targets(model)
    names = [name for name, layer in targets.all.items() if not _obstacle(targets, layer, "sum")]
    others = [name for name in names if not isinstance(targets.all[name], Linear)]
    if not (linear or (linear is None and not others)):
        names = others
    probe = Probe(model, names, example_input)
    return {name: probe.shapes[name][0] for name in names if not probe.obstacle(name)}


def _targets(model: Module) -> Targets:
    return Targets(model, KINDS, "Conv1d, Conv2d, Conv3d, Linear or receptive graph layer")


def _obstacle(targets: Targets, layer: Any, order: Order) -> str | None:
    if hasattr(layer, "owa"):
        return "it has an OWA layer already"
    if _follows_edges(layer, order) and layer.graph.num_targets != layer.graph.num_nodes:
        return "total variation needs a square graph, and this one has a stride"
    if getattr(layer, "groups", 1) != 1:
        return f"it is grouped (groups={layer.groups})"
    if isinstance(layer, NonDynamicallyQuantizableLinear):
        return "its attention layer uses its weight without calling it"
    if reason := targets.obstacle(layer, _parameter(layer) if _direction(layer) else None):
        return reason
    if (reason := targets.own_method(layer)) and not _parameter(layer).requires_grad:
        return f"{reason} and is frozen, so its new inputs could not learn; unfreeze it first"
    if reason and not _stays_exact(layer):
        return f"{reason}, and a trial with more input channels did not give the same outputs"
    return None


def _direction(layer: Any) -> tuple[Module, str] | None:
    """Where a weight norm keeps the weight's direction, whose norms zeros do not change."""
    steps: Any = getattr(layer, "parametrizations", {})
    if "weight" in steps and [type(step) for step in steps.weight] == [_WeightNorm]:
        return (steps.weight, "original1") if steps.weight[0].dim != 1 else None
    older = (hook for hook in layer._forward_pre_hooks.values() if isinstance(hook, WeightNorm))
    return (layer, "weight_v") if any(h.name == "weight" and h.dim != 1 for h in older) else None


def _parameter(layer: Any) -> Tensor:
    return getattr(*_direction(layer) or (layer, "weight"))


def _stays_exact(layer: Any) -> bool:
    """Whether widening keeps the outputs of a subclass with its own forward, such as a convolution
    that pads on the left."""
    if isinstance(layer, ReceptiveGraphConv) or "forward" in vars(layer):
        return False
    with torch.random.fork_rng([]), torch.no_grad():
        plain = copy_of(layer).cpu().double().eval()
        weight = _parameter(plain)
        weight.normal_()  # a weight that starts at zero would hide any fault
        spans = zip(weight.shape[2:], getattr(plain, "dilation", ()), strict=True)
        x = torch.randn(2, weight.shape[1], *(k * d + 4 for k, d in spans), dtype=torch.float64)
        wider = copy_of(plain)
        try:
            widen(wider, 1, "sum")
            torch.testing.assert_close(wider(x), plain(x))
        except Exception:
            return False
    return True


def _on_graph(layer: Module) -> bool:
    return isinstance(layer, ReceptiveGraphConv) and not isinstance(layer, ReceptiveGraphConv2d)


def _follows_edges(layer: Module, order: Order) -> bool:
    return order == "total_variation" and _on_graph(layer)


def widen(
    layer: Any,
    features: int,
    order: Order,
    per_position: bool | None = None,
    *,
    frozen: bool = False,
    **options: Any,
) -> None:
    """Insert the OWA layer in place. A `frozen` layer's new inputs get a weight of their own."""
    weight, linear = _parameter(layer), isinstance(layer, Linear)
    options |= {"device": weight.device, "dtype": weight.dtype, "dim": -1 if linear else 1}
    options["per_position"] = linear if per_position is None else per_position
    graph = layer.graph if _follows_edges(layer, order) else None
    owa = OWA(weight.shape[1], features, order=order, graph=graph, **options)
    zeros = weight.new_zeros(len(weight), features, *weight.shape[2:])
    wider = in_layout(torch.cat([weight.detach(), zeros], dim=1), is_channels_last(weight))
    owner, name = _direction(layer) or (layer, "weight")
    setattr(owner, name, torch.nn.Parameter(wider, weight.requires_grad))
    setattr(layer, "in_features" if linear else "in_channels", owa.out_channels)
    attach(layer, owa.train(layer.training))
    if frozen:
        add_owa_weight(layer, zeros)


def attach(layer: Module, owa: OWA) -> None:
    layer.owa = owa
    layer.register_forward_pre_hook(append_averages, with_kwargs=True)
    layer.register_load_state_dict_pre_hook(match_owa_weight)


def inserted(layer: Any) -> OWA | None:
    return layer.owa if append_averages in layer._forward_pre_hooks.values() else None


def append_averages(
    layer: Any, arguments: Any, keywords: Any
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    if not arguments:
        keywords = dict(keywords)
        arguments = (keywords.pop(next(iter(keywords))),)
    x, *others = arguments
    axes = 4 if isinstance(layer, ReceptiveGraphConv2d) else _parameter(layer).ndim
    lone_sample = x.ndim == axes - 1 and not _on_graph(layer)  # torch's own layers allow it
    return (layer.owa(x[None])[0] if lone_sample else layer.owa(x), *others), keywords
