"""What the forecaster and the imputer share."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
import torch
from sklearn.base import OneToOneFeatureMixin
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from sortweave._checks import (
    check_choice,
    check_int,
)
from sortweave._notes import notify
from sortweave._tasks import REGRESSION, Task
from sortweave.data import Layout, Readings, WindowSplit, column_name
from sortweave.estimators._base import NetworkEstimator
from sortweave.estimators._encoding import Encoding
from sortweave.estimators._series_network import LAYERS, SCHEMES, SeriesNet
from sortweave.graphs import Array, Graph, subgraph
from sortweave.training import EarlyStopping, Reporter, TrainingTable, global_stream

GRAPH_ARGUMENT = """graph: A `Graph`, an adjacency matrix, or a graph from NetworkX or PyTorch
            Geometric. Named nodes are matched to a data frame's columns, and self-loops are added.
            None infers it from the series."""
NETWORK_ARGUMENTS = """neighbors: Each sensor's sources, itself included. A computed scheme
            has those that add most to the sensor's own past, and favours a given graph's edges. The
            other layers run on a given graph as it is; in an inferred one, and in one with more
            than 32 edges a sensor, they have those that correlate best.
        layer: "learned" is the receptive graph layer. To see what it adds, "frozen" keeps a random
            scheme, "diffusion" is a diffusion convolution, and "none" sees no neighbour.
        scheme: How "learned" learns. "computed" derives the scheme from how each pair of sensors
            moves, and "free" learns it for each edge. "auto" is computed, or free for an
            imputer with at least 64 rows for each sensor. A small series also tries the other, and
            keeps it if it validates clearly better.
        maps, blocks, kernel_size: The network's width, its residual blocks, and the weights in
            each graph layer's pool.
        owa_features: Append this many ordered averages of the maps in each block.
        dropout, learning_rate, weight_decay, batch_size: For training, by AdamW.
        device: "cpu", "cuda", "cuda:N" or "auto", for training. The fitted model is on the CPU.
        deterministic: If false, a GPU may use faster kernels that do not repeat bit for bit.
        verbose: Report each epoch on standard error.
        random_state: Fixes the weights, the batches and all else that is drawn."""


_LOG_SPREADS = (-8, 4)
QUANTILES = (0.1, 0.5, 0.9)
_MOST_CELLS_FOR_BOTH = 2_000_000  # of all epochs together, up to which "auto" tries both schemes
_CLEAR_LEAD = 0.02  # the other scheme must have so much less error, since one split is noisy


class Lesson(NamedTuple):
    """What one network trains on, and how."""

    splits: dict[str, WindowSplit]
    schedule: dict[str, Any]
    stopping: EarlyStopping


class SeriesEstimator(NetworkEstimator):
    history_: list[dict[str, Any]]
    _usual_scheme = "computed"
    _direct_spreads: ClassVar[bool] = False
    scheme = _scheme = "free"  # for an older pickle

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "networks_")

    def _check_options(self, for_trials: bool = False) -> None:
        super()._check_options()
        for name in ("members", "blocks", "kernel_size", "batch_size"):
            check_int(name, getattr(self, name))
        check_int("window", 1 if self.window is None else self.window)
        check_choice("layer", self.layer, LAYERS)
        check_choice("scheme", self.scheme, SCHEMES)
        if self.season is not None and check_int("season", self.season, 0) == 1:
            raise ValueError("season must be at least 2 rows, or 0 for none; found 1.")

    def _encode(self, readings: Readings, layout: Layout, *, ahead: bool) -> Encoding:
        if note := readings.timeline.breaks:
            notify(note)
        season = None if self.season is None else int(self.season)
        self._encoding = Encoding.of(
            readings,
            layout,
            graph=self.graph,
            neighbors=int(self.neighbors),
            season=season,
            ahead=ahead,
        )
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

    @property
    def scheme_(self) -> str | None:
        encoding_of(self)
        return self._scheme if self.layer == "learned" else None

    @property
    def sources_(self) -> pd.DataFrame:
        encoding = encoding_of(self)
        if encoding.sources is None:
            raise AttributeError("This model was stored without its sources. Fit it again.")
        return encoding.sources.table(encoding.layout.sensors, self.neighbors - 1)

    def _network(self, scheme: str, features: int, outputs: int, *, spreads: bool) -> SeriesNet:
        sources = self._encoding.sources if scheme == "computed" else None
        return SeriesNet(
            sources.graph if sources else self.graph_,
            features,
            outputs,
            spreads=spreads,
            direct_spreads=self._direct_spreads,
            maps=int(self.maps),
            blocks=int(self.blocks),
            kernel_size=int(self.kernel_size),
            layer=self.layer,
            owa_features=int(self.owa_features),
            dropout=float(self.dropout),
            edge_features=sources.features if sources else None,
        ).float()

    def _member(self, lesson: Lesson, seed: int, member: int) -> SeriesNet:
        """A new network, whose epochs join the history. The first one settles the scheme."""
        Reporter(self.verbose).say(f"Network {member + 1} of {self.members}")
        if member == 0:
            self._scheme = self._first_scheme
        network, history = self._trained(lesson, self._scheme, seed + member)
        if member == 0 and self._tries_both(lesson, len(history)):
            other = "free" if self._scheme == "computed" else "computed"
            Reporter(self.verbose).say(f"The same with a {other} scheme, to compare")
            rival, its_history = self._trained(lesson, other, seed)
            losses = [lesson.stopping.best(h)["validation_loss"] for h in (history, its_history)]
            if losses[1] < (1 - _CLEAR_LEAD) * losses[0]:
                self._scheme, network, history = other, rival, its_history
        self.history_ += [{"member": member, **epoch} for epoch in history]
        return network

    @property
    def _first_scheme(self) -> str:
        if self.layer != "learned":
            return "free"
        return self._usual_scheme if self.scheme == "auto" else self.scheme

    def _tries_both(self, lesson: Lesson, epochs: int) -> bool:
        cells = epochs * lesson.splits["train"].size * len(self._encoding.layout.sensors)
        undecided = self.layer == "learned" and self.scheme == "auto"
        return undecided and "validation" in lesson.splits and cells <= _MOST_CELLS_FOR_BOTH

    def _trained(
        self, lesson: Lesson, scheme: str, seed: int
    ) -> tuple[SeriesNet, list[dict[str, Any]]]:
        with global_stream(seed, "initialization", 0, torch.device("cpu")):
            x, y = lesson.splits["train"].batch(torch.arange(1))
            network = self._network(scheme, x.shape[1], y.shape[1], spreads=True)
        table = TrainingTable(
            batch_size=int(self.batch_size),
            learning_rate=float(self.learning_rate),
            weight_decay=float(self.weight_decay),
            average_decay=0.99,
            **lesson.schedule,
        )
        history = self._train(
            network,
            Task(REGRESSION, (2 * y.shape[1], y.shape[2]), _loss, ()),
            lesson.splits,
            table=table,
            stopping=lesson.stopping,
            seed=seed,
            evaluation_batch_size=self._encoding.batch_steps,
        )
        return network.cpu().eval(), history

    @staticmethod
    def _outputs(networks: Sequence[SeriesNet], x: Tensor) -> Tensor:
        return torch.stack([network.eval()(x) for network in networks]).mean(0)


def encoding_of(model: SeriesEstimator) -> Encoding:
    """What a fitted model learned about its series before it trained."""
    check_is_fitted(model)
    return model._encoding


def _loss(outputs: Tensor, y: Tensor) -> Tensor:
    """The absolute error. Laplace's likelihood trains the spreads, adding nothing to the value."""
    counted = ~y.isnan()

    def mean(values: Tensor) -> Tensor:
        return (values * counted).sum() / counted.sum().clamp(1)

    change, log_spread = outputs.chunk(2, 1)
    error, log_spread = (change - y.nan_to_num()).abs(), log_spread.clamp(*_LOG_SPREADS)
    surprise = mean(error.detach() * (-log_spread).exp() + log_spread)
    return mean(error) + surprise - surprise.detach()


def spreads_of(log_spread: Tensor) -> Tensor:
    return log_spread.clamp(*_LOG_SPREADS).exp()


def sometimes(rate: float, *shape: int) -> Tensor:
    return torch.rand(shape) < rate
