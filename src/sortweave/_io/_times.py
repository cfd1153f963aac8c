"""Dates and times as people write them."""

import re
import warnings
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_OFFSET = re.compile(r":\d\d(?:[.,]\d+)? ?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)$")
_ISO_WEEK = re.compile(r"\d{4}-?W\d\d?")


def time_readings(texts: NDArray[Any]) -> dict[bool, pd.DatetimeIndex]:
    """Each way to read them all, by whether the day comes before the month.

    Times with an offset from UTC come in a zone that has those offsets, and others have no zone.
    """
    codes, distinct = pd.factorize(texts)
    found = [_OFFSET.search(text) for text in distinct]
    if any(found) and not all(found):
        return {}
    offsets = [each[1] for each in found if each]
    readings: dict[bool, pd.DatetimeIndex] = {}
    for day_first in (False,) if distinct[0][:4].isdigit() else (False, True):
        times = _parsed(distinct, day_first)
        if not times.hasnans and not any(times.equals(each) for each in readings.values()):
            readings[day_first] = times
    return {
        day_first: times.tz_convert(_zone(times, offsets) if offsets else None)[codes]
        for day_first, times in readings.items()
    }


def _parsed(texts: NDArray[Any], day_first: bool) -> pd.DatetimeIndex:
    """In UTC, with NaT where a text does not have the form of the others."""
    options: dict[str, Any] = {"errors": "coerce", "utc": True}
    if _ISO_WEEK.fullmatch(texts[0]):
        mondays = [f"{text.replace('-', '')}-1" for text in texts]
        return pd.to_datetime(mondays, format="%GW%V-%u", **options)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        times = pd.to_datetime(texts, dayfirst=day_first, **options)
        if times.hasnans and texts[0][:4].isdigit():
            return pd.to_datetime(texts, format="ISO8601", **options)
        if times.hasnans and not texts[0][:2].replace(".", "").replace("/", "").isdigit():
            return pd.to_datetime(texts, format="mixed", **options)  # May is short and long
    return times


def _zone(times: pd.DatetimeIndex, offsets: list[str]) -> Any:
    """A fixed offset, or else a zone whose summer time changes where these do, or else UTC."""
    zones = {text: pd.Timestamp(f"2000-01-01 00:00{text}").tzinfo for text in set(offsets)}
    order = times.argsort()
    shifts = np.array([zones[offsets[i]].utcoffset(None) for i in order])
    changes = np.flatnonzero(shifts[1:] != shifts[:-1])
    if not len(changes):
        return zones[offsets[0]]
    telling = [(times[order[i]].to_pydatetime(), shifts[i]) for i in {*changes, *(changes + 1)}]
    for name in sorted(available_timezones(), key=lambda name: ("/" not in name, name)):
        if all(time.astimezone(ZoneInfo(name)).utcoffset() == shift for time, shift in telling):
            return name
    return "UTC"
