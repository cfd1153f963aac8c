"""A recipe's data, with all that its runs share, so that no seed computes or copies it again."""

import json
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from sortweave.checkpoints import digest
from sortweave.data import Dataset, Scaling, Split
from sortweave.graphs import Graph
from sortweave.training._augment import center_crop
from sortweave.training._inputs import build_graph
from sortweave.training._recipe import GraphTable

# The rest of a GPU's memory is left to the model.
_MOST_DEVICE_MEMORY = 0.25


class PreparedData:
    """`crop` is the side that the model sees of each image, or None for all of it."""

    def __init__(self, dataset: Dataset, crop: int | None) -> None:
        self.dataset, self._crop = dataset, crop
        self._graphs: dict[GraphTable, Graph] = {}
        self._resident: dict[torch.device, Mapping[str, Split]] = {}

    @property
    def input_shape(self) -> tuple[int, ...]:
        """Of one sample, as the model gets it."""
        return tuple(self._first_input().shape[1:])

    @cached_property
    def input_scaling(self) -> Scaling:
        return Scaling.of([self._training_inputs().numpy()])

    @cached_property
    def sha256(self) -> str:
        data = self.dataset
        tensors: dict[str, Tensor] = {}
        for name, split in data.splits.items():
            tensors |= {f"{name}.x": split.content(), f"{name}.y": split.y}
        if data.graph is not None:
            tensors["edge_index"] = data.graph.edge_index
            if data.graph.positions is not None:
                tensors["positions"] = data.graph.positions
        return digest(tensors, json.dumps(data.labels))

    def graph(self, table: GraphTable) -> Graph:
        if table not in self._graphs:
            inferred = table.kind in ("covariance", "infer")
            x = self._training_inputs() if inferred else self._first_input()
            self._graphs[table] = build_graph(table, x, self.dataset.graph)
        return self._graphs[table]

    def splits_for(self, device: torch.device) -> Mapping[str, Split]:
        """The splits, in a GPU's own memory if they fit. Otherwise each batch is copied there."""
        if device.type != "cuda":
            return self.dataset.splits
        if device not in self._resident:
            splits = self._compact.splits
            size = sum(split.nbytes for split in splits.values())
            total = torch.cuda.get_device_properties(device).total_memory
            if torch.cuda.memory_allocated(device) + size > _MOST_DEVICE_MEMORY * total:
                return self.dataset.splits
            self._resident[device] = {name: split.to(device) for name, split in splits.items()}
        return self._resident[device]

    def __getstate__(self) -> dict[str, Any]:
        """A worker gets images as bytes, and what has been computed from them."""
        return vars(self) | {"dataset": self._compact, "_resident": {}}

    @cached_property
    def _compact(self) -> Dataset:
        splits: dict[str, Any] = {n: split.compact() for n, split in self.dataset.splits.items()}
        return replace(self.dataset, **splits)

    def _first_input(self) -> Tensor:
        return center_crop(self.dataset.train.first(1), self._crop)

    def _training_inputs(self) -> Tensor:
        return center_crop(self.dataset.train.excerpt(), self._crop)
