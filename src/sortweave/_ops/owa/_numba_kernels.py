"""One thread's share of the OWA layer. `operators` and its gradient are laid out as (rank, F)."""

from typing import NamedTuple

import numpy as np

from sortweave._ops._cpu._jit import Array, helper, kernel
from sortweave._ops._cpu._products import ADD, SET, copy, offsets, product
from sortweave._ops._cpu._tile import TILE_ROWS
from sortweave._ops.owa._numba_scores import GIVEN, Scoring, rank, score_channels_last, score_planes


class Sizes(NamedTuple):
    channels: int
    features: int
    size: int  # values in a channel
    copied: int  # channels that come before the averages in the output
    channels_last: int


@helper
def _tables(sizes: Sizes, channels: int) -> tuple[Array, Array]:
    """The offsets of each channel and of each place, in a sample with this many channels."""
    channel_stride, place_stride = (1, channels) if sizes.channels_last else (sizes.size, 1)
    return offsets(channels, channel_stride), offsets(sizes.size, place_stride)


@helper
def _copy_places(to: Array, to_stride: int, source: Array, stride: int, sizes: Sizes) -> None:
    """The copied channels of one sample, between tensors with these numbers of channels."""
    if not sizes.channels_last:
        copy(to, source, sizes.copied * sizes.size)
        return
    for place in range(sizes.size):
        copy(to[place * to_stride :], source[place * stride :], sizes.copied)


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
    outputs, unit = copied + features, np.int64(1)
    by_rank, by_feature = offsets(channels, features), offsets(features, unit)
    x_places, y_places = (
        offsets(size * channels_last, channels),
        offsets(size * channels_last, outputs),
    )
    y_planes, ordered = offsets(features, size), offsets(channels, size)
    scores = np.empty(channels, x.dtype)
    for index in range(first, end):
        sample, out = x[index * channels * size :], y[index * outputs * size :]
        ranking = rankings[index * channels : (index + 1) * channels]
        _copy_places(out, outputs, sample, channels, sizes)
        if scoring.order != GIVEN:
            if channels_last:
                score_channels_last(scoring, sample, size, scores)
            else:
                score_planes(scoring, sample, size, scores)
            rank(scores, ranking)
        if channels_last:
            product(
                out[copied:], y_places, sample, x_places, ranking, operators, by_rank, features, SET
            )
        else:
            for r in range(channels):
                ordered[r] = ranking[r] * size
            product(
                out[copied * size :],
                y_planes,
                operators,
                by_feature,
                by_rank,
                sample,
                ordered,
                size,
                SET,
            )


@kernel
def backward(
    sizes: Sizes,
    x: Array,
    operators: Array,
    rankings: Array,
    grad: Array,
    grad_x: Array,
    grad_operators: Array,
    first: int,
    end: int,
) -> None:
    """An empty `grad_x` is skipped."""
    channels, features, size, copied, channels_last = sizes
    outputs = copied + features
    x_channels, x_places = _tables(sizes, channels)
    y_channels, y_places = _tables(sizes, outputs)
    by_feature, by_place = offsets(features, np.int64(1)), offsets(size, features)
    transposed, rank_rows = np.empty(size * features, x.dtype), np.empty(channels, np.int64)
    permuted, permuted_rows = np.empty(len(operators), x.dtype), offsets(features, channels)
    onto_copy = ADD if copied else SET
    for index in range(first, end):
        sample, grads = x[index * channels * size :], grad[index * outputs * size :]
        out, averages = grad_x[index * channels * size :], grads[y_channels[copied] :]
        for r in range(channels):
            rank_rows[rankings[index * channels + r]] = r * features
        if channels_last:
            product(
                grad_operators,
                rank_rows,
                sample,
                x_channels,
                x_places,
                averages,
                y_places,
                features,
                ADD,
            )
        else:
            for f in range(features):
                to, plane = transposed[f::features], averages[f * size :]
                for place in range(size):
                    to[place] = plane[place]
            product(
                grad_operators,
                rank_rows,
                sample,
                x_channels,
                x_places,
                transposed,
                by_place,
                features,
                ADD,
            )
        if not len(grad_x):
            continue
        if channels_last:
            for c in range(channels):
                for f in range(features):
                    permuted[f * channels + c] = operators[rank_rows[c] + f]
            _copy_places(out, channels, grads, outputs, sizes)
            product(
                out,
                x_places,
                averages,
                y_places,
                by_feature,
                permuted,
                permuted_rows,
                channels,
                onto_copy,
            )
            continue
        # A few channels at a time, so that the copy is still in the nearest cache.
        block = TILE_ROWS * max(1, 512 // size)
        for c in range(0, channels, block):
            rows = x_channels[c : c + block]
            copy(out[c * size :], grads[c * size :], len(rows) * size * (copied > 0))
            product(
                out,
                rows,
                operators,
                rank_rows[c:],
                by_feature,
                averages,
                y_channels[:features],
                size,
                onto_copy,
            )
