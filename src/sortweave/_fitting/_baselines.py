"""The models that a graph network must beat to be worth having."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn import ensemble
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.class_weight import compute_sample_weight

from sortweave._fitting._folds import Fold
from sortweave.estimators import (
    ReceptiveGraphClassifier,
    ReceptiveGraphRegressor,
    Scaler,
    fit_resumably,
)
from sortweave.graphs import Array

_PENALTIES = 10.0 ** np.arange(4, -3, -1)
_MOST_TUNING_ROWS = 20_000
_MOST_ROWS_OF_A_TREE = 5_000


@dataclass(frozen=True)
class Training:
    """What every baseline learns from."""

    x: Array  # the rows, or the trials' features
    y: Array
    groups: Array | None
    tuning: Fold  # of those rows, held out as the test rows were
    options: dict[str, Any]  # of the network, as the MLP takes them
    of_trials: bool
    checkpoint: Path

    @property
    def classifying(self) -> bool:
        return "class_weight" in self.options

    @cached_property
    def scaler(self) -> Scaler:
        return Scaler.of(self.x)


class _Dense:
    _rows: Fold | None = None

    def _graph_for(self, signals: Array, names: list[str] | None) -> None:
        return None

    def _split(self, *arguments: Any) -> dict[str, Array]:
        if self._rows is None:
            return super()._split(*arguments)  # type: ignore[misc]
        return dict(zip(("train", "validation"), self._rows, strict=True))


class _DenseClassifier(_Dense, ReceptiveGraphClassifier):
    pass


class _DenseRegressor(_Dense, ReceptiveGraphRegressor):
    pass


def mlp(data: Training) -> Any:
    """The shallow network and the same training, with a dense layer in place of the graph layer."""
    kind: Any = _DenseClassifier if data.classifying else _DenseRegressor
    model = kind(**data.options | {"graph": None, "verbose": False})
    if data.of_trials:
        model.channels, model._rows = 1, data.tuning
    return fit_resumably(model, data.checkpoint, data.x, data.y, data.groups)


def constant(data: Training) -> Any:
    return (DummyClassifier() if data.classifying else DummyRegressor()).fit(data.x, data.y)


def linear(data: Training) -> Any:
    """Logistic or ridge regression, with the penalty that is best on held-out training rows."""
    x, y, (kept, held) = data.x, data.y, data.tuning
    kept = kept[:: 1 + len(kept) // _MOST_TUNING_ROWS]
    tuning = Scaler.of(x[kept])
    x_kept, x_held = (tuning.apply(x[rows], np.float64) for rows in (kept, held))

    def fitted(penalty: float, x: Array, y: Array) -> Any:
        if not data.classifying:
            return Ridge(penalty).fit(x, y)
        return LogisticRegression(C=1 / penalty, max_iter=300).fit(x, y, _weights(data, y))

    def loss(penalty: float) -> float:
        model = fitted(penalty, x_kept, y[kept])
        if not data.classifying:
            return mean_squared_error(y[held], model.predict(x_held))
        truth = y[held][seen := np.isin(y[held], model.classes_)]
        options = {"labels": model.classes_, "sample_weight": _weights(data, truth)}
        return log_loss(truth, model.predict_proba(x_held[seen]), **options)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        tunable = not data.classifying or (len(set(y[kept])) > 1 and set(y[held]) & set(y[kept]))
        best = min(_PENALTIES, key=loss) if tunable else 1.0
        scaled = partial(data.scaler.apply, dtype=np.float64)
        return make_pipeline(FunctionTransformer(scaled), fitted(best, scaled(x), y))


def boosted_trees(data: Training) -> Any:
    """scikit-learn's defaults, but with leaves that few rows can fill, and no random hold-out."""
    options = {
        "min_samples_leaf": int(np.clip(len(data.y) // 20, 1, 20)),
        "early_stopping": False,
        "random_state": data.options["random_state"],
    }
    if data.classifying:
        return _trees(ensemble.HistGradientBoostingClassifier(**options), data)
    model = ensemble.HistGradientBoostingRegressor(**options)
    return _trees(MultiOutputRegressor(model) if data.y.ndim > 1 else model, data)


def random_forest(data: Training) -> Any:
    options = {
        "max_samples": min(len(data.y), _MOST_ROWS_OF_A_TREE),
        "n_jobs": torch.get_num_threads(),
        "random_state": data.options["random_state"],
    }
    if data.classifying:
        return _trees(ensemble.RandomForestClassifier(**options), data)
    return _trees(ensemble.RandomForestRegressor(max_features=1 / 3, **options), data)


def _trees(model: Any, data: Training) -> Any:
    """Scaled, since they compute in float32. They find their own way with gaps."""
    varies = np.isfinite(data.scaler.scaling.std)

    def scaled(x: Array) -> Array:
        x = data.scaler.apply(x, np.float32, keep_gaps=True)
        x[:, ~varies] = 0  # they refuse a column without any reading
        return x

    model.fit(scaled(data.x), data.y, sample_weight=_weights(data, data.y))
    return make_pipeline(FunctionTransformer(scaled), model)


def _weights(data: Training, y: Array) -> Array | None:
    if isinstance(weights := data.options.get("class_weight"), dict):
        return np.array([weights.get(label, 1.0) for label in y])
    return compute_sample_weight(weights, y) if weights else None


BASELINES: dict[str, Callable[[Training], Any]] = {
    "constant guess": constant,
    "linear model": linear,
    "MLP": mlp,
    "boosted trees": boosted_trees,
    "random forest": random_forest,
}
