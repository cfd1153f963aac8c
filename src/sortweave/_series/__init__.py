"""One `Series`, and what the three series estimators share: scale, sources and networks."""

from sortweave._series._ensemble import NETWORK_ARGUMENTS, EnsembleEstimator, TrainingPlan
from sortweave._series._errors import channel_units
from sortweave._series._estimator import (
    GRAPH_ARGUMENT,
    QUANTITY_ARGUMENTS,
    QUANTITY_ATTRIBUTES,
    TRAINING_ARGUMENTS,
    SeriesEstimator,
)
from sortweave._series._layout import Layout, gathered, nodes_of
from sortweave._series._network import SeriesNet
from sortweave._series._notes import (
    note_breaks,
    note_training_data,
    note_wild_readings,
)
from sortweave._series._preprocessor import Preprocessor, Signals, nothing_varies
from sortweave._series._regression import fit_line, paired, solve_ridge
from sortweave._series._robust import median, quantiles, run_lengths, running_mean, running_median
from sortweave._series._scale import Scale
from sortweave._series._series import Series
from sortweave._series._spreads import QUANTILES, error_and_spread_loss, fit_offsets, spreads_of
from sortweave._series._user_table import UserTable
from sortweave._series._windows import (
    WindowSplit,
    interpolated_series,
    live_steps,
    present,
    sometimes,
    spread_evenly,
    windows,
    without_gaps,
)
from sortweave._tables import column_name
