"""The samples that were tested, and what any model predicted for them."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sortweave._arrays import Array
from sortweave._errors import UserValueError
from sortweave._supervised._estimator import SampleEstimator
from sortweave._supervised._input_samples import InputSamples
from sortweave._supervised._samples import Samples
from sortweave._verdict import SampleUnits
from sortweave._wording import quoted


class Tested(NamedTuple):
    """The test samples of all folds together, without their readings."""

    samples: Samples
    folds: Array  # of each sample, from 0
    units: SampleUnits
    training_size: int  # of a fold, on average


class Predicted(NamedTuple):
    values: Array  # labels (samples,), or amounts (samples, targets)
    # For each class, higher where it is likelier. NaN if the model does not say.
    ranks: Array | None = None


class PredictionReader(NamedTuple):
    """Asks a fitted model for its predictions, and checks them. A regression has no classes."""

    classes: Array | None
    targets: int

    def of(self, model: Any, X: Any, size: int) -> Predicted:
        if isinstance(model, SampleEstimator):  # one pass gives the labels and their ranks
            return self._of_ours(model, model._new_inputs(X))
        if self.classes is None:
            return Predicted(_checked_amounts(model.predict(X), (size, self.targets)))
        ranks = _class_ranks(model, X, self.classes, size)
        return Predicted(_checked_labels(model.predict(X), self.classes, size), ranks)

    def _of_ours(self, model: SampleEstimator, inputs: InputSamples) -> Predicted:
        found = model._estimates(inputs)
        if self.classes is None:
            return Predicted(_checked_amounts(found, (len(found), self.targets)))
        ranks = np.zeros((len(found), len(self.classes)))
        ranks[:, self.classes.searchsorted(model.classes_)] = found
        return Predicted(self.classes[ranks.argmax(1)], ranks)


def _class_ranks(model: Any, X: Any, classes: Array, size: int) -> Array:
    """A column for each class. One that the model never saw ranks last."""
    method = getattr(model, "predict_proba", None) or getattr(model, "decision_function", None)
    if method is None or not hasattr(model, "classes_"):
        return np.full((size, len(classes)), np.nan)
    found = np.asarray(method(X), float)
    found = np.stack([-found, found], 1) if found.ndim == 1 else found
    if found.shape != (expected := (size, len(model.classes_))):
        raise UserValueError(f"Expected scores of shape {expected}; found {found.shape}.")
    ranks = np.full((size, len(classes)), min(0, found.min()), float)
    ranks[:, classes.searchsorted(model.classes_)] = found
    return ranks


def _checked_labels(returned: Any, classes: Array, size: int) -> Array:
    labels = np.asarray(returned)
    if labels.shape not in ((size,), (size, 1)):
        raise UserValueError(f"Expected labels of shape ({size},); found {labels.shape}.")
    if (places := pd.Index(classes).get_indexer(labels.ravel())).min() < 0:
        unknown = labels.ravel().tolist()[places.argmin()]
        raise UserValueError(f"Expected the labels {quoted(classes.tolist())}; found {unknown!r}.")
    return classes[places]


def _checked_amounts(returned: Any, shape: tuple[int, int]) -> Array:
    amounts = np.asarray(returned, float)
    if (amounts[:, None] if amounts.ndim == 1 else amounts).shape != shape:
        raise UserValueError(f"Expected predictions of shape {shape}; found {amounts.shape}.")
    if not np.isfinite(amounts).all():
        raise UserValueError("Expected finite predictions; found NaN or infinity.")
    return amounts.reshape(shape)


def joined(folds: list[Predicted]) -> Predicted:
    ranks = [fold.ranks for fold in folds if fold.ranks is not None]
    values = np.concatenate([fold.values for fold in folds])
    return Predicted(values, np.concatenate(ranks) if ranks else None)
