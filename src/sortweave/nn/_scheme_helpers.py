"""What a training loop does to all the schemes in a model."""

import torch
from torch.utils.hooks import RemovableHandle

from sortweave._arrays import Array
from sortweave._errors import UserValueError
from sortweave.nn._constraints import project, violates
from sortweave.nn._models import check_model
from sortweave.nn._receptive_graph_conv import ReceptiveGraphConv


def graph_layers(model: torch.nn.Module) -> list[ReceptiveGraphConv]:
    check_model(model)
    return [layer for layer in model.modules() if isinstance(layer, ReceptiveGraphConv)]


def scheme_owners(model: torch.nn.Module) -> dict[str, ReceptiveGraphConv]:
    """The first layer that uses each scheme, by its name."""
    owners: dict[torch.nn.Parameter, tuple[str, ReceptiveGraphConv]] = {}
    for name, layer in model.named_modules():
        if isinstance(layer, ReceptiveGraphConv):
            owners.setdefault(learned_part(layer), (name, layer))
    return dict(owners.values())


def learned_part(layer: ReceptiveGraphConv) -> torch.nn.Parameter:
    """The scheme, or the map that computes it from the edges' features."""
    return layer.scheme if layer._given_features is None else layer.scheme_map


def scheme_origin(layer: ReceptiveGraphConv) -> Array | None:
    """The numbers that a scheme starts from, or is computed from, if the user gave any."""
    return layer._given_features if layer._start is None else layer._start


def is_pruned(layer: ReceptiveGraphConv) -> bool:
    return layer._pruned


@torch.no_grad()
def constrain_(model: torch.nn.Module) -> None:
    """Project every scheme onto its layer's constraint now, as its next forward pass would."""
    for layer in graph_layers(model):
        if layer.constraint is None:
            continue
        check_plain_scheme(layer, "A constraint")
        # Dividing a frozen scheme again and again would let rounding move it.
        if layer.scheme.requires_grad or violates(layer.scheme, layer.constraint):
            layer.scheme.copy_(project(layer.scheme, layer.constraint))
        layer._settled = True


def attach_constraints(model: torch.nn.Module, optimizer: torch.optim.Optimizer) -> RemovableHandle:
    """Run `constrain_(model)` after each step of `optimizer`, until the handle is removed."""
    for layer in graph_layers(model):  # refuse now, not at the first step
        if layer.constraint is not None:
            check_plain_scheme(layer, "A constraint")
    while hasattr(optimizer, "optimizer"):  # the wrappers of Accelerate and Lightning call no hooks
        optimizer = optimizer.optimizer
    return optimizer.register_step_post_hook(lambda *_: constrain_(model))


def scheme_parameters(model: torch.nn.Module) -> list[torch.nn.Parameter]:
    """Every scheme once, frozen or not: for example, to keep them out of weight decay."""
    return list(dict.fromkeys(p for layer in graph_layers(model) for p in _behind_scheme(layer)))


def _behind_scheme(layer: ReceptiveGraphConv) -> list[torch.nn.Parameter]:
    """The scheme itself, or the parameters that it is computed from."""
    starts = ("scheme", "parametrizations.scheme.")
    return [p for name, p in layer.named_parameters() if name.startswith(starts)]


def check_free_scheme(layer: ReceptiveGraphConv, purpose: str) -> None:
    if layer._given_features is not None:
        raise UserValueError(
            f"{purpose} needs a free scheme; found one that is computed from edge_features. To "
            "drop edges, move the layer to a smaller graph with its with_graph method."
        )


def check_plain_scheme(layer: ReceptiveGraphConv, purpose: str) -> None:
    if "scheme" not in layer._parameters:
        raise UserValueError(
            f"{purpose} needs a scheme that is a parameter; found one that is computed, by "
            "torch.nn.utils.prune or parametrize. Make that permanent first, with prune.remove or "
            "remove_parametrizations."
        )


def freeze_schemes(model: torch.nn.Module) -> None:
    """Stop every scheme from learning, also under an optimiser that already holds it."""
    for scheme in scheme_parameters(model):
        scheme.requires_grad_(False)
        scheme.grad = None  # with a gradient, even of zero, Adam's momentum keeps moving it


def share_schemes(model: torch.nn.Module) -> None:
    """Give the layers on one graph one scheme, the first's. Call it before making the optimiser.

    Layers share if they have the same edges, kernel size and constraint, and are all frozen or all
    learning. Computed schemes stay apart.
    """
    schemes: dict[object, torch.nn.Parameter] = {}
    for layer in (layer for layer in graph_layers(model) if layer._given_features is None):
        check_plain_scheme(layer, "Sharing")
        own = layer.scheme
        kind = layer.graph, own.shape, own.dtype, own.device, own.requires_grad, layer.constraint
        layer.scheme = schemes.setdefault(kind, own)
