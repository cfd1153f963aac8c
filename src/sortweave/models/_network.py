"""What the built-in networks have in common."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from sortweave._checks import check_int
from sortweave._errors import UserTypeError, UserValueError


class Network(torch.nn.Module):
    """A classifier that remembers its arguments, so that a saved copy can be rebuilt."""

    def __init__(self, input_shape: Sequence[int], classes: int, **options: Any) -> None:
        super().__init__()
        if not isinstance(input_shape, Sequence) or len(input_shape) < 2:
            raise UserValueError(
                "input_shape must be the shape of one sample, channels first, such as (1, 28, 28); "
                f"found {input_shape!r}."
            )
        self.input_shape = tuple(check_int("Each size in input_shape", n) for n in input_shape)
        self.classes = check_int("classes", classes)
        self._arguments = {"input_shape": self.input_shape, "classes": self.classes, **options}

    def _image_shape(self, purpose: str) -> tuple[int, int, int]:
        if len(self.input_shape) != 3:
            raise UserValueError(
                f"{purpose} needs images, of shape (channels, height, width); found samples of "
                f"shape {self.input_shape}. Grey images need a channel axis of size 1."
            )
        channels, height, width = self.input_shape
        return channels, height, width

    def _check_input(self, x: Tensor) -> None:
        if x.shape[1:] != self.input_shape:
            expected = ", ".join(map(str, self.input_shape))
            raise UserValueError(
                f"This {type(self).__name__} expects input of shape (batch, {expected}); "
                f"found {tuple(x.shape)}."
            )


def arguments_of(network: Network) -> dict[str, Any]:
    return network._arguments


def check_widths(widths: Sequence[int]) -> list[int]:
    if isinstance(widths, str) or not isinstance(widths, Sequence) or not widths:
        raise UserTypeError(f"widths must be a list such as [16, 32, 64]; found {widths!r}.")
    return [check_int("Each of widths", width) for width in widths]


def for_each_stage(
    name: str, given: int | Sequence[int], stages: int, minimum: int = 1
) -> list[int]:
    """A number for each stage, from a list or from one for all."""
    values = list(given) if isinstance(given, Sequence) else [given] * stages
    if len(values) != stages:
        raise UserValueError(
            f"{name} must be one number, or one for each of the {stages} widths; found {given!r}."
        )
    return [check_int(name, value, minimum) for value in values]
