"""The graph layer's two irregular steps. Each value is written by one program, with no atomics.

`rows` is (sources, B, P). `mixed` is (targets, B, K, P), for the targets from `first` on.
"""

import triton
import triton.language as tl

from sortweave._ops._gpu import add_product, span


@triton.jit
def _mixed_offsets(
    slot: tl.tensor,
    k: tl.tensor,
    column: tl.tensor,
    width: tl.tensor,
    channels: tl.tensor,
    size: tl.tensor,
) -> tl.tensor:
    return (slot * width + column // channels * channels) * size + k * channels + column % channels


@triton.jit(do_not_specialize=["first"])
def mix(
    rows: tl.tensor,
    starts: tl.tensor,
    sources: tl.tensor,
    scheme: tl.tensor,
    mixed: tl.tensor,
    first: tl.tensor,
    width: tl.tensor,
    channels: tl.tensor,
    kernel_size: tl.tensor,
    EDGES: tl.constexpr,
    WEIGHTS: tl.constexpr,
    COLUMNS: tl.constexpr,
    PRECISION: tl.constexpr,
) -> None:
    """mixed[target, b, k, p] = sum over its edges e of scheme[e, k] * rows[sources[e], b, p]"""
    blocks = tl.cdiv(width, COLUMNS)
    slot = (tl.program_id(0) // blocks).to(tl.int64)
    column = span(tl.program_id(0) % blocks, COLUMNS)[None, :]
    k = span(tl.program_id(1), WEIGHTS)[:, None]
    start, end = tl.load(starts + (slot + first)), tl.load(starts + (slot + first + 1))
    total = tl.zeros((WEIGHTS, COLUMNS), tl.float32)
    while start < end:
        edge = start + tl.arange(0, EDGES)
        real = edge < end
        source = tl.load(sources + edge, real, 0)[:, None]
        shares = tl.load(
            scheme + edge[None, :] * kernel_size + k, real[None, :] & (k < kernel_size), 0
        )
        values = tl.load(rows + source * width + column, real[:, None] & (column < width), 0)
        total = add_product(total, shares, values, PRECISION)
        start += EDGES
    place = _mixed_offsets(slot, k, column, width, channels, kernel_size)
    tl.store(mixed + place, total, (k < kernel_size) & (column < width))


@triton.jit(do_not_specialize=["first"])
def scheme_gradient(
    rows: tl.tensor,
    starts: tl.tensor,
    sources: tl.tensor,
    grad_scheme: tl.tensor,
    mixed: tl.tensor,
    first: tl.tensor,
    width: tl.tensor,
    channels: tl.tensor,
    kernel_size: tl.tensor,
    EDGES: tl.constexpr,
    WEIGHTS: tl.constexpr,
    COLUMNS: tl.constexpr,
    PRECISION: tl.constexpr,
) -> None:
    """grad_scheme[e, k] = sum over b, p of rows[sources[e], b, p] * mixed[e's target, b, k, p]"""
    slot = tl.program_id(0).to(tl.int64)
    k = span(tl.program_id(1), WEIGHTS)[None, :]
    start, end = tl.load(starts + (slot + first)), tl.load(starts + (slot + first + 1))
    while start < end:
        edge = (start + tl.arange(0, EDGES))[:, None]
        source = tl.load(sources + edge, edge < end, 0)
        total = tl.zeros((EDGES, WEIGHTS), tl.float32)
        block = tl.full((), 0, tl.int64)
        while block * COLUMNS < width:
            column = span(block, COLUMNS)
            real = column < width
            values = tl.load(
                rows + source * width + column[None, :], (edge < end) & real[None, :], 0
            )
            place = _mixed_offsets(slot, k, column[:, None], width, channels, kernel_size)
            grads = tl.load(mixed + place, real[:, None] & (k < kernel_size), 0)
            total = add_product(total, values, grads, PRECISION)
            block += 1
        tl.store(grad_scheme + edge * kernel_size + k, total, (edge < end) & (k < kernel_size))
        start += EDGES
