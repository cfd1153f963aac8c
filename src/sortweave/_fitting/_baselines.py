"""The models that a graph network must beat to be worth having."""

import warnings
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss, mean_squared_error

from sortweave._fitting._problem import Problem
from sortweave._fitting._targets import CLASSIFICATION
from sortweave.estimators import (
    ReceptiveGraphClassifier,
    ReceptiveGraphRegressor,
    Scaling,
    hold_out,
)
from sortweave.graphs import Array

_PENALTIES = 10.0 ** np.arange(4, -3, -1)
_MOST_TUNING_ROWS = 20_000


class _Dense:
    def _graph_for(self, signals: Array, names: list[str] | None) -> None:
        return None


class _DenseClassifier(_Dense, ReceptiveGraphClassifier):
    pass


class _DenseRegressor(_Dense, ReceptiveGraphRegressor):
    pass


def mlp(problem: Problem, options: dict[str, Any]) -> Array:
    """The shallow network and the same training, with a dense layer in place of the graph layer."""
    kind: Any = _DenseClassifier if problem.task == CLASSIFICATION else _DenseRegressor
    model = kind(**options | {"graph": None, "verbose": False})
    return model.fit(*problem.train).predict(problem.test.x)


def constant(problem: Problem, options: dict[str, Any]) -> Array:
    model = DummyClassifier() if problem.task == CLASSIFICATION else DummyRegressor()
    return model.fit(problem.train.x, problem.train.y).predict(problem.test.x)


def linear(problem: Problem, options: dict[str, Any]) -> Array:
    """Logistic or ridge regression, with the penalty that is best on held-out training rows."""
    (x, y, groups), classifying = problem.train, problem.task == CLASSIFICATION
    scaling = Scaling.of(x)
    x = scaling.apply(x, np.float64)
    classes = np.unique(y, return_inverse=True)[1] if classifying else None
    kept, held = hold_out(
        len(y), 0.2, options["validation_split"], options["random_state"], classes, groups
    )
    kept = kept[:: 1 + len(kept) // _MOST_TUNING_ROWS]

    def fitted(penalty: float, rows: Array | slice) -> Any:
        if not classifying:
            return Ridge(penalty).fit(x[rows], y[rows])
        weights = options.get("class_weight")
        return LogisticRegression(C=1 / penalty, class_weight=weights, max_iter=300).fit(
            x[rows], y[rows]
        )

    def loss(penalty: float) -> float:
        model = fitted(penalty, kept)
        if not classifying:
            return mean_squared_error(y[held], model.predict(x[held]))
        seen = held[np.isin(y[held], model.classes_)]
        return log_loss(y[seen], model.predict_proba(x[seen]), labels=model.classes_)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        tunable = not classifying or (len(set(y[kept])) > 1 and np.isin(y[held], y[kept]).any())
        best = min(_PENALTIES, key=loss) if tunable else 1.0
        return fitted(best, slice(None)).predict(scaling.apply(problem.test.x, np.float64))


BASELINES = {"constant guess": constant, "linear model": linear, "MLP": mlp}
