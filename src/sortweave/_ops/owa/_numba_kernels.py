"""One thread's share of the OWA layer. `operators` and its gradient are laid out as (rank, F).

Inner loops run along whatever is adjacent in memory: places, or for channels-last input, features
and channels.
"""

from typing import NamedTuple

import numpy as np

from sortweave._ops._cpu._jit import Array, helper, kernel
from sortweave._ops._cpu._products import ADD, SET, copy, offsets, product
from sortweave._ops._cpu._tile import PANEL_BYTES, TILE_ROWS, prefetch
from sortweave._ops._cpu._transpose import transpose
from sortweave._ops.owa._numba_scores import GIVEN, Scoring, rank, score_channels_last, score_planes

# The backward pass takes about this many values of a sample at a time, in the nearest cache.
_BLOCK_VALUES = 3072


class Sizes(NamedTuple):
    channels: int
    features: int
    size: int  # places in a channel
    copied: int  # channels that come before the averages in the output
    channels_last: int


class Tables(NamedTuple):
    """Offsets within one sample of the input, of the averages, and within the operators."""

    x_channels: Array
    x_places: Array
    y_features: Array
    y_places: Array
    ranks: Array
    features: Array


@helper
def _tables(sizes: Sizes) -> Tables:
    channels, features, size, copied, last = sizes
    return Tables(
        offsets(channels, 1 if last else size),
        offsets(size, channels if last else 1),
        offsets(features, 1 if last else size),
        offsets(size, copied + features if last else 1),
        offsets(channels, features),
        offsets(features, np.int64(1)),
    )


@helper
def _copy_places(to: Array, to_places: Array, source: Array, places: Array, count: int) -> None:
    for place in range(len(places)):
        copy(to[to_places[place] :], source[places[place] :], count)


@kernel
def forward(
    sizes: Sizes,
    scoring: Scoring,
    x: Array,
    operators: Array,
    rankings: Array,
    y: Array,
    first: int,
    end: int,
) -> None:
    channels, features, size, copied, channels_last = sizes
    at, scores, ordered = _tables(sizes), np.empty(channels, x.dtype), np.empty(channels, np.int64)
    for index in range(first, end):
        sample, out = x[index * channels * size :], y[index * (copied + features) * size :]
        ranking = rankings[index * channels : (index + 1) * channels]
        if channels_last:
            _copy_places(out, at.y_places, sample, at.x_places, copied)
            if scoring.order != GIVEN:
                score_channels_last(scoring, sample, size, scores)
                rank(scores, ranking)
            product(
                out[copied:], at.y_places, sample, at.x_places, ranking,
                operators, at.ranks, features, SET,
            )  # fmt: skip
            continue
        copy(out, sample, copied * size)
        if scoring.order != GIVEN:
            score_planes(scoring, sample, size, scores)
            rank(scores, ranking)
        for r in range(channels):
            ordered[r] = ranking[r] * size
        product(
            out[copied * size :], at.y_features, operators, at.features, at.ranks,
            sample, ordered, size, SET,
        )  # fmt: skip


@helper
def _backward_planes(
    sizes: Sizes, at: Tables, rank_rows: Array, sample: Array, operators: Array,
    grads: Array, out: Array, grad_operators: Array,
) -> None:  # fmt: skip
    channels, features, size, copied, _ = sizes
    averages = grads[copied * size :]
    by_place, places = np.empty(size * features, sample.dtype), offsets(size, features)
    transpose(by_place, features, averages, size, features, size)
    block = TILE_ROWS * max(1, _BLOCK_VALUES // (TILE_ROWS * size))
    for c in range(0, channels, block):
        planes, rows = at.x_channels[c : c + block], rank_rows[c : c + block]
        start, count = c * size, len(planes) * size
        # The product reads several short planes at once, which the processor does not foresee.
        for ahead in range(start, start + count, PANEL_BYTES // sample.itemsize):
            prefetch(sample, ahead)
        if len(out):
            copy(out[start:], grads[start:], count if copied else 0)
            product(
                out, planes, operators, rows, at.features, averages, at.y_features, size, copied > 0
            )
        product(grad_operators, rows, sample, planes, at.x_places, by_place, places, features, ADD)


@helper
def _backward_channels_last(
    sizes: Sizes, at: Tables, rank_rows: Array, sample: Array, operators: Array,
    grads: Array, out: Array, grad_operators: Array,
) -> None:  # fmt: skip
    channels, features, _, copied, _ = sizes
    averages = grads[copied:]
    if len(out):
        permuted, rows = np.empty(len(operators), sample.dtype), offsets(features, channels)
        for f in range(features):
            for c in range(channels):
                permuted[f * channels + c] = operators[rank_rows[c] + f]
        _copy_places(out, at.x_places, grads, at.y_places, copied)
        product(
            out,
            at.x_places,
            averages,
            at.y_places,
            at.features,
            permuted,
            rows,
            channels,
            copied > 0,
        )
    product(
        grad_operators, rank_rows, sample, at.x_channels, at.x_places,
        averages, at.y_places, features, ADD,
    )  # fmt: skip


@kernel
def backward(
    sizes: Sizes, x: Array, operators: Array, rankings: Array, grad: Array,
    grad_x: Array, grad_operators: Array, first: int, end: int,
) -> None:  # fmt: skip
    """An empty `grad_x` is skipped."""
    channels, features, size, copied, channels_last = sizes
    at, rank_rows = _tables(sizes), np.empty(channels, np.int64)
    for index in range(first, end):
        sample, out = x[index * channels * size :], grad_x[index * channels * size :]
        grads = grad[index * (copied + features) * size :]
        for r in range(channels):
            rank_rows[rankings[index * channels + r]] = r * features
        arguments = sizes, at, rank_rows, sample, operators, grads, out, grad_operators
        if channels_last:
            _backward_channels_last(*arguments)
        else:
            _backward_planes(*arguments)
