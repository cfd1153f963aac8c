"""Work through the targets in cache-sized tiles, in the cheapest order for the shape."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn.functional import pad

from sortweave._ops._layout import empty_in_layout, in_layout, is_channels_last
from sortweave._ops._precision import at_least_float32
from sortweave._ops.graph_conv._contractions import (
    Contraction,
    MixSignals,
    MixWeights,
)
from sortweave._ops.graph_conv._edges import Edges, Neighborhoods
from sortweave._ops.graph_conv._gradients import Gradients, Needs

# Values in a tile's largest temporary. An accelerator wants few launches, not small tiles.
_CPU_TILE = 2**20
_ACCELERATOR_TILE = 2**25
# Mixing by the scheme is a thin product, which runs at about half the speed of a square one.
_THIN_PRODUCT_COST = 2


def _tile_values(x: Tensor) -> int:
    return _CPU_TILE if x.device.type == "cpu" else _ACCELERATOR_TILE


def _contraction(x: Tensor, edges: Edges, scheme: Tensor, weight: Tensor) -> Contraction:
    """The order of the products, chosen by the shapes alone. Reading the scheme's values would wait
    for the device."""
    batch = len(x)
    out_channels, in_channels, kernel_size = weight.shape
    # Multiplications for each input channel.
    per_target = _THIN_PRODUCT_COST * len(scheme) + edges.num_targets * out_channels
    mix_signals = batch * kernel_size * per_target
    mix_weights = len(scheme) * out_channels * (_THIN_PRODUCT_COST * kernel_size + batch)
    # A target is never split, so a hub would need all its edges' matrices at once.
    fits = edges.largest_degree * in_channels * out_channels <= _tile_values(x)
    return (MixWeights if fits and mix_weights < mix_signals else MixSignals)(weight, batch)


def _tiles(
    edges: Edges, contraction: Contraction, rows: Tensor, scheme: Tensor
) -> Iterator[tuple[Neighborhoods, Tensor, Tensor]]:
    """Each tile with its neighbours' values (n, D, B * P) and its part of the scheme."""
    threads, scheme = torch.get_num_threads(), pad(scheme, (0, 0, 0, 1))
    for group in edges.by_degree:
        size = max(1, _tile_values(rows) // contraction.values_per_target(group.degree))
        if size > threads:  # a batched product gives each thread whole targets
            size -= size % threads
        for tile in group.split(size):
            neighbors = rows.index_select(0, tile.sources.flatten())
            shares = scheme.index_select(0, tile.edges.flatten())
            yield (
                tile,
                neighbors.unflatten(0, tile.sources.shape),
                shares.view(*tile.edges.shape, scheme.shape[1]),
            )


def _node_rows(x: Tensor, axes: tuple[int, int, int]) -> Tensor:
    """One contiguous row for each node, and then a row of zeros."""
    laid_out = x.permute(axes)
    rows = x.new_empty(len(laid_out) + 1, *laid_out.shape[1:])
    rows[:-1] = laid_out
    rows[-1] = 0
    return rows.flatten(1)


def _restore(flat: Tensor, shape: tuple[int, ...], axes: tuple[int, int, int]) -> Tensor:
    """Undo `tensor.permute(axes).flatten(1)` for a tensor of this shape."""
    return flat.view([shape[axis] for axis in axes]).movedim((0, 1, 2), axes)


def forward(x: Tensor, edges: Edges, scheme: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    contraction = _contraction(x, edges, scheme, weight)
    rows = _node_rows(x, contraction.signal_axes)
    y = x.new_empty(edges.num_targets, len(x) * len(weight))
    for tile, neighbors, shares in _tiles(edges, contraction, rows, scheme):
        y.index_copy_(0, tile.targets, contraction.forward(neighbors, shares))
    shape = len(x), len(weight), edges.num_targets
    result = empty_in_layout(x, shape, is_channels_last(x))
    return torch.add(_restore(y, shape, contraction.signal_axes), bias[:, None], out=result)


def backward(
    x: Tensor, edges: Edges, scheme: Tensor, weight: Tensor, grad: Tensor, needs: Needs
) -> Gradients:
    contraction = _contraction(x, edges, scheme, weight)
    rows = _node_rows(x, contraction.signal_axes)
    grad = _node_rows(grad, contraction.signal_axes)
    wide = at_least_float32(x.dtype)
    grad_rows = torch.zeros_like(rows, dtype=wide)
    grad_scheme = scheme.new_empty(len(scheme) + 1, scheme.shape[1])  # the last for padding
    grad_weight = torch.zeros_like(contraction.weight, dtype=wide)
    for tile, neighbors, shares in _tiles(edges, contraction, rows, scheme):
        of_neighbors, of_shares, of_weight = contraction.backward(
            neighbors, shares, grad.index_select(0, tile.targets), needs
        )
        if of_neighbors is not None:
            grad_rows.index_add_(0, tile.sources.flatten(), of_neighbors.flatten(0, 1).to(wide))
        if of_shares is not None:
            grad_scheme.index_copy_(0, tile.edges.flatten(), of_shares.flatten(0, 1))
        if of_weight is not None:
            grad_weight += of_weight
    grad_x = _restore(grad_rows[:-1], x.shape, contraction.signal_axes)
    return (
        in_layout(grad_x, is_channels_last(x)) if needs.x else None,
        grad_scheme[:-1] if needs.scheme else None,
        _restore(grad_weight, weight.shape, contraction.weight_axes) if needs.weight else None,
    )
