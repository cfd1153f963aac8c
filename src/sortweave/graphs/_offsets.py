"""Which place in a kernel each edge of a lattice stands for."""

from typing import NamedTuple

import numpy as np

from sortweave.graphs._arrays import Array


class Offsets(NamedTuple):
    pairs: Array  # (2, M): an edge and its offset's number; padding can give one edge several
    size: int  # offsets in the kernel, with those that a small map never uses
    steps: Array | None  # (size, axes), where each edge is a plain step between two positions


def steps_within(steps: Array, hops: int) -> Array:
    """Every sum of at most `hops` steps, in row-by-row order."""
    reached = np.zeros((1, steps.shape[1]), dtype=np.int64)
    steps = np.concatenate([reached, steps])
    for _ in range(hops):
        reached = np.unique((reached[:, None] + steps).reshape(-1, steps.shape[1]), axis=0)
    return reached


def offsets_between(edge_index: Array, positions: Array, steps: Array) -> Offsets:
    """Number each edge by the step from its target to its source."""
    sources, targets = edge_index
    taken = (positions[sources] - positions[targets]).astype(np.int64)
    lowest = steps.min(0)
    box = tuple(steps.max(0) - lowest + 1)
    known, found = (np.ravel_multi_index(tuple((s - lowest).T), box) for s in (steps, taken))
    pairs = np.stack([np.arange(len(taken)), np.searchsorted(known, found)])
    return Offsets(pairs, len(steps), steps)
