"""When a total starts again from 0, such as each day at midnight."""

from typing import Any, NamedTuple

import numpy as np

from sortweave._arrays import Array

_UNITS = {"hour": "h", "day": "D", "week": "W", "month": "M", "year": "Y"}
_MOST_TRIED = 20  # offsets, for each period
# Of the falls, so many come on time; and of the times that are due, so many bring a fall.
_PUNCTUAL, _RELIABLE = 0.8, 0.7


class Schedule(NamedTuple):
    period: str  # "hour", "day", "week", "month" or "year"
    offset: int  # in seconds, from the start of NumPy's period

    def periods(self, times: Array) -> Array:
        """A number for each time, which changes at each reset."""
        shifted = times - np.timedelta64(self.offset, "s")
        return shifted.astype(f"datetime64[{_UNITS[self.period]}]").astype(np.int64)

    def __str__(self) -> str:
        if self.period != "day":
            return f"each {self.period}"
        return f"each day at {self.offset // 3600:02}:{self.offset // 60 % 60:02}"


def wall_times(index: Any) -> Array | None:
    """An index of pandas as datetime64 on the wall clock, or None if it holds no dates."""
    return index.tz_localize(None).to_numpy() if index.dtype.kind == "M" else None


def find_schedule(earlier: Array, later: Array, fell: Array) -> Schedule | None:
    """From pairs of successive readings whose first is above 0: their times, and whether the total
    was reset between them."""
    fall_times = np.unique(later[fell])
    if len(fall_times) < 2:
        return None
    for period, unit in _UNITS.items():
        since = fall_times - fall_times.astype(f"datetime64[{unit}]").astype(fall_times.dtype)
        offsets, counts = np.unique(since // np.timedelta64(1, "s"), return_counts=True)
        for offset in offsets[np.argsort(-counts, kind="stable")[:_MOST_TRIED]]:
            schedule = Schedule(period, int(offset))
            on_time = schedule.periods(earlier[fell]) != schedule.periods(later[fell])
            if on_time.mean() < _PUNCTUAL:
                continue
            due = schedule.periods(earlier) != schedule.periods(later)
            if fell[due].mean() >= _RELIABLE and not due.all():
                return schedule
    return None
