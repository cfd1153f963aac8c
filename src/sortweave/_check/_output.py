"""A detector's results as tables: the faults, and the user's own table without them."""

import numpy as np
import pandas as pd

from sortweave._arrays import Array
from sortweave._check._detector import ReceptiveGraphDetector
from sortweave._reports import to_csv
from sortweave._series import Series
from sortweave._tables import SeriesTable, sensors_of_rows, time_texts, with_headings, written_cells


def faults_csv(
    model: ReceptiveGraphDetector, series: Series, table: SeriesTable, escape: bool
) -> bytes:
    return to_csv(faults_table(model._inspect(series).faults()), escape=escape)


def cleaned_table(table: SeriesTable, faulty: Array) -> pd.DataFrame:
    """The user's cells as they were written, without the `faulty` ones of its frame."""
    cells = written_cells(table)
    places, sensors = sensors_of_rows(table, cells)
    for column in range(0, len(table.sources), len(sensors)):
        name = table.sources[column]
        cells[name] = np.where(faulty[table.rows, column + places], "", cells[name])
    return with_headings(table, pd.DataFrame(cells))


def faults_table(faults: pd.DataFrame) -> pd.DataFrame:
    """A detector's faults, without the digits that mean nothing."""
    times = time_texts(pd.Index(pd.concat([faults["start"], faults["end"]])))
    return faults.assign(
        start=times[: len(faults)],
        end=times[len(faults) :],
        size=[float(f"{size:.4g}") for size in faults["size"]],
        score=faults["score"].round(2),
    )
