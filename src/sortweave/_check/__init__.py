"""Finding faulty readings: the detector, its test on planted faults, and its report."""

from typing import TYPE_CHECKING

from sortweave._check._continuing import continue_faults, find_silences, lasting_faults, stuck_cells
from sortweave._check._detector import ReceptiveGraphDetector, check_size
from sortweave._check._faults import ALL, BY_MARK, Faults, fault_name
from sortweave._check._grades import FAIL, FLAG_NAMES, MISSING, PASS
from sortweave._check._habits import Habits
from sortweave._check._inspection import Inspection
from sortweave._check._marks import (
    FAULTY,
    SOUND,
    UNMARKED,
    Mark,
    MarkedRows,
    marked_flags,
    with_marks,
    without_faulty,
)
from sortweave._check._neighbors import REACH
from sortweave._check._output import faults_csv, faults_table, graded_tables
from sortweave._check._runs import runs_of
from sortweave._check._screening import without_failures
from sortweave._lazy import lazy_getattr

if TYPE_CHECKING:
    from sortweave._check._findings import CheckFindings
    from sortweave._check._job import CheckJob
    from sortweave._check._report import FaultReport

# `predict` should not wait for the baselines and the pictures.
__getattr__ = lazy_getattr(
    __name__, {"_findings": ["CheckFindings"], "_job": ["CheckJob"], "_report": ["FaultReport"]}
)
