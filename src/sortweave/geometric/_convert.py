"""Converting a PyTorch Geometric model's layers in place."""

import sys
from typing import TypeVar

import torch

from sortweave._errors import UserTypeError
from sortweave._notes import notify

Model = TypeVar("Model", bound=torch.nn.Module)


def convert(model: Model) -> Model:
    """Make PyTorch Geometric's `NNConv`, `GMMConv`, `FeaStConv` and `RGCNConv` run on our kernels.

    Each such layer becomes an instance of a subclass, in place, wherever it stands in the model.
    Its parameters, hooks and `state_dict` stay as they are, so optimisers and checkpoints keep
    working. Outputs and gradients are the same, up to rounding. On a call that it cannot take or
    would not speed up, it runs PyTorch Geometric's own code.

    A warning names each layer that cannot be converted exactly, and says why.

    Args:
        model: A model, or one layer. It is returned.
    """
    if not isinstance(model, torch.nn.Module):
        raise UserTypeError(
            f"model must be a torch.nn.Module; found {type(model).__name__}. Pass the model or one "
            "of its layers."
        )
    outcomes = _convert_layers(model) if "torch_geometric" in sys.modules else {}
    if not outcomes:
        notify(
            f"This {type(model).__name__} has no NNConv, GMMConv, FeaStConv or RGCNConv, so "
            "convert changed nothing."
        )
    if left := [f"{name}, because {why}" for name, why in outcomes.items() if why]:
        notify(f"convert left these layers as they are: {'; '.join(left)}.")
    return model


def _convert_layers(model: torch.nn.Module) -> dict[str, str | None]:
    """For each layer of the four kinds, why it was left, or None if it is converted."""
    from sortweave.geometric._pyg import REPLACEMENTS

    outcomes: dict[str, str | None] = {}
    why: str | None
    for name, layer in model.named_modules():
        for original, replacement in REPLACEMENTS.items():
            if not isinstance(layer, original):
                continue
            if type(layer) not in (original, replacement):
                why = f"it is a subclass of {original.__name__}, and may compute something else"
            elif (why := replacement.obstacle(layer)) is None:
                layer.__class__ = replacement
            kind = type(layer).__name__
            outcomes[f"{name!r} ({kind})" if name else f"the {kind}"] = why
    return outcomes
