"""The methods that those who work with EEG and other trials would try first."""

import warnings
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, RidgeClassifierCV, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sortweave._arrays import Array
from sortweave._supervised._class_weights import sample_weights
from sortweave._supervised._features import trial_lengths
from sortweave._supervised._random_kernels import TAPS, RandomKernels
from sortweave._verdict import NotApplicableError
from sortweave.data import Scaling

TRIAL_BASELINES = ("tangent space", "shrinkage LDA", "random kernels")
_MOST_SIGNALS = 128  # for covariances, whose features grow with the square
_TIME_BINS, _MOST_BINNED = 24, 1_024
# Ridge regression's cost grows with the trials times the features, times the fewer of the two.
_MOST_FEATURES, _MOST_CELLS = 10_000, 4_000_000
_PENALTIES = np.logspace(-2, 5, 15)


def trial_baselines(classifies: bool, class_weight: Any, seed: int) -> dict[str, "TrialBaseline"]:
    found = {
        "tangent space": TangentSpace(classifies, class_weight, seed),
        "shrinkage LDA": BinnedLDA(classifies, class_weight, seed),
        "random kernels": Kernels(classifies, class_weight, seed),
    }
    if not classifies:
        del found["shrinkage LDA"]
    return found


@dataclass
class TrialBaseline(ABC):
    """Features of whole trials, of (trials, channels, times, nodes), and a linear model on them."""

    classifies: bool
    class_weight: Any
    seed: int

    @abstractmethod
    def _features(self, x: Array, lengths: Array, fitting: bool) -> Array:
        """`x` is (trials, signals, times), standardised, with 0 where there is no reading."""

    def _fit_model(self, features: Array, y: Array) -> Any:
        ridge = (RidgeClassifierCV if self.classifies else RidgeCV)(_PENALTIES)
        weights = {
            f"{type(ridge).__name__.lower()}__sample_weight": sample_weights(self.class_weight, y)
        }
        return make_pipeline(StandardScaler(), ridge).fit(features, y, **weights)

    def fit(self, x: Array, y: Array) -> Self:
        self._scaling = Scaling.of([x.swapaxes(1, 2).reshape(-1, x.shape[1], 1, x.shape[3])])
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self._model = self._fit_model(self._features(*self._signals(x), fitting=True), y)
        self.classes_ = getattr(self._model, "classes_", None)
        self._asked: Array | None = None
        return self

    def _signals(self, x: Array) -> tuple[Array, Array]:
        scaled = self._scaling.apply(x, np.float32)
        return scaled.swapaxes(2, 3).reshape(len(x), -1, x.shape[2]), trial_lengths(x)

    def _features_of(self, x: Array) -> Array:
        if self._asked is not x:  # the labels and their ranks are asked for in turn
            self._asked, self._found = x, self._features(*self._signals(x), fitting=False)
        return self._found

    def predict(self, x: Array) -> Array:
        return self._model.predict(self._features_of(x))

    def decision_function(self, x: Array) -> Array:
        return self._model.decision_function(self._features_of(x))


class TangentSpace(TrialBaseline):
    """Each trial's covariances, in the tangent space at their mean (Barachant et al., 2012)."""

    def _features(self, x: Array, lengths: Array, fitting: bool) -> Array:
        from pyriemann import tangentspace

        signals = x.shape[1]
        if signals > _MOST_SIGNALS:
            raise NotApplicableError(f"it takes up to {_MOST_SIGNALS} signals; found {signals:,}")
        if lengths.min() < 3:
            raise NotApplicableError("a trial is too short to have covariances")
        covariances = _shrunk_covariances(x, lengths)
        if not np.trace(covariances, axis1=1, axis2=2).all():
            raise NotApplicableError("a trial is constant, so its covariances are singular")
        if fitting:
            self._space = tangentspace.TangentSpace().fit(covariances[:: 1 + len(x) // 1_000])
        return self._space.transform(covariances)

    def _fit_model(self, features: Array, y: Array) -> Any:
        if not self.classifies:
            return super()._fit_model(features, y)
        return LogisticRegression(max_iter=300).fit(
            features, y, sample_weights(self.class_weight, y)
        )


def _shrunk_covariances(x: Array, lengths: Array) -> Array:
    """The oracle approximating shrinkage of Chen et al. (2010), for all trials at once."""
    counts, size = lengths[:, None, None], x.shape[1]
    centered = (x - x.sum(2, keepdims=True, dtype=float) / counts) * (
        np.arange(x.shape[2]) < counts
    )
    found = centered @ centered.swapaxes(1, 2) / counts
    level = np.trace(found, axis1=1, axis2=2)[:, None, None] / size
    squares = (found**2).mean((1, 2), keepdims=True)
    share = (squares + level**2) / ((counts + 1) * (squares - level**2 / size)).clip(1e-300)
    return found + share.clip(max=1) * (level * np.eye(size) - found)


class BinnedLDA(TrialBaseline):
    """Linear discriminant analysis with shrinkage, on means over time (Blankertz et al., 2011)."""

    def _features(self, x: Array, lengths: Array, fitting: bool) -> Array:
        if fitting:
            self._bins = min(_TIME_BINS, int(lengths.min()), _MOST_BINNED // x.shape[1])
        if self._bins < 2:
            raise NotApplicableError("the trials are too short or too wide to divide into bins")
        places = np.arange(x.shape[2]) * self._bins // lengths[:, None]
        member = (places[..., None] == np.arange(self._bins)).astype(np.float32)
        return (x @ member / member.sum(1, keepdims=True).clip(1)).reshape(len(x), -1).astype(float)

    def _fit_model(self, features: Array, y: Array) -> Any:
        if len(y) <= len(set(y)):
            raise NotApplicableError("it needs more trials than classes")
        weights = sample_weights(self.class_weight, y)
        totals = np.bincount(np.unique(y, return_inverse=True)[1], weights)
        model = LinearDiscriminantAnalysis("lsqr", "auto", totals / totals.sum())
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # a class of one
            return model.fit(features, y)


class Kernels(TrialBaseline):
    def _features(self, x: Array, lengths: Array, fitting: bool) -> Array:
        signals, ends = torch.from_numpy(x), torch.from_numpy(lengths)
        if fitting:
            if np.median(lengths) < TAPS:
                raise NotApplicableError(f"it needs trials of {TAPS} steps or more")
            self._kernels = RandomKernels.of(
                signals, ends, min(_MOST_FEATURES, _MOST_CELLS // len(x)), self.seed
            )
        return self._kernels.features(signals, ends).numpy()
