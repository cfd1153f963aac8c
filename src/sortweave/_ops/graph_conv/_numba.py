"""The fused CPU backend: each thread takes its own samples through the whole layer.

Threads share nothing that they write. Each sums its own gradients for the scheme and the weights,
and those are added in a fixed order, so results repeat.
"""

import math

from torch import Tensor

from sortweave._ops._cpu._jit import flat
from sortweave._ops._cpu._memory import empty
from sortweave._ops._cpu._threads import run_each, split_batch
from sortweave._ops._layout import in_layout, is_channels_last
from sortweave._ops.graph_conv import _numba_kernels as kernels
from sortweave._ops.graph_conv._edges import Edges
from sortweave._ops.graph_conv._gradients import Gradients, Needs
from sortweave._ops.graph_conv._kernels import samples_in
from sortweave._ops.graph_conv._numba_kernels import Layer, Workspace
from sortweave._ops.graph_conv._numba_rows import Signals, row_stride

# A node's row holds several samples, for long inner loops; all the rows should stay in cache.
_LONGEST_ROW = 512
_SHORTEST_ROW = 32
_ROW_VALUES = 2**20
# On a graph too large for that, each pass over the scheme should still serve a few samples.
_FEWEST_SAMPLES = 4
# Pairs of a target and a sample that are mixed before one product with the weights.
_TILE_ROWS = 48


def _signals(x: Tensor) -> Signals:
    last = is_channels_last(x)
    return Signals(
        flat(in_layout(x, last)), x.shape[1], math.prod(x.shape[2:-1]), x.shape[-1], last
    )


def _layer(edges: Edges, scheme: Tensor, weight: Tensor, parts: list[tuple[int, int]]) -> Layer:
    out_channels, in_channels, kernel_size = weight.shape
    per_sample = max(edges.num_sources * in_channels, edges.num_targets * out_channels)
    samples = min(_LONGEST_ROW // in_channels, _ROW_VALUES // per_sample)
    samples = max(samples, _SHORTEST_ROW // in_channels, _FEWEST_SAMPLES)
    samples = 1 << (samples - 1).bit_length()  # a power of two fills whole vectors
    values = flat(scheme.contiguous())
    return Layer(
        starts=flat(edges.starts),
        sources=flat(edges.sources),
        scheme=values,
        picks=kernels.one_hot_picks(values, kernel_size),
        kernel_size=kernel_size,
        largest_degree=edges.largest_degree,
        samples=min(samples, max(end - first for first, end in parts)),
        tile_rows=_TILE_ROWS,
    )


def _workspace(layer: Layer, edges: Edges, weight: Tensor, for_grad_x: bool) -> Workspace:
    out_channels, in_channels, kernel_size = weight.shape
    x_size = edges.num_sources * row_stride(layer.samples * in_channels)
    y_size = edges.num_targets * row_stride(layer.samples * out_channels)
    mixed_size = kernel_size * row_stride(max(layer.tile_rows, layer.samples) * in_channels)
    sizes = x_size, y_size, x_size * for_grad_x, mixed_size
    return Workspace(*(flat(empty(weight, [size])) for size in sizes))


def forward(x: Tensor, edges: Edges, scheme: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    parts = split_batch(samples_in(x))
    layer = _layer(edges, scheme, weight, parts)
    y = empty(x, (len(x), len(weight), *x.shape[2:-1], edges.num_targets), is_channels_last(x))
    matrix = flat(weight.permute(2, 1, 0).contiguous())
    shared = layer, _signals(x), matrix, flat(bias.contiguous()), _signals(y)
    run_each(
        kernels.forward, [(*shared, _workspace(layer, edges, weight, False), *p) for p in parts]
    )
    return y


def backward(
    x: Tensor, edges: Edges, scheme: Tensor, weight: Tensor, grad: Tensor, needs: Needs
) -> Gradients:
    parts = split_batch(samples_in(x))
    layer = _layer(edges, scheme, weight, parts)
    # A gradient that is not needed is an empty array, which the kernel passes over.
    grad_x = empty(x, (len(x) * needs.x, *x.shape[1:]), is_channels_last(x))
    grad_schemes = [empty(x, [scheme.numel() * needs.scheme]) for _ in parts]
    grad_weights = [empty(x, [weight.numel() * needs.weight]) for _ in parts]
    matrix = flat(weight.permute(0, 2, 1).contiguous())
    shared = layer, _signals(x), matrix, _signals(grad), _signals(grad_x)
    calls = [
        (
            *shared,
            flat(of_scheme),
            flat(of_weight),
            _workspace(layer, edges, weight, needs.x),
            *part,
        )
        for of_scheme, of_weight, part in zip(grad_schemes, grad_weights, parts, strict=True)
    ]
    run_each(kernels.backward, calls)
    return (
        grad_x if needs.x else None,
        _total(grad_schemes).view(scheme.shape) if needs.scheme else None,
        _total(grad_weights).view(weight.shape[::-1]).permute(2, 1, 0) if needs.weight else None,
    )


def _total(parts: list[Tensor]) -> Tensor:
    for part in parts[1:]:
        parts[0] += part
    return parts[0]
