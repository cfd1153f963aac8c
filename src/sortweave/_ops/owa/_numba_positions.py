"""The CPU backend for OWA at each position: the channels are ranked by comparing every pair.

That is quadratic, but a vector of positions is compared at once, and a sort takes them one by one.
"""

from math import inf
from typing import Annotated, Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from sortweave._ops._backends import needs_gradients
from sortweave._ops._cpu._jit import Floats, Ints, at, given, helper, kernel
from sortweave._ops._cpu._threads import parts_for, run

_BLOCK = 256  # positions, so that all their channels stay in the cache


class Job(NamedTuple):
    x: Floats
    ranks: Ints  # one of these two is given
    ordered: Floats
    scratch: Floats  # for each part, a block of each channel, and then the counts
    batch: int
    channels: int
    positions: int
    parts: int


@helper
def _load(x: Floats, into: Floats, size: int) -> None:
    for place in range(size):
        value = x[place]
        into[place] = value if value == value else inf  # NaN ranks first, as it does in a sort


@helper
def _count_ahead(others: Floats, own: Floats, counts: Floats, size: int, wins_ties: bool) -> None:
    for place in range(size):
        other, mine, count = others[place], own[place], counts[place]
        ahead = (other > mine) | (wins_ties & (other == mine))
        counts[place] = count + np.float32(ahead)


@kernel
def _rank(pointer: Annotated[Any, Job], part: int) -> None:
    job = pointer[0]
    blocks = (job.positions + _BLOCK - 1) // _BLOCK
    values = at(job.scratch, part * (job.channels + 1) * _BLOCK)
    counts, tasks = at(values, job.channels * _BLOCK), job.batch * blocks
    for task in range(part * tasks // job.parts, (part + 1) * tasks // job.parts):
        first = task % blocks * _BLOCK
        size, start = (
            min(_BLOCK, job.positions - first),
            task // blocks * job.channels * job.positions + first,
        )
        for channel in range(job.channels):
            _load(at(job.x, start + channel * job.positions), at(values, channel * _BLOCK), size)
        for channel in range(job.channels):
            for place in range(size):
                counts[place] = 0
            for other in range(job.channels):
                _count_ahead(
                    at(values, other * _BLOCK),
                    at(values, channel * _BLOCK),
                    counts,
                    size,
                    other < channel,
                )
            own = start + channel * job.positions
            if given(job.ranks):
                for place in range(size):
                    job.ranks[own + place] = int(counts[place])
            else:
                for place in range(size):
                    job.ordered[start + int(counts[place]) * job.positions + place] = job.x[
                        own + place
                    ]


def in_order(x: Tensor) -> Tensor:
    """The channels of (batch, channels, positions), from the highest at each position down."""
    (batch, channels, positions), differentiated = x.shape, needs_gradients(x)
    parts = parts_for(batch * -(-positions // _BLOCK))
    job = Job(
        x=x.detach().contiguous(),
        ranks=x.new_empty(x.shape, dtype=torch.int64) if differentiated else None,
        ordered=None if differentiated else x.new_empty(x.shape),
        scratch=x.new_empty(parts * (channels + 1) * _BLOCK),
        batch=batch,
        channels=channels,
        positions=positions,
        parts=parts,
    )
    run(_rank, job, parts, x)
    return x.new_empty(x.shape).scatter_(1, job.ranks, x) if differentiated else job.ordered
