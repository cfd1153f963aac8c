"""The classifier."""

from typing import Any, Self

import numpy as np
import torch
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from torch import Tensor

from sortweave._errors import UserValueError
from sortweave._tasks import Task, classification
from sortweave.data import class_weights
from sortweave.estimators._supervised import ARGUMENTS, GraphEstimator
from sortweave.graphs import Array


class ReceptiveGraphClassifier(ClassifierMixin, GraphEstimator):
    __doc__ = """Classify signals on a graph, by a network of receptive graph layers.
    """ + ARGUMENTS.format(
        more='\n        class_weight: "balanced", or a dict from classes to weights in the loss.'
    )

    def __init__(
        self,
        graph: Any = None,
        *,
        network: str = "shallow",
        encoding: str = "auto",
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
        deterministic: bool = True,
        verbose: bool = False,
        random_state: Any = None,
        class_weight: str | dict[Any, float] | None = None,
    ) -> None:
        shared = {key: value for key, value in locals().items() if key not in ("self", "__class__")}
        self.class_weight = shared.pop("class_weight")
        super().__init__(**shared)

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Train on the labels `y`. Rows of one group, such as a subject, validate together."""
        x, y = self._checked(X, y)
        check_classification_targets(y)
        classes, numbers = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise UserValueError(
                f"y must hold at least 2 classes; found one class, {classes.tolist()}."
            )
        self.classes_ = classes
        self._fit(x, numbers, groups)
        return self

    def _task(self, y: Array, training_rows: Array) -> tuple[Task, Tensor]:
        # A class that only the validation rows have counts as one row.
        seen = np.concatenate([y[training_rows], np.setdiff1d(y, y[training_rows])])
        weights = class_weights(self.class_weight, self.classes_, self.classes_[seen])
        relative = torch.tensor(weights / weights[seen].mean(), dtype=torch.float32)
        return classification(len(weights), relative), torch.from_numpy(y)

    def predict_proba(self, X: Any) -> Array:
        """The probabilities as (rows, classes), in the order of `classes_`."""
        return self._outputs(X).softmax(1).numpy()

    def predict(self, X: Any) -> Array:
        """The likeliest class of each row."""
        likeliest = self._outputs(X).argmax(1).numpy()
        return self.classes_[likeliest]
