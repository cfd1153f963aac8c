"""The CPU backend for OWA at each position: a sorting network over the channels.

Its comparisons do not depend on the values, so each is made for a whole run of positions at once.
"""

from functools import cache
from typing import Annotated, Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from sortweave._ops._backends import needs_gradients
from sortweave._ops._cpu._jit import Floats, Ints, at, given, helper, kernel
from sortweave._ops._cpu._threads import parts_for, run

_BLOCK = 256  # positions, so that all their channels stay in the cache


class Job(NamedTuple):
    values: Floats  # sorted in place
    order: Ints  # each value's channel, which moves with it; None if that is not needed
    pairs: Ints
    comparisons: int
    batch: int
    channels: int
    positions: int
    parts: int


@cache
def _network(size: int) -> Tensor:
    """The pairs that Batcher's odd-even merge sort compares, in turn."""
    pairs, half = [], 1
    while half < size:
        gap = half
        while gap:
            for start in range(gap % half, size - gap, 2 * gap):
                for upper in range(start, min(start + gap, size - gap)):
                    if upper // (2 * half) == (upper + gap) // (2 * half):
                        pairs.append((upper, upper + gap))
            gap //= 2
        half *= 2
    return torch.tensor(pairs, dtype=torch.long, device="cpu")


@helper
def _above(a: Any, b: Any) -> bool:
    return (not a <= b) & (b == b)  # NaN ranks first, as it does in a sort


@helper
def _exchange(upper: Floats, lower: Floats, size: int) -> None:
    for place in range(size):
        a, b = upper[place], lower[place]
        upper[place], lower[place] = np.maximum(a, b), np.fmin(a, b)  # NaN goes up


@helper
def _exchange_channels(upper: Floats, lower: Floats, first: Ints, second: Ints, size: int) -> None:
    """Of equal values, the earlier channel comes first."""
    for place in range(size):
        a, b, i, j = upper[place], lower[place], first[place], second[place]
        swap = _above(b, a) | ((not _above(a, b)) & (j < i))
        first[place], second[place] = j if swap else i, i if swap else j


@kernel
def _sort(pointer: Annotated[Any, Job], part: int) -> None:
    job = pointer[0]
    blocks = (job.positions + _BLOCK - 1) // _BLOCK
    tasks = job.batch * blocks
    for task in range(part * tasks // job.parts, (part + 1) * tasks // job.parts):
        first = task % blocks * _BLOCK
        start = task // blocks * job.channels * job.positions + first
        size = min(_BLOCK, job.positions - first)
        for pair in range(job.comparisons):
            a = start + job.pairs[2 * pair] * job.positions
            b = start + job.pairs[2 * pair + 1] * job.positions
            upper, lower = at(job.values, a), at(job.values, b)
            if given(job.order):
                _exchange_channels(upper, lower, at(job.order, a), at(job.order, b), size)
            _exchange(upper, lower, size)


def in_order(x: Tensor) -> Tensor:
    """The channels of (batch, channels, positions), from the highest at each position down."""
    (batch, channels, positions), order = x.shape, None
    if needs_gradients(x):
        order = torch.arange(channels, device="cpu")[:, None].repeat(batch, 1, positions)
    job = Job(
        values=x.detach().clone(memory_format=torch.contiguous_format),
        order=order,
        pairs=_network(channels),
        comparisons=len(_network(channels)),
        batch=batch,
        channels=channels,
        positions=positions,
        parts=parts_for(batch * -(-positions // _BLOCK)),
    )
    run(_sort, job, job.parts, x)
    return job.values if order is None else x.gather(1, order)
