"""Which nodes depend on each other directly, judged by their signals' correlations."""

from typing import NamedTuple

import numpy as np

from sortweave.graphs._arrays import Array

_BLOCK_VALUES = 2**22
# Each node is compared with this many of its most correlated nodes, itself included.
_CANDIDATES = 25
# Added to the diagonal, as a fraction of the variance that a node's nearest four leave unexplained.
_RIDGE = 0.5
# The least partial correlation, as a fraction of the two nodes' strongest, under each of two tests.
_FLOOR_BY_CORRELATION, _FLOOR_BY_PARTIAL = 0.15, 0.35
_FLOOR_OF_SUREST = 0.45


class Pairs(NamedTuple):
    """Pairs of nodes that depend on each other. Each field is (2, pairs), in both directions."""

    direct: Array
    by_correlation: Array  # the direct ones that plain correlation finds
    surest: Array  # those with the largest partial correlations
    possible: Array  # among one node's most correlated, and believable if expected beforehand


def correlations(values: Array, nodes: Array) -> Array:
    """The correlations among varying `nodes` of (samples, channels, nodes), pooled over
    channels."""
    mean = values.mean(0, dtype=np.float64)[:, nodes]
    ranges = (values.max(0).astype(float) - values.min(0))[:, nodes].max(0)
    products = np.zeros((len(nodes), len(nodes)))
    rows = max(1, 4 * _BLOCK_VALUES // mean.size)
    for start in range(0, len(values), rows):
        block = values[start : start + rows].take(nodes, axis=2) - mean
        block /= ranges  # so that no square overflows or vanishes
        block = block.reshape(-1, len(nodes))
        products += block.T @ block
    deviations = np.sqrt(products.diagonal())
    products /= deviations
    products /= deviations[:, None]
    return products


def _most_correlated(correlation: Array, count: int) -> Array:
    """Each node itself, and then the others by the falling size of their correlation."""
    size = len(correlation)
    rows, found = max(1, _BLOCK_VALUES // size), []
    for start in range(0, size, rows):
        block = -np.abs(correlation[start : start + rows])
        np.fill_diagonal(block[:, start:], -np.inf)
        best = np.argpartition(block, min(count, size) - 1)[:, :count]
        found.append(np.take_along_axis(best, np.take_along_axis(block, best, 1).argsort(), 1))
    return np.concatenate(found)


def _beyond_chance(correlation: Array, samples: int, size: int) -> Array:
    """Whether a correlation is larger than the largest among `size` independent nodes."""
    limit = np.sqrt((4 * np.log(size) + 4) / max(samples - 3, 1))  # for Fisher's z
    return np.abs(correlation) > np.tanh(limit)


def find_pairs(correlation: Array, samples: int) -> Pairs:
    """Two nodes depend on each other directly if no third comes between them.

    It comes between them if it is closer to each than they are to each other, which rules
    out a lattice's diagonals and longer steps in any dimension. Closeness is judged twice: plain
    correlation serves smooth signals, and partial correlation serves uneven ones.
    """
    size = len(correlation)
    near = _most_correlated(correlation, _CANDIDATES)
    local = correlation[near[:, :, None], near[:, None]]
    partial = np.zeros((size, size), dtype=np.float32)
    np.put_along_axis(partial, near[:, 1:], _partial_correlations(local), axis=1)
    pairs = near[:, :, None], near[:, None]
    local_partial = (partial[pairs] + partial.T[pairs]).clip(min=0)
    strongest = local_partial[:, 0].max(1)
    shares = local_partial[:, 0, 1:] / np.sqrt(strongest[:, None] * strongest[near[:, 1:]] + 1e-12)
    real = _beyond_chance(local[:, 0, 1:], samples, size)
    by_correlation = _unblocked(np.abs(local)) & (shares > _FLOOR_BY_CORRELATION)
    by_partial = _unblocked(local_partial) & (shares > _FLOOR_BY_PARTIAL)
    plain = _mutual(near, real & by_correlation)
    edges = np.concatenate([plain, _mutual(near, real & by_partial)], axis=1)
    surest = _mutual(near, real & by_partial & (shares > _FLOOR_OF_SUREST))
    targets, columns = np.nonzero(_beyond_chance(local[:, 0, 1:], samples, 2))
    possible = np.stack([near[targets, columns + 1], targets])
    possible = possible[:, np.isin(possible, edges).all(0)]
    return Pairs(edges, plain, surest, np.concatenate([possible, possible[::-1]], axis=1))


def _partial_correlations(local: Array) -> Array:
    """The first node's correlation with each other, given the rest; positive if it keeps its
    sign."""
    ridge = _RIDGE * (1 - np.abs(local[:, 0, 1:5]).mean(1)) + 1e-6
    precision = np.linalg.inv(local + ridge[:, None, None] * np.eye(local.shape[1]))
    scales = np.sqrt(precision.diagonal(axis1=1, axis2=2))
    return (-precision[:, 0] / scales / scales[:, :1] * np.sign(local[:, 0]))[:, 1:]


def _unblocked(closeness: Array) -> Array:
    own = closeness[:, 0, 1:]
    between = np.minimum(own[:, :, None], closeness[:, 1:, 1:]).max(1)
    return own >= between - 1e-9  # a node's copy must not hide its neighbours


def _mutual(near: Array, kept: Array) -> Array:
    targets, columns = np.nonzero(kept)
    sources, size = near[targets, columns + 1], len(near)
    return np.array(
        np.divmod(np.intersect1d(sources * size + targets, targets * size + sources), size)
    )
