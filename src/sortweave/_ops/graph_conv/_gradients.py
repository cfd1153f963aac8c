"""What a backend's backward pass is asked for, and what it returns."""

from typing import NamedTuple

from torch import Tensor


class Needs(NamedTuple):
    x: bool
    scheme: bool
    weight: bool


Gradients = tuple[Tensor | None, Tensor | None, Tensor | None]
