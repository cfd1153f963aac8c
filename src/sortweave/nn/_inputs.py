"""Checks on the tensors that both layers receive."""

from torch import Tensor


def check_input(x: Tensor, weight: Tensor) -> None:
    if not isinstance(x, Tensor):
        raise TypeError(
            f"The input must be a tensor; found {type(x).__name__}. Use torch.as_tensor(x)."
        )
    if not x.is_floating_point():
        raise TypeError(f"The input must be floating point; found {x.dtype}. Use x.float().")
    if x.device != weight.device:
        raise ValueError(
            f"The input must be on the weights' device, {weight.device}; found {x.device}. "
            "Move one of them with .to(device)."
        )
