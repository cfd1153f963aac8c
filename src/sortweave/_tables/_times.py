"""Reading the columns that tell when each row of a table was taken."""

import re
from typing import NamedTuple
from zoneinfo import available_timezones

import numpy as np
import pandas as pd

from sortweave._checks import suggestion
from sortweave._io import Table, changes_offset, either_number, likeliest_reading, time_readings
from sortweave._names import loose
from sortweave._wording import option, quoted
from sortweave.graphs import Array

CALENDAR_PARTS = ("year", "month", "week", "day", "hour", "minute", "second")
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d.*")
_DIGIT_FORMS = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}


class Times(NamedTuple):
    index: pd.Index  # dates or numbers, one for each row
    day_first: bool | None = None  # how the dates were read


def is_time_of_day(text: str) -> bool:
    return bool(_TIME_OF_DAY.fullmatch(text))


def read_times(
    table: Table,
    names: list[str],
    *,
    day_first: bool | None = None,
    zone: str | None = None,
    order_only: bool = False,
) -> Times:
    """The time of each row. `zone` is for times with an offset from UTC.

    With `order_only`, a doubt that cannot change the rows' order is no fault.
    """
    columns = [table.texts(name) for name in names]
    for name, texts in zip(names, columns, strict=True):
        if (texts == "").any():
            raise table.fault(name, texts == "", "a time", " Fill it in, or delete the row.")
    parts = set(map(loose, names))
    if len(names) > 1 and "year" in parts <= set(CALENDAR_PARTS) and parts & {"month", "week"}:
        return Times(_from_parts(table, names))
    if not np.isnan([either_number(texts[0]) for texts in columns]).any():
        numbers = table.numbers(names, " Times are all numbers or all dates.")
        if len(names) == 1:
            return Times(_from_numbers(numbers[:, 0]))
        if order_only:
            return Times(pd.Index(np.unique(numbers, axis=0, return_inverse=True)[1].ravel()))
    if is_time_of_day(columns[0][0]) and not order_only:
        raise ValueError(
            f"Expected dates in column {names[0]!r} of {table.file.path}; found times of day "
            f"alone. Name the date's column first, as in {option('time', 'DATE,TIME')}, or "
            f"{option('ignore')} this one to count the rows instead."
        )
    texts = np.array(list(map(" ".join, zip(*columns, strict=True))), dtype=object)
    if not (readings := time_readings(texts, zone)):
        remedy = f" Write them all as 2024-01-31 08:00, or name another {option('time')} column."
        expected = f"a date in the form of {texts[0]!r}"
        raise table.fault(names[0], _unlike_the_first(texts), expected, remedy)
    chosen = day_first if day_first in readings else likeliest_reading(readings)
    if chosen is None and order_only and _have_one_order(list(readings.values())):
        chosen = next(iter(readings))
    if chosen is None:
        raise ValueError(
            f"The dates in column {names[0]!r} of {table.file.path}, such as {texts[0]!r}, could "
            "have the day or the month first. Write them as 2024-01-31."
        )
    if not (zone or order_only) and changes_offset(texts):
        table.file.notes.append(
            "The times' offset from UTC changes, as it does in summer time. Days were counted at "
            f"the latest offset; to follow the local clock, give the {option('timezone')}."
        )
    return Times(readings[chosen], chosen)


def time_values(table: Table, names: list[str]) -> Array:
    """A number for each row that rises with its time, in any unit."""
    times = read_times(table, names, order_only=True).index
    return times.asi8 if isinstance(times, pd.DatetimeIndex) else times.to_numpy()


def _have_one_order(readings: list[pd.DatetimeIndex]) -> bool:
    orders = [times.asi8.argsort(kind="stable") for times in readings]
    return np.array_equal(orders[0], orders[-1])


def _unlike_the_first(texts: Array) -> Array:
    """A mask of the first text that cannot be read together with those before it."""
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


def check_zone(zone: str) -> None:
    if zone not in (zones := available_timezones()):
        raise ValueError(
            f"{option('timezone')} must be a name such as Europe/Paris or UTC; found {zone!r}."
            + suggestion(zone, zones)
        )


def in_zone(times: pd.Index, zone: str, sensors: Array) -> pd.DatetimeIndex:
    """The times in a zone. As summer time ends, a sensor's two rows of one time go by their
    order."""
    if not isinstance(times, pd.DatetimeIndex):
        raise ValueError(
            f"{option('timezone')} needs a column of dates; found none. Name it with "
            f"{option('time')}."
        )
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
            "summer time skipped there. If the logger has no summer time, leave "
            f"{option('timezone')} out."
        )
    return local
