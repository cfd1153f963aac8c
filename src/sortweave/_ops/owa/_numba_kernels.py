"""One thread's share of the OWA layer. `operators` and its gradient are laid out as (rank, F)."""

from typing import NamedTuple

import numpy as np

from sortweave._ops._cpu._jit import Array, kernel
from sortweave._ops._cpu._products import ADD, SET, add_dots, copy, offsets, product
from sortweave._ops.owa._numba_scores import GIVEN, Scoring, rank, score_channels_last, score_planes


class Sizes(NamedTuple):
    channels: int
    features: int
    size: int  # values in a channel
    copied: int  # channels that come before the averages in the output
    channels_last: int


@kernel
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
    outputs, unit = copied + features, np.int64(1)
    by_rank, by_feature = offsets(channels, features), offsets(features, unit)
    x_places, y_places = (
        offsets(size * channels_last, channels),
        offsets(size * channels_last, outputs),
    )
    y_planes, ordered = offsets(features, size), offsets(channels, size)
    permuted, permuted_rows = np.empty(len(operators), x.dtype), offsets(features, channels)
    onto_copy = ADD if copied else SET
    for index in range(first, end):
        sample, grads = x[index * channels * size :], grad[index * outputs * size :]
        ranking = rankings[index * channels : (index + 1) * channels]
        if channels_last:
            mixed = grads[copied:]
            product(
                grad_operators, by_rank, sample, ranking, x_places, mixed, y_places, features, ADD
            )
        else:
            mixed = grads[copied * size :]
            for r in range(channels):
                ordered[r] = ranking[r] * size
            add_dots(grad_operators, by_rank, sample, ordered, mixed, y_planes, size)
        if not len(grad_x):
            continue
        out = grad_x[index * channels * size :]
        _copy_places(out, channels, grads, outputs, sizes)
        if channels_last:
            for r in range(channels):
                for f in range(features):
                    permuted[f * channels + ranking[r]] = operators[r * features + f]
            product(
                out,
                x_places,
                mixed,
                y_places,
                by_feature,
                permuted,
                permuted_rows,
                channels,
                onto_copy,
            )
        else:
            product(out, ordered, operators, by_rank, by_feature, mixed, y_planes, size, onto_copy)
