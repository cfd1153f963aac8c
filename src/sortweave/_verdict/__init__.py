"""What every job's test shares: scores, intervals, baselines, and the parts of a report."""

from sortweave._verdict._baselines import Baselines, NotApplicableError, UsersBaseline
from sortweave._verdict._graph_control import GraphControl
from sortweave._verdict._intervals import Clusters, SampleUnits, SerialUnits
from sortweave._verdict._job import Findings, Job
from sortweave._verdict._request import Request
from sortweave._verdict._scores import OURS, Figures, Scores, Scoring, without_nan
from sortweave._verdict._series_findings import (
    SeriesFindings,
    cells_table,
    own_test,
    quantities_record,
    season_in_words,
)
from sortweave._verdict._series_report import (
    SIZE,
    STRIP,
    column_title,
    legend_below,
    model_section,
    on_wall_clock,
    placed_near,
    quantities_table,
    sensor_section,
    sources_section,
    time_axes,
)
from sortweave._verdict._series_scoring import BAND_TOLERANCE, Band, SeriesScoring
