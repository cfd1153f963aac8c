"""The classifier."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from torch import Tensor

from sortweave._arrays import Array
from sortweave._errors import UserValueError, checking_input
from sortweave._names import spelled_alike
from sortweave._supervised._class_weights import class_weights
from sortweave._supervised._estimator import ARGUMENTS, SampleEstimator
from sortweave._supervised._input_samples import InputSamples
from sortweave._tasks import Task, classification
from sortweave._wording import option, quoted
from sortweave.graphs import Graph


@dataclass(eq=False, repr=False, kw_only=True)
class ReceptiveGraphClassifier(ClassifierMixin, SampleEstimator):
    __doc__ = """Classify signals on a graph, by a network of receptive graph layers.
    """ + ARGUMENTS.format(
        more='\n        class_weight: "balanced", or a dict from classes to weights in the loss.'
    )

    class_weight: str | dict[Any, float] | None = None

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Train on the labels `y`. Rows of one group, such as a subject, validate together."""
        return self._fit(X, y, groups)

    def _with_targets(self, X: Any, y: Any) -> tuple[InputSamples, Array]:
        x, y = self._checked(X, y)
        with checking_input():
            check_classification_targets(y)
        classes, numbers = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise UserValueError(
                f"y must hold at least 2 classes; found one class, {classes.tolist()}."
            )
        if self.strict:
            refuse_twin_labels(classes)
        self.classes_ = classes
        return x, numbers

    def _task(self, y: Array, training_rows: Array) -> tuple[Task, Tensor]:
        # A class that only the validation rows have counts as one row.
        seen = np.concatenate([y[training_rows], np.setdiff1d(y, y[training_rows])])
        weights = class_weights(self.class_weight, self.classes_, self.classes_[seen])
        relative = torch.tensor(weights / weights[seen].mean(), dtype=torch.float32)
        return classification(len(weights), relative), torch.from_numpy(y)

    def predict_proba(self, X: Any) -> Array:
        """The probabilities as (rows, classes), in the order of `classes_`."""
        return self._estimates(self._noted_inputs(X))

    def predict(self, X: Any) -> Array:
        """The likeliest class of each row."""
        likeliest = self.predict_proba(X).argmax(1)
        return self.classes_[likeliest]

    def _estimates(self, inputs: InputSamples) -> Array:
        return self._outputs(inputs).softmax(1).numpy()

    def _pack(self, tensors: dict[str, Tensor]) -> dict[str, Any]:
        own = {"classes": self.classes_.tolist(), "class_type": self.classes_.dtype.str}
        return super()._pack(tensors) | own

    def _unpack(self, content: dict[str, Any], tensors: dict[str, Tensor], graph: Graph) -> None:
        super()._unpack(content, tensors, graph)
        self.classes_ = np.array(content["classes"], content["class_type"])
        if isinstance(self.class_weight, list):  # a dict is stored as its pairs
            self.class_weight = dict(self.class_weight)


def refuse_twin_labels(classes: Array) -> None:
    """They cannot be joined unasked: the genotypes AA, Aa and aa are three classes."""
    if twins := spelled_alike(classes.tolist()):
        raise UserValueError(
            f"The labels {quoted(twins)} differ only in letter case or spaces. Spell them alike if "
            f"they are one class. If they are not, use {option('strict', False)}."
        )
