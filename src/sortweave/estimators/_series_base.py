"""What the estimators of a series share: how they read it, and their loss."""

from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn import get_config
from sklearn.base import OneToOneFeatureMixin
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from sortweave._checks import (
    check_int,
)
from sortweave._errors import UserValueError
from sortweave._notes import notify
from sortweave.data import InputSeries, Layout, Readings, column_name, present
from sortweave.estimators._base import NetworkEstimator
from sortweave.estimators._encoding import Encoding
from sortweave.graphs import Array, Graph, subgraph

GRAPH_ARGUMENT = """graph: A `Graph`, an adjacency matrix, or a graph from NetworkX or PyTorch
            Geometric. Named nodes are matched to a data frame's columns, and self-loops are added.
            None infers it from the series."""
TRAINING_ARGUMENTS = """device: "cpu", "cuda", "cuda:N" or "auto", for training. The fitted model
            is on the CPU.
        deterministic: If false, a GPU may use faster kernels that do not repeat bit for bit.
        verbose: Report each epoch on standard error.
        random_state: Fixes the weights, the batches and all else that is drawn."""
_LOG_SPREADS = (-8, 4)


class SeriesEstimator(NetworkEstimator):
    history_: list[dict[str, Any]]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "networks_")

    def _check_options(self, for_trials: bool = False) -> None:
        super()._check_options()
        for name in ("kernel_size", "batch_size"):
            check_int(name, getattr(self, name))
        if self.season is not None and check_int("season", self.season, 0) == 1:
            raise UserValueError("season must be at least 2 rows, or 0 for none; found 1.")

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

    def _for_output(self, table: Any, given: InputSeries) -> Any:
        """A transformer's table, as `set_output` needs it."""
        output = getattr(self, "_sklearn_output_config", {}).get("transform")
        if (output or get_config()["transform_output"]) == "default":
            return table
        # scikit-learn names the columns by their places, so they must be in the fitted order.
        columns = self._encoding.layout.columns(given)
        if isinstance(table, np.ndarray):
            return table.reshape(len(table), -1)[:, columns]
        return table.iloc[:, columns]

    @property
    def graph_(self) -> Graph:
        layout, graph = self._encoding.layout, self._encoding.neighbors.graph
        return subgraph(graph, np.arange(graph.num_nodes), layout.sensors if layout.named else None)

    @property
    def season_(self) -> int | None:
        return self._encoding.season

    @property
    def sources_(self) -> pd.DataFrame:
        encoding = encoding_of(self)
        if encoding.sources is None:
            raise AttributeError("This model was stored without its sources. Fit it again.")
        return encoding.sources.table(encoding.layout.sensors, self.neighbors - 1)


def encoding_of(model: SeriesEstimator) -> Encoding:
    """What a fitted model learned about its series before it trained."""
    check_is_fitted(model)
    return model._encoding


def error_and_spread_loss(outputs: Tensor, y: Tensor) -> Tensor:
    """The absolute error. Laplace's likelihood trains the spreads, adding nothing to the value."""
    counted = present(y)
    change, log_spread = outputs.chunk(2, 1)
    error, log_spread = (change - y.nan_to_num()).abs(), log_spread.clamp(*_LOG_SPREADS)
    surprise = error.detach() / log_spread.exp() + log_spread
    return ((surprise - surprise.detach() + error) * counted).sum() / counted.sum().clamp(1)


def spreads_of(log_spread: Tensor) -> Tensor:
    return log_spread.clamp(*_LOG_SPREADS).exp()


def sometimes(rate: float, *shape: int) -> Tensor:
    return torch.rand(shape) < rate
