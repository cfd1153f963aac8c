"""An estimator's twin without a graph: the same training, with a dense first layer."""

from typing import Any

from sortweave._arrays import Array
from sortweave._supervised._classifier import ReceptiveGraphClassifier
from sortweave._supervised._estimator import SampleEstimator
from sortweave._supervised._folds import Fold
from sortweave._supervised._regressor import ReceptiveGraphRegressor


class _Dense(SampleEstimator):
    _groups: Array | None = None
    _validation: Fold | None = None

    def _note_data(self, prepared: Any) -> None:
        """The notes are the graph network's to give."""

    def _graph_for(self, signals: Array, names: list[str] | None) -> None:
        return None

    def _split(self, y: Array, groups: Any, seed: int) -> dict[str, Array]:
        if self._validation is None:
            return super()._split(y, self._groups, seed)
        return {"train": self._validation.train, "validation": self._validation.test}


class _DenseClassifier(ReceptiveGraphClassifier, _Dense):
    pass


class _DenseRegressor(ReceptiveGraphRegressor, _Dense):
    pass


def dense_twin(fitted: SampleEstimator, groups: Array | None, validation: Fold) -> SampleEstimator:
    """An unfitted shallow network for rows, in the encoding that `fitted` chose.

    It validates as `fitted` did, by these `groups`. Trials have no validation of their own, so the
    twin of their network takes rows of features, and validates on the given fold.
    """
    options = fitted.get_params() | {"graph": None, "encoding": fitted.encoding_, "verbose": False}
    classifies = isinstance(fitted, ReceptiveGraphClassifier)
    twin = _DenseClassifier(**options) if classifies else _DenseRegressor(**options)
    if fitted._design.stride:
        twin.channels, twin._validation = 1, validation
    else:
        twin.channels, twin._groups = fitted._form.shape[0], groups
    return twin
