"""`sortweave impute`: the filled table, and a score on readings that were hidden."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from sortweave._cli._inputs import with_time_note
from sortweave._cli._runner import Command, Work
from sortweave._io import Options
from sortweave._notes import collected_notes
from sortweave._reports import to_csv
from sortweave._tables import (
    SeriesColumns,
    SeriesTable,
    filled_cells,
    filled_table,
    read_series_table,
)
from sortweave.data import Timeline
from sortweave.estimators import ReceptiveGraphImputer
from sortweave.evaluation import Evaluation


@dataclass
class Impute(Command):
    files: ClassVar = {"filled.csv": "Filled table", "filled_cells.csv": "Which cells"}
    set_by_flags: ClassVar = ()

    columns: SeriesColumns
    reading: Options
    add_rows: bool
    graph_control: bool

    def read(self, table: Path) -> Work:
        self._series = series = read_series_table(table, self.columns, self.reading)
        self._rows = _rows_to_fill(series, self.add_rows)
        return Work(
            estimator=ReceptiveGraphImputer(),
            X=self._rows,
            options={"graph_control": self.graph_control},
            nodes=series.nodes,
            columns=series.columns.model_dump(),
            notes=with_time_note(series),
            cautions=[],
        )

    def tables(self, evaluation: Evaluation) -> dict[str, bytes]:
        series = self._series
        with collected_notes(quiet=True):  # the evaluation has made them
            quantiles = evaluation.estimator.transform_quantiles(self._rows)
        self._cells, filled = filled_cells(series, quantiles), quantiles[0.5]
        return {
            "filled.csv": to_csv(filled_table(series, filled), series.table.file.has_header),
            "filled_cells.csv": to_csv(self._cells),
        }

    def result(self) -> dict[str, Any]:
        return {"filled_cells": len(self._cells)}


def _rows_to_fill(series: SeriesTable, add_rows: bool) -> pd.DataFrame:
    """The table's own rows, and then perhaps those of absent times."""
    index, timeline = series.frame.index, Timeline.of(series.frame.index)
    if not len(absent := np.setdiff1d(np.arange(timeline.size), timeline.steps)):
        return series.frame
    if not add_rows:
        series.notes.append("Times without a row stay without one. To fill them, pass --add-rows.")
        return series.frame
    times = timeline.times()[absent]
    if zone := getattr(index, "tz", None):
        times = times.tz_convert(zone)
    return series.frame.reindex(index.append(times.rename(index.name)))
