"""Scaling that belongs to a model, so that it is saved and moved with the weights."""

import torch
from torch import Tensor

from sortweave._errors import UserTypeError, UserValueError

MEAN, STD = "input_mean", "input_std"
TARGET_MEAN, TARGET_STD = "target_mean", "target_std"


def is_standardized(model: torch.nn.Module) -> bool:
    return _standardize in model._forward_pre_hooks.values()


def standardize_inputs(model: torch.nn.Module, mean: Tensor, std: Tensor) -> None:
    """Make `model(x)` start from `(x - mean) / std`, leaving its class and its keys as they are."""
    if not is_standardized(model):
        model.register_forward_pre_hook(_standardize)
    _register(model, {MEAN: mean, STD: std})


def is_rescaled(model: torch.nn.Module) -> bool:
    return _rescale in model._forward_hooks.values()


def rescale_outputs(model: torch.nn.Module, mean: Tensor, std: Tensor) -> None:
    """Make a model that learns standardised targets answer in their own units and shape."""
    if not is_rescaled(model):
        model.register_forward_hook(_rescale)
    _register(model, {TARGET_MEAN: mean, TARGET_STD: std})


def _register(model: torch.nn.Module, buffers: dict[str, Tensor]) -> None:
    for name, tensor in buffers.items():
        model.register_buffer(name, tensor.to(next(model.parameters(), tensor).device, copy=True))


def _rescale(model: torch.nn.Module, inputs: tuple[Tensor, ...], outputs: Tensor) -> Tensor:
    mean, std = model.get_buffer(TARGET_MEAN), model.get_buffer(TARGET_STD)
    return outputs.to(mean.dtype).reshape(-1, *mean.shape) * std + mean


def _standardize(model: torch.nn.Module, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    mean, std = model.get_buffer(MEAN), model.get_buffer(STD)
    if not inputs:
        raise UserTypeError("This model scales its input, which must come by position: model(x).")
    x, *others = inputs
    # Broadcasting would quietly give a wrong input the right number of channels or nodes.
    if x.ndim != mean.ndim + 1 or any(
        size not in (1, found) for size, found in zip(mean.shape, x.shape[1:], strict=True)
    ):
        sizes = [str(len(mean)), *("any" if n == 1 else str(n) for n in mean.shape[1:])]
        raise UserValueError(
            f"This model expects input of shape (batch, {', '.join(sizes)}); "
            f"found {tuple(x.shape)}."
        )
    return ((x - mean) / std, *others)
