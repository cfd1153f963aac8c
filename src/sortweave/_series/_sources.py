"""Each sensor's sources: the other sensors that its estimates read."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from torch import Tensor

from sortweave._arrays import Array
from sortweave._estimator import under_prefix
from sortweave._series._correlations import most_correlated
from sortweave._series._usefulness import most_useful
from sortweave._series._windows import present
from sortweave.graphs import Graph, edge_array, pack_graph, unpack_graph

_STORED = ("features", "ranked", "usefulness")
_MOST_MEAN_DEGREE = 32
_MOST_DENSE = 256  # sensors, up to which a dense product is faster than a sparse one


@dataclass(frozen=True)
class Sources:
    """A free scheme and the plain means read the correlated sources. A computed scheme, the
    regressions and the detector read the useful ones."""

    correlated: Graph  # the user's own graph, unless that is dense
    correlations: Tensor  # for each of its edges
    useful: Graph
    features: Tensor  # for each of its edges, as (edges, D)
    # Each is (sensors, ranks): the others from the most useful down, and how useful they are.
    ranked: Tensor
    usefulness: Tensor

    @classmethod
    def of(cls, signals: Tensor, given: Graph | None, count: int, *, ahead: bool) -> Self:
        """Choose `count` sources for each sensor, itself included."""
        most = count if given is None or is_dense(given) else None
        correlated, correlations = most_correlated(signals, given, most)
        return cls(correlated, correlations, *most_useful(signals, given, count, ahead=ahead))

    def pack(self, tensors: dict[str, Tensor]) -> dict[str, Any]:
        tensors |= {f"sources.{name}": getattr(self, name) for name in _STORED}
        tensors["correlations"] = self.correlations
        return {"sources": pack_graph(self.useful, "sources_graph.", tensors)}

    @classmethod
    def unpack(cls, content: dict[str, Any], tensors: dict[str, Tensor], correlated: Graph) -> Self:
        correlations = tensors["correlations"]
        if "sources" not in content:  # version 1 ranked none
            none = torch.empty(correlated.num_nodes, 0)
            return cls(correlated, correlations, correlated, torch.empty(0), none.long(), none)
        useful = unpack_graph(content["sources"], "sources_graph.", tensors)
        return cls(correlated, correlations, useful, **under_prefix("sources.", tensors))

    def table(self, sensors: list[str], count: int) -> pd.DataFrame:
        """A row for each of a sensor's first sources, the most useful first."""
        usefulness, order = self.usefulness[:, :count].sort(dim=1, descending=True, stable=True)
        kept, names = (usefulness > 0).numpy(), np.array(sensors, dtype=object)
        return pd.DataFrame(
            {
                "sensor": names[kept.nonzero()[0]],
                "source": names[self.ranked.gather(1, order).numpy()[kept]],
                "usefulness": usefulness.numpy()[kept],
            }
        )

    def mean(self, x: Tensor, weighted: bool = True) -> Tensor:
        """The correlated sources' mean, along the last axis; NaN if none has a reading."""
        sums, totals = self.sums(x, weighted)
        return sums / totals

    def sums(self, x: Tensor, weighted: bool = True) -> tuple[Tensor, Tensor]:
        """The sum of the weighted readings, and that of their weights: 1 if none is missing."""
        matrix, sizes = self._weights_and_sizes[weighted]
        return _product(x.nan_to_num(), matrix), _product(present(x), sizes)

    def ratio(self, x: Tensor, usual: Tensor, weighted: bool = True) -> Tensor:
        """The sum of the sources' readings over that of their `usual` ones; NaN if none reads."""
        _, sizes = self._weights_and_sizes[weighted]
        return _product(x.nan_to_num(), sizes) / _product(present(x) * usual.nan_to_num(), sizes)

    @cached_property
    def _weights_and_sizes(self) -> list[tuple[Any, Any]]:
        """Equal weights; and ones that grow fast as less of a sensor is left unexplained."""
        correlations = self.correlations.numpy().clip(-1, 1)
        closeness = np.where(correlations < 0, -1, 1) / (1.001 - correlations**2) ** 2
        matrices = map(self._matrix, (np.ones_like(correlations), closeness))
        return [(each, abs(each)) for each in matrices]

    def _matrix(self, weights: Array) -> Any:
        size, edges = self.correlated.num_nodes, edge_array(self.correlated)
        (sources, targets), weights = edges[:, edges[0] != edges[1]], weights[edges[0] != edges[1]]
        weights = weights / np.bincount(targets, np.abs(weights), size)[targets]
        matrix = sparse.csr_array((weights.astype(np.float32), (targets, sources)), (size, size))
        return torch.from_numpy(matrix.toarray()) if size <= _MOST_DENSE else matrix


def _product(x: Tensor, matrix: Any) -> Tensor:
    if isinstance(matrix, Tensor):
        return x @ matrix.T.to(x.dtype)
    columns = x.reshape(-1, x.shape[-1]).T.contiguous().numpy()
    return torch.from_numpy(matrix @ columns).T.reshape(x.shape)


def is_dense(graph: Graph) -> bool:
    return graph.num_edges > _MOST_MEAN_DEGREE * graph.num_nodes
