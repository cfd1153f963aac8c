"""The CPU backend for a layer in which each channel is a group of its own.

No product joins the channels, so it is the weights that are mixed: once for each edge, for a block
of channels and several samples. A node's row holds that block of each sample.
"""

from typing import Annotated, Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from sortweave._ops._cpu._jit import Floats, Ints, at, given, helper, kernel, nothing, zero
from sortweave._ops._cpu._lanes import LANES, add, load, multiply_add, splat, store, whole_lanes
from sortweave._ops._cpu._memory import empty, indices, offsets, summed
from sortweave._ops._cpu._products import product
from sortweave._ops._cpu._rows import (
    LOAD,
    STORE,
    Signals,
    exchange,
    find_columns,
    row_stride,
    signals,
)
from sortweave._ops._cpu._threads import parts_for, run
from sortweave._ops._layout import is_channels_last
from sortweave._ops.graph_conv._edges import Edges
from sortweave._ops.graph_conv._gradients import Needs
from sortweave._ops.graph_conv._kernels import samples_in

_EDGES = 96  # whose weights are mixed at once
_ROW_VALUES, _FEWEST_SAMPLES, _MOST_SAMPLES = 2**18, 4, 16


class Job(NamedTuple):
    """`y` is the output, or in the backward pass its gradient."""

    x: Signals
    y: Signals
    grad_x: Signals
    backward: int
    sources: Ints
    targets: Ints
    scheme: Floats
    weight: Floats  # (C, K)
    by_weight: Floats  # (K + 1, C in whole lanes), with the bias last
    grad_scheme: Floats  # one for each part
    grad_by_weight: Floats  # the same
    floats: Floats
    ints: Ints
    rows: Ints
    by_lanes: Ints
    by_kernel: Ints
    by_channels: Ints
    counting: Ints
    channels: int
    kernel_size: int
    edges: int
    num_sources: int
    num_targets: int
    batch: int
    samples: int
    stride: int
    parts: int
    part_floats: int


@helper
def _exchange_block(
    rows: Floats, table: Ints, nodes: int, x: Signals, block: tuple[Any, ...], way: int
) -> None:
    columns, first, count, channels, samples = block
    for sample in range(samples):
        find_columns(columns, x, first + sample * channels, count, channels)
        exchange(at(rows, sample * LANES), table, x, columns, count, 0, nodes, way)


@kernel
def _sweep(jobs: Annotated[Any, Job], part: int) -> None:
    job = jobs[0]
    c, k, stride, columns = job.channels, job.kernel_size, job.stride, at(job.ints, part * LANES)
    shares = at(job.floats, part * job.part_floats)
    grad_shares, x_rows = at(shares, _EDGES * LANES), at(shares, 2 * _EDGES * LANES)
    y_rows = at(x_rows, job.num_sources * stride)
    grad_rows, zeros = at(y_rows, job.num_targets * stride), splat(zero(shares))
    blocks, chunks = (c + LANES - 1) // LANES, (job.batch + job.samples - 1) // job.samples
    for task in range(
        blocks * chunks * part // job.parts, blocks * chunks * (part + 1) // job.parts
    ):
        channel, sample = task % blocks * LANES, task // blocks * job.samples
        samples = min(job.samples, job.batch - sample)
        block = columns, sample * c + channel, min(LANES, c - channel), c, samples
        weights, width = at(job.by_weight, channel), samples * LANES
        grad_weights = at(job.grad_by_weight, part * (k + 1) * blocks * LANES + channel)
        _exchange_block(x_rows, job.rows, job.num_sources, job.x, block, LOAD)
        if job.backward:
            _exchange_block(y_rows, job.rows, job.num_targets, job.y, block, LOAD)
            for index in range(0, job.num_sources * stride, LANES):
                store(grad_rows, index, zeros)
        bias, grad_bias = load(weights, job.by_channels[k]), zeros
        for target in range(job.num_targets):
            y, own = at(y_rows, target * stride), zeros
            for index in range(0, width, LANES):
                if job.backward:
                    own = add(own, load(y, index))
                else:
                    store(y, index, bias)
            grad_bias = add(grad_bias, own)

        for first in range(0, job.edges, _EDGES):
            count, scheme = min(_EDGES, job.edges - first), at(job.scheme, first * k)
            product(
                shares, nothing(shares), job.by_lanes, count,
                scheme, job.by_kernel, job.counting, k, weights, job.by_channels, LANES,
            )  # fmt: skip
            for edge in range(count):
                share, source = load(shares, edge * LANES), job.sources[first + edge] * stride
                x, y = at(x_rows, source), at(y_rows, job.targets[first + edge] * stride)
                if not job.backward:
                    for index in range(0, width, LANES):
                        store(y, index, multiply_add(share, load(x, index), load(y, index)))
                    continue
                grad_x, of_share = at(grad_rows, source), zeros
                for index in range(0, width, LANES):
                    grad = load(y, index)
                    of_share = multiply_add(grad, load(x, index), of_share)
                    store(grad_x, index, multiply_add(grad, share, load(grad_x, index)))
                store(grad_shares, edge * LANES, of_share)
            if job.backward:
                product(
                    grad_weights, grad_weights, job.by_channels, k,
                    scheme, job.counting, job.by_kernel, count, grad_shares, job.by_lanes, LANES,
                )  # fmt: skip
            if given(job.grad_scheme):
                into = at(job.grad_scheme, (part * job.edges + first) * k)
                product(
                    into, into, job.by_kernel, count, grad_shares, job.by_lanes, job.counting,
                    block[2], at(job.weight, channel * k), job.by_kernel, k,
                )  # fmt: skip

        if not job.backward:
            _exchange_block(y_rows, job.rows, job.num_targets, job.y, block, STORE)
            continue
        store(
            grad_weights, job.by_channels[k], add(load(grad_weights, job.by_channels[k]), grad_bias)
        )
        if given(job.grad_x.values):
            _exchange_block(grad_rows, job.rows, job.num_sources, job.grad_x, block, STORE)


def _run(
    x: Tensor,
    y: Tensor,
    edges: Edges,
    scheme: Tensor,
    weight: Tensor,
    bias: Tensor,
    needs: Needs | None,
) -> Job:
    (c, _, k), batch, nodes = weight.shape, samples_in(x), max(edges.num_sources, edges.num_targets)
    samples = min(batch, _MOST_SAMPLES, max(_FEWEST_SAMPLES, _ROW_VALUES // (nodes * LANES)))
    samples = -(-batch // -(-batch // samples))  # even chunks
    padded, stride = whole_lanes(c), row_stride(samples * LANES)
    parts = parts_for(padded // LANES * -(-batch // samples))
    size = 2 * _EDGES * LANES + ((1 + bool(needs)) * edges.num_sources + edges.num_targets) * stride
    floats = empty(x, [parts * size])
    job = Job(
        x=signals(x),
        y=signals(y),
        grad_x=signals(empty(x, x.shape, is_channels_last(x)) if needs and needs.x else None),
        backward=int(bool(needs)),
        sources=edges.sources,
        targets=edges.targets,
        scheme=scheme.contiguous(),
        weight=weight.contiguous(),
        by_weight=pad(torch.cat([weight[:, 0].T, bias[None]]), (0, padded - c)).contiguous(),
        grad_scheme=x.new_zeros(parts, *scheme.shape) if needs and needs.scheme else None,
        grad_by_weight=x.new_zeros(parts, k + 1, padded) if needs else None,
        floats=floats if padded == c else floats.zero_(),  # denormals in idle lanes would be slow
        ints=indices(parts * LANES),
        rows=offsets(nodes, stride),
        by_lanes=offsets(_EDGES, LANES),
        by_kernel=offsets(_EDGES, k),
        by_channels=offsets(k + 1, padded),
        counting=offsets(max(k, LANES), 1),
        channels=c,
        kernel_size=k,
        edges=len(scheme),
        num_sources=edges.num_sources,
        num_targets=edges.num_targets,
        batch=batch,
        samples=samples,
        stride=stride,
        parts=parts,
        part_floats=size,
    )
    run(_sweep, job, parts, x)
    return job


def forward(x: Tensor, edges: Edges, scheme: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    y = empty(x, (*x.shape[:-1], edges.num_targets), is_channels_last(x))
    _run(x, y, edges, scheme, weight, bias, None)
    return y


def backward(
    x: Tensor, edges: Edges, scheme: Tensor, weight: Tensor, grad: Tensor, needs: Needs
) -> tuple[Tensor | None, ...]:
    job = _run(x, grad, edges, scheme, weight, x.new_zeros(len(weight)), needs)
    by_weight = summed(job.grad_by_weight)[:, : len(weight)]
    return (
        job.grad_x.values.view(x.shape) if needs.x else None,
        summed(job.grad_scheme) if needs.scheme else None,
        by_weight[:-1].T[:, None] if needs.weight else None,
        by_weight[-1].clone(),
    )
