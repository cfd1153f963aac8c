"""What the pictures of a scheme need, which is far less than the scheme."""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from sortweave._arrays import Array
from sortweave.graphs import Graph, edge_array, position_array
from sortweave.nn import dominant_weights
from sortweave.plots._layout import node_places


class SchemeView(NamedTuple):
    graph: Graph
    dominant: Tensor  # (edges,)
    focus: int  # a typical target
    rows: Tensor  # the scheme on the edges into it

    @classmethod
    def of(cls, graph: Graph, scheme: Tensor) -> Self:
        typical = typical_targets(graph)
        focus = typical[len(typical) // 2]
        if position_array(graph) is not None:
            places = node_places(graph)[1]
            focus = typical[np.linalg.norm(places[typical] - places.mean(0), axis=1).argmin()]
        rows = scheme.detach().cpu()[torch.from_numpy(edge_array(graph)[1] == focus)]
        return cls(graph, dominant_weights(scheme), int(focus), rows.float())


def typical_targets(graph: Graph) -> Array:
    """The targets with at least the median in-degree, where a lone self-loop does not count."""
    degrees = np.bincount(edge_array(graph)[1], minlength=graph.num_targets)
    joined = degrees[degrees > 1]
    return np.flatnonzero(degrees >= (np.median(joined) if len(joined) else degrees.max()))
