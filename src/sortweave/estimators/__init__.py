"""Receptive graph networks for tables with one column for each node, as scikit-learn estimators."""

from sortweave.estimators._training import fit_resumably
from sortweave.estimators._series._forecaster import ReceptiveGraphForecaster
from sortweave.estimators._series._imputer import ReceptiveGraphImputer
from sortweave.estimators._classifier import ReceptiveGraphClassifier
from sortweave.estimators._regressor import ReceptiveGraphRegressor
from sortweave.estimators._storage import Estimator, load, read_estimator, save, write_estimator

__all__ = ["ReceptiveGraphClassifier", "ReceptiveGraphForecaster", "ReceptiveGraphImputer", "ReceptiveGraphRegressor", "load", "save"]
