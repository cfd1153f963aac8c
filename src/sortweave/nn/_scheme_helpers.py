"""What a training loop does to all the schemes in a model."""

import torch
from torch.utils.hooks import RemovableHandle

from sortweave.nn._constraints import project, violates
from sortweave.nn._receptive_graph_conv import ReceptiveGraphConv


def graph_layers(model: torch.nn.Module) -> list[ReceptiveGraphConv]:
    if not isinstance(model, torch.nn.Module):
        raise TypeError(f"model must be a torch.nn.Module; found {type(model).__name__}.")
    return [layer for layer in model.modules() if isinstance(layer, ReceptiveGraphConv)]


def scheme_owners(model: torch.nn.Module) -> dict[str, ReceptiveGraphConv]:
    """By name, the first layer that uses each scheme."""
    owners: dict[torch.nn.Parameter, tuple[str, ReceptiveGraphConv]] = {}
    for name, layer in model.named_modules():
        if isinstance(layer, ReceptiveGraphConv):
            owners.setdefault(layer.scheme, (name, layer))
    return dict(owners.values())


@torch.no_grad()
def constrain_(model: torch.nn.Module) -> None:
    """Project every scheme onto its layer's constraint. Call it after `optimizer.step()`."""
    for layer in graph_layers(model):
        if layer.constraint is None:
            continue
        # Dividing a frozen scheme again and again would let rounding move it.
        if layer.scheme.requires_grad or violates(layer.scheme, layer.constraint):
            layer.scheme.copy_(project(layer.scheme, layer.constraint))


def attach_constraints(model: torch.nn.Module, optimizer: torch.optim.Optimizer) -> RemovableHandle:
    """Run `constrain_(model)` after each step of `optimizer`, until the handle is removed."""
    graph_layers(model)  # refuse a wrong argument now, not at the first step
    return optimizer.register_step_post_hook(lambda *_: constrain_(model))


def scheme_parameters(model: torch.nn.Module) -> list[torch.nn.Parameter]:
    """Every scheme once, frozen or not: for example, to keep them out of weight decay."""
    return list(dict.fromkeys(layer.scheme for layer in graph_layers(model)))


def freeze_schemes(model: torch.nn.Module) -> None:
    """Stop every scheme from learning, also under an optimiser that already holds it."""
    for scheme in scheme_parameters(model):
        scheme.requires_grad_(False)
        scheme.grad = None  # with a gradient, even of zero, Adam's momentum keeps moving it


def share_schemes(model: torch.nn.Module) -> None:
    """Give the layers on one graph one scheme, the first's. Call it before making the optimiser.

    Layers share if they have the same edges, kernel size and constraint, and are all frozen or all
    learning.
    """
    schemes: dict[object, torch.nn.Parameter] = {}
    for layer in graph_layers(model):
        own = layer.scheme
        kind = layer.graph, own.shape, own.dtype, own.device, own.requires_grad, layer.constraint
        layer.scheme = schemes.setdefault(kind, own)
