"""What the forecaster and the imputer share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from sklearn.base import OneToOneFeatureMixin
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from sortweave._checks import (
    check_choice,
    check_int,
)
from sortweave._notes import notify
from sortweave._tasks import REGRESSION, Loss, Task
from sortweave.data import Layout, Readings, WindowSplit, column_name
from sortweave.estimators._base import NetworkEstimator
from sortweave.estimators._encoding import Encoding
from sortweave.estimators._series_network import LAYERS, SeriesNet
from sortweave.graphs import Array, Graph, subgraph
from sortweave.training import EarlyStopping, Reporter, TrainingTable, global_stream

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


class SeriesEstimator(NetworkEstimator):
    history_: list[dict[str, Any]]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "networks_")

    def _check_options(self, for_trials: bool = False) -> None:
        super()._check_options()
        for name in ("members", "blocks", "kernel_size", "batch_size"):
            check_int(name, getattr(self, name))
        check_int("window", 1 if self.window is None else self.window)
        check_choice("layer", self.layer, LAYERS)
        if self.season is not None and check_int("season", self.season, 0) == 1:
            raise ValueError("season must be at least 2 rows, or 0 for none; found 1.")

    def _encode(self, readings: Readings, layout: Layout) -> Encoding:
        if note := readings.timeline.breaks:
            notify(note)
        season = None if self.season is None else int(self.season)
        self._encoding = Encoding.of(readings, layout, self.graph, int(self.neighbors), season)
        return self._encoding

    def _read(self, series: Any, what: str) -> Readings:
        return encoding_of(self).read(series, what)

    @property
    def n_features_in_(self) -> int:
        return len(encoding_of(self).layout.keys)

    @property
    def feature_names_in_(self) -> Array:
        if not (layout := encoding_of(self).layout).named:
            raise AttributeError("feature_names_in_ needs a fit on a frame with named columns.")
        return np.array(list(map(column_name, layout.keys)), object)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the columns that the estimator returns: all but the covariates."""
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        layout = self._encoding.layout
        return names[[channel in layout.targets for channel, _ in layout.keys]]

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
        *,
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
            **schedule,
        )
        task = Task(REGRESSION, (y.shape[1] * (1 + spreads), y.shape[2]), loss, ())
        Reporter(self.verbose).say(f"Network {member + 1} of {self.members}")
        history = self._train(
            network,
            task,
            splits,
            table=table,
            stopping=stopping,
            seed=seed,
            evaluation_batch_size=self._encoding.batch_steps,
        )
        self.history_ += [{"member": member, **epoch} for epoch in history]
        return network.cpu().eval()

    @staticmethod
    def _outputs(networks: Sequence[SeriesNet], x: Tensor) -> Tensor:
        return torch.stack([network.eval()(x) for network in networks]).mean(0)


def encoding_of(model: SeriesEstimator) -> Encoding:
    """What a fitted model learned about its series before it trained."""
    check_is_fitted(model)
    return model._encoding


def masked_mean(values: Tensor, y: Tensor) -> Tensor:
    """The mean over the cells that have a target."""
    counted = ~y.isnan()
    return (values * counted).sum() / counted.sum().clamp(1)


def absolute_error(outputs: Tensor, y: Tensor) -> Tensor:
    return masked_mean((outputs - y.nan_to_num()).abs(), y)


def sometimes(rate: float, *shape: int) -> Tensor:
    return torch.rand(shape) < rate
