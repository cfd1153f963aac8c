"""What the test of a detector found, and what the detector found in the user's own series."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sortweave._arrays import Array
from sortweave._check._detector import ReceptiveGraphDetector
from sortweave._check._faults import Inspection
from sortweave._check._output import cleaned_table, faults_table
from sortweave._check._planting import FAULT_KINDS, FAULT_SIZES, STUCK_STRETCH, PlantedFault
from sortweave._check._report import FaultReport
from sortweave._check._scoring import NO_READING, SOUND, FaultScoring
from sortweave._reports import Section, TextTable, to_csv
from sortweave._tables import SeriesTable
from sortweave._verdict import (
    Findings,
    Scores,
    cells_table,
    season_in_words,
    sources_section,
    without_nan,
)
from sortweave._wording import counted, listed

_FOUND_SHARE = 0.25  # of a fault's readings must be flagged, for it to count as found
_RELIABLY = 0.75  # of the faults of a kind and size must be found


@dataclass
class CheckFindings(Findings):
    """The test's arrays are (rows, channels, sensors), with one copy's rows after another's."""

    estimator: ReceptiveGraphDetector
    inspection: Inspection  # of the user's series
    scoring: FaultScoring
    fault_scores: dict[str, Array]
    flagged: Array
    tested: Inspection  # of the first copy
    planted: list[PlantedFault]
    summary: str
    cautions: list[str]

    title = "Checking the readings"

    def __post_init__(self) -> None:
        self.scores = Scores(self.scoring, self.fault_scores)
        self._report = FaultReport(self.inspection, self.estimator.graph_)
        self._false_alarms = float(self.flagged[self.scoring.labels == SOUND].mean())
        if self._false_alarms > 3 * self.estimator.false_alarms and self.planted:
            self.cautions.append(
                "Far more of the table's own readings were flagged than false alarms should make. "
                "It has many faults, or local events that look like them: see the pictures."
            )

    def predictions(self) -> pd.DataFrame:
        labels, times = self.scoring.labels, self.tested.series.row_labels()
        copies, rows = np.divmod((labels != NO_READING).nonzero()[0], len(times))
        truth = np.where(labels == NO_READING, np.nan, labels >= 0)
        keys = {"copy": copies, "time": times[rows]}
        return cells_table(
            self.inspection.series.layout, keys, {"truth": truth, **self.fault_scores}
        )

    def record(self) -> dict[str, Any]:
        return {
            "task": "check",
            "faults": len(self._report.faults),
            "faulty_readings": int(self._report.faulty.sum()),
            "planted_faults": len(self.planted),
            "flagged_sound_readings": self._false_alarms,
            "smallest_found": without_nan(self._smallest) if self.planted else None,
            "estimate_error": self._estimate_error() if self.planted else None,
            "seed": self.estimator.random_state,
            "season": self.estimator.season_,
            "scores": self.scores.record(),
        }

    def files(self, table: SeriesTable) -> dict[str, bytes]:
        cleaned = cleaned_table(table, self.inspection.series.on_rows(self._report.faulty))
        return {
            "faults.csv": to_csv(faults_table(self._report.faults)),
            "cleaned.csv": to_csv(cleaned, table.table.file.has_header),
        }

    def _estimate_error(self) -> float:
        """How far the estimates in the first copy lie from the table's own readings."""
        own = self.inspection.series.values
        varies = self.estimator.preprocessor_.scale.varies.numpy()
        errors = np.abs(self.tested.estimates - own)[:, varies] / np.nanstd(own[:, varies], 0)
        return float(np.nanmean(errors))

    @cached_property
    def _found(self) -> pd.DataFrame:
        """The share of the planted faults that were found, by kind and size."""
        labels, faulty = self.scoring.labels, self.scoring.labels >= 0
        shares = pd.Series(self.flagged[faulty]).groupby(labels[faulty]).mean()
        faults = pd.DataFrame(self.planted).assign(found=shares >= _FOUND_SHARE)
        table = faults.astype({"found": float}).pivot_table("found", "kind", "size")
        return table.reindex(index=FAULT_KINDS, columns=FAULT_SIZES)

    @cached_property
    def _smallest(self) -> dict[str, float]:
        """For each kind, the size from which on it was found reliably; NaN if none was."""
        smallest = dict.fromkeys(FAULT_KINDS, np.nan)
        for kind, shares in self._found.iterrows():
            for size, share in shares.dropna().iloc[::-1].items():
                if share < _RELIABLY:
                    break
                smallest[kind] = size * (STUCK_STRETCH if kind == "stuck" else 1)
        return smallest

    def _sizes_table(self) -> TextTable:
        def smallest(kind: str) -> str:
            if np.isnan(size := self._smallest[kind]):
                return "none"
            return counted(int(size), "row") if kind == "stuck" else f"{size:g} sd"

        rows = [
            [kind, *("" if np.isnan(share) else f"{share:.0%}" for share in shares), smallest(kind)]
            for kind, shares in self._found.iterrows()
        ]
        lengths = [f"{STUCK_STRETCH * size:g}" for size in FAULT_SIZES]
        note = (
            "Sizes are in standard deviations (sd) of a sensor's readings, but a stuck value lasts "
            f"{listed(lengths)} rows. A fault is found if a quarter of its readings are flagged. "
            "The last column has the size from which on three in four were."
        )
        sizes = [f">{size:g} sd" for size in FAULT_SIZES]
        headings = ["Planted faults found", *sizes, ">Reliably from"]
        return TextTable("How small a fault it finds here", headings, rows, [note])

    def further_tables(self) -> list[str]:
        tables = [self._sizes_table()] if self.planted else []
        return [each.text() for each in [*tables, self._report.worst_sensors()] if each.rows]

    def _about_test(self) -> str:
        if not self.planted:
            return f"Of the readings that were marked sound, {self._false_alarms:.1%} were flagged."
        return (
            f"Those scores are on {counted(len(self.planted), 'fault')} that were planted in "
            "copies of the table; real ones may be harder. Of the other readings, "
            f"{self._false_alarms:.1%} were flagged: false alarms, and the table's own faults."
        )

    def remarks(self) -> list[str]:
        season = f"The season is {season_in_words(self.estimator)}."
        return [self._about_test(), self._report.summary(), season]

    def sections(self) -> list[Section]:
        tables = [self.scores.table(), *([self._sizes_table()] if self.planted else [])]
        method = (
            "The baselines had the same scale and the same sources. Where the table itself repeats "
            "a value for longer than any planted fault does, it is not scored. A sensor that no "
            "other explains is checked against its own past only, and the notes name any such."
        )
        return [
            *self._report.sections(self.summary),
            Section("The test", [self._about_test(), method], tables),
            sources_section(self.estimator),
        ]
