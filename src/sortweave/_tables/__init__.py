"""From a table to samples or a series, and back."""

from sortweave._tables._columns import Columns, SeriesColumns
from sortweave._tables._cutting import cut
from sortweave._tables._node_graph import CoordinatesFile, GraphFile, TableNodes
from sortweave._tables._readings import read_readings
from sortweave._tables._roles import signal_columns
from sortweave._tables._samples import SampleOptions, SampleTable, read_like, read_sample_table
from sortweave._tables._series import Key, SeriesTable, read_series_table
from sortweave._tables._targets import MOST_NUMBERED_CLASSES
from sortweave._tables._writing import (
    backtest_decimals,
    check_quantile_headings,
    cleaned_table,
    faults_table,
    filled_cells,
    filled_table,
    forecast_table,
)

__all__ = [
    "MOST_NUMBERED_CLASSES",
    "Columns",
    "CoordinatesFile",
    "GraphFile",
    "Key",
    "SampleOptions",
    "SampleTable",
    "SeriesColumns",
    "SeriesTable",
    "TableNodes",
    "backtest_decimals",
    "check_quantile_headings",
    "cleaned_table",
    "cut",
    "faults_table",
    "filled_cells",
    "filled_table",
    "forecast_table",
    "read_like",
    "read_readings",
    "read_sample_table",
    "read_series_table",
    "signal_columns",
]
