"""The CUDA backend: Triton mixes neighbours by the scheme, and cuBLAS applies the weights.

The input's gradient is the same layer run on the reversed graph, so nothing is ever scattered.
"""

from typing import Any

import torch
import triton
from torch import Tensor

from sortweave._ops._gpu import block_size, on_device_of, precision
from sortweave._ops._layout import empty_in_layout, in_layout, is_channels_last
from sortweave._ops.graph_conv import _triton_kernels as kernels
from sortweave._ops.graph_conv._edges import Edges
from sortweave._ops.graph_conv._gradients import Gradients, Needs

# Mixed values held at once, which bounds the memory that the layer adds.
_TILE_VALUES = 2**26


def _sweep(
    x: Tensor, edges: Edges, scheme: Tensor, weight: Tensor, grad: Tensor | None, needs: Needs
) -> Gradients:
    """The layer's output (as `needs.x`), and its parameters' gradients for the output's `grad`."""
    batch, (out_channels, in_channels, kernel_size) = len(x), weight.shape
    rows, scheme = x.permute(2, 0, 1).contiguous(), scheme.contiguous()
    matrix = weight.permute(0, 2, 1).reshape(out_channels, -1)
    width = batch * in_channels
    blocks: dict[str, Any] = {
        "EDGES": block_size(len(scheme) // edges.num_targets + 1, 32),
        "WEIGHTS": block_size(kernel_size, 32),
        "COLUMNS": block_size(width, 128),
        "PRECISION": precision(x),
    }
    tile = min(edges.num_targets, max(1, _TILE_VALUES // (width * kernel_size)))
    buffer = x.new_empty(tile * batch, kernel_size * in_channels)
    y = x.new_empty(edges.num_targets * needs.x, batch, out_channels)
    grad_scheme = torch.empty_like(scheme) if needs.scheme else None
    grad_matrix = torch.zeros_like(matrix, dtype=torch.float32)

    def launch(kernel: Any, programs: int, per_edge: Tensor, first: int) -> None:
        grid = programs, triton.cdiv(kernel_size, blocks["WEIGHTS"])
        sizes = first, width, in_channels, kernel_size
        with on_device_of(x):
            kernel[grid](rows, edges.starts, edges.sources, per_edge, buffer, *sizes, **blocks)

    for first in range(0, edges.num_targets, tile):
        count = min(tile, edges.num_targets - first)
        mixed = buffer[: count * batch]
        if needs.x or needs.weight:
            launch(kernels.mix, count * triton.cdiv(width, blocks["COLUMNS"]), scheme, first)
        if needs.x:
            torch.mm(mixed, matrix.T, out=y[first : first + count].flatten(0, 1))
        if grad is None:
            continue
        grads = grad[:, :, first : first + count].permute(2, 0, 1).reshape(-1, out_channels)
        if needs.weight:
            grad_matrix += grads.T @ mixed
        if grad_scheme is not None:
            torch.mm(grads, matrix, out=mixed)
            launch(kernels.scheme_gradient, count, grad_scheme, first)
    grad_weight = grad_matrix.view(out_channels, kernel_size, in_channels).mT
    return (
        y.permute(1, 2, 0) if needs.x else None,
        grad_scheme,
        grad_weight if needs.weight else None,
    )


def forward(x: Tensor, edges: Edges, scheme: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    y, _, _ = _sweep(x, edges, scheme, weight, None, Needs(x=True, scheme=False, weight=False))
    assert y is not None
    return torch.add(y, bias[:, None], out=empty_in_layout(x, y.shape, is_channels_last(x)))


def backward(
    x: Tensor, edges: Edges, scheme: Tensor, weight: Tensor, grad: Tensor, needs: Needs
) -> Gradients:
    if not needs.x:
        return _sweep(x, edges, scheme, weight, grad, needs)
    backwards, order, undo = edges.reversed
    grad_x, grad_scheme, grad_weight = _sweep(
        grad, backwards, scheme[order], weight.transpose(0, 1), x, needs
    )
    return (
        None if grad_x is None else in_layout(grad_x, is_channels_last(x)),
        None if grad_scheme is None else grad_scheme[undo],
        None if grad_weight is None else grad_weight.transpose(0, 1),
    )
