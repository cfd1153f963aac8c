"""What follows a time in its cell: the end of a range, an offset from UTC, or a zone's letters."""

import re
from datetime import timedelta, timezone
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_RANGE = re.compile(r"(.*\d:\d\d.*?)(?: [-\u2013] | to |/)(?=\S*\d[-./:]\d.*:\d\d|\d\d?:\d\d).*")
# As in 08:00-09:00, which looks like an offset from UTC.
_TIGHT = re.compile(r"(.*?(\d\d?):(\d\d)(?::00)?)[-\u2013](\d\d?):(\d\d)(?::\d\d)?")
_ZONED = re.compile(
    r"(?P<time>.*?\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm]\b)?) ?\(?(?P<letters>[A-Z]{1,5})?"
    r" ?(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?\)?(?: \(.*\))?"
)
_SUMMER = re.compile(r".*DT|[WCE]EST|MESZ")
# Only letters that mean one thing. CST, BST and IST each stand for several zones.
_HOURS_AHEAD = (
    {"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3}
    | {"MEZ": 1, "MESZ": 2, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13}
    | {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
)


def _are_tight_ranges(cells: NDArray[Any]) -> bool:
    """The end of a range moves with its start, while an offset stays."""
    if not _TIGHT.fullmatch(cells[0]):
        return False
    found = list(filter(None, map(_TIGHT.fullmatch, cells[:1_000])))
    starts, ends = ([60 * int(f[i]) + int(f[i + 1]) for f in found] for i in (2, 4))
    lengths = {(end - start) % 1_440 for start, end in zip(starts, ends, strict=True)}
    return len(lengths) < len(set(ends)) and len(set(starts)) > 1


def _letters_in(zone: Any) -> dict[str, int]:
    """The letters that can be believed beside a zone that is given by its name."""
    if not isinstance(zone, str) or zone == "UTC":
        return _HOURS_AHEAD
    days = [pd.Timestamp(2020, month, 1, tz=zone) for month in (1, 7)]
    winter, summer = sorted(day.utcoffset() / timedelta(hours=1) for day in days)
    return {
        letters: hours
        for letters, hours in _HOURS_AHEAD.items()
        if hours == (summer if _SUMMER.fullmatch(letters) else winter)
        or letters in ("Z", "UTC", "GMT")
    }


class ZonedCells(NamedTuple):
    times: NDArray[Any]  # the text of each one's own time, on the wall clock
    offsets: NDArray[Any]  # in minutes ahead of UTC, or NaN
    unknown_letters: str | None

    @classmethod
    def of(cls, cells: NDArray[Any], zone: Any = None) -> Self:
        """Letters mean other things in other countries. Those that do not fit the `zone` count as
        unknown, which leaves their times on its wall clock."""
        offsets, unknown = np.full(len(cells), np.nan), None
        if form := _RANGE if _RANGE.fullmatch(cells[0]) else _are_tight_ranges(cells) and _TIGHT:
            cells = np.array([form.sub(r"\1", cell) for cell in cells], dtype=object)
        times, hours_ahead = cells.copy(), _letters_in(zone)
        for number, found in enumerate(map(_ZONED.fullmatch, cells)):
            if not found:
                continue
            times[number] = found["time"]
            if found["sign"]:
                minutes = 60 * int(found["hours"]) + int(found["minutes"] or 0)
                offsets[number] = -minutes if found["sign"] == "-" else minutes
            elif found["letters"] in hours_ahead:
                offsets[number] = 60 * hours_ahead[found["letters"]]
            unknown = unknown or (found["letters"] if np.isnan(offsets[number]) else None)
        return cls(times, offsets, unknown)

    @property
    def changes_offset(self) -> bool:
        return len(np.unique(self.offsets)) > 1

    def in_one_zone(self, local: pd.DatetimeIndex, zone: Any) -> pd.DatetimeIndex:
        """The times with their offsets, in `zone`, or else at the latest one's offset."""
        if self.unknown_letters or np.isnan(self.offsets).all():
            return local
        times = (local - pd.to_timedelta(self.offsets, "min").as_unit(local.unit)).tz_localize(
            "UTC"
        )
        if zone is not None or times.hasnans:
            return times.tz_convert(zone)
        latest = timezone(timedelta(minutes=self.offsets[times.argmax()]))
        if (local - local.normalize()).nunique() == 1:  # days and months stay whole in summer time
            return local.tz_localize(latest)
        return times.tz_convert(latest)
