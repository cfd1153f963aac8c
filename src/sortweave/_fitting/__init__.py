"""What the commands on tables do, from users' files to the estimators and back."""

from sortweave._fitting._fit import fit
from sortweave._fitting._graph_summary import summarize
from sortweave._fitting._predict import predict
from sortweave._fitting._request import CoordinatesFile, GraphFile, Request
from sortweave._fitting._series._forecast import backtest_scores, forecast
from sortweave._fitting._series._impute import impute
from sortweave._fitting._series._request import SeriesColumns, SeriesRequest

__all__ = [
    "CoordinatesFile",
    "GraphFile",
    "Request",
    "SeriesColumns",
    "SeriesRequest",
    "backtest_scores",
    "fit",
    "forecast",
    "impute",
    "predict",
    "summarize",
]
