"""The regressor."""

from typing import Any, Self

import numpy as np
import torch
from sklearn.base import MultiOutputMixin, RegressorMixin

from sortweave._tasks import Task, regression
from sortweave.data import Scaling
from sortweave.estimators._supervised import ARGUMENTS, GraphEstimator
from sortweave.graphs import Array


class ReceptiveGraphRegressor(MultiOutputMixin, RegressorMixin, GraphEstimator):
    __doc__ = """Predict numbers from signals on a graph, by a network of receptive graph layers.
    """ + ARGUMENTS.format(more="")

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Train on `y`, of shape (rows,) or (rows, outputs), by the squared error of its
        standardised columns. Rows of one group, such as a subject, validate together.
        """
        x, y = self._checked(X, y, multi_output=True, y_numeric=True)
        self._target_shape = y.shape[1:]
        self._fit(x, np.asarray(y, dtype=float).reshape(len(y), -1), groups)
        return self

    def _task(self, y: Array, training_rows: Array) -> tuple[Task, torch.Tensor]:
        self._target_scaling = Scaling.of([y[training_rows]])
        return regression(y.shape[1:]), torch.from_numpy(self._target_scaling.apply(y, np.float32))

    def predict(self, X: Any) -> Array:
        """The predictions, in the units and the shape of `y`."""
        scaled = self._outputs(X).numpy()
        return self._target_scaling.undo(scaled).reshape(-1, *self._target_shape)
