"""Reading the columns that tell when each row of a table was taken."""

import re
import warnings
from typing import Any
from zoneinfo import available_timezones

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from sortweave._arrays import Array
from sortweave._checks import suggestion
from sortweave._errors import UserValueError
from sortweave._io import (
    Table,
    ZonedCells,
    either_number,
    irregularity,
    is_in_order,
    likeliest_parse,
    likely_formats,
    time_parses,
)
from sortweave._notes import notify
from sortweave._tables._calendar import Spelling, Times, from_parts, names_parts, within_days
from sortweave._tables._numeric_times import COUNTED_FORMATS, counted_times, numeric_times
from sortweave._wording import option

_TIME_OF_DAY = re.compile(r"\d\d?:\d\d.*")
_FAR_LESS_REGULAR = 1.5
_CHECKED_ROWS = 200
_LIKELY_ZONES = ["Europe/London", "Europe/Paris", "Europe/Athens", "Australia/Sydney"]
_LIKELY_ZONES += [f"America/{city}" for city in ("New_York", "Chicago", "Denver", "Los_Angeles")]


def is_time_of_day(text: str) -> bool:
    return bool(_TIME_OF_DAY.fullmatch(text))


def joined_cells(table: Table, names: list[str]) -> Array:
    return np.array(list(map(" ".join, zip(*map(table.texts, names), strict=True))), dtype=object)


def read_times(
    table: Table,
    names: list[str],
    *,
    format: str | None = None,
    day_first: bool | None = None,
    zone: str | None = None,
    order_only: bool = False,
) -> Times:
    """The time of each row. `zone` is for times with an offset from UTC.

    `day_first` settles what the dates themselves leave open. With `order_only`, a doubt that cannot
    change the rows' order is no fault.
    """
    for name in names:
        cells = table.texts(name)
        if (empty := cells == "").any():
            raise table.fault(name, empty, "a time", " Fill it in, or delete the row.")
        if (header := cells == name).any():
            remedy = " If files with other headers were joined, give the files themselves."
            raise table.fault(name, header, "a time, and no further header,", remedy)
    if format in COUNTED_FORMATS:
        return Times(counted_times(table, names, format))
    times = None if format else _without_text(table, names, day_first, zone, order_only)
    if times is None:
        times = _from_text(
            table, names, format=format, day_first=day_first, zone=zone, order_only=order_only
        )
    return times._replace(spelling=_if_faithful(times, table, names))


def time_values(table: Table, names: list[str], format: str | None) -> Array:
    """A number for each row that rises with its time, in any unit."""
    times = read_times(table, names, format=format, order_only=True).index
    return times.asi8 if isinstance(times, pd.DatetimeIndex) else times.to_numpy()


def order_in_time(table: Table, names: list[str], format: str | None, *, chosen: bool) -> Array:
    """The rows from the earliest to the latest. If we have `chosen` to split by time, a refusal
    also says how to do without."""
    try:
        return time_values(table, names, format).argsort(kind="stable")
    except UserValueError as error:
        if not chosen:
            raise
        remedy = f"If the rows are independent, {option('split', 'random')} needs no times."
        raise UserValueError(f"{error} {remedy}") from error


def _without_text(
    table: Table, names: list[str], day_first: bool | None, zone: str | None, order_only: bool
) -> Times | None:
    """The times of columns that hold numbers, or a day and a number. None if they hold others."""
    if names_parts(names):
        return from_parts(table, names)
    numeric = ~np.isnan([either_number(table.texts(name)[0]) for name in names])
    if len(names) == 2 and numeric[1] and not (numeric[0] and order_only):
        # Where days are divided further, they follow one another rather than lie months apart.
        if not numeric[0] and (parses := time_parses(table.texts(names[0]))):
            spans = {first: times.max() - times.min() for first, times in parses.items()}
            day_first = (
                min(spans, key=spans.__getitem__) if len(set(spans.values())) > 1 else day_first
            )
        days = read_times(table, names[:1], day_first=day_first, order_only=order_only)
        dated = isinstance(days.index, pd.DatetimeIndex) and days.index.tz is None
        if dated and days.index.is_normalized:
            return within_days(table, names[1], days, zone)
    if not numeric.all():
        return None
    numbers = table.numbers(names, " Times are all numbers or all dates.")
    if len(names) == 1:
        return numeric_times(table, names[0], numbers[:, 0], order_only=order_only)
    if order_only:
        return Times(pd.Index(np.unique(numbers, axis=0, return_inverse=True)[1].ravel()))
    # Bare numbers say nothing of which is the month, so they are never guessed.
    raise _unread(table, names, np.arange(len(table)) == 0, "parts of a date by their names")


def _from_text(
    table: Table,
    names: list[str],
    *,
    format: str | None,
    day_first: bool | None,
    zone: str | None,
    order_only: bool,
) -> Times:
    texts = joined_cells(table, names)
    if (
        not (format or order_only)
        and len(names) == 1
        and re.fullmatch(r"\d\d?:[\d:.,]+( ?[AP]M)?", texts[0])
    ):
        raise UserValueError(
            f"Expected dates in column {names[0]!r} of {table.file.path}; found times of day "
            f"alone. Name the date's column first, as in {option('time', 'DATE,TIME')}, or "
            f"{option('ignore')} this one to count the rows instead."
        )
    if not (parses := _parses(texts, zone, format)):
        expected = f"a time in the form {format or texts[0]!r}"
        raise _unread(table, names, _first_unread(texts, format), expected)
    chosen = likeliest_parse(parses)
    if chosen is None and day_first in parses:
        chosen = day_first
    if chosen is None and order_only and _have_one_order(list(parses.values())):
        chosen = next(iter(parses))
    if chosen is None:
        raise UserValueError(
            f"The dates in column {names[0]!r} of {table.file.path}, such as {texts[0]!r}, could "
            f"have the day or the month first. {format_advice(names, texts)}"
        )
    _check_plausible(table, names, texts, parses[chosen], order_only)
    if not order_only:
        _check_zones(table, names[0], texts, zone)
    told = not format and not texts[0][:4].isdigit()
    day_first = _has_day_first(texts, parses[chosen], chosen) if told else None
    return Times(parses[chosen], day_first, _spelling(table, names, format, chosen))


def _has_day_first(texts: Array, times: pd.DatetimeIndex, asked: bool) -> bool:
    """Asked for the month first, pandas still takes the day first if the first date has a 13."""
    telling = int((times.day > 12).argmax())
    first = re.match(r"\d\d?(?=[-/.]\d)", texts[telling])
    return int(first[0]) > 12 if first and times[telling].day > 12 else asked


def _parses(texts: Array, zone: str | None, format: str | None) -> dict[bool, pd.DatetimeIndex]:
    try:
        if format is not None and "%" not in format:
            raise UserValueError("it has no code")
        return time_parses(texts, zone, format)
    except (ValueError, re.error) as error:
        if format is None:
            raise
        raise UserValueError(
            f"{option('time_format')} takes the codes of Python's strptime, each once, as in "
            f"'%d.%m.%Y %H:%M'; found {format!r}: {error}."
        ) from None


def format_advice(names: list[str], texts: Array) -> str:
    """A sentence with the flags that would read these cells, or that says how to write them."""
    columns = option("time", ",".join(names))
    if not (formats := [option("time_format", each) for each in likely_formats(texts)]):
        example = option("time_format", "%d.%m.%Y %H:%M")
        return (
            f"Correct that cell, or describe the times as in {example}, or name another "
            f"{option('time')} column."
        )
    year = " The times lack a year, so put the first row's in the brackets." * (" (" in formats[0])
    return f"Give {columns} with {' or '.join(formats[:3])}.{year}"


def _unread(table: Table, names: list[str], where: Array, expected: str) -> UserValueError:
    texts = joined_cells(table, names)
    return UserValueError(
        f"Expected {expected} in {'column' if len(names) == 1 else 'the columns'} "
        f"{', '.join(map(repr, names))} of {table.file.path}; found {texts[where.argmax()][:60]!r} "
        f"in row {table.row_name(where.argmax())}. {format_advice(names, texts)}"
    )


def _first_unread(texts: Array, format: str | None) -> Array:
    """A mask of the first text that cannot be read together with those before it."""
    good, bad = 0, len(texts)
    while bad - good > 1:
        middle = (good + bad) // 2
        good, bad = (middle, bad) if time_parses(texts[:middle], None, format) else (good, middle)
    return np.arange(len(texts)) == good


def _have_one_order(parses: list[pd.DatetimeIndex]) -> bool:
    orders = [times.asi8.argsort(kind="stable") for times in parses]
    return np.array_equal(orders[0], orders[-1])


def _check_plausible(
    table: Table, names: list[str], texts: Array, times: pd.DatetimeIndex, order_only: bool
) -> None:
    """Refuse a year that no cell has, and a parse that another beats by far."""
    distinct = times.unique()
    in_order = is_in_order(distinct)
    if (
        times[0].year < 1000
        and f"{times[0].year:04}" not in texts[0]
        and not (order_only and in_order)
    ):
        raise _unread(table, names, np.arange(len(texts)) == 0, "a time with its year")
    if in_order and irregularity(distinct) < _FAR_LESS_REGULAR:
        return
    for other in likely_formats(texts).values():
        ours = distinct[: len(other)]
        if is_in_order(other) and irregularity(ours) > _FAR_LESS_REGULAR * irregularity(other):
            leap = ours[1:][np.abs(np.diff(ours.asi8)).argmax()]
            raise _unread(
                table, names, times == leap, f"regular times, and no leap to {leap:%Y-%m-%d},"
            )


def _check_zones(table: Table, name: str, texts: Array, zone: str | None) -> None:
    if zone:
        return
    cells = ZonedCells.of(pd.unique(texts))
    if cells.unknown_letters:
        raise UserValueError(
            f"The times in column {name!r} of {table.file.path}, such as {texts[0]!r}, are in "
            f"{cells.unknown_letters}, which names no one zone. Give it by its place, as in "
            f"{option('timezone', 'America/Chicago')}."
        )
    if cells.changes_offset:
        notify(
            "The times' offset from UTC changes, as it does in summer time. Days were counted at "
            f"the latest offset; to follow the local clock, give the {option('timezone')}."
        )


def _spelling(
    table: Table, names: list[str], format: str | None, day_first: bool
) -> Spelling | None:
    firsts = [table.texts(name)[0] for name in names]
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        warnings.filterwarnings("ignore", ".*un-recognized timezone", FutureWarning)  # pandas 2
        words = (format or guess_datetime_format(" ".join(firsts), day_first) or "").split(" ")
    ends = np.cumsum([len(cell.split(" ")) for cell in firsts])
    if len(words) != ends[-1]:
        return None
    formats = [" ".join(words[start:end]) for start, end in zip([0, *ends], ends, strict=False)]
    return lambda times: [times.strftime(each) for each in formats]


def _if_faithful(times: Times, table: Table, names: list[str]) -> Spelling | None:
    spelling = times.spelling
    return spelling if spelling and is_spelled_so(spelling, times.index, table, names) else None


def is_spelled_so(spelling: Spelling, times: pd.Index, table: Table, names: list[str]) -> bool:
    """Whether a spelling gives the table's own cells again, leading zeros and case aside."""

    def bare(cells: Any) -> list[str]:
        return [re.sub(r"(?<!\d)0+(?=\d)", "", str(cell)).lower() for cell in cells]

    rows = np.unique(np.linspace(0, len(table) - 1, _CHECKED_ROWS).astype(int))
    pairs = zip(spelling(times[rows]), map(table.texts, names), strict=True)
    return all(bare(ours) == bare(own[rows]) for ours, own in pairs)


def check_zone(zone: str) -> None:
    if zone not in (zones := available_timezones()):
        raise UserValueError(
            f"{option('timezone')} must be a name such as Europe/Paris or UTC; found {zone!r}."
            + suggestion(zone, zones)
        )


def zone_of_offsets(table: Table, names: list[str], format: str | None) -> str | None:
    """If the times' offset from UTC changes, a zone whose wall clock they keep."""
    first = " ".join(table.texts(name)[0] for name in names)
    if np.isnan(ZonedCells.of(np.array([first], object)).offsets[0]):
        return None
    places, texts = pd.factorize(joined_cells(table, names))
    if not (cells := ZonedCells.of(texts)).changes_offset or np.isnan(cells.offsets).any():
        return None
    moments = read_times(table, names, format=format, zone="UTC").index
    offsets = pd.Series(cells.offsets[places], moments).sort_index()
    telling = offsets[offsets.ne(offsets.shift()) | offsets.ne(offsets.shift(-1))]
    wall = telling.index.tz_localize(None) + pd.to_timedelta(telling.to_numpy(), "min")
    for zone in [*_LIKELY_ZONES, *sorted(available_timezones())]:
        if (telling.index.tz_convert(zone).tz_localize(None) == wall).all():
            notify(
                f"The times' offsets from UTC are those of {zone}, whose clock the steps follow."
            )
            return zone
    raise UserValueError(
        f"The offsets from UTC in {table.file.path} change as those of no zone do. Give the "
        f"{option('timezone')} whose clock the steps should follow, such as UTC."
    )


def in_zone(times: pd.Index, zone: str, sensors: Array) -> pd.DatetimeIndex:
    """The times in a zone, with NaT for those that summer time skips. As it ends, a sensor's two
    rows of one time go by their order."""
    if not isinstance(times, pd.DatetimeIndex):
        raise UserValueError(
            f"{option('timezone')} needs a column of dates; found none. Name it with "
            f"{option('time')}."
        )
    if times.tz is not None:
        return times.tz_convert(zone)
    newest_first = np.sign(np.diff(times.asi8)).sum() < 0
    later = pd.MultiIndex.from_arrays([times, sensors]).duplicated(
        "last" if newest_first else "first"
    )
    return times.tz_localize(zone, ambiguous=~later, nonexistent="NaT")
