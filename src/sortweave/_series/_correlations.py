"""Choosing each sensor's sources by how its readings correlate with theirs."""

import numpy as np
import torch
from torch import Tensor

from sortweave.graphs import Graph, edge_array, target_blocks

_FEW_PAIRS = 10  # a correlation of hardly more pairs of readings is shrunk towards 0


def most_correlated(scaled: Tensor, given: Graph | None, most: int | None) -> tuple[Graph, Tensor]:
    """Each sensor's `most` correlated sources, among a given graph's edges or among all pairs;
    and for each edge, the correlation at the same time.

    A source counts if it correlates at the same time or one step ahead, since a signal that
    travels may do only the second.
    """
    size, seen = scaled.shape[2], (~scaled.isnan()).float()
    squares = scaled.nan_to_num().square().sum(0) / seen.sum(0).clamp(1)
    standard = scaled.nan_to_num() / squares.sqrt().clamp(1e-6)
    parts = []
    for targets in target_blocks(size):
        sources, allowed = _candidates(given, targets, size)
        now, ahead = (_correlations(standard, seen, targets, sources, lag) for lag in (0, 1))
        loops = sources == targets[:, None]
        if most is not None:
            strength = torch.maximum(now.abs(), ahead.abs()).masked_fill(~allowed, -1)
            order = strength.masked_fill(loops, 2).argsort(dim=1, descending=True, stable=True)
            kept = torch.zeros_like(allowed).scatter(1, order[:, :most], True)
            allowed = allowed & kept & ((strength > 0) | (given is not None))
        rows, columns = (allowed | loops).nonzero().T
        parts.append((torch.stack([sources[columns], targets[rows]]), now[rows, columns]))
    edges = torch.cat([part[0] for part in parts], 1)
    graph = Graph(edges, size, positions=None if given is None else given.positions)
    return graph, torch.cat([part[1] for part in parts])


def _candidates(given: Graph | None, targets: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """Some sources in rising order, and which of them each target may have."""
    if given is None:
        return torch.arange(size), torch.ones(len(targets), size, dtype=torch.bool)
    edges, first = edge_array(given), int(targets[0])
    edges = edges[:, slice(*edges[1].searchsorted([first, first + len(targets)]))]
    sources, columns = np.unique(edges[0], return_inverse=True)
    allowed = np.zeros((len(targets), len(sources)), bool)
    allowed[edges[1] - first, columns] = True
    return torch.from_numpy(sources), torch.from_numpy(allowed)


def _correlations(x: Tensor, seen: Tensor, targets: Tensor, sources: Tensor, lag: int) -> Tensor:
    """The correlations over the rows where both have a reading, pooled over the channels."""

    def products(of_targets: Tensor, of_sources: Tensor) -> Tensor:
        later, earlier = of_targets[lag:].flatten(0, 1), of_sources[: len(x) - lag].flatten(0, 1)
        return later.T @ earlier

    (a, has_a), (b, has_b) = ((x[..., each], seen[..., each]) for each in (targets, sources))
    pairs, norms = products(has_a, has_b), products(a * a, has_b) * products(has_a, b * b)
    return products(a, b) / norms.sqrt().clamp(1e-6) * pairs / (pairs + _FEW_PAIRS)
