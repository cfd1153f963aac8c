"""Receptive graph networks for tables with one column for each node, as scikit-learn estimators."""

from sortweave._check import ReceptiveGraphDetector
from sortweave._forecast import ReceptiveGraphForecaster
from sortweave._impute import ReceptiveGraphImputer
from sortweave._notes import ReadingWarning
from sortweave._supervised import ReceptiveGraphClassifier, ReceptiveGraphRegressor
from sortweave.estimators._storage import load, read_estimator, save

__all__ = [
    "ReceptiveGraphClassifier",
    "ReceptiveGraphDetector",
    "ReceptiveGraphForecaster",
    "ReceptiveGraphImputer",
    "ReceptiveGraphRegressor",
    "load",
    "save",
]
