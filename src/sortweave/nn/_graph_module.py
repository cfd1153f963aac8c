"""Keeping a layer's graph in its `state_dict`."""

from collections.abc import Callable
from typing import Any, Self

import torch
from torch import Tensor
from torch.utils._python_dispatch import _disable_current_modes

from sortweave.graphs import Graph, edge_list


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
        self._checked_buffer: tuple[int, int] | None = None

    def _reset_edge_index(self) -> None:
        if self._graph is not None and self.edge_index is not None:
            self.edge_index.copy_(self._graph.edge_index)

    def _check_edge_index(self) -> None:
        """Refuse a buffer that was changed behind the graph's back. Each change is checked once."""
        buffer = self.edge_index
        if self._graph is None or buffer is None or torch.compiler.is_compiling():
            return
        while torch._C._functorch.is_functorch_wrapped_tensor(buffer):
            buffer = torch._C._functorch.get_unwrapped(buffer)
        if type(buffer) is not Tensor or buffer.is_meta or buffer.is_inference():
            return
        if (state := (id(buffer), buffer._version)) == self._checked_buffer:
            return
        with _disable_current_modes(), torch._C._DisableFuncTorch():
            found, expected = buffer.cpu().numpy(), edge_list(self._graph).array
        if found.shape[-2:] != expected.shape or (found != expected).any():
            raise ValueError(
                f"The edge_index buffer must hold the edges of the layer's {self._graph}; found "
                "others. Under DistributedDataParallel, build the same graph in every process. To "
                "change a layer's graph, use load_state_dict."
            )
        self._checked_buffer = state

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        before = self.edge_index
        super()._apply(fn, recurse)
        if self.edge_index is not before:  # `to_empty` would leave it undefined
            self._reset_edge_index()
        return self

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
