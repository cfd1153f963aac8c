"""One thread's share of the graph layer.

A few samples at a time are laid out as a row for each node. For a tile of targets, the scheme mixes
the neighbours' rows into K planes of `mixed[k][target, sample][p]`, which meet the weights while
they are still in cache. The backward pass mixes them again rather than storing them.
"""

from typing import NamedTuple

import numpy as np

from sortweave._ops._cpu._jit import Array, helper, kernel
from sortweave._ops._cpu._products import ADD, SET, accumulate, add_dots, copy, offsets, product
from sortweave._ops.graph_conv._numba_rows import Signals, load_rows, row_stride, store_rows

# With fewer input channels than this, a product along them would leave most lanes idle.
_FEW_CHANNELS = 8


class Layer(NamedTuple):
    starts: Array  # each target's first edge, and then the number of edges
    sources: Array
    scheme: Array
    picks: Array  # each edge's weight if the scheme is one-hot, or else empty
    kernel_size: int
    largest_degree: int
    samples: int  # at most this many in a row
    tile_rows: int


class Workspace(NamedTuple):
    """One thread's working memory."""

    x_rows: Array
    y_rows: Array
    grad_rows: Array  # empty if the input needs no gradient
    mixed: Array


class Tables(NamedTuple):
    """The offsets for a number of samples."""

    width: int  # of a source's row
    x_stride: int
    y_stride: int
    tile: int  # targets in a tile
    planes: Array  # of each k in `mixed`
    features: Array  # of each (k, p) in `mixed`
    mixed_rows: Array  # of each (target, sample) in a plane
    y_rows: Array  # of each (target, sample) in the targets' rows
    scheme_rows: Array  # of each edge of a target
    scheme_columns: Array
    neighbors: Array  # room for the offsets of one target's sources


@kernel
def one_hot_picks(scheme: Array, kernel_size: int) -> Array:
    picks = np.empty(len(scheme) // kernel_size, np.int64)
    for edge in range(len(picks)):
        row = scheme[edge * kernel_size :]
        used, pick = 0, 0
        for k in range(kernel_size):
            used += row[k] != 0
            pick += k * (row[k] != 0)
        if used != 1 or row[pick] != 1:
            return picks[:0]
        picks[edge] = pick
    return picks


@helper
def _nested_offsets(outer: Array, count: int, stride: int) -> Array:
    table = np.empty(len(outer) * count, np.int64)
    for index in range(len(table)):
        table[index] = outer[index // count] + index % count * stride
    return table


@helper
def _tables(layer: Layer, samples: int, in_channels: int, out_channels: int) -> Tables:
    tile = max(1, layer.tile_rows // samples)
    width, y_stride = samples * in_channels, row_stride(samples * out_channels)
    planes = offsets(layer.kernel_size, row_stride(tile * width))
    unit = np.int64(1)  # a literal would compile `offsets` a second time
    return Tables(
        width,
        row_stride(width),
        y_stride,
        tile,
        planes,
        _nested_offsets(planes, in_channels, unit),
        offsets(tile * samples, in_channels),
        _nested_offsets(offsets(tile, y_stride), samples, out_channels),
        offsets(layer.largest_degree, layer.kernel_size),
        offsets(layer.kernel_size, unit),
        offsets(layer.largest_degree, unit),
    )


@helper
def _neighbors(layer: Layer, at: Tables, target: int) -> Array:
    sources = layer.sources[layer.starts[target] : layer.starts[target + 1]]
    for index in range(len(sources)):
        at.neighbors[index] = sources[index] * at.x_stride
    return at.neighbors[: len(sources)]


@helper
def _clear(values: Array, count: int) -> None:
    for index in range(count):
        values[index] = 0


@helper
def _mix(layer: Layer, at: Tables, x_rows: Array, first: int, count: int, mixed: Array) -> None:
    for slot in range(count):
        edge, neighbors = layer.starts[first + slot], _neighbors(layer, at, first + slot)
        into = mixed[slot * at.width :]
        if len(layer.picks):
            for plane in at.planes:
                _clear(into[plane:], at.width)
            for index, neighbor in enumerate(neighbors):
                accumulate(
                    into[at.planes[layer.picks[edge + index]] :], x_rows[neighbor:], at.width
                )
        else:
            shares = layer.scheme[edge * layer.kernel_size :]
            product(
                into, at.planes, shares, at.scheme_columns, at.scheme_rows,
                x_rows, neighbors, at.width, SET,
            )  # fmt: skip


@kernel
def forward(
    layer: Layer,
    x: Signals,
    weight: Array,
    bias: Array,
    y: Signals,
    workspace: Workspace,
    first: int,
    end: int,
) -> None:
    """`weight` is laid out as (K, P, Q)."""
    x_rows, y_rows, _, mixed = workspace
    weight_rows = offsets(layer.kernel_size * x.channels, y.channels)
    for sample in range(first, end, layer.samples):
        samples = min(layer.samples, end - sample)
        at = _tables(layer, samples, x.channels, y.channels)
        load_rows(x_rows, at.x_stride, x, sample, samples)
        for target in range(0, y.nodes, at.tile):
            count = min(at.tile, y.nodes - target)
            _mix(layer, at, x_rows, target, count, mixed)
            outputs, rows = y_rows[target * at.y_stride :], at.y_rows[: count * samples]
            for row in rows:
                copy(outputs[row:], bias, y.channels)
            product(
                outputs, rows, mixed, at.mixed_rows, at.features,
                weight, weight_rows, y.channels, ADD,
            )  # fmt: skip
        store_rows(y_rows, at.y_stride, y, sample, samples)


@helper
def _unweight(
    at: Tables,
    grads: Array,
    rows: Array,
    weight: Array,
    mixed: Array,
    spare: Array,
    in_channels: int,
) -> None:
    """The gradient of `mixed`, from a tile's output gradients and weights laid out as (Q, K, P)."""
    features = len(at.features)
    out_channels = len(weight) // features
    columns, weight_rows = offsets(out_channels, np.int64(1)), offsets(out_channels, features)
    if in_channels >= _FEW_CHANNELS:
        for k, plane in enumerate(at.planes):
            product(
                mixed[plane:], at.mixed_rows[: len(rows)], grads, rows, columns,
                weight[k * in_channels :], weight_rows, in_channels, SET,
            )  # fmt: skip
        return
    product(
        spare, offsets(len(rows), features), grads, rows, columns,
        weight, weight_rows, features, SET,
    )  # fmt: skip
    for feature in range(features):
        to, source = mixed[at.features[feature] :: in_channels], spare[feature::features]
        for row in range(len(rows)):
            to[row] = source[row]


@helper
def _unmix(
    layer: Layer,
    at: Tables,
    target: int,
    grad_mixed: Array,
    x_rows: Array,
    grad_rows: Array,
    grad_scheme: Array,
) -> None:
    """Pass one target's part of the gradient of `mixed` on to its sources and its edges."""
    edge, neighbors = layer.starts[target], _neighbors(layer, at, target)
    first_share = edge * layer.kernel_size
    if len(grad_scheme):
        add_dots(
            grad_scheme[first_share:], at.scheme_rows, x_rows, neighbors,
            grad_mixed, at.planes, at.width,
        )  # fmt: skip
    if len(grad_rows) and len(layer.picks):
        for index, neighbor in enumerate(neighbors):
            accumulate(
                grad_rows[neighbor:], grad_mixed[at.planes[layer.picks[edge + index]] :], at.width
            )
    elif len(grad_rows):
        product(
            grad_rows, neighbors, layer.scheme[first_share:], at.scheme_rows, at.scheme_columns,
            grad_mixed, at.planes, at.width, ADD,
        )  # fmt: skip


@kernel
def backward(
    layer: Layer,
    x: Signals,
    weight: Array,
    grad: Signals,
    grad_x: Signals,
    grad_scheme: Array,
    grad_weight: Array,
    workspace: Workspace,
    first: int,
    end: int,
) -> None:
    """`weight` is laid out as (Q, K, P) and `grad_weight` as (K, P, Q). Empty ones are skipped."""
    x_rows, y_rows, grad_rows, mixed = workspace
    spare = np.empty(len(mixed) * (x.channels < _FEW_CHANNELS), weight.dtype)
    weight_rows = offsets(layer.kernel_size * x.channels, grad.channels)
    _clear(grad_scheme, len(grad_scheme))
    _clear(grad_weight, len(grad_weight))
    for sample in range(first, end, layer.samples):
        samples = min(layer.samples, end - sample)
        at = _tables(layer, samples, x.channels, grad.channels)
        load_rows(x_rows, at.x_stride, x, sample, samples)
        load_rows(y_rows, at.y_stride, grad, sample, samples)
        _clear(grad_rows, len(grad_rows))
        for target in range(0, grad.nodes, at.tile):
            count = min(at.tile, grad.nodes - target)
            grads, rows = y_rows[target * at.y_stride :], at.y_rows[: count * samples]
            if len(grad_weight):
                _mix(layer, at, x_rows, target, count, mixed)
                product(
                    grad_weight, weight_rows, mixed, at.features, at.mixed_rows,
                    grads, rows, grad.channels, ADD,
                )  # fmt: skip
            if len(grad_scheme) or len(grad_rows):
                _unweight(at, grads, rows, weight, mixed, spare, x.channels)
                for slot in range(count):
                    grad_mixed = mixed[slot * at.width :]
                    _unmix(layer, at, target + slot, grad_mixed, x_rows, grad_rows, grad_scheme)
        if len(grad_rows):
            store_rows(grad_rows, at.x_stride, grad_x, sample, samples)
