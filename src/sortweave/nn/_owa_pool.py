"""Pooling by ordered weighted averages."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from sortweave._checks import check_choice, check_flag, check_int
from sortweave._errors import UserValueError
from sortweave._ops import owa_pool as ops
from sortweave.nn._inputs import check_input
from sortweave.nn._operator_init import Init
from sortweave.nn._operator_module import OperatorModule

Size = int | Sequence[int]


class OWAPool2d(OperatorModule):
    """Pool each window by learned weights on its sorted values.

        y[b, c, i, j] = sum over r of w[c, r] * (the r-th largest value in that window)

    where `w = relu(weight) / relu(weight).sum(1)`. With "max" it is `MaxPool2d`, and with "mean"
    it is `AvgPool2d(count_include_pad=False)`. Padding is never counted as a value: a window with
    fewer values shares the same weights out among those.

    Args:
        kernel_size, stride, padding, ceil_mode: As for `torch.nn.MaxPool2d`.
        channels: Give each of this many channels its own operator. By default they share one.
        init, init_scale, learn_operators: As for `OWA`.
        backend: "auto", "numba" (CPU), "torch" or "reference".

    Shapes:
        (B, C, H, W) to (B, C, H', W'), or both without B. `weight` is (1 or C, window size).
    """

    def __init__(
        self,
        kernel_size: Size,
        stride: Size | None = None,
        padding: Size = 0,
        *,
        ceil_mode: bool = False,
        channels: int | None = None,
        init: Init = "mean",
        init_scale: float = 1.0,
        learn_operators: bool = True,
        backend: str = "auto",
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        super().__init__()
        check_choice("backend", backend, ops.POOL_BACKENDS)
        windows = _windows(kernel_size, stride, padding, ceil_mode)
        self.kernel_size, self.stride, self.padding, self.ceil_mode = windows
        self.channels, self.backend = channels, backend
        shape = (_rows(channels), math.prod(self.kernel_size))
        self._make_operators(
            shape,
            init=init,
            init_scale=init_scale,
            learn_operators=learn_operators,
            device=device,
            dtype=dtype,
        )

    def forward(self, x: Tensor) -> Tensor:
        geometry = (self.kernel_size, self.stride, self.padding)
        return owa_pool2d(x, self.weight, *geometry, ceil_mode=self.ceil_mode, backend=self.backend)

    def extra_repr(self) -> str:
        text = f"kernel_size={self.kernel_size}, stride={self.stride}, padding={self.padding}"
        for name, default in [("ceil_mode", False), ("channels", None), ("backend", "auto")]:
            if getattr(self, name) != default:
                text += f", {name}={getattr(self, name)!r}"
        return text + self._operator_repr("mean")


class GlobalOWAPool(OperatorModule):
    """Pool each whole channel by learned weights on its sorted values.

        y[b, c] = sum over r of w[c, r] * (the r-th largest value of that channel)

    With "max" and "mean" it is adaptive max and average pooling to a size of 1. It serves
    sequences, images, volumes and signals on a graph.

    Args:
        size: The values in a channel, or its shape. Smaller inputs share the same weights out
            among their values; larger ones are refused.
        channels: Give each of this many channels its own operator. By default they share one.
        init, init_scale, learn_operators: As for `OWA`.

    Shapes:
        (B, C, *spatial) to (B, C, 1, ...), with as many axes. `weight` is (1 or C, size).
    """

    def __init__(
        self,
        size: Size,
        *,
        channels: int | None = None,
        init: Init = "mean",
        init_scale: float = 1.0,
        learn_operators: bool = True,
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        super().__init__()
        sides = size if isinstance(size, Sequence) else [size]
        self.size, self.channels = math.prod(check_int("size", side) for side in sides), channels
        shape = (_rows(channels), self.size)
        self._make_operators(
            shape,
            init=init,
            init_scale=init_scale,
            learn_operators=learn_operators,
            device=device,
            dtype=dtype,
        )

    def forward(self, x: Tensor) -> Tensor:
        return global_owa_pool(x, self.weight)

    def extra_repr(self) -> str:
        channels = "" if self.channels is None else f", channels={self.channels}"
        return f"{self.size}{channels}{self._operator_repr('mean')}"


def owa_pool2d(
    x: Tensor,
    weight: Tensor,
    kernel_size: Size,
    stride: Size | None = None,
    padding: Size = 0,
    *,
    ceil_mode: bool = False,
    backend: str = "auto",
) -> Tensor:
    """What `OWAPool2d` computes, for raw weights of shape (1 or channels, window size)."""
    check_choice("backend", backend, ops.POOL_BACKENDS)
    check_input(x, weight)
    windows = _windows(kernel_size, stride, padding, ceil_mode)
    if x.ndim not in (3, 4) or 0 in x.shape[-2:]:
        raise UserValueError(
            "OWAPool2d expects input of shape (batch, channels, height, width); "
            f"found {tuple(x.shape)}."
        )
    images = x if x.ndim == 4 else x[None]
    _check_rows(images, weight)
    if weight.shape[1] != (size := windows.kernel_size[0] * windows.kernel_size[1]):
        raise UserValueError(
            f"weight must have a column for each of a window's {size} values; "
            f"found {weight.shape[1]}."
        )
    y = ops.pool(images, weight, windows, backend)
    return y if x.ndim == 4 else y[0]


def global_owa_pool(x: Tensor, weight: Tensor) -> Tensor:
    """What `GlobalOWAPool` computes, for raw weights of shape (1 or channels, size)."""
    check_input(x, weight)
    if x.ndim < 3 or 0 in x.shape[2:]:
        raise UserValueError(
            "GlobalOWAPool expects input of shape (batch, channels, *spatial); "
            f"found {tuple(x.shape)}."
        )
    _check_rows(x, weight)
    if (values := math.prod(x.shape[2:])) > weight.shape[1]:
        raise UserValueError(
            f"This GlobalOWAPool takes up to {weight.shape[1]} values a channel; found {values}, "
            f"in input of shape {tuple(x.shape)}. Build it with the size of your largest input."
        )
    return ops.global_pool(x, weight).reshape(*x.shape[:2], *[1] * (x.ndim - 2))


def _rows(channels: int | None) -> int:
    return 1 if channels is None else check_int("channels", channels)


def _check_rows(x: Tensor, weight: Tensor) -> None:
    if weight.ndim != 2:
        raise UserValueError(
            f"weight must have shape (1 or channels, ranks); found {tuple(weight.shape)}."
        )
    if weight.shape[0] != 1 and weight.shape[0] != x.shape[1]:
        raise UserValueError(
            f"This pooling has an operator for each of {weight.shape[0]} channels; "
            f"found {x.shape[1]} in the input."
        )


def _windows(kernel_size: Size, stride: Size | None, padding: Size, ceil_mode: bool) -> ops.Windows:
    check_flag("ceil_mode", ceil_mode)
    kernel, margin = _pair("kernel_size", kernel_size, 1), _pair("padding", padding, 0)
    if 2 * margin[0] > kernel[0] or 2 * margin[1] > kernel[1]:
        raise UserValueError(
            f"padding must be at most half of kernel_size, {kernel}; found {padding}."
        )
    steps = kernel if stride is None else _pair("stride", stride, 1)
    return ops.Windows(kernel, steps, margin, bool(ceil_mode))


def _pair(name: str, value: Size, minimum: int) -> tuple[int, int]:
    values = value if isinstance(value, list | tuple) else (value, value)
    if len(values) != 2:
        raise UserValueError(f"{name} must be one number or two; found {value!r}.")
    return check_int(name, values[0], minimum), check_int(name, values[1], minimum)
