"""Finding the columns that tell a series' times, and reading them."""

import re
from collections.abc import Collection
from zoneinfo import available_timezones

import numpy as np
import pandas as pd

from sortweave._checks import suggestion
from sortweave._fitting._columns import counts_rows
from sortweave._io import Table, looks_like_date, time_readings
from sortweave._names import loose
from sortweave._wording import quoted
from sortweave.data import likeliest_reading
from sortweave.graphs import Array

_TIME_NAME = re.compile(r"(?i)(date|time|datetime|timestamp|ds|period|step|timestep)([ _(\[].*)?")
# These may also be a covariate or a sensor, so they count only if they keep rising.
_UNIT_NAME = re.compile(r"(?i)t|(year|month|week|day|hour|minute|second)s?")
_PARTS = ("year", "month", "week", "day", "hour", "minute", "second")
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d.*")
_DIGIT_FORMS = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}


def find_time_columns(table: Table, taken: Collection[str]) -> list[str]:
    names = [n for n in table.file.names if n not in taken and table.frame[n].notna().any()]
    dates = [name for name in names if table.is_dates(name)]
    hours = [name for name in dates if _TIME_OF_DAY.fullmatch(_first(table, name))]
    if days := [name for name in dates if name not in hours]:
        return days[:1] if ":" in _first(table, days[0]) else [days[0], *hours[:1]]
    parts = {loose(name): name for name in names if loose(name) in _PARTS}
    if "year" in parts and {"month", "week"} & parts.keys():
        return [parts[p] for p in _PARTS if p in parts and (p != "week" or "month" not in parts)]
    for name in names:
        column = table.frame[name]
        dated = name not in table.typed and looks_like_date(_first(table, name))
        if dated or _TIME_NAME.fullmatch(name):
            return [name]
        if _UNIT_NAME.fullmatch(name) and (
            name not in table.typed or column.is_monotonic_increasing
        ):
            return [name]
    first = table.file.names[0]
    whole = (
        first in names and table.frame[first].dtype.kind in "iu" and table.frame[first].is_unique
    )
    return (
        [first] if whole and (first in table.file.unnamed or counts_rows(table, first, 0)) else []
    )


def _first(table: Table, name: str) -> str:
    return str(table.frame[name].dropna().iloc[0]).strip()


def read_times(
    table: Table, names: list[str], day_first: bool | None
) -> tuple[pd.Index, bool | None]:
    """Each row's; and whether the day comes first, if the dates leave that open."""
    columns = [table.texts(name) for name in names]
    for name, texts in zip(names, columns, strict=True):
        if (texts == "").any():
            raise table.fault(name, texts == "", "a time", " Fill it in, or delete the row.")
    if len(names) > 1 and all(loose(name) in _PARTS for name in names):
        return _from_parts(table, names), None
    if (
        len(names) == 1
        and not pd.to_numeric(pd.Series(columns[0][:1]).str.replace(",", "."), "coerce").hasnans
    ):
        return _from_numbers(
            table.numbers(names, " Times are all numbers or all dates.")[:, 0]
        ), None
    if _TIME_OF_DAY.fullmatch(columns[0][0]):
        raise ValueError(
            f"Expected dates in column {names[0]!r} of {table.file.path}; found times of day "
            "alone. Name the date's column first, as in --time DATE,TIME, or --ignore this one to "
            "count the rows instead."
        )
    texts = np.array(list(map(" ".join, zip(*columns, strict=True))), dtype=object)
    readings = time_readings(texts)
    if not readings:
        raise table.fault(
            *(names[0], _unlike_the_first(texts), f"a date in the form of {texts[0]!r}"),
            " Write them all as 2024-01-31 08:00, or name another --time column.",
        )
    chosen = day_first if day_first in readings else likeliest_reading(readings)
    if chosen is None:
        raise ValueError(
            f"The dates in column {names[0]!r} of {table.file.path}, such as {texts[0]!r}, could "
            "have the day or the month first. Write them as 2024-01-31."
        )
    return readings[chosen], chosen


def _unlike_the_first(texts: Array) -> Array:
    """Marks the first text that cannot be read together with those before it."""
    good, bad = 0, len(texts)
    while bad - good > 1:
        middle = (good + bad) // 2
        good, bad = (middle, bad) if time_readings(texts[:middle]) else (good, middle)
    return np.arange(len(texts)) == good


def _from_numbers(numbers: Array) -> pd.Index:
    """20240131 is a date, if all are."""
    if np.isnan(numbers).any() or (numbers % 1).any():
        return pd.Index(numbers)
    whole = pd.Index(numbers.astype(np.int64))
    digits = {len(str(each)) for each in (whole.min(), whole.max())}
    if len(digits) == 1 and (form := _DIGIT_FORMS.get(digits.pop())):
        dates = pd.to_datetime(whole.astype(str), format=form, errors="coerce")
        if not dates.hasnans and dates.year.min() >= 1800 and dates.year.max() < 2200:
            return dates
    return whole


def _from_parts(table: Table, names: list[str]) -> pd.DatetimeIndex:
    parts = pd.DataFrame(table.numbers(names), columns=list(map(loose, names)))
    if "week" in parts:
        mondays = parts["year"].map("{:.0f}".format) + parts["week"].map("-{:.0f}-1".format)
        times = pd.to_datetime(mondays, format="%G-%V-%u", errors="coerce")
    else:
        times = pd.to_datetime(parts if "day" in parts else parts.assign(day=1), errors="coerce")
    if times.hasnans:
        expected = f"a date of the calendar from {quoted(names)}, starting"
        raise table.fault(names[0], times.isna().to_numpy(), expected, " Correct that row.")
    return pd.DatetimeIndex(times)


def in_zone(times: pd.Index, zone: str, sensors: Array) -> pd.DatetimeIndex:
    """When summer time ends, a sensor's two rows of one time are told apart by their order."""
    if zone not in available_timezones():
        raise ValueError(
            f"--timezone must be a name such as Europe/Paris or UTC; found {zone!r}."
            + suggestion(zone, available_timezones())
        )
    if not isinstance(times, pd.DatetimeIndex):
        raise ValueError("--timezone needs a column of dates; found none. Name it with --time.")
    if times.tz is not None:
        return times.tz_convert(zone)
    newest_first = np.sign(np.diff(times.asi8)).sum() < 0
    later = pd.MultiIndex.from_arrays([times, sensors]).duplicated(
        "last" if newest_first else "first"
    )
    local = times.tz_localize(zone, ambiguous=~later, nonexistent="NaT")
    if local.hasnans:
        raise ValueError(
            f"Expected times of {zone}; found {times[local.isna().argmax()]}, which the start of "
            "summer time skipped there. If the logger has no summer time, leave --timezone out."
        )
    return local
