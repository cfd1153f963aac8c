"""Checks on the tensors that both layers receive."""

from torch import Tensor

from sortweave._errors import UserTypeError, UserValueError


def check_input(x: Tensor, weight: Tensor) -> None:
    if not isinstance(x, Tensor):
        raise UserTypeError(
            f"The input must be a tensor; found {type(x).__name__}. Use torch.as_tensor(x)."
        )
    if not x.is_floating_point():
        raise UserTypeError(f"The input must be floating point; found {x.dtype}. Use x.float().")
    if x.device != weight.device:
        raise UserValueError(
            f"The input must be on the weights' device, {weight.device}; found {x.device}. "
            "Move one of them with .to(device)."
        )
