"""A graph's edges, from which each device's copy is made once."""

from functools import cached_property
from typing import Any
from weakref import WeakValueDictionary

import torch
from torch import Tensor

from sortweave._ops._backends import reads_memory
from sortweave._ops.graph_conv._edges import Edges, Indices, Padded, padded


class EdgeList:
    """Checked edges of shape (2, E), sorted by target and then by source, that never change."""

    def __init__(self, array: Indices, num_sources: int, num_targets: int) -> None:
        self.array, self.num_sources, self.num_targets = array, num_sources, num_targets
        with torch.inference_mode(False):
            self.index = torch.from_numpy(array)  # Dynamo's guards on an array are brittle
        self._on_device: dict[torch.device, Edges] = {}
        _BY_ADDRESS[array.ctypes.data] = self

    def __reduce__(self) -> tuple[Any, ...]:
        return EdgeList, (self.array, self.num_sources, self.num_targets)

    @classmethod
    def behind(cls, index: Tensor, num_sources: int, num_targets: int) -> "EdgeList":
        """The list whose memory this tensor shows, with the tables that it has already made."""
        known = _BY_ADDRESS.get(index.data_ptr())
        return known or cls(index.contiguous().numpy(), num_sources, num_targets)

    def on(self, device: torch.device) -> Edges:
        if torch.compiler.is_compiling():  # which would recompile whenever the cache changed
            return self._copy_to(device)
        if device in self._on_device:
            return self._on_device[device]
        # A tensor made in inference mode could never take part in training afterwards.
        with torch.inference_mode(False):
            edges = self._copy_to(device)
        if reads_memory(edges.sources):  # a tracer's tensors must not outlive the trace
            self._on_device[device] = edges
        return edges

    def _copy_to(self, device: torch.device) -> Edges:
        compiling = torch.compiler.is_dynamo_compiling()
        sources, targets = (self.index if compiling else torch.from_numpy(self.array)).to(device)
        return Edges(sources, targets, self.num_sources, self.num_targets)

    @cached_property
    def padded(self) -> list[Padded]:
        return padded(self.array, self.num_sources, self.num_targets)


_BY_ADDRESS: WeakValueDictionary[int, EdgeList] = WeakValueDictionary()
