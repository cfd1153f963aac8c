"""`sortweave check`: the faults in a table, the table without them, and a score on planted ones."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from sortweave._cli._inputs import with_time_note
from sortweave._cli._runner import Command, Work
from sortweave._io import Options
from sortweave._notes import collected_notes
from sortweave._reports import to_csv
from sortweave._tables import SeriesColumns, cleaned_table, faults_table, read_series_table
from sortweave.estimators import ReceptiveGraphDetector
from sortweave.evaluation import Evaluation


@dataclass
class Check(Command):
    files: ClassVar = {"faults.csv": "Faults", "cleaned.csv": "The table without them"}
    set_by_flags: ClassVar = ("false_alarms",)

    columns: SeriesColumns
    reading: Options
    false_alarms: float

    def read(self, table: Path) -> Work:
        self._series = series = read_series_table(table, self.columns, self.reading)
        return Work(
            estimator=ReceptiveGraphDetector(false_alarms=self.false_alarms),
            X=series.frame,
            options={"refit": True},
            nodes=series.nodes,
            columns=series.columns.model_dump(),
            notes=with_time_note(series),
            cautions=[],
        )

    def tables(self, evaluation: Evaluation) -> dict[str, bytes]:
        series, model = self._series, evaluation.estimator
        with collected_notes(quiet=True):  # the evaluation has made them
            faults, cleaned = model.faults(series.frame), model.transform(series.frame)
        return {
            "faults.csv": to_csv(faults_table(faults)),
            "cleaned.csv": to_csv(cleaned_table(series, cleaned), series.table.file.has_header),
        }
