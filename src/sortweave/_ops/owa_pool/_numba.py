"""The CPU backend: sixteen channels at a time, each window is ranked by comparing its pairs.

Only the input is kept for the backward pass, which ranks them again.
"""

from functools import lru_cache
from typing import Annotated, Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from sortweave._ops._cpu._jit import Floats, Ints, at, given, kernel, zero
from sortweave._ops._cpu._lanes import LANES, count_ahead, load, multiply_add, pick, splat, store, store_counts
from sortweave._ops._cpu._memory import empty, indices, offsets, summed
from sortweave._ops._cpu._rows import LOAD, STORE, Signals, exchange, find_columns, signals
from sortweave._ops._cpu._threads import parts_for, run
from sortweave._ops._layout import is_channels_last
from sortweave._ops.owa_pool._windows import Windows


class Members(NamedTuple):
    """The places in each window, without the padding."""

    starts: Tensor
    rows: Tensor  # the offset of each place's row
    kinds: Tensor  # of each window, among `counts`
    counts: Tensor  # the windows' distinct sizes
    shape: tuple[int, int]


@lru_cache(maxsize=32)
def members(windows: Windows, height: int, width: int) -> Members:
    places = torch.arange(height * width, device="cpu").view(1, 1, height, width)
    table = windows.of(places, -1)[0, 0].flatten(2).numpy()
    sizes = (table >= 0).sum(2).ravel()
    counts, kinds = np.unique(sizes, return_inverse=True)
    tables = np.append(0, sizes.cumsum()), table[table >= 0] * LANES, kinds, counts
    starts, rows, kinds, counts = (torch.from_numpy(each.astype(np.int64)) for each in tables)
    return Members(starts, rows, kinds, counts, table.shape[:2])


class Job(NamedTuple):
    """`y` is the output, or its gradient if there are `grad_operators`."""

    x: Signals
    y: Signals
    grad_x: Signals
    operators: Floats  # (1 or C, kinds, ranks)
    grad_operators: Floats  # one for each part
    starts: Ints
    rows: Ints
    kinds: Ints
    by_lanes: Ints
    floats: Floats
    ints: Ints
    places: int
    windows: int
    batch: int
    channels: int
    ranks: int
    weights: int  # kinds x ranks
    owners: int  # of operators
    parts: int
    part_floats: int


@kernel
def _sweep(jobs: Annotated[Any, Job], part: int) -> None:
    job = jobs[0]
    x, y, grad_x, backward = job.x, job.y, job.grad_x, given(job.grad_operators)
    columns = at(job.ints, part * 2 * LANES)
    ranks, picked = at(columns, LANES), at(job.floats, part * job.part_floats)
    operators = at(picked, LANES)
    sums, x_rows = at(operators, job.weights * LANES), at(operators, 2 * job.weights * LANES)
    y_rows = at(x_rows, job.places * LANES)
    grad_rows, zeros = at(y_rows, job.windows * LANES), splat(zero(x_rows))
    planes, owners = job.batch * job.channels, job.owners
    blocks = (planes + LANES - 1) // LANES
    for block in range(blocks * part // job.parts, blocks * (part + 1) // job.parts):
        first, count = block * LANES, min(LANES, planes - block * LANES)
        find_columns(columns, x, first, count, job.channels)
        exchange(x_rows, job.by_lanes, job.places, x.values, columns, count, x.node_stride, LOAD)
        find_columns(columns, y, first, count, job.channels)
        for lane in range(LANES):
            owner = at(job.operators, (first + lane) % owners * job.weights)
            for index in range(job.weights):
                operators[index * LANES + lane], sums[index * LANES + lane] = owner[index], 0
        if backward:
            exchange(y_rows, job.by_lanes, job.windows, y.values, columns, count, y.node_stride, LOAD)
            for place in range(job.places):
                store(grad_rows, place * LANES, zeros)

        for window in range(job.windows):
            rows, size = at(job.rows, job.starts[window]), job.starts[window + 1] - job.starts[window]
            own, own_sums = at(operators, job.kinds[window] * job.ranks * LANES), at(sums, job.kinds[window] * job.ranks * LANES)
            result = load(y_rows, window * LANES) if backward else zeros
            for i in range(size):
                # On a tie the earlier is ahead, as in max pooling.
                mine, counts = load(x_rows, rows[i]), splat(np.int32(0))
                for j in range(i):
                    counts = count_ahead(load(x_rows, rows[j]), mine, True, counts)
                for j in range(i + 1, size):
                    counts = count_ahead(load(x_rows, rows[j]), mine, False, counts)
                weight = pick(own, counts)
                if not backward:
                    result = multiply_add(weight, mine, result)
                    continue
                store(grad_rows, rows[i], multiply_add(weight, result, load(grad_rows, rows[i])))
                store_counts(ranks, 0, counts)
                store(picked, 0, multiply_add(result, mine, zeros))
                for lane in range(LANES):
                    own_sums[ranks[lane] * LANES + lane] += picked[lane]
            if not backward:
                store(y_rows, window * LANES, result)

        if not backward:
            exchange(y_rows, job.by_lanes, job.windows, y.values, columns, count, y.node_stride, STORE)
            continue
        for lane in range(count):
            into = at(job.grad_operators, (part * owners + (first + lane) % owners) * job.weights)
            for index in range(job.weights):
                into[index] += sums[index * LANES + lane]
        if given(grad_x.values):
            find_columns(columns, grad_x, first, count, job.channels)
            exchange(grad_rows, job.by_lanes, job.places, grad_x.values, columns, count, grad_x.node_stride, STORE)


def _run(x: Tensor, y: Tensor, operators: Tensor, at: Members, grad_x: Tensor | None, backward: bool) -> Job:
    (batch, channels, height, width), (owners, kinds, ranks) = x.shape, operators.shape
    places, windows, parts = height * width, len(at.kinds), parts_for(-(-batch * channels // LANES))
    size = (1 + 2 * kinds * ranks + (1 + backward) * places + windows) * LANES
    job = Job(
        *(signals(each if each is None else each.flatten(2)) for each in (x, y, grad_x)),
        *(operators.contiguous(), x.new_zeros(parts, *operators.shape) if backward else None),
        *(at.starts, at.rows, at.kinds, offsets(max(places, windows), LANES)),
        *(x.new_zeros(parts * size), indices(parts * 2 * LANES), places, windows, batch, channels),
        *(ranks, kinds * ranks, owners, parts, size),
    )
    run(_sweep, job, parts, x)
    return job


def forward(x: Tensor, operators: Tensor, at: Members) -> Tensor:
    """`operators` are (1 or C, kinds, ranks)."""
    y = empty(x, (*x.shape[:2], *at.shape), is_channels_last(x))
    _run(x, y, operators, at, None, False)
    return y


def backward(
    x: Tensor, operators: Tensor, at: Members, grad: Tensor, needs_x: bool
) -> tuple[Tensor | None, Tensor]:
    grad_x = empty(x, x.shape, is_channels_last(x)) if needs_x else None
    return grad_x, summed(_run(x, grad, operators, at, grad_x, True).grad_operators)
