"""Receptive graph networks for tables with one column for each node, as scikit-learn estimators."""

from sortweave.estimators._classifier import ReceptiveGraphClassifier
from sortweave.estimators._importance import MOST_SHUFFLED, REPEATS, node_importance
from sortweave.estimators._regressor import ReceptiveGraphRegressor
from sortweave.estimators._scaler import Oddities, ReadingWarning, Scaler
from sortweave.estimators._series._backtest import Backtest, backtest
from sortweave.estimators._series._forecaster import ReceptiveGraphForecaster
from sortweave.estimators._series._hiding import like_real_gaps, simple_fills, single_cells
from sortweave.estimators._series._imputer import ReceptiveGraphImputer
from sortweave.estimators._series._layout import Given, Key, gathered, nodes_of
from sortweave.estimators._series._storage import SeriesModel
from sortweave.estimators._storage import Estimator, load, read_estimator, save, write_estimator
from sortweave.estimators._training import fit_resumably

__all__ = [
    "ReceptiveGraphClassifier",
    "ReceptiveGraphForecaster",
    "ReceptiveGraphImputer",
    "ReceptiveGraphRegressor",
    "load",
    "save",
]
