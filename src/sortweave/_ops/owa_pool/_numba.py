"""The CPU backend: sixteen channels at a time, each window is ranked by comparing its pairs.

The backward pass has the input and those ranks, in 16 bits each.
"""

from functools import lru_cache
from typing import Annotated, Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from sortweave._ops._cpu._jit import Counts, Floats, Ints, at, given, helper, kernel, zero
from sortweave._ops._cpu._lanes import (
    LANES,
    load,
    multiply_add,
    pick,
    rank_pair,
    splat,
    store,
    store_counts,
    whole_lanes,
)
from sortweave._ops._cpu._memory import empty, indices, offsets, summed
from sortweave._ops._cpu._rows import LOAD, STORE, Signals, exchange, find_columns, signals
from sortweave._ops._cpu._threads import parts_for, run
from sortweave._ops._layout import is_channels_last
from sortweave._ops.owa_pool._windows import Windows


class Members(NamedTuple):
    """The places in each window, without the padding."""

    shape: tuple[int, int]
    starts: Tensor
    rows: Tensor  # the offset of each place's row
    kinds: Tensor  # of each window, among `counts`
    counts: Tensor  # the windows' distinct sizes


@lru_cache(maxsize=32)
def members(windows: Windows, height: int, width: int) -> Members:
    places = torch.arange(height * width, device="cpu").view(1, 1, height, width)
    table = windows.of(places, -1)[0, 0].flatten(2).numpy()
    sizes = (table >= 0).sum(2).ravel()
    counts, kinds = np.unique(sizes, return_inverse=True)
    tables = np.append(0, sizes.cumsum()), table[table >= 0] * LANES, kinds, counts
    return Members(table.shape[:2], *(torch.from_numpy(each.astype(np.int64)) for each in tables))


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
    found: Counts  # the rank of each member of each window, for a block of channels after another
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


@helper
def _pool(x: Floats, rows: Ints, size: int, operator: Floats, ranks: Counts) -> Any:
    """One window, whose ranks it leaves behind."""
    for i in range(size):
        # Every later member counts as ahead, until its turn says otherwise.
        mine, counts = load(x, rows[i]), splat(np.int16(size - 1 - i))
        for j in range(i):  # on a tie the earlier is ahead, as in max pooling
            counts = rank_pair(load(x, rows[j]), mine, at(ranks, j * LANES), counts)
        store_counts(ranks, i * LANES, counts)
    result = splat(zero(x))
    for i in range(size):
        result = multiply_add(pick(operator, at(ranks, i * LANES)), load(x, rows[i]), result)
    return result


@helper
def _unpool(
    x: Floats, rows: Ints, size: int, operator: Floats, ranks: Counts,
    grad: Floats, grad_x: Floats, grad_operator: Floats,
) -> None:  # fmt: skip
    for i in range(size):
        own, mine = at(ranks, i * LANES), at(x, rows[i])
        before = load(grad_x, rows[i])
        store(grad_x, rows[i], multiply_add(pick(operator, own), load(grad, 0), before))
        for lane in range(LANES):
            grad_operator[own[lane] * LANES + lane] += grad[lane] * mine[lane]


@kernel
def _sweep(jobs: Annotated[Any, Job], part: int) -> None:
    job = jobs[0]
    backward, planes = given(job.grad_operators), job.batch * job.channels
    columns, operators = at(job.ints, part * LANES), at(job.floats, part * job.part_floats)
    sums, x_rows = at(operators, job.weights * LANES), at(operators, 2 * job.weights * LANES)
    y_rows = at(x_rows, job.places * LANES)
    grad_rows, blocks = at(y_rows, job.windows * LANES), (planes + LANES - 1) // LANES
    own_blocks = range(blocks * part // job.parts, blocks * (part + 1) // job.parts)
    changing = LANES % job.owners != 0  # whether a lane's operator differs from block to block
    for block in own_blocks:
        first, count = block * LANES, min(LANES, planes - block * LANES)
        find_columns(columns, job.x, first, count, job.channels)
        exchange(x_rows, job.by_lanes, job.x, columns, count, 0, job.places, LOAD)
        find_columns(columns, job.y, first, count, job.channels)
        for lane in range(LANES if changing or block == own_blocks.start else 0):
            own = at(job.operators, (first + lane) % job.owners * job.weights)
            for index in range(job.weights):
                operators[index * LANES + lane], sums[index * LANES + lane] = own[index], 0
        if backward:
            for index in range(job.windows * LANES if count < LANES else 0):
                y_rows[index] = 0
            exchange(y_rows, job.by_lanes, job.y, columns, count, 0, job.windows, LOAD)
            for index in range(job.places * LANES):
                grad_rows[index] = 0

        for window in range(job.windows):
            start, kind = job.starts[window], job.kinds[window] * job.ranks * LANES
            rows, size = at(job.rows, start), job.starts[window + 1] - start
            ranks = at(job.found, (block * job.starts[job.windows] + start) * LANES)
            operator, y = at(operators, kind), at(y_rows, window * LANES)
            if backward:
                _unpool(x_rows, rows, size, operator, ranks, y, grad_rows, at(sums, kind))
            else:
                store(y, 0, _pool(x_rows, rows, size, operator, ranks))

        if not backward:
            exchange(y_rows, job.by_lanes, job.y, columns, count, 0, job.windows, STORE)
            continue
        for lane in range(LANES if changing or block + 1 == own_blocks.stop else 0):
            owner = part * job.owners + (first + lane) % job.owners
            for index in range(job.weights):
                job.grad_operators[owner * job.weights + index] += sums[index * LANES + lane]
        if given(job.grad_x.values):
            find_columns(columns, job.grad_x, first, count, job.channels)
            exchange(grad_rows, job.by_lanes, job.grad_x, columns, count, 0, job.places, STORE)


def _run(
    x: Tensor,
    y: Tensor,
    operators: Tensor,
    at: Members,
    found: Tensor,
    grad_x: Tensor | None,
    backward: bool,
) -> Job:
    (batch, channels, height, width), (owners, kinds, ranks) = x.shape, operators.shape
    places, windows, parts = height * width, len(at.kinds), parts_for(-(-batch * channels // LANES))
    size = (2 * kinds * ranks + (1 + backward) * places + windows) * LANES
    job = Job(
        x=signals(x.flatten(2)),
        y=signals(y.flatten(2)),
        grad_x=signals(None if grad_x is None else grad_x.flatten(2)),
        operators=operators.contiguous(),
        grad_operators=x.new_zeros(parts, *operators.shape) if backward else None,
        starts=at.starts,
        rows=at.rows,
        kinds=at.kinds,
        by_lanes=offsets(max(places, windows), LANES),
        found=found,
        floats=x.new_zeros(parts * size),
        ints=indices(parts * LANES),
        places=places,
        windows=windows,
        batch=batch,
        channels=channels,
        ranks=ranks,
        weights=kinds * ranks,
        owners=owners,
        parts=parts,
        part_floats=size,
    )
    run(_sweep, job, parts, x)
    return job


def forward(x: Tensor, operators: Tensor, at: Members) -> tuple[Tensor, Tensor]:
    """The output and the ranks. `operators` are (1 or C, kinds, ranks)."""
    y = empty(x, (*x.shape[:2], *at.shape), is_channels_last(x))
    ranks = x.new_empty(whole_lanes(x.shape[0] * x.shape[1]), len(at.rows), dtype=torch.int16)
    _run(x, y, operators, at, ranks, None, False)
    return y, ranks


def backward(
    x: Tensor, operators: Tensor, at: Members, ranks: Tensor, grad: Tensor, needs_x: bool
) -> tuple[Tensor | None, Tensor]:
    grad_x = empty(x, x.shape, is_channels_last(x)) if needs_x else None
    return grad_x, summed(_run(x, grad, operators, at, ranks, grad_x, True).grad_operators)
