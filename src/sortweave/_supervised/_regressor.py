"""The regressor."""

from typing import Any, Self

import numpy as np
import torch
from sklearn.base import MultiOutputMixin, RegressorMixin
from torch import Tensor

from sortweave._arrays import Array
from sortweave._supervised._estimator import ARGUMENTS, SampleEstimator
from sortweave._supervised._input_samples import InputSamples
from sortweave._tasks import Task, regression
from sortweave.data import Scaling
from sortweave.graphs import Graph


class ReceptiveGraphRegressor(MultiOutputMixin, RegressorMixin, SampleEstimator):
    __doc__ = """Predict numbers from signals on a graph, by a network of receptive graph layers.
    """ + ARGUMENTS.format(more="")

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Train on `y`, of shape (rows,) or (rows, outputs), by the squared error of its
        standardised columns. Rows of one group, such as a subject, validate together.
        """
        return self._fit(X, y, groups)

    def _with_targets(self, X: Any, y: Any) -> tuple[InputSamples, Array]:
        x, y = self._checked(X, y, multi_output=True, y_numeric=True)
        self._target_shape = y.shape[1:]
        return x, np.asarray(y, dtype=float).reshape(len(y), -1)

    def _task(self, y: Array, training_rows: Array) -> tuple[Task, torch.Tensor]:
        self._target_scaling = Scaling.of([y[training_rows]])
        return regression(y.shape[1:]), torch.from_numpy(self._target_scaling.apply(y, np.float32))

    def predict(self, X: Any) -> Array:
        """The predictions, in the units and the shape of `y`."""
        return self._estimates(self._noted_inputs(X))

    def _estimates(self, inputs: InputSamples) -> Array:
        scaled = self._outputs(inputs).numpy()
        return self._target_scaling.undo(scaled).reshape(-1, *self._target_shape)

    def _pack(self, tensors: dict[str, Tensor]) -> dict[str, Any]:
        tensors["target_scaling"] = torch.from_numpy(np.stack(self._target_scaling))
        return super()._pack(tensors) | {"target_shape": self._target_shape}

    def _unpack(self, content: dict[str, Any], tensors: dict[str, Tensor], graph: Graph) -> None:
        super()._unpack(content, tensors, graph)
        self._target_scaling = Scaling(*tensors["target_scaling"].numpy())
        self._target_shape = tuple(content["target_shape"])
