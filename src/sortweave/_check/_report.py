"""The faults of a series, shown so that a technician can act on them.

An update writes this every day, so it does without Matplotlib, which is slow to import.
"""

from typing import Any

import numpy as np

from sortweave._arrays import Array
from sortweave._check._faults import Fault, Faults, fault_name
from sortweave._check._grades import FAIL, FLAG_NAMES, MISSING, NOT_EVALUATED, PASS, SUSPECT
from sortweave._check._inspection import Inspection
from sortweave._check._shown import shown_faults, traces_of
from sortweave._reports import Section, TextTable
from sortweave._review import overview_markup, review_section
from sortweave._wording import counted, listed
from sortweave.graphs import Graph

_PRINTED, _LISTED, _WORST_SENSORS = 5, 20, 5


class FaultReport:
    def __init__(self, inspection: Inspection, faults: Faults, graph: Graph) -> None:
        self._found, self._layout, self._graph = inspection, inspection.series.layout, graph
        self._all_faults, self.table = faults, faults.table
        # What a mark rejected is no fault, and comes last.
        self._standing = self.table[self.table.flag != PASS]
        self._faults = faults.each[: len(self._standing)]
        self._rows = list(self._standing[:_LISTED].itertuples())
        self._times = inspection.series.timeline.times()
        steps, is_column = inspection.series.timeline.steps, inspection.series.places.ravel() >= 0
        tallies = np.array(
            [np.bincount(flags[steps], minlength=MISSING + 1) for flags in inspection.flags.T]
        )
        self._by_column = {flag: tallies[:, flag] * is_column for flag in FLAG_NAMES}
        self.counts = {flag: int(each.sum()) for flag, each in self._by_column.items()}
        self._readings = len(steps) - tallies[:, MISSING]

    def answer(self) -> str:
        total = self._readings.sum()
        parts = [
            f"{_share(self.counts[flag] / total)} {what}"
            for flag, what in [
                (FAIL, "fail (emptied)"),
                (SUSPECT, "are suspect (kept)"),
                (NOT_EVALUATED, "could not be evaluated"),
            ]
            if self.counts[flag]
        ]
        faults = counted(len(self._faults), "fault") if self._faults else "No fault"
        none_fail = "" if self.counts[FAIL] else " None fails."
        if not parts:
            return f"{faults}. All {total:,} readings pass."
        return f"{faults}. Of {total:,} readings, {listed(parts)}.{none_fail}"

    def record(self) -> dict[str, Any]:
        """The keys of a result that tell of the user's own readings."""
        return {
            "faults": len(self._faults),
            "faulty_readings": self.counts[FAIL],
            "flags": {FLAG_NAMES[flag]: count for flag, count in self.counts.items()},
        }

    def _gravest(self) -> TextTable:
        rows = [
            [
                f"#{row.id} {fault_name(row)}",
                FLAG_NAMES[row.flag],
                self._ends(fault)[0],
                f"{row.readings:,}",
                row.reason,
            ]
            for fault, row in zip(self._faults[:_LISTED], self._rows, strict=False)
        ]
        notes = [f"These are {_LISTED} of {len(self._faults):,}."] * (len(self._faults) > _LISTED)
        headings = ["Where", "Flag", "From", ">Readings", "Why"]
        return TextTable("The gravest faults", headings, rows, notes)

    def printed(self) -> str:
        """The gravest, in lines that are short enough for a terminal."""
        lines = []
        for fault, row in zip(self._faults[:_PRINTED], self._rows, strict=False):
            when = " to ".join(self._ends(fault))
            lines += [f"{fault_name(row)}: {FLAG_NAMES[row.flag]}, {when}", f"  {row.reason}"]
        return "\n".join(lines)

    def _ends(self, fault: Fault) -> list[str]:
        """Its first time, and its last if that is another."""
        return list(self._times[[fault.first, fault.last]].astype(str).unique())

    def _by_sensor(self, counts: Array) -> Array:
        return counts.reshape(-1, len(self._layout.sensors)).sum(0)

    def _worst_sensors(self) -> TextTable:
        readings = self._by_sensor(self._readings).clip(1)
        failed, suspect = (self._by_sensor(self._by_column[f]) / readings for f in (FAIL, SUSPECT))
        missing = self._by_sensor(self._by_column[MISSING])
        own = self._standing.sensor.value_counts()
        rows = [
            [
                name := self._layout.sensors[sensor],
                *map(_share, (failed[sensor], suspect[sensor])),
                _share(missing[sensor] / (missing + readings)[sensor]),
                f"{own.get(name, 0):,}",
            ]
            for sensor in np.lexsort([-suspect, -failed])[:_WORST_SENSORS]
            if failed[sensor] or suspect[sensor]
        ]
        headings = ["Sensor", ">Fail", ">Suspect", ">Missing", ">Faults of its own"]
        return TextTable("The worst sensors", headings, rows)

    def sections(self, about: str) -> list[Section]:
        advice = (
            "A reading fails only where there is little doubt, and `cleaned.csv` leaves it empty. "
            "A suspect one is unusual but may be real, so it stays. Estimates come from the other "
            "sensors. `faults.csv` has all the faults, and `flags.csv` each reading's flag. "
            "Open the report in a browser to see each fault's readings, and to review it."
        )
        timeline, traces = self._found.series.timeline, traces_of(self._found, self._graph)
        faults = shown_faults(self._found, self._all_faults)
        plain = Section("The faults", [advice], [self._gravest()])
        overview = overview_markup(timeline, traces)
        return [
            review_section(plain, timeline, traces, faults),
            Section("Where and when", [about], [self._worst_sensors()], markup=overview),
        ]


def _share(share: float) -> str:
    return "under 0.1%" if 0 < share < 0.001 else f"{share:.1%}"
