"""Receptive graph networks for tables with one column for each node, as scikit-learn estimators."""

from sortweave.data import ReadingWarning
from sortweave.estimators import _old_pickles
from sortweave.estimators._autoregression import Autoregression
from sortweave.estimators._base import check_options, resuming_from, seed_of
from sortweave.estimators._classifier import ReceptiveGraphClassifier
from sortweave.estimators._dense import dense_twin
from sortweave.estimators._detector import (
    ReceptiveGraphDetector,
    calibration_of,
    check_rows,
    inspection_of,
)
from sortweave.estimators._encoding import Encoding
from sortweave.estimators._ensemble import QUANTILES
from sortweave.estimators._faults import Inspection
from sortweave.estimators._forecast_input import history_and_future
from sortweave.estimators._forecaster import ReceptiveGraphForecaster, fewest_rows, next_rows
from sortweave.estimators._history import History, spread_evenly
from sortweave.estimators._importance import MOST_SHUFFLED, REPEATS, node_importance
from sortweave.estimators._imputer import ReceptiveGraphImputer, filled_at
from sortweave.estimators._regressor import ReceptiveGraphRegressor
from sortweave.estimators._ridge import LinearForecast
from sortweave.estimators._rolling import RollingForecast
from sortweave.estimators._scaler import Scaler
from sortweave.estimators._series_base import encoding_of
from sortweave.estimators._series_storage import SeriesModel
from sortweave.estimators._sources import Sources
from sortweave.estimators._storage import Estimator, load, read_estimator, save, write_estimator
from sortweave.estimators._supervised import input_shape

__all__ = [
    "ReceptiveGraphClassifier",
    "ReceptiveGraphDetector",
    "ReceptiveGraphForecaster",
    "ReceptiveGraphImputer",
    "ReceptiveGraphRegressor",
    "load",
    "save",
]
