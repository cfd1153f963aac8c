"""What a run's layers learned, kept in a small file so that a report needs no model."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sortweave.checkpoints import read_tensors, write_tensors
from sortweave.data import fixed_permutation
from sortweave.graphs import Graph, edge_array, pack_graph, position_array, unpack_graph
from sortweave.nn import OperatorModule, dominant_weights, learned_part, scheme_owners
from sortweave.plots import SchemeView

_KIND = "layer record"


@dataclass(frozen=True)
class OperatorRecord:
    operators: Tensor
    dead: int  # rows with no positive weight, which act as the mean


@dataclass(frozen=True)
class SchemeRecord:
    view: SchemeView
    learned: bool
    changed: float  # the fraction of edges whose dominant weight is not the one they started with


Layers = dict[str, OperatorRecord | SchemeRecord]


class LayerWatcher:
    """Remembers how a model's schemes started."""

    def __init__(
        self, model: torch.nn.Module, input_sides: tuple[int, ...], scrambled: bool
    ) -> None:
        self._model, self._sides, self._scrambled = model, input_sides, scrambled
        self._start = {
            name: (dominant_weights(layer.scheme), learned_part(layer).requires_grad)
            for name, layer in scheme_owners(model).items()
        }

    def layers(self) -> Layers:
        found: Layers = {}
        layer: Any
        for name, layer in self._model.named_modules():
            if isinstance(layer, OperatorModule) and layer.weight is not None and len(layer.weight):
                dead = int((layer.weight <= 0).all(1).sum())
                found[name] = OperatorRecord(layer.operators().detach().float().cpu(), dead)
            elif name in self._start and layer.graph.num_edges:
                view = SchemeView.of(self._placed(layer.graph), layer.scheme)
                start, learned = self._start[name]
                changed = (view.dominant != start).double().mean().item()
                found[name] = SchemeRecord(view, learned, changed)
        return found

    def _placed(self, graph: Graph) -> Graph:
        """A graph on an image's pixels is drawn where they were before any scrambling."""
        on_pixels = len(self._sides) > 1 and graph.num_nodes == math.prod(self._sides)
        positions = position_array(graph)
        if positions is None and on_pixels:
            positions = np.indices(self._sides).reshape(len(self._sides), -1).T
            if self._scrambled:
                positions = positions[fixed_permutation(graph.num_nodes)]
        sizes: dict[str, Any] = {"num_nodes": graph.num_nodes, "num_targets": graph.num_targets}
        return Graph(edge_array(graph), **sizes, names=graph.names, positions=positions)


def write_layers(path: Path, layers: Layers) -> None:
    tensors: dict[str, Tensor] = {}
    described: dict[str, dict[str, Any]] = {}
    for name, layer in layers.items():
        if isinstance(layer, OperatorRecord):
            tensors[f"{name}.operators"] = layer.operators
            described[name] = {"kind": "operators", "dead": layer.dead}
            continue
        tensors |= {f"{name}.dominant": layer.view.dominant.int(), f"{name}.rows": layer.view.rows}
        described[name] = {
            "kind": "scheme",
            "graph": pack_graph(layer.view.graph, f"{name}.", tensors),
            "focus": layer.view.focus,
            "learned": layer.learned,
            "changed": layer.changed,
        }
    write_tensors(path, _KIND, tensors, {"layers": described})


def read_layers(path: Path, remedy: str) -> Layers:
    tensors, content = read_tensors(path, _KIND, remedy)
    layers: Layers = {}
    for name, layer in content["layers"].items():
        if layer["kind"] == "operators":
            layers[name] = OperatorRecord(tensors[f"{name}.operators"], layer["dead"])
            continue
        graph = unpack_graph(layer["graph"], f"{name}.", tensors)
        view = SchemeView(
            graph, tensors[f"{name}.dominant"], layer["focus"], tensors[f"{name}.rows"]
        )
        layers[name] = SchemeRecord(view, layer["learned"], layer["changed"])
    return layers
