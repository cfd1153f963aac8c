"""Graphs from the covariance of signals, computed a block of rows at a time."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from sortweave._checks import check_int, check_positive
from sortweave._errors import UserValueError
from sortweave.graphs._arrays import Array, Values, as_signals, varying_nodes
from sortweave.graphs._cost import announce_cost
from sortweave.graphs._graph import Graph

_BLOCK_VALUES = 2**22

Blocks = Iterator[tuple[int, Array]]


def covariance(
    signals: Values,
    *,
    k: int | None = None,
    density: float | None = None,
    absolute: bool = False,
    weighted: bool = False,
) -> Graph:
    """Join the nodes whose signals vary together (Vialatte, Gripon and Coppin, 2017).

    Every node keeps its self-loop. A constant node has that loop alone, and is no other node's
    source. Ties go to the lower index. Give exactly one of `k` and `density`.

    Args:
        signals: Training signals, of shape (samples, nodes) or (samples, channels, nodes). The
            covariance is averaged over channels.
        k: Keep each node's `k` largest entries, its self-loop among them.
        density: Keep the largest entries overall, in symmetric pairs, up to this fraction of the
            nodes x nodes matrix, self-loops included.
        absolute: Compare magnitudes, so that a strong negative covariance counts too.
        weighted: Keep each edge's covariance as its weight, from which a scheme can be computed.
    """
    if (k is None) == (density is None):
        raise UserValueError(
            "Give exactly one of k and density, as in covariance(signals, k=25); "
            f"found k={k!r} and density={density!r}."
        )
    if k is not None:
        k = check_int("k", k)
    else:
        density = check_positive("density", density, maximum=1)
    values = as_signals(signals)
    announce_cost(values, partial(covariance, k=k, density=density, absolute=absolute))
    size = values.shape[-1]
    varying = varying_nodes(values)
    blocks = _covariance_blocks(values, varying, absolute)
    if density is None:
        edges = _largest_in_each_row(blocks, (k or 1) - 1, len(varying))
    else:
        budget = math.floor(round(density * size * size, 6))
        edges = _largest_pairs(blocks, (budget - size) // 2, len(varying))
    loops = np.tile(np.arange(size), (2, 1))
    edges = np.concatenate([loops, varying[edges]], axis=1)
    return Graph(edges, size, weights=_covariances(values, edges) if weighted else None)


def _covariances(values: Array, edges: Array) -> Array:
    (samples, channels, size), (sources, targets) = values.shape, edges
    found = np.empty(len(targets))
    for start, block in _covariance_blocks(values, np.arange(size), absolute=False):
        inside = (targets >= start) & (targets < start + len(block))
        found[inside] = block[targets[inside] - start, sources[inside]]
    return found / ((samples - 1) * channels)


def _covariance_blocks(values: Array, nodes: Array, absolute: bool) -> Blocks:
    """Each block's first row, and its rows of the covariance up to a constant factor."""
    centered = values.take(nodes, axis=2).astype(np.float64, copy=False)
    centered -= centered.mean(axis=0)
    centered = centered.reshape(-1, len(nodes))
    rows = max(1, _BLOCK_VALUES // len(nodes))
    for start in range(0, len(nodes), rows):
        block = centered[:, start : start + rows].T @ centered
        yield start, np.abs(block, out=block) if absolute else block


def _largest(values: Array, count: int) -> Array:
    """Mark the `count` largest values along the last axis; earlier ones win ties."""
    cut = np.partition(values, -count, axis=-1)[..., -count, None]
    above, level = values > cut, values == cut
    room = count - above.sum(-1, keepdims=True)
    return above | (level & (level.cumsum(-1, dtype=np.int32) <= room))


def _largest_in_each_row(blocks: Blocks, count: int, size: int) -> Array:
    count = min(count, size - 1)
    edges = [np.zeros((2, 0), dtype=np.int64)]
    for start, block in blocks if count > 0 else ():
        np.fill_diagonal(block[:, start:], -np.inf)
        rows, sources = np.nonzero(_largest(block, count))
        edges.append(np.stack([sources, start + rows]))
    return np.concatenate(edges, axis=1)


def _largest_pairs(blocks: Blocks, count: int, size: int) -> Array:
    best, places = np.zeros(0), np.zeros(0, dtype=np.int64)
    for start, block in blocks if count > 0 and size > 1 else ():
        bar = best.min() if len(best) == count else -np.inf
        found = np.flatnonzero(np.triu(block > bar, start + 1))
        best = np.concatenate([best, block.ravel()[found]])
        places = np.concatenate([places, start * size + found])
        if len(best) > count:
            keep = _largest(best, count)
            best, places = best[keep], places[keep]
    pairs = np.stack(np.divmod(places, max(size, 1)))
    return np.concatenate([pairs, pairs[::-1]], axis=1)
