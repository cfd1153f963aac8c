"""A fault keeps its id from day to day, while it grows, is marked, or is found again by a refit."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from sortweave._arrays import Array
from sortweave._check import ALL, BY_MARK, FAIL, MISSING, PASS, Faults
from sortweave._time import Clock, Timeline

_KEPT = ["id", "sensor", "channel", "kind", "flag", "decided_by", "ongoing"]
_SAME = ["sensor", "channel", "first", "last", "flag"]
_NEAR = 3  # rows between a failure and what only continues it


class Tracker(NamedTuple):
    faults: pd.DataFrame  # as they last stood, with the ticks `first` and `last`
    next_id: int  # none is used twice

    @classmethod
    def empty(cls) -> Self:
        return cls(pd.DataFrame(columns=[*_KEPT, "first", "last"]), 1)

    @classmethod
    def unpack(cls, content: dict[str, Any]) -> Self:
        return cls(pd.DataFrame(content["faults"]), content["next_id"])

    def pack(self) -> dict[str, Any]:
        return {"faults": self.faults.to_dict("list"), "next_id": self.next_id}

    def on_clock(self, old: Clock, new: Clock) -> Self:
        """A refit may count its ticks from another time."""
        ticks = {n: new.ticks(old.times(self.faults[n].to_numpy(int))) for n in ("first", "last")}
        return self._replace(faults=self.faults.assign(**ticks)) if len(self.faults) else self

    def follow(self, faults: Faults, timeline: Timeline) -> tuple[Faults, Self]:
        """The faults under their lasting ids, and the tracker for the next time."""
        ends = np.array([(each.first, each.last) for each in faults.each], int).reshape(-1, 2)
        now = faults.table[_KEPT].assign(first=timeline.first + ends[:, 0])
        now["last"] = timeline.first + ends[:, 1]
        ids = self._earlier_ids(now)
        # New ids follow the order of the starts.
        unknown = np.flatnonzero(ids == 0)
        ids[unknown[now["id"].to_numpy()[unknown].argsort()]] = self.next_id + np.arange(
            len(unknown)
        )
        tracker = type(self)(now.assign(id=ids), self.next_id + len(unknown))
        return faults._replace(table=faults.table.assign(id=ids)), tracker

    def _earlier_ids(self, now: pd.DataFrame) -> Array:
        """0 for a fault that is new. Of two that have merged the older id lasts, and of two that
        have split the earlier one keeps it."""
        same = dict(zip(_rows(self.faults, _SAME), self.faults["id"], strict=True))
        ids = np.array([same.pop(key, 0) for key in _rows(now, _SAME)], int)
        left, pairs = self.faults[~self.faults["id"].isin(ids)], []
        for fault in now[ids == 0].itertuples():
            for old in _overlapping(left, fault).itertuples():
                names = (old.sensor, old.channel), (fault.sensor, fault.channel)
                if all(ALL in pair or pair[0] == pair[1] for pair in zip(*names, strict=True)):
                    regraded = old.flag != fault.flag and BY_MARK not in (
                        old.decided_by,
                        fault.decided_by,
                    )
                    pairs.append((names[0] != names[1], regraded, old.id, fault.first, fault.Index))
        used = set()
        for _, _, old_id, _, place in sorted(pairs):
            if not ids[place] and old_id not in used:
                ids[place] = old_id
                used.add(old_id)
        return ids

    def news(self, now: Self) -> Array:
        """The ids of the failures, and of the silences that go on, that nobody was told of."""
        faults, old = now.faults, self.faults
        grave = (faults["flag"] == FAIL) | ((faults["flag"] == MISSING) & faults["ongoing"])
        told = old[old["flag"].isin((FAIL, MISSING, PASS))]
        same = set(_rows(told, _SAME))
        ids = []
        for fault in faults[grave & (faults["decided_by"] != BY_MARK)].itertuples():
            if tuple(getattr(fault, name) for name in _SAME) in same:
                continue
            near = _overlapping(told, fault, _NEAR)
            covers = near["sensor"].isin((ALL, fault.sensor)) & near["channel"].isin(
                (ALL, fault.channel)
            )
            # One that had ended, and fails again, is news even under the same id.
            covers &= (
                near["ongoing"]
                | (near["last"] + _NEAR >= fault.last)
                | (near["decided_by"] == BY_MARK)
            )
            if not covers.any():
                ids.append(fault.id)
        return np.array(ids, int)


def _rows(faults: pd.DataFrame, names: list[str]) -> Iterator[tuple[Any, ...]]:
    return zip(*(faults[name].tolist() for name in names), strict=True)


def _overlapping(faults: pd.DataFrame, fault: Any, pause: int = 0) -> pd.DataFrame:
    """A silence is never the same fault as one of readings."""
    alike = (faults["flag"] == MISSING) == (fault.flag == MISSING)
    return faults[alike & (faults["first"] <= fault.last) & (faults["last"] + pause >= fault.first)]
