"""Reports on readings whose flags are given, so that nothing need be fitted."""

import numpy as np

from sortweave._check._column import columns_of
from sortweave._check._faults import faults_of
from sortweave._check._grades import FAIL, MISSING, PASS, Cause
from sortweave._check._habits import Habits
from sortweave._check._inspection import Inspection
from sortweave._check._report import FaultReport
from sortweave._reports import page
from sortweave._series import Series, UserTable
from sortweave.graphs import Graph


def inspection(frame, *flagged, frozen=(slice(0), FAIL)):
    """Each of `flagged` is the steps, the column and the flag of some readings. `frozen` is the
    steps and the flag of a fault of all the columns."""
    series = Series.of(UserTable.of(frame))
    values = series.values.reshape(series.timeline.size, -1)
    flags = np.full(values.shape, PASS, np.uint8)
    flags[frozen[0]] = frozen[1]
    for steps, column, flag in flagged:
        flags[steps, column] = flag
    causes = np.where(flags == MISSING, Cause.SILENT, Cause.NEIGHBORS).astype(np.uint8)
    causes[frozen[0]][flags[frozen[0]] == frozen[1]] = Cause.FROZEN
    flags[np.isnan(values)] = MISSING
    estimates = np.nan_to_num(values).mean(1, keepdims=True) + np.zeros_like(values)
    habits = [Habits.of(column, within_days=True) for column in columns_of(series)]
    return Inspection(series, flags, 3.0 * flags, causes, estimates, habits, pause=48)


def chain(names):
    """Each sensor's source is the one before it."""
    return Graph([range(len(names) - 1), range(1, len(names))], len(names), names=names)


def write_report(path, found, faults=None):
    report = FaultReport(found, faults or faults_of(found), chain(found.series.layout.sensors))
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(page("Checking", report.answer(), [], report.sections("About it.")))
    return path
