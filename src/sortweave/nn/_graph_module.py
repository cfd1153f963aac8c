"""Keeping a layer's graph in its `state_dict`."""

from typing import Any

import torch
from torch import Tensor

from sortweave.graphs import Graph


class GraphModule(torch.nn.Module):
    """A layer whose edges are saved with its weights, and replaced by the saved ones on loading.

    The arithmetic reads `_graph`, whose indices have been checked; the buffer is its stored form.
    """

    edge_index: Tensor | None

    def __init__(self, graph: Graph | None, device: torch.device | str | None) -> None:
        super().__init__()
        self._graph = graph
        edge_index = None
        if graph is not None:
            edge_index = torch.empty(2, graph.num_edges, dtype=torch.long, device=device)
        self.register_buffer("edge_index", edge_index)

    def _reset_edge_index(self) -> None:
        if self._graph is not None and self.edge_index is not None:
            self.edge_index.copy_(self._graph.edge_index)

    def _load_from_state_dict(
        self, state_dict: dict[str, Any], prefix: str, *args: Any, **kwargs: Any
    ) -> None:
        key = prefix + "edge_index"
        if self._graph is not None and key in state_dict:
            self._graph = graph_with_edges(self._graph, state_dict[key], key)
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)


def graph_with_edges(graph: Graph, edge_index: Tensor, key: str) -> Graph:
    """`graph` itself if these are its edges, or else a graph of them on the same nodes."""
    if edge_index.shape != (2, graph.num_edges):
        raise ValueError(
            f"The saved {key} must have the layer's shape, (2, {graph.num_edges}); found "
            f"{tuple(edge_index.shape)}. Build the layer on the graph that it was trained on."
        )
    if edge_index.is_meta:
        return graph
    try:
        loaded = Graph(
            edge_index,
            graph.num_nodes,
            num_targets=graph.num_targets,
            names=graph.names,
            positions=graph.positions,
        )
    except (ValueError, TypeError) as error:
        raise ValueError(f"The saved {key} does not fit the layer's {graph}. {error}") from None
    if not torch.equal(loaded.edge_index, edge_index.cpu()):
        raise ValueError(
            f"The saved {key} must list distinct edges, sorted by target and then by source; "
            "found another order or repeats. The file is damaged: restore it from a copy."
        )
    return graph if loaded == graph else loaded
