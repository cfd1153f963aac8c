"""Receptive graph networks for tables with one column for each node, as scikit-learn estimators."""

from sortweave.estimators._classifier import ReceptiveGraphClassifier
from sortweave.estimators._regressor import ReceptiveGraphRegressor
from sortweave.estimators._storage import load, save

__all__ = ["ReceptiveGraphClassifier", "ReceptiveGraphRegressor", "load", "save"]
