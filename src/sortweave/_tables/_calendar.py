"""Times that several columns of numbers tell: parts of a date, weeks, or a day and its periods."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sortweave._arrays import Array
from sortweave._errors import UserValueError
from sortweave._io import LATEST_SHORT_YEAR, Table, irregularity
from sortweave._names import loose
from sortweave._notes import notify
from sortweave._wording import counted, option, quoted

CALENDAR_PARTS = ("year", "month", "week", "day", "hour", "minute", "second")
_HOUR_NAME = re.compile(r"(?i)h|he|hh|hrs?|hour.*")

# From times on the wall clock to the cells of each of a table's time columns.
Spelling = Callable[[pd.DatetimeIndex], list[Any]]


class Times(NamedTuple):
    index: pd.Index  # dates or numbers, one for each row
    day_first: bool | None = None  # how the dates were read, if they could have been otherwise
    spelling: Spelling | None = None


def names_parts(names: list[str]) -> bool:
    parts = set(map(loose, names))
    return (
        len(names) > 1
        and "year" in parts <= set(CALENDAR_PARTS)
        and bool(parts & {"month", "week"})
    )


def from_parts(table: Table, names: list[str]) -> Times:
    parts = pd.DataFrame(table.numbers(names), columns=list(map(loose, names)))
    if short := parts["year"].between(0, 99).all():
        parts["year"] = with_century(parts["year"])
    spelling: Spelling = partial(_part_cells, list(parts))
    if "week" in parts:
        times, spelling = weeks_of(parts["year"], parts["week"]), partial(week_cells, list(parts))
    else:
        times = pd.DatetimeIndex(
            pd.to_datetime(parts if "day" in parts else parts.assign(day=1), errors="coerce")
        )
    if times.hasnans:
        expected = f"a date of the calendar from {quoted(names)}, starting"
        remedy = f" Correct that row, or say how to read it with {option('time_format')}."
        raise table.fault(names[0], times.isna(), expected, remedy)
    return Times(times, None, partial(_with_short_years, parts, spelling) if short else spelling)


def with_century(years: pd.Series) -> pd.Series:
    return years + np.where(years + 2000 > LATEST_SHORT_YEAR, 1900, 2000)


def _with_short_years(
    parts: Iterable[str], spelling: Spelling, times: pd.DatetimeIndex
) -> list[Any]:
    columns = zip(parts, spelling(times), strict=True)
    return [cells % 100 if part == "year" else cells for part, cells in columns]


def _part_cells(parts: list[str], times: pd.DatetimeIndex) -> list[Any]:
    return [getattr(times, part) for part in parts]


def weeks_of(years: pd.Series, weeks: pd.Series) -> pd.DatetimeIndex:
    """The start of each, or NaT. Health agencies' weeks start on Sunday, so other years have 53
    than by ISO 8601."""
    by_rule = {early: _week_starts(years, weeks, early) for early in (0, 1)}
    early = min(
        by_rule, key=lambda each: (by_rule[each].hasnans, irregularity(by_rule[each].dropna()))
    )
    if early and not by_rule[early].hasnans:
        notify("Read the weeks as epidemiological ones, which start on Sunday.")
    return by_rule[early]


def _week_starts(years: pd.Series, weeks: pd.Series, early: int) -> pd.DatetimeIndex:
    """Week 1 holds the 4th of January. Weeks start so many days `early`, before Monday."""
    fourths = pd.DatetimeIndex(
        pd.to_datetime({"year": years, "month": 1, "day": 4}, errors="coerce")
    )
    days = 7 * (weeks.to_numpy().clip(0, 54) - 1) - (fourths.day_of_week + early) % 7
    starts = fourths + pd.to_timedelta(days, "D")
    return starts.where((starts + pd.Timedelta(days=3)).year == years.to_numpy())


def week_cells(parts: list[str], starts: pd.DatetimeIndex) -> list[Any]:
    middles = starts + pd.Timedelta(days=3)
    cells = {"year": middles.year, "week": (middles.day_of_year + 6) // 7}
    return [cells[part] if part in cells else getattr(starts, part) for part in parts]


def within_days(table: Table, name: str, days: Times, zone: str | None) -> Times:
    """The days, with the whole numbers of this column as their hours, as HHMM, or as periods."""
    numbers = table.numbers([name])[:, 0]
    low, usual = numbers.min(), pd.Series(numbers).groupby(days.index).max().mode().max()
    count, first = usual - low + 1, 0
    if numbers.max() <= 25 and (usual >= 23 or _HOUR_NAME.fullmatch(name)):
        minutes, what = 60.0, "hours"
    elif 100 <= usual <= 2400 and (numbers % 100 < 60).all():
        offsets = pd.to_timedelta(numbers // 100 * 60 + numbers % 100, "min")
        notify(f"Read {name!r} as hours and minutes.")
        return Times(
            days.index + offsets, days.day_first, _then(days, lambda t: 100 * t.hour + t.minute)
        )
    elif low in (0, 1) and 1_440 % count == 0:
        minutes, first = 1_440 / count, low
        what = f"the day's {count:g} periods, each {counted(int(minutes), 'minute')} from its start"
    else:
        raise UserValueError(
            f"Expected hours or a day's periods in column {name!r} of {table.file.path}; found "
            f"numbers from {low:g} to {numbers.max():g}. Say what they are with "
            f"{option('time_format')}."
        )
    notify(f"Read {name!r} as {what}.")
    starts, step = days.index, pd.Timedelta(minutes=minutes)
    if zone and (what != "hours" or numbers.max() == 25):  # they count on through a change of time
        starts = starts.tz_localize(zone, nonexistent="shift_forward")
    spelling = _then(days, lambda times: (times - times.normalize()) // step + int(first))
    return Times(
        starts + pd.to_timedelta((numbers - first) * minutes, "min"), days.day_first, spelling
    )


def _then(days: Times, numbers: Callable[[pd.DatetimeIndex], Array]) -> Spelling | None:
    spelling = days.spelling
    return spelling and (lambda times: [*spelling(times), numbers(times)])
