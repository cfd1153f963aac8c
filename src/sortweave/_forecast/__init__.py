"""Forecasting: the forecaster, its backtest, and its report."""

from typing import TYPE_CHECKING

from sortweave._forecast._forecaster import ReceptiveGraphForecaster
from sortweave._forecast._output import forecast_csv
from sortweave._lazy import lazy_getattr

if TYPE_CHECKING:
    from sortweave._forecast._job import ForecastJob

# `predict` should not wait for the baselines and the pictures.
__getattr__ = lazy_getattr(__name__, {"_job": ["ForecastJob"]})
