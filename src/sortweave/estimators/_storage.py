"""Saving a fitted estimator, and telling which kind a file holds."""

import os
from pathlib import Path
from typing import Any

from sortweave._check import ReceptiveGraphDetector
from sortweave._errors import UserTypeError
from sortweave._estimator import (
    SAMPLE_KIND,
    SERIES_KIND,
    NetworkEstimator,
    unpack_estimator,
    write_estimator,
)
from sortweave._forecast import ReceptiveGraphForecaster
from sortweave._impute import ReceptiveGraphImputer
from sortweave._supervised import ReceptiveGraphClassifier, ReceptiveGraphRegressor
from sortweave.checkpoints import read_tensors


def save(estimator: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to a file that, unlike a pickle, later releases can open safely."""
    if not isinstance(estimator, NetworkEstimator):
        raise UserTypeError(
            "estimator must be a ReceptiveGraphClassifier, Regressor, Forecaster, Imputer or "
            f"Detector; found {type(estimator).__name__}."
        )
    write_estimator(estimator, Path(path).expanduser(), None)


def load(path: str | os.PathLike[str]) -> Any:
    """Read an estimator from `save`, or the `model.safetensors` of `sortweave fit`, `forecast`,
    `impute` or `check`."""
    return read_estimator(Path(path).expanduser())[0]


def read_estimator(path: Path) -> tuple[Any, dict[str, Any] | None]:
    """The estimator, and how the table that it was fitted on was read, if a command fitted it."""
    remedy = "Restore it from a copy, or fit it again."
    tensors, content = read_tensors(path, SAMPLE_KIND, remedy, SERIES_KIND)
    return unpack_estimator(_class_of(content), content, tensors), content["columns"]


def _class_of(content: dict[str, Any]) -> type[NetworkEstimator]:
    if content["kind"] == SAMPLE_KIND:
        return ReceptiveGraphClassifier if "classes" in content else ReceptiveGraphRegressor
    if "detector" in content:
        return ReceptiveGraphDetector
    return ReceptiveGraphForecaster if "levels" in content else ReceptiveGraphImputer
