"""Dates and times as people write them."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_OFFSET = re.compile(r":\d\d(?:[.,]\d+)? ?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)$")
_ISO_WEEK = re.compile(r"\d{4}-?W\d\d?")


def time_readings(texts: NDArray[Any], zone: Any = None) -> dict[bool, pd.DatetimeIndex]:
    """Each way to read all the texts, by whether the day comes before the month.

    Times with an offset from UTC come in `zone`, or else at the latest one's offset. Other times
    have no zone.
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
        day_first: (_in_one_zone(times, offsets, zone) if offsets else times.tz_convert(None))[
            codes
        ]
        for day_first, times in readings.items()
    }


def _parsed(texts: NDArray[Any], day_first: bool) -> pd.DatetimeIndex:
    """The times in UTC, with NaT where a text does not have the form of the others."""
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


def _in_one_zone(times: pd.DatetimeIndex, offsets: list[str], zone: Any) -> pd.DatetimeIndex:
    if zone is not None:
        return times.tz_convert(zone)
    starts = {text: pd.Timestamp(f"2000-01-01 00:00{text}") for text in set(offsets)}
    latest = starts[offsets[times.argmax()]].tzinfo
    local = times.tz_convert(None) + pd.to_timedelta([starts[text].utcoffset() for text in offsets])
    if (local - local.normalize()).nunique() == 1:  # days and months stay whole in summer time
        return local.tz_localize(latest)
    return times.tz_convert(latest)


def changes_offset(texts: NDArray[Any]) -> bool:
    """Whether the times have several offsets from UTC, as summer time gives them."""
    return len({found[1] for found in map(_OFFSET.search, set(texts)) if found}) > 1


def likeliest_reading(readings: dict[bool, pd.DatetimeIndex]) -> bool | None:
    """Whether the day comes first: by the one reading that has the rows in order, or else by the
    one that clearly leaves the fewest gaps. None if neither tells."""
    orderly = [
        day_first
        for day_first, times in readings.items()
        if times.is_monotonic_increasing or times.is_monotonic_decreasing
    ]
    if len(orderly) == 1:
        return orderly[0]

    def stretch(times: pd.DatetimeIndex) -> float:
        steps = np.diff(np.unique(times.asi8))
        return float(steps.mean() / np.median(steps)) if len(steps) else 1

    stretches = {day_first: stretch(times) for day_first, times in readings.items()}
    ranked = sorted(stretches, key=stretches.__getitem__)
    if not ranked or (len(ranked) > 1 and stretches[ranked[1]] < 1.1 * stretches[ranked[0]]):
        return None
    return ranked[0]
