"""The models that a classifier or a regressor must beat to be worth having."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from sklearn import ensemble
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import ElasticNetCV, LogisticRegression, Ridge
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.model_selection import KFold
from sklearn.multioutput import MultiOutputRegressor
from sklearn.preprocessing import StandardScaler

from sortweave._arrays import Array
from sortweave._supervised._class_weights import sample_weights
from sortweave._supervised._dense import dense_twin
from sortweave._supervised._estimator import SampleEstimator
from sortweave._supervised._folds import Fold
from sortweave._supervised._preprocessor import SamplePreprocessor

ROW_BASELINES = (
    "constant guess",
    "linear model",
    "MLP",
    "boosted trees",
    "random forest",
    "elastic net",
)
_PENALTIES = 10.0 ** np.arange(4, -3, -1)
_MOST_TUNING_ROWS = 20_000
_MOST_ROWS_OF_A_TREE = 5_000


def built_in_baselines(
    network: SampleEstimator, x: Array, groups: Array | None, tuning: Fold, *, of_rows: bool
) -> dict[str, Any]:
    """Unfitted models for the training rows `x`, of which `tuning` holds some out."""
    classifies = is_classifier(network)
    preprocessor = SamplePreprocessor.of(x)
    seed = network.random_state
    class_weight = getattr(network, "class_weight", None)
    is_wide = of_rows and x.shape[1] > len(x)
    # scikit-learn's defaults, but with leaves that few rows can fill, and no random hold-out.
    boosting = {"min_samples_leaf": int(np.clip(len(x) // 20, 1, 20)), "early_stopping": False}
    forest = {"max_samples": min(len(x), _MOST_ROWS_OF_A_TREE), "n_jobs": torch.get_num_threads()}
    if classifies:
        boosted = ensemble.HistGradientBoostingClassifier(**boosting, random_state=seed)
        bagged = ensemble.RandomForestClassifier(**forest, random_state=seed)
    else:
        boosted = ensemble.HistGradientBoostingRegressor(**boosting, random_state=seed)
        bagged = ensemble.RandomForestRegressor(max_features=1 / 3, **forest, random_state=seed)
    return {
        "constant guess": DummyClassifier() if classifies else DummyRegressor(),
        "linear model": LinearModel(preprocessor, class_weight, classifies, tuning),
        "MLP": dense_twin(network, groups, tuning),
        "boosted trees": Trees(preprocessor, class_weight, boosted),
        "random forest": Trees(preprocessor, class_weight, bagged),
        **(
            {"elastic net": SparseModel(preprocessor, class_weight, classifies, seed)}
            if is_wide
            else {}
        ),
    }


@dataclass
class _OnScaledRows:
    """A model of scikit-learn's behind the network's own scaling and class weights."""

    preprocessor: SamplePreprocessor
    class_weight: Any

    def _scaled(self, x: Array) -> Array:
        return self.preprocessor.apply(x, np.float64)

    def _fit(self, model: Any, x: Array, y: Array) -> Self:
        weights = sample_weights(self.class_weight, y)
        self._model = model.fit(self._scaled(x), y, sample_weight=weights)
        self.classes_: Array | None = getattr(model, "classes_", None)
        return self

    def predict(self, x: Array) -> Array:
        return self._model.predict(self._scaled(x))

    def predict_proba(self, x: Array) -> Array:
        return self._model.predict_proba(self._scaled(x))


@dataclass
class LinearModel(_OnScaledRows):
    """Logistic or ridge regression, with the penalty that is best on held-out training rows."""

    classifies: bool
    tuning: Fold

    def fit(self, x: Array, y: Array) -> Self:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return self._fit(self._with_penalty(self._best_penalty(x, y)), x, y)

    def _with_penalty(self, penalty: float) -> Any:
        return (
            LogisticRegression(C=1 / penalty, max_iter=300) if self.classifies else Ridge(penalty)
        )

    def _best_penalty(self, x: Array, y: Array) -> float:
        kept, held = self.tuning
        kept, classes = kept[:: 1 + len(kept) // _MOST_TUNING_ROWS], None
        if self.classifies:
            held, classes = held[np.isin(y[held], y[kept])], np.unique(y)
            if len(set(y[kept])) < 2 or not len(held):
                return 1.0
        preprocessor = SamplePreprocessor.of(x[kept])
        x_kept, x_held = (preprocessor.apply(x[rows], np.float64) for rows in (kept, held))
        w_kept, w_held = (sample_weights(self.class_weight, y[r], classes) for r in (kept, held))

        def loss(penalty: float) -> float:
            model = self._with_penalty(penalty).fit(x_kept, y[kept], w_kept)
            if not self.classifies:
                return mean_squared_error(y[held], model.predict(x_held))
            chances = model.predict_proba(x_held)
            return log_loss(y[held], chances, labels=model.classes_, sample_weight=w_held)

        return min(_PENALTIES, key=loss)


@dataclass
class SparseModel(_OnScaledRows):
    """An elastic net, with its penalty chosen by cross-validation. As scikit-learn's ridge
    classifier does, it treats each class as a regression on 0 and 1."""

    classifies: bool
    seed: int

    def fit(self, x: Array, y: Array) -> Self:
        self.classes_ = np.unique(y) if self.classifies else None
        targets = (y[:, None] == self.classes_) if self.classifies else y.reshape(len(y), -1)
        if self.classifies and targets.shape[1] == 2:
            targets = targets[:, 1:]
        self._targets, x = StandardScaler().fit(targets), np.asfortranarray(self._scaled(x))
        folds = KFold(min(4, len(x)), shuffle=True, random_state=self.seed)
        model = ElasticNetCV(alphas=np.geomspace(1, 0.02, 8), cv=folds, tol=1e-2, max_iter=200)
        weights = sample_weights(self.class_weight, y)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self._models = [
                clone(model).fit(x, each, weights) for each in self._targets.transform(targets).T
            ]
        return self

    def _amounts(self, x: Array) -> Array:
        x = self._scaled(x)
        return self._targets.inverse_transform(np.stack([m.predict(x) for m in self._models], 1))

    def predict_proba(self, x: Array) -> Array:
        """The classes' scores, which rank as probabilities would."""
        found = self._amounts(x)
        return np.c_[1 - found, found] if found.shape[1] == 1 else found

    def predict(self, x: Array) -> Array:
        return (
            self._amounts(x)
            if self.classes_ is None
            else self.classes_[self.predict_proba(x).argmax(1)]
        )


@dataclass
class Trees(_OnScaledRows):
    """Trees compute in float32, so they need the scaling too. They find their own way with gaps."""

    trees: Any

    def _scaled(self, x: Array) -> Array:
        x = self.preprocessor.apply(x, np.float32, keep_gaps=True)
        x[:, ~np.isfinite(self.preprocessor.scaling.std)] = (
            0  # they refuse a column without any reading
        )
        return x

    def fit(self, x: Array, y: Array) -> Self:
        takes_one = isinstance(self.trees, ensemble.HistGradientBoostingRegressor)
        return self._fit(
            MultiOutputRegressor(self.trees) if takes_one and y.ndim > 1 else self.trees, x, y
        )
