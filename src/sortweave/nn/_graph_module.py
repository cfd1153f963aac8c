"""Keeping a layer's graph in its `state_dict`."""

from collections.abc import Callable
from typing import Any, Self, cast

import numpy as np
import torch
from torch import Tensor
from torch.utils._python_dispatch import _disable_current_modes

from sortweave._arrays import Array
from sortweave._errors import UserError, UserValueError
from sortweave.graphs import Graph, edge_list, with_edges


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
            self._make_tables()

    def _tied_on(self, graph: Graph) -> Self:
        """A twin with the same parameters and hooks, whose buffers the caller must fill."""
        twin = object.__new__(type(self))
        for name, value in vars(self).items():
            vars(twin)[name] = value.copy() if isinstance(value, dict | set) else value
        twin._graph, twin._checked_buffer = graph, None
        for wrapper in ("forward", "_compiled_call_impl"):  # which would call this layer
            vars(twin).pop(wrapper, None)
        twin.edge_index = cast(Tensor, self.edge_index).new_empty(2, graph.num_edges)
        return twin

    def _make_tables(self) -> None:
        """Whatever a layer derives from its edges."""

    def _table(self, indices: Array) -> Tensor:
        """The indices as a tensor, but no buffer, which torch may average, empty or copy over."""
        with torch.inference_mode(False):
            return torch.from_numpy(indices).to(cast(Tensor, self.edge_index).device)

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
        if not _same_but_for_averaging(found, expected):
            raise UserValueError(
                f"The edge_index buffer must hold the edges of the layer's {self._graph}; found "
                "others. Under DistributedDataParallel, build the same graph in every process. To "
                "change a layer's graph, use load_state_dict."
            )
        self._checked_buffer = state

    def _save_to_state_dict(
        self, destination: dict[str, Any], prefix: str, keep_vars: bool
    ) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        buffer = self.edge_index
        if self._graph is not None and type(buffer) is Tensor and not buffer.is_meta:
            with _disable_current_modes():
                edges = self._graph.edge_index.to(buffer.device)
                if not torch.equal(buffer, edges):  # what is saved is what the layer computes with
                    destination[prefix + "edge_index"] = edges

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
        self._make_tables()


def _same_but_for_averaging(found: Array, expected: Array) -> bool:
    """An average of a model's buffers passes through floats and is cut to whole numbers, which
    lets an index sink a little. Unlike another graph, it does so wherever that index stands, or
    else spoils the edges' order."""
    if found.shape[-2:] != expected.shape:
        return False
    sunk = expected - found
    if not sunk.any():
        return True
    if found.ndim > 2 or not ((sunk >= -1e-6 * expected) & (sunk <= 1 + 0.02 * expected)).all():
        return False
    images = np.zeros(expected.max() + 1, np.int64)
    images[expected] = found
    in_order = (np.diff(found[1] * len(images) + found[0]) > 0).all()
    return bool((images[expected] == found).all() or not in_order)


def graph_of(module: torch.nn.Module) -> Graph | None:
    """The graph that a layer saves with its weights, if it has one."""
    return module._graph if isinstance(module, GraphModule) else None


def graph_with_edges(graph: Graph, edge_index: Tensor, key: str) -> Graph:
    """`graph` itself if these are its edges, or else a graph of them on the same nodes."""
    if edge_index.shape != (2, graph.num_edges):
        raise UserValueError(
            f"The saved {key} must have the layer's shape, (2, {graph.num_edges}); found "
            f"{tuple(edge_index.shape)}. Build the layer on the graph that it was trained on."
        )
    if edge_index.is_meta:
        return graph
    try:
        loaded = with_edges(graph, edge_index)
    except UserError as error:
        raise UserValueError(f"The saved {key} does not fit the layer's {graph}. {error}") from None
    if not torch.equal(loaded.edge_index, edge_index.cpu()):
        raise UserValueError(
            f"The saved {key} must list distinct edges, sorted by target and then by source; "
            "found another order or repeats. The file is damaged: restore it from a copy."
        )
    return graph if loaded == graph else loaded
