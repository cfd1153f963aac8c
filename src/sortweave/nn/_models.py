"""What any function of a whole model needs."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from torch import Tensor
from torch.nn import Module

from sortweave._errors import UserTypeError

Model = TypeVar("Model", bound=Module)


def check_model(model: object) -> None:
    if not isinstance(model, Module):
        raise UserTypeError(f"model must be a torch.nn.Module; found {type(model).__name__}.")


def copy_of(model: Model) -> Model:
    # Pruning and the older weight norm keep a computed tensor, which deepcopy refuses.
    computed = {
        id(value): value.detach().clone()
        for module in model.modules()
        for value in vars(module).values()
        if isinstance(value, Tensor) and not value.is_leaf
    }
    return copy.deepcopy(model, computed)


@contextmanager
def uncompiled(model: Module) -> Iterator[Module]:
    """The model without the wrappers of `torch.compile`, which rename its keys."""
    check_model(model)
    wrapped = [
        (parent, name, child)
        for parent in model.modules()
        for name, child in parent._modules.items()
        if hasattr(child, "_orig_mod")
    ]
    try:
        for parent, name, child in wrapped:
            parent._modules[name] = getattr(child, "_orig_mod", child)
        yield getattr(model, "_orig_mod", model)
    finally:
        for parent, name, child in wrapped:
            parent._modules[name] = child
