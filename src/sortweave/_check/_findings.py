"""What the test of a detector found, and what the detector found in the user's own series."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sortweave._arrays import Array
from sortweave._check._column import columns_of
from sortweave._check._detector import ReceptiveGraphDetector
from sortweave._check._faults import Faults
from sortweave._check._grades import FAIL, SUSPECT
from sortweave._check._inspection import Inspection
from sortweave._check._planting import FAULT_KINDS, FAULT_SIZES, STUCK_STRETCH, PlantedFault
from sortweave._check._report import FaultReport
from sortweave._check._scoring import NO_READING, SOUND, FaultScoring
from sortweave._reports import Section, TextTable
from sortweave._series import Series
from sortweave._verdict import (
    Findings,
    Scores,
    cells_table,
    quantities_record,
    quantities_table,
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
    faults: Faults
    scoring: FaultScoring
    fault_scores: dict[str, Array]
    flags: Array
    untouched: Series  # the rows that faults were planted in
    tested: Inspection  # of the first copy
    planted: list[PlantedFault]
    summary: str
    cautions: list[str]

    title = "Checking the readings"

    def __post_init__(self) -> None:
        self.scores = Scores(self.scoring, self.fault_scores)
        self._report = FaultReport(self.inspection, self.faults, self.estimator.graph_)
        self._flagged, sound = np.isin(self.flags, (SUSPECT, FAIL)), self.scoring.labels == SOUND
        self._false_alarms = float(self._flagged[sound].mean())
        self._false_failures = float((self.flags[sound] == FAIL).mean())

    def headline(self) -> str:
        return self._report.answer()

    def opening(self) -> list[str]:
        return list(filter(None, [self.headline(), self._report.printed()]))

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
            **self._report.record(),
            "planted_faults": len(self.planted),
            "flagged_sound_readings": self._false_alarms,
            "failed_sound_readings": self._false_failures,
            "smallest_found": without_nan(self._smallest) if self.planted else None,
            **without_nan({"estimate_error": self._estimate_error() if self.planted else np.nan}),
            "seed": self.estimator.random_state,
            "season": self.estimator.season_,
            **quantities_record(self.estimator),
            "scores": self.scores.record(),
        }

    def _estimate_error(self) -> float:
        """How far the estimates in the first copy lie from the table's own readings."""
        errors = [
            np.abs(
                each.quantity.difference(self.tested.estimates[each.steps, each.place], each.values)
            )
            / each.values.std()
            for each in columns_of(self.untouched)
            if self.tested.habits[each.place].known and np.ptp(each.values)
        ]
        return float(np.nanmean(np.concatenate(errors))) if errors else np.nan

    @cached_property
    def _found(self) -> pd.DataFrame:
        """The share of the planted faults that were found, by kind and size."""
        labels, faulty = self.scoring.labels, self.scoring.labels >= 0
        shares = pd.Series(self._flagged[faulty]).groupby(labels[faulty]).mean()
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
        return [self._sizes_table().text()] if self.planted else []

    def _about_test(self) -> str:
        flagged = f"{self._false_alarms:.1%} were flagged, and {self._false_failures:.1%} failed"
        if not self.planted:
            return f"Of the readings that were marked sound, {flagged}."
        rows = len(self.untouched.matrix)
        part = f"{rows:,} rows of " if rows < len(self.inspection.series.matrix) else ""
        return (
            f"Those scores are on {counted(len(self.planted), 'fault')} that were planted in "
            f"copies of {part}the table; real ones may be harder. Of the other readings, "
            f"{flagged}. That counts the table's own faults."
        )

    def remarks(self) -> list[str]:
        return [self._about_test(), f"The season is {season_in_words(self.estimator)}."]

    def sections(self) -> list[Section]:
        return [*self._report.sections(self.summary), *self.fit_sections]

    @cached_property
    def fit_sections(self) -> list[Section]:
        """Those that stay as they are until the next fit."""
        tables = [self.scores.table(), *([self._sizes_table()] if self.planted else [])]
        method = (
            "The baselines had the same scale and the same sources. Where the table itself repeats "
            "a value for longer than any planted fault does, it is not scored."
        )
        title = "The test on planted faults" if self.planted else "The test on the marks"
        return [
            Section(title, [self.scores.answer(), self._about_test(), method], tables),
            sources_section(self.estimator),
            Section("The columns", (), [quantities_table(self.estimator)]),
        ]
