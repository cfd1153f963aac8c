"""The formats that would read some times, to name in a refusal. Nothing is read by them unasked."""

import calendar
import datetime
import re
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sortweave._io._times import irregularity, is_in_order, time_parses
from sortweave._io._zones import ZonedCells

# Each word stands for one run of digits, or for a month's name.
_DAYS = ("Y m d", "d m Y", "m d Y", "Y j", "Ymd", "dmY", "mdY", "Yj")
_LONGER = ("Y m", "m Y", "Y V", "Ym")
_WHOLE = ("YmdH", "YmdHM", "YmdHMS")
_HOURS = ("H", "H M", "H M S", "H M S f", "HM", "HMS")
_LAYOUTS = [
    *_DAYS,
    *_LONGER,
    *_WHOLE,
    *(f"{day} {hour}" for day, hour in product(_DAYS, _HOURS)),
    *(f"{hour} {day}" for day, hour in product(_DAYS[:3], _HOURS[1:3])),
    "m d H M S Y",
    *(f"{day} {hour}" for day, hour in product(("m d", "d m"), _HOURS[1:3])),
]
_NAMES = {"%b": calendar.month_abbr, "%B": calendar.month_name}
_WORDS = {"%A": calendar.day_name, "%a": calendar.day_abbr, "%p": ("AM", "PM")}
_MOST_CELLS, _MOST_CHARACTERS = 1_500, 80
_YEARS = range(1800, 2101)


def likely_formats(texts: NDArray[Any]) -> dict[str, pd.DatetimeIndex]:
    """The formats under which the first distinct texts are the most regular times, with those."""
    cells = ZonedCells.of(pd.unique(texts)[:_MOST_CELLS]).times
    cells, found = pd.unique(cells), dict[str, pd.DatetimeIndex]()
    few = cells[np.unique(np.linspace(0, len(cells) - 1, 6).astype(int))]
    for format in _formats_of(few):
        if time_parses(few, format=format) and (readings := time_parses(cells, format=format)):
            times = readings[False]
            plausible = times.year.min() in _YEARS and times.year.max() in _YEARS
            if plausible and times.is_unique and not any(map(times.equals, found.values())):
                found[format] = times
    found = {format: times for format, times in found.items() if is_in_order(times)} or found
    found = {format: times for format, times in found.items() if "%Y" in format} or found
    least = min(map(irregularity, found.values()), default=1)
    found = {format: times for format, times in found.items() if irregularity(times) < 1.1 * least}
    chosen: dict[str, str] = {}  # of those that differ only in a year that we made up
    for format in sorted(found, key=lambda each: irregularity(found[each])):
        chosen.setdefault(format.partition(" (")[0], format)
    return {format: times for format, times in found.items() if format in chosen.values()}


def _formats_of(cells: NDArray[Any]) -> Iterator[str]:
    """Every layout that has as many fields as a cell has, with that cell's own separators."""
    # May is short and long, and so tells least.
    cell = next((each for each in cells if "may" not in each.lower()), cells[0])
    tokens = re.findall(r"\d+|[^\W\d_]+|.", cell[:_MOST_CHARACTERS])
    fields = [i for i, token in enumerate(tokens) if token.isdigit() or _code(token, _NAMES)]
    pieces = [_code(token, _WORDS) or token.replace("%", "%%") for token in tokens]
    for layout, year in product(map(str.split, _LAYOUTS), "Yy"):
        names = [_code(tokens[field], _NAMES) for field in fields]
        if len(layout) != len(fields) or any(
            n and w != "m" for n, w in zip(names, layout, strict=True)
        ):
            continue
        filled = pieces.copy()
        for field, name, word in zip(fields, names, layout, strict=True):
            filled[field] = name or "".join(f"%{year if each == 'Y' else each}" for each in word)
        format = "".join(filled)
        if cell.count(":") == 1 and "%H:%M" not in format:
            continue
        format = format.replace("%H", "%I") if "%p" in format else format
        if "Y" not in "".join(layout):  # the user has to say which; one of these is a leap year
            this_year = datetime.date.today().year
            yield from (f"{format} ({this_year - back})" for back in range(4) if year == "Y")
        elif "%V" not in format or year == "Y":
            yield format


def _code(token: str, names: dict[str, Any]) -> str | None:
    return next(
        (code for code, each in names.items() if token.title() in map(str.title, each)), None
    )
