"""What an update did, in a few lines that are fit for a mail."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from sortweave._check import BY_MARK, FAIL, FLAG_NAMES, MISSING, PASS, fault_name
from sortweave._daily._tracking import Tracker
from sortweave._tables import time_texts
from sortweave._wording import counted, listed

_MOST_GRAVE, _MOST_SUSPECT = 8, 3  # that are listed in each group


@dataclass(repr=False, eq=False)
class Changes:
    """What `update` found. Printing it gives the command's summary.

    The frames of faults have the columns of `faults.csv`, with the gravest first.

    Attributes:
        rows: How many rows were added.
        new: The faults that were not listed before, or that fail only now, or again.
        ongoing: The earlier ones that go on.
        ended: Those that went on before, and do no longer.
        alerts: The new faults that fail, or are silences that go on. With any, `--alert` exits
            with 4.
        conflicts: The new values that differ from stored ones, as in `conflicts.csv`.
        stale: Whether the model should be fitted again.
        last_time: Of the folder's latest row.
        remarks: Sentences on what was added, the marks, the sensors and the model.
    """

    rows: int
    new: pd.DataFrame
    ongoing: pd.DataFrame
    ended: pd.DataFrame
    alerts: pd.DataFrame
    conflicts: pd.DataFrame
    stale: bool
    last_time: Any
    remarks: list[str]

    def __repr__(self) -> str:
        groups = {"New": self.new, "Going on": self.ongoing, "Ended": self.ended}
        parts = ["\n".join([self._headline(), *self.remarks])]
        for title, faults in groups.items():
            if len(faults):
                parts.append("\n".join([f"{title}:", *self._lines(faults, title == "New")]))
        return "\n\n".join(parts)

    def _headline(self) -> str:
        failed = int((self.alerts["flag"] == FAIL).sum())
        counts = {"new failure": failed, "new silence": len(self.alerts) - failed}
        alerts = [counted(count, noun) for noun, count in counts.items() if count]
        return (
            f"{listed(alerts) if alerts else 'No new failure'}. Faults: {len(self.new):,} new, "
            f"{len(self.ongoing):,} going on, {len(self.ended):,} ended."
        )

    def _lines(self, faults: pd.DataFrame, explains: bool) -> list[str]:
        is_grave = faults["flag"].isin((FAIL, MISSING))
        shown = pd.concat([faults[is_grave][:_MOST_GRAVE], faults[~is_grave][:_MOST_SUSPECT]])
        lines = []
        for fault in shown.itertuples():
            start, end = time_texts(pd.Index([fault.start, fault.end]))
            when = f"since {start}" if fault.ongoing else f"{start} to {end}"
            when = f"at {start}" if start == end else when
            grade = "" if fault.flag == MISSING else f", {FLAG_NAMES[fault.flag]}"
            lines.append(f"  #{fault.id} {fault_name(fault)}: {fault.kind}{grade}, {when}")
            lines += [f"      {fault.reason}"] * explains
        if (more := len(faults) - len(shown)) > 0:
            lines.append(f"  and {more:,} more, in faults.csv")
        return lines


def sorted_out(faults: pd.DataFrame, before: Tracker, now: Tracker) -> dict[str, pd.DataFrame]:
    """The faults that are `new`, `ongoing`, `ended` and `alerts`."""
    earlier = before.faults.set_index("id").reindex(faults["id"]).set_axis(faults.index)
    is_alert, is_known = faults["id"].isin(before.news(now)), earlier["flag"].notna()
    is_fault = faults["flag"] != PASS
    is_unmarked = faults["decided_by"] != BY_MARK
    # What fails right after a stretch that was marked has a new id, but is no news.
    continues = ~is_known & is_unmarked & (faults["flag"] == FAIL) & ~is_alert
    is_new = is_alert | (~is_known & is_unmarked & ~continues)
    moved = earlier["ongoing"].eq(True) | (now.faults["last"] > earlier["last"].astype(float))
    old, moved = (is_known | continues) & is_fault & ~is_new, moved | continues
    return {
        "new": faults[is_new],
        "ongoing": faults[old & faults["ongoing"]],
        "ended": faults[old & ~faults["ongoing"] & moved],
        "alerts": faults[is_alert],
    }


def cleared(before: Tracker, now: Tracker) -> list[str]:
    """A remark on the faults that later rows or a refit showed to be none, or part of another."""
    gone = before.faults[~before.faults["id"].isin(now.faults["id"])]
    ids = [f"#{each}" for each in gone["id"][gone["decided_by"] != BY_MARK].sort_values()]
    if not ids:
        return []
    return [f"No longer listed, as sound or as part of another fault: {listed(ids, 8)}."]
