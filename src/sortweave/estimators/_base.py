"""What the classifier and the regressor share."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils.validation import check_is_fitted, validate_data
from torch import Tensor

from sortweave._checks import check_choice, check_int, check_number, check_positive
from sortweave._tasks import Task
from sortweave.data import Scaling, Split, hold_out
from sortweave.estimators._graphs import graph_for, with_text_names
from sortweave.estimators._network import DeepSignalNet, SignalNet
from sortweave.estimators._training import seed_of, train
from sortweave.graphs import Array, Graph
from sortweave.training import Checkpoint, EarlyStopping, Reporter, TrainingTable, global_stream

_EVALUATION_VALUES = 2**18
_PATIENT_STEPS = 300

ARGUMENTS = """
    Args:
        graph: A `Graph`, an adjacency matrix, or a graph from NetworkX or PyTorch Geometric.
            Named nodes are matched to a data frame's columns, and self-loops are added. None
            infers it from the training rows.
        network: "shallow" is one graph layer and two dense ones. "deep" is a `GraphResNet` of up to
            three stages, whose graph is inferred by `graphs.infer`.
        neighbors: For the shallow network's inferred graph, each node's sources, itself included:
            those with the largest absolute correlation.
        channels: The values at each node in a two-dimensional X, one channel after another.
        maps: The output channels of the first graph layer. Each later stage doubles them.
        owa_features: Append this many ordered averages of the maps.
        hidden: The width of the shallow network's dense layer.
        dropout, learning_rate, weight_decay: For training, by AdamW.
        batch_size: By default from 32 to 512, growing with the rows.
        max_epochs: The most that it trains.
        validation_fraction: The fraction of the rows that decides when to stop. 0 uses every row
            and every epoch.
        validation_split: "random", or "time" for the last rows. `fit(X, y, groups=...)` holds out
            whole groups instead.
        device: "cpu", "cuda", "cuda:N" or "auto", for training. The fitted model is on the CPU.
        verbose: Report each epoch on standard error.
        random_state: Fixes the split, the weights and the batches.{more}

    Attributes:
        graph_: The graph on the columns.
        network_: The torch module, from scaled input of shape (rows, channels, nodes), for
            `plots` and for gradients. The names of its parts may change.
        history_: For each epoch, a dict of `epoch`, `loss` and `validation_loss`.

    Shapes:
        X is (rows, nodes), (rows, channels x nodes) or (rows, channels, nodes). Each column is
        standardised by the training rows, and NaN stands for their mean.
    """


class GraphEstimator(BaseEstimator):
    _checkpoint: Checkpoint | None = None

    def __init__(
        self,
        graph: Any = None,
        *,
        network: str = "shallow",
        neighbors: int = 9,
        channels: int = 1,
        maps: int = 16,
        owa_features: int = 0,
        hidden: int = 128,
        dropout: float = 0.5,
        learning_rate: float = 1e-3,
        weight_decay: float = 0.1,
        batch_size: int | None = None,
        max_epochs: int = 200,
        validation_fraction: float = 0.15,
        validation_split: str = "random",
        device: str = "cpu",
        verbose: bool = False,
        random_state: Any = None,
    ) -> None:
        self.graph = graph
        self.network = network
        self.neighbors = neighbors
        self.channels = channels
        self.maps = maps
        self.owa_features = owa_features
        self.hidden = hidden
        self.dropout = dropout
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.batch_size = batch_size
        self.max_epochs = max_epochs
        self.validation_fraction = validation_fraction
        self.validation_split = validation_split
        self.device = device
        self.verbose = verbose
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        return tags

    def _check_options(self) -> None:
        for name in ("neighbors", "channels", "maps", "hidden", "max_epochs"):
            check_int(name, getattr(self, name))
        check_int("owa_features", self.owa_features, 0)
        check_int("batch_size", 1 if self.batch_size is None else self.batch_size)
        check_positive("learning_rate", self.learning_rate)
        check_choice("network", self.network, ("shallow", "deep"))
        check_choice("validation_split", self.validation_split, ("random", "time"))
        for name, limit in [("dropout", 1), ("validation_fraction", 1), ("weight_decay", np.inf)]:
            if not 0 <= (value := check_number(name, getattr(self, name))) < limit:
                raise ValueError(f"{name} must be at least 0 and below {limit}; found {value}.")

    def _checked(self, X: Any, y: Any, **options: Any) -> tuple[Array, int, Array]:
        """X in two dimensions, its number of channels, and y."""
        self._check_options()
        channels = shape[1] if (shape := _three_axes(X)) else self.channels
        x, y = validate_data(
            self, with_text_names(_flat(X)), y, ensure_min_samples=2, **_NUMBERS, **options
        )
        return x, channels, y

    def _fit(self, x: Array, channels: int, y: Array, groups: Any) -> None:
        """`y` holds class numbers or amounts. What decides when to stop shapes nothing else."""
        if x.shape[1] % channels:
            raise ValueError(
                f"X must have the same columns for each of {channels} channels; found {x.shape[1]} "
                "in all."
            )
        seed = seed_of(self.random_state)
        rows = self._split(y, groups, seed)
        task, targets = self._task(y, rows["train"])
        self._scaling, self._shape = (
            Scaling.of([x[rows["train"]]]),
            (channels, x.shape[1] // channels),
        )
        signals = torch.from_numpy(self._scaling.apply(x, np.float32)).unflatten(1, self._shape)
        splits = {name: Split(signals, targets).rows(each) for name, each in rows.items()}
        names = getattr(self, "feature_names_in_", None) if channels == 1 else None
        self.graph_ = self._graph_for(
            splits["train"].x.numpy(), None if names is None else list(names)
        )
        with global_stream(seed, "initialization", 0, torch.device("cpu")):
            network = self._network(task.outputs).float()
        self.history_ = self._train(network, replace(task, metrics=()), splits, seed)
        # In float64, a row's prediction does not depend on the rows beside it.
        self.network_: Any = network.to("cpu", torch.float64).eval()

    def _task(self, y: Array, training_rows: Array) -> tuple[Task, Tensor]:
        """The task, and `y` as its loss takes it."""
        raise NotImplementedError

    def _graph_for(self, signals: Array, names: list[str] | None) -> Graph | None:
        return graph_for(
            self.graph, signals, names, None if self.network == "deep" else self.neighbors
        )

    def _network(self, outputs: int, **stages: Any) -> torch.nn.Module:
        """`stages` are a saved deep network's graphs and kernel sizes."""
        if self.network == "deep" and self.graph_ is not None:
            options = {"graph": self.graph_, **stages}
            return DeepSignalNet(
                self._shape, outputs, self.maps, self.dropout, self.owa_features, **options
            )
        sizes = (self.maps, self.hidden, self.dropout, self.owa_features)
        return SignalNet(self.graph_, self._shape, outputs, *sizes)

    def _split(self, y: Array, groups: Any, seed: int) -> dict[str, Array]:
        if groups is not None and np.shape(groups) != (len(y),):
            raise ValueError(f"groups must have shape ({len(y)},); found {np.shape(groups)}.")
        if not self.validation_fraction:
            return {"train": np.arange(len(y))}
        classes = y if is_classifier(self) else None
        rows = hold_out(
            len(y), self.validation_fraction, self.validation_split, seed, classes, groups
        )
        return dict(zip(("train", "validation"), rows, strict=True))

    def _train(
        self, network: torch.nn.Module, task: Task, splits: dict[str, Split], seed: int
    ) -> list[dict[str, Any]]:
        rows = splits["train"].size
        table = TrainingTable(
            epochs=int(self.max_epochs),
            batch_size=int(self.batch_size or np.clip(rows // 32, 32, 512)),
            learning_rate=float(self.learning_rate),
            weight_decay=float(self.weight_decay),
            average_decay=0.99,
        )
        # Patience is counted in steps, so that it means the same for any number of rows.
        epochs = math.ceil(_PATIENT_STEPS / math.ceil(rows / table.batch_size))
        stopping = EarlyStopping(int(np.clip(epochs, 3, 30)), min_gain=1e-3)
        return train(
            *(network, task, splits, table, stopping, seed, self.device),
            *(Reporter(self.verbose), self._checkpoint, self._evaluation_rows),
        )

    @property
    def _evaluation_rows(self) -> int:
        return max(32, _EVALUATION_VALUES // math.prod(self._shape))

    @torch.no_grad()
    def _outputs(self, X: Any) -> Tensor:
        check_is_fitted(self, "network_")
        if (shape := _three_axes(X)) and shape[1:] != self._shape:
            raise ValueError(f"X must have {self._shape} channels and nodes; found {shape[1:]}.")
        X = with_text_names(X) if hasattr(self, "feature_names_in_") else X
        x = self._scaling.apply(validate_data(self, _flat(X), reset=False, **_NUMBERS), np.float64)
        parts = torch.from_numpy(x).unflatten(1, self._shape).split(self._evaluation_rows)
        weight = next(self.network_.eval().parameters())
        return torch.cat([self.network_(part.to(weight)).cpu() for part in parts])


_NUMBERS: dict[str, Any] = {"dtype": [np.float64, np.float32], "ensure_all_finite": "allow-nan"}


def _three_axes(X: Any) -> tuple[int, ...] | None:
    shape = np.shape(X) if isinstance(X, list) else tuple(getattr(X, "shape", ()))
    return shape if len(shape) == 3 else None


def _flat(X: Any) -> Any:
    X = X.detach().cpu().numpy() if isinstance(X, Tensor) else X
    return np.reshape(X, (len(X), -1)) if _three_axes(X) else X
