"""What the forecaster and the imputer share."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from sortweave._checks import (
    check_choice,
    check_flag,
    check_fraction,
    check_int,
    check_number,
    check_positive,
)
from sortweave._tasks import REGRESSION, Loss, Task
from sortweave.data import WindowSplit
from sortweave.estimators._series._encoding import Encoding, Readings, notify
from sortweave.estimators._series._layout import Layout
from sortweave.estimators._series._network import LAYERS, SeriesNet
from sortweave.estimators._training import train
from sortweave.graphs import Graph, subgraph
from sortweave.training import Checkpoint, EarlyStopping, Reporter, TrainingTable, global_stream

_BATCH_NODES = 2**14  # of all samples together, when nothing is trained

GRAPH_ARGUMENT = """graph: A `Graph`, an adjacency matrix, or a graph from NetworkX or PyTorch
            Geometric. Named nodes are matched to a data frame's columns, and self-loops are added.
            None infers it from the series."""
NETWORK_ARGUMENTS = """neighbors: Each sensor's sources, itself included, in an inferred graph,
            and in a given one with more than 32 edges a sensor: those that correlate best.
        layer: "learned" is the receptive graph layer. To see what it adds, "frozen" keeps its
            random scheme, "diffusion" is a diffusion convolution, and "none" sees no neighbour.
        maps, blocks, kernel_size: The network's width, its residual blocks, and the weights in
            each graph layer's pool.
        owa_features: Append this many ordered averages of the maps in each block.
        dropout, learning_rate, weight_decay, batch_size: For training, by AdamW.
        device: "cpu", "cuda", "cuda:N" or "auto", for training. The fitted model is on the CPU.
        deterministic: If false, a GPU may use faster kernels that do not repeat bit for bit.
        verbose: Report each epoch on standard error.
        random_state: Fixes the weights, the batches and all else that is drawn."""


class SeriesEstimator(BaseEstimator):
    deterministic = True  # for an older pickle
    _checkpoint: Checkpoint | None = None
    history_: list[dict[str, Any]]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        return tags

    def _check_options(self) -> None:
        sizes = ("members", "neighbors", "maps", "blocks", "kernel_size")
        for name in (*sizes, "batch_size", "max_epochs"):
            check_int(name, getattr(self, name))
        check_int("owa_features", self.owa_features, 0)
        check_int("window", 1 if self.window is None else self.window)
        check_choice("layer", self.layer, LAYERS)
        check_flag("deterministic", self.deterministic)
        check_positive("learning_rate", self.learning_rate)
        check_fraction("dropout", self.dropout)
        if check_number("weight_decay", self.weight_decay) < 0:
            raise ValueError(f"weight_decay must be at least 0; found {self.weight_decay}.")
        if self.season is not None and check_int("season", self.season, 0) == 1:
            raise ValueError("season must be at least 2 rows, or 0 for none; found 1.")

    def _encode(self, readings: Readings, layout: Layout) -> Encoding:
        if note := readings.timeline.breaks:
            notify(note)
        season = None if self.season is None else int(self.season)
        self._encoding = Encoding.of(readings, layout, self.graph, int(self.neighbors), season)
        return self._encoding

    def _read(self, series: Any, what: str) -> Readings:
        check_is_fitted(self, "networks_")
        return self._encoding.read(series, what)

    @property
    def graph_(self) -> Graph:
        layout, graph = self._encoding.layout, self._encoding.neighbors.graph
        return subgraph(graph, np.arange(graph.num_nodes), layout.sensors if layout.named else None)

    @property
    def season_(self) -> int | None:
        return self._encoding.season

    def _network(self, features: int, outputs: int, spreads: bool) -> SeriesNet:
        sizes = ("maps", "blocks", "kernel_size", "owa_features")
        options: dict[str, Any] = {name: int(getattr(self, name)) for name in sizes}
        options |= {"spreads": spreads, "layer": self.layer, "dropout": float(self.dropout)}
        return SeriesNet(self.graph_, features, outputs, **options).float()

    def _trained(
        self,
        splits: dict[str, WindowSplit],
        loss: Loss,
        spreads: bool,
        schedule: dict[str, Any],
        stopping: EarlyStopping,
        seed: int,
        member: int,
    ) -> SeriesNet:
        """A new network, whose epochs join the history."""
        with global_stream(seed, "initialization", 0, torch.device("cpu")):
            x, y = splits["train"].batch(torch.arange(1))
            network = self._network(x.shape[1], y.shape[1], spreads)
        table = TrainingTable(
            batch_size=int(self.batch_size),
            learning_rate=float(self.learning_rate),
            weight_decay=float(self.weight_decay),
            average_decay=0.99,
            deterministic=bool(self.deterministic),
            **schedule,
        )
        task = Task(REGRESSION, (y.shape[1] * (1 + spreads), y.shape[2]), loss, ())
        checkpoint = self._checkpoint and replace(
            self._checkpoint, path=self._checkpoint.path.with_suffix(f".{member}.checkpoint")
        )
        reporter = Reporter(self.verbose)
        reporter.say(f"Network {member + 1} of {self.members}")
        history = train(
            *(network, task, splits, table, stopping, seed, self.device),
            *(reporter, checkpoint, self._batch_steps),
        )
        self.history_ += [{"member": member, **epoch} for epoch in history]
        return network.cpu().eval()

    @staticmethod
    def _outputs(networks: Sequence[SeriesNet], x: Tensor) -> Tensor:
        return torch.stack([network.eval()(x) for network in networks]).mean(0)

    @property
    def _batch_steps(self) -> int:
        return max(1, _BATCH_NODES // len(self._encoding.layout.sensors))


def masked_mean(values: Tensor, y: Tensor) -> Tensor:
    """Over the cells that have a target."""
    counted = ~y.isnan()
    return (values * counted).sum() / counted.sum().clamp(1)


def absolute_error(outputs: Tensor, y: Tensor) -> Tensor:
    return masked_mean((outputs - y.nan_to_num()).abs(), y)


def sometimes(rate: float, *shape: int) -> Tensor:
    return torch.rand(shape) < rate
