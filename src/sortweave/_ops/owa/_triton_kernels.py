"""The OWA layer's three products. Each value is written by one program, with no atomics.

Tensors are (B, channels, size) with any strides. In the output and its gradient, `copied`
channels come before the averages. `operators` is (features, channels).
"""

import triton
import triton.language as tl

from sortweave._ops._gpu import add_product, span


@triton.jit
def _sample_and_block(count: tl.tensor, SIZE: tl.constexpr) -> tl.tuple:
    blocks = tl.cdiv(count, SIZE)
    return (tl.program_id(0) // blocks).to(tl.int64), span(tl.program_id(0) % blocks, SIZE)


@triton.jit
def _at(
    tensor: tl.tensor, strides: tl.tuple, sample: tl.tensor, channel: tl.tensor, place: tl.tensor
) -> tl.tensor:
    return tensor + sample * strides[0] + channel * strides[1] + place * strides[2]


@triton.jit
def mix(
    x: tl.tensor,
    x_strides: tl.tuple,
    y: tl.tensor,
    y_strides: tl.tuple,
    operators: tl.tensor,
    rankings: tl.tensor,
    channels: tl.tensor,
    features: tl.tensor,
    size: tl.tensor,
    copied: tl.tensor,
    RANKS: tl.constexpr,
    FEATURES: tl.constexpr,
    PLACES: tl.constexpr,
    PRECISION: tl.constexpr,
) -> None:
    """Read each channel once, for both its copy and the averages."""
    sample, places = _sample_and_block(size, PLACES)
    place, feature = places[None, :], span(tl.program_id(1), FEATURES)[:, None]
    total = tl.zeros((FEATURES, PLACES), tl.float32)
    block = tl.full((), 0, tl.int64)
    while block * RANKS < channels:
        rank = span(block, RANKS)
        real = rank < channels
        channel = tl.load(rankings + sample * channels + rank, real, 0)[:, None]
        inside = real[:, None] & (place < size)
        values = tl.load(_at(x, x_strides, sample, channel, place), inside, 0)
        if tl.program_id(1) == 0:
            tl.store(_at(y, y_strides, sample, channel, place), values, inside & (channel < copied))
        weights = tl.load(
            operators + feature * channels + rank[None, :], (feature < features) & real[None, :], 0
        )
        total = add_product(total, weights, values, PRECISION)
        block += 1
    tl.store(
        _at(y, y_strides, sample, copied + feature, place),
        total,
        (feature < features) & (place < size),
    )


@triton.jit
def input_gradient(
    grad_x: tl.tensor,
    x_strides: tl.tuple,
    grad: tl.tensor,
    y_strides: tl.tuple,
    operators: tl.tensor,
    rankings: tl.tensor,
    channels: tl.tensor,
    features: tl.tensor,
    size: tl.tensor,
    copied: tl.tensor,
    RANKS: tl.constexpr,
    FEATURES: tl.constexpr,
    PLACES: tl.constexpr,
    PRECISION: tl.constexpr,
) -> None:
    sample, places = _sample_and_block(size, PLACES)
    place, rank = places[None, :], span(tl.program_id(1), RANKS)[:, None]
    channel = tl.load(rankings + sample * channels + rank, rank < channels, 0)
    inside = (rank < channels) & (place < size)
    total = tl.load(
        _at(grad, y_strides, sample, channel, place), inside & (channel < copied), 0
    ).to(tl.float32)
    block = tl.full((), 0, tl.int64)
    while block * FEATURES < features:
        feature = span(block, FEATURES)
        real = feature < features
        weights = tl.load(
            operators + feature[None, :] * channels + rank, real[None, :] & (rank < channels), 0
        )
        averages = _at(grad, y_strides, sample, copied + feature[:, None], place)
        total = add_product(
            total, weights, tl.load(averages, real[:, None] & (place < size), 0), PRECISION
        )
        block += 1
    tl.store(_at(grad_x, x_strides, sample, channel, place), total, inside)


@triton.jit
def operator_gradients(
    x: tl.tensor,
    x_strides: tl.tuple,
    grad: tl.tensor,
    y_strides: tl.tuple,
    by_sample: tl.tensor,
    rankings: tl.tensor,
    channels: tl.tensor,
    features: tl.tensor,
    size: tl.tensor,
    copied: tl.tensor,
    RANKS: tl.constexpr,
    FEATURES: tl.constexpr,
    PLACES: tl.constexpr,
    PRECISION: tl.constexpr,
) -> None:
    """Fill `by_sample`, (B, features, channels), for the caller to sum."""
    sample, ranks = _sample_and_block(channels, RANKS)
    rank, feature = ranks[None, :], span(tl.program_id(1), FEATURES)[:, None]
    channel = tl.load(rankings + sample * channels + rank, rank < channels, 0)
    total = tl.zeros((FEATURES, RANKS), tl.float32)
    block = tl.full((), 0, tl.int64)
    while block * PLACES < size:
        place = span(block, PLACES)
        real = place < size
        averages = _at(grad, y_strides, sample, copied + feature, place[None, :])
        grads = tl.load(averages, (feature < features) & real[None, :], 0)
        values = tl.load(
            _at(x, x_strides, sample, channel, place[:, None]), real[:, None] & (rank < channels), 0
        )
        total = add_product(total, grads, values, PRECISION)
        block += 1
    tl.store(
        by_sample + (sample * features + feature) * channels + rank,
        total,
        (feature < features) & (rank < channels),
    )
