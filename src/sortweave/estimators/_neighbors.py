"""Each sensor's neighbours, and how closely it follows them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from sortweave.data import present
from sortweave.graphs import Array, Graph, edge_array, target_blocks

_FEW_PAIRS = 10  # a correlation of hardly more pairs of readings is shrunk towards 0
_MOST_DENSE = 256  # sensors, up to which a dense product is faster than a sparse one


@dataclass(frozen=True)
class Neighbors:
    graph: Graph
    correlations: Tensor  # for each edge, between readings of the same time

    @classmethod
    def of(cls, scaled: Tensor, given: Graph | None, most: int | None) -> Self:
        """Each sensor's `most` telling sources, among a given graph's edges or among all pairs.

        A source tells if it correlates at the same time or one step ahead, since a signal that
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
        return cls(graph, torch.cat([part[1] for part in parts]))

    def mean(self, x: Tensor, weighted: bool = True) -> Tensor:
        """The mean of the neighbours that have a reading, along the last axis; NaN if none has."""
        sums, totals = self.sums(x, weighted)
        return sums / totals

    def sums(self, x: Tensor, weighted: bool = True) -> tuple[Tensor, Tensor]:
        """The sum of the weighted readings, and that of their weights: 1 if none is missing."""
        matrix, sizes = self._weights_and_sizes[weighted]
        return _product(x.nan_to_num(), matrix), _product(present(x), sizes)

    @cached_property  # an older pickle caches something else as `_matrices`
    def _weights_and_sizes(self) -> list[tuple[Any, Any]]:
        """Equal weights; and ones that grow fast as less of a sensor is left unexplained."""
        correlations = self.correlations.numpy().clip(-1, 1)
        closeness = np.where(correlations < 0, -1, 1) / (1.001 - correlations**2) ** 2
        matrices = map(self._matrix, (np.ones_like(correlations), closeness))
        return [(each, abs(each)) for each in matrices]

    def _matrix(self, weights: Array) -> Any:
        size, edges = self.graph.num_nodes, edge_array(self.graph)
        (sources, targets), weights = edges[:, edges[0] != edges[1]], weights[edges[0] != edges[1]]
        weights = weights / np.bincount(targets, np.abs(weights), size)[targets]
        matrix = sparse.csr_array((weights.astype(np.float32), (targets, sources)), (size, size))
        return torch.from_numpy(matrix.toarray()) if size <= _MOST_DENSE else matrix


def _product(x: Tensor, matrix: Any) -> Tensor:
    if isinstance(matrix, Tensor):
        return x @ matrix.T.to(x.dtype)
    columns = x.reshape(-1, x.shape[-1]).T.contiguous().numpy()
    return torch.from_numpy(matrix @ columns).T.reshape(x.shape)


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
