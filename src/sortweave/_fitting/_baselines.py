"""The models that a graph network must beat to be worth having."""

import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sortweave._fitting._problem import Problem
from sortweave._tasks import CLASSIFICATION
from sortweave.data import Scaling, hold_out
from sortweave.estimators import ReceptiveGraphClassifier, ReceptiveGraphRegressor, fit_resumably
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


def mlp(problem: Problem, options: dict[str, Any], draft: Path) -> Any:
    """The shallow network and the same training, with a dense layer in place of the graph layer."""
    kind: Any = _DenseClassifier if problem.data.task == CLASSIFICATION else _DenseRegressor
    model = kind(**options | {"graph": None, "verbose": False})
    return fit_resumably(
        model, draft / "mlp.checkpoint", *problem.arrays(problem.data.train), problem.data.groups
    )


def constant(problem: Problem, options: dict[str, Any], draft: Path) -> Any:
    model = DummyClassifier() if problem.data.task == CLASSIFICATION else DummyRegressor()
    return model.fit(*problem.arrays(problem.data.train))


def linear(problem: Problem, options: dict[str, Any], draft: Path) -> Any:
    """Logistic or ridge regression, with the penalty that is best on held-out training rows."""
    data, classifying = problem.data, problem.data.task == CLASSIFICATION
    x, y = problem.arrays(data.train)
    classes = data.train.y.numpy() if classifying else None
    kept, held = hold_out(
        len(y), 0.2, options["validation_split"], options["random_state"], classes, data.groups
    )
    kept = kept[:: 1 + len(kept) // _MOST_TUNING_ROWS]

    tuning = Scaling.of([x[kept]])
    x_kept, x_held = (tuning.apply(x[rows], np.float64) for rows in (kept, held))

    def fitted(penalty: float, x: Array, y: Array) -> Any:
        if not classifying:
            return Ridge(penalty).fit(x, y)
        weights = options.get("class_weight")
        return LogisticRegression(C=1 / penalty, class_weight=weights, max_iter=300).fit(x, y)

    def loss(penalty: float) -> float:
        model = fitted(penalty, x_kept, y[kept])
        if not classifying:
            return mean_squared_error(y[held], model.predict(x_held))
        seen = np.isin(y[held], model.classes_)
        return log_loss(y[held][seen], model.predict_proba(x_held[seen]), labels=model.classes_)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        tunable = not classifying or (len(set(y[kept])) > 1 and np.isin(y[held], y[kept]).any())
        best = min(_PENALTIES, key=loss) if tunable else 1.0
        scaled = partial(Scaling.of([x]).apply, dtype=np.float64)
        return make_pipeline(FunctionTransformer(scaled), fitted(best, scaled(x), y))


BASELINES = {"constant guess": constant, "linear model": linear, "MLP": mlp}
