"""Data sets and series, their splits and their scaling."""

from typing import TYPE_CHECKING

from sortweave._lazy import lazy_getattr
from sortweave._ops.interpolation import interpolated
from sortweave.data._batches import Batches, Split
from sortweave.data._dataset import Dataset
from sortweave.data._downloads import MissingFilesError, data_root
from sortweave.data._load import load
from sortweave.data._outlines import OUTLINES
from sortweave.data._planting import (
    FAULT_KINDS,
    FAULT_SIZES,
    STUCK_STRETCH,
    PlantedFault,
    with_planted_faults,
)
from sortweave.data._ranges import Ranges, row_blocks
from sortweave.data._reading import read_series
from sortweave.data._scaling import Scaling
from sortweave.data._series import WindowSplit, present, windows
from sortweave.data._splits import SPLITS, fixed_permutation, hold_out

if TYPE_CHECKING:
    from sortweave.data._angles import compass_directions
    from sortweave.data._class_weights import class_weights, sample_weights
    from sortweave.data._clock import Clock
    from sortweave.data._folds import Clusters, Fold, Splitter
    from sortweave.data._input_samples import (
        NUMBERS,
        InputSamples,
        as_table,
        as_trials,
        described,
        readings,
        shape_of,
    )
    from sortweave.data._input_series import InputSeries, column_name
    from sortweave.data._layout import (
        Layout,
        Readings,
        gathered,
        nodes_of,
        scattered,
        series_summary,
    )
    from sortweave.data._masks import readings_to_hide
    from sortweave.data._outliers import RangeWarning, ReadingWarning, warn_of_outliers
    from sortweave.data._robust import RobustScale, median, quantiles, run_lengths, running_median
    from sortweave.data._samples import Samples, Windows
    from sortweave.data._season import find_season, periods_of, week_of
    from sortweave.data._series_scale import Scale
    from sortweave.data._spikes import jump_limits, spikes
    from sortweave.data._timeline import Timeline, as_times

__all__ = ["Dataset", "load", "read_series"]
# Training on images should not wait for pandas or SciPy.
__getattr__ = lazy_getattr(
    __name__,
    {
        "_angles": ["compass_directions"],
        "_class_weights": ["class_weights", "sample_weights"],
        "_clock": ["Clock"],
        "_folds": ["Clusters", "Fold", "Splitter"],
        "_input_samples": [
            "NUMBERS",
            "InputSamples",
            "as_table",
            "as_trials",
            "described",
            "readings",
            "shape_of",
        ],
        "_input_series": ["InputSeries", "column_name"],
        "_layout": ["Layout", "Readings", "gathered", "nodes_of", "scattered", "series_summary"],
        "_masks": ["readings_to_hide"],
        "_outliers": ["RangeWarning", "ReadingWarning", "warn_of_outliers"],
        "_robust": ["RobustScale", "median", "quantiles", "run_lengths", "running_median"],
        "_samples": ["Samples", "Windows"],
        "_season": ["find_season", "periods_of", "week_of"],
        "_series_scale": ["Scale"],
        "_spikes": ["jump_limits", "spikes"],
        "_timeline": ["Timeline", "as_times"],
    },
)
