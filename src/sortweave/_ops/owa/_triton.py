"""The CUDA backend: kernels read the channels in ranked order, so nothing is sorted in memory."""

import math
from typing import Any

import torch
import triton
from torch import Tensor

from sortweave._ops._gpu import block_size, on_device_of, precision
from sortweave._ops._layout import empty_in_layout, flatten_space, is_channels_last
from sortweave._ops.owa import _triton_kernels as kernels
from sortweave._ops.owa._scores import Order


def scores_by_itself(x: Tensor, order: Order) -> bool:
    return False


def _launch(
    kernel: Any, axes: tuple[str, str], x: Tensor, y: Tensor, weights: Tensor, ranking: Tensor
) -> None:
    """Run one program for each sample and each block along the two axes."""
    channels, features, size = x.shape[1], weights.shape[-2], math.prod(x.shape[2:])
    counts = {"RANKS": channels, "FEATURES": features, "PLACES": size}
    largest = {"RANKS": 32, "FEATURES": 32, "PLACES": 128}
    blocks = {axis: block_size(count, largest[axis]) for axis, count in counts.items()}
    first, second = (triton.cdiv(counts[axis], blocks[axis]) for axis in axes)
    x, y = flatten_space(x), flatten_space(y)
    tensors = x, x.stride(), y, y.stride(), weights.contiguous(), ranking.contiguous()
    sizes = channels, features, size, y.shape[1] - features
    with on_device_of(x):
        kernel[len(x) * first, second](*tensors, *sizes, **blocks, PRECISION=precision(x))


def forward(x: Tensor, operators: Tensor, ranking: Tensor, concat: bool) -> tuple[Tensor, Tensor]:
    shape = len(x), x.shape[1] * concat + len(operators), *x.shape[2:]
    y = empty_in_layout(x, shape, is_channels_last(x))
    _launch(kernels.mix, ("PLACES", "FEATURES"), x, y, operators, ranking)
    return y, ranking


def backward(
    x: Tensor, operators: Tensor, ranking: Tensor, grad: Tensor, needs_x: bool
) -> tuple[Tensor | None, Tensor]:
    grad_x = None
    if needs_x:
        grad_x = empty_in_layout(x, x.shape, is_channels_last(x))
        _launch(kernels.input_gradient, ("PLACES", "RANKS"), grad_x, grad, operators, ranking)
    by_sample = x.new_empty(len(x), *operators.shape, dtype=torch.float32)
    _launch(kernels.operator_gradients, ("RANKS", "FEATURES"), x, grad, by_sample, ranking)
    return grad_x, by_sample.sum(0)
