"""Each column's role: the one that the user named, or else the one that its cells show."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from sortweave._errors import UserValueError
from sortweave._io import MISSING, Table, TableFile, either_number, looks_like_date, parts_of
from sortweave._names import find_columns, loose
from sortweave._notes import notify
from sortweave._tables._calendar import CALENDAR_PARTS
from sortweave._tables._carried import REMARKS, holds_remarks
from sortweave._tables._numeric_times import are_dates, holds_unix_times
from sortweave._tables._times import is_time_of_day
from sortweave._wording import option, quoted

_SUFFIX = r"([ _(\[].*)?"  # such as a unit
# Headings that tell the time in any case; and others, if the column rises or falls throughout.
_TIME_NAME = re.compile(rf"(?i)(date|time|datetime|timestamp|ds|period|step|timestep){_SUFFIX}")
_UNIT_NAME = re.compile(r"(?i)t|(year|month|week|day|hour|minute|second)s?")
# These are no signal if they rise or fall, even where nothing needs the time.
_CLOCK_NAME = re.compile(rf"(?i)(date|time|datetime|timestamp|day|week){_SUFFIX}")
_STEP_NAME = re.compile(rf"(?i)(t|ms|frame|step|sample|time_?(step|stamp)?|sec(ond)?s?){_SUFFIX}")
_PART_NAME = re.compile(r"(?i)#?(year|yy|yyyy|month|week|day|dd|doy|hour|hh|minute|weekday)")
_BIRTH_NAME = re.compile(r"(?i)birth|born|^dob$")
_MOSTLY = 0.8
_FEWEST_DATES, _LEAST_DATE = 10, 19_000_101
_COUNTER_NAME = re.compile(r"(?i)no\.?|#|id|index|row|level_0|(row|sample)[ _]?(id|no|number)")


def named_columns(file: TableFile, names: Sequence[str]) -> list[str]:
    """The columns that an option names. It may list several with commas."""
    parts = [part for name in names for part in ([name] if name in file.names else name.split(","))]
    remedy = f" No header was seen: count from 0, or give {option('header_row')}."
    found = find_columns(parts, file.names, str(file.path), "" if file.has_header else remedy)
    return list(dict.fromkeys(found))


def ignored_columns(file: TableFile, names: Sequence[str]) -> list[str]:
    """The named columns, with any others that have the same heading."""
    ignored = named_columns(file, names)
    return ignored + [later for name in ignored for later in file.repeated.get(name, ())]


def time_columns(table: Table, taken: Collection[str], *, needed: bool = True) -> list[str]:
    """The columns that together tell the time, if any do.

    Unless the time is `needed`, a column that could as well be a signal is not taken for it.
    """
    names = [n for n in table.file.names if n not in taken and _may_tell_time(table, n)]
    if not needed:
        names = [name for name in names if _surely_tells_time(table, name)]
    dates = [name for name in names if table.is_dates(name)]
    hours = [name for name in dates if is_time_of_day(_first(table, name))]
    if days := [name for name in dates if name not in hours]:
        # A column that tells the start of the export, or the month, is not the rows' own time.
        counts = [table.frame[name].nunique() if len(days) > 1 else 1 for name in days]
        days = [name for name, count in zip(days, counts, strict=True) if 2 * count > max(counts)]
        return days[:1] if ":" in _first(table, days[0]) else [days[0], *hours[:1]]
    if stamps := [name for name in names if holds_unix_times(table, name)]:
        return stamps[:1]
    parts = {loose(name): name for name in names if loose(name) in CALENDAR_PARTS}
    if "month" in parts:
        parts.pop("week", None)
    if "year" in parts and {"month", "week"} & parts.keys():
        return [parts[part] for part in CALENDAR_PARTS if part in parts]
    in_order = [name for name in names if name not in table.typed or _is_in_order(table, name)]
    return (in_order or [name for name in names if _TIME_NAME.fullmatch(name)])[:1]


def plain_times(table: Table, taken: Collection[str]) -> list[str]:
    """The columns that tell the time, where a table need not have any, or be in their order."""
    taken = {*taken, *filter(_BIRTH_NAME.search, table.file.names)}
    names = time_columns(table, taken, needed=False) or time_columns(table, taken)
    if len(names) == 1 and not _surely_tells_time(table, names[0]):
        names = [name for name in names if name in table.typed and _is_clock(table, name)]
    names = names or _unnamed_dates(table, taken)
    return names if any(table.frame[name].nunique() > 1 for name in names) else []


def _is_clock(table: Table, name: str) -> bool:
    """Numbers that are headed `time` may be durations, but those do not come in even steps."""
    if loose(name) in ("date", "datetime", "timestamp") or holds_unix_times(table, name):
        return True
    steps = np.diff(np.sort(table.frame[name].to_numpy(float)))
    is_even = len(steps) and np.isclose(steps, np.median(steps), rtol=0.01).mean() > _MOSTLY
    return bool(_is_in_order(table, name) or (is_even and steps.all()))


def _unnamed_dates(table: Table, taken: Collection[str]) -> list[str]:
    whole = table.frame.select_dtypes("integer")
    for name in whole.columns[(whole.min() >= _LEAST_DATE).fillna(False)]:
        numbers = np.unique(whole[name].dropna().to_numpy(np.int64))
        if name not in taken and len(numbers) >= _FEWEST_DATES and are_dates(numbers):
            return [name]
    return []


def clock_columns(table: Table, taken: Collection[str]) -> list[str]:
    """The columns of dates or times, which are no signals."""
    names = (name for name in table.file.names if name not in taken)
    return [n for n in names if _surely_tells_time(table, n) and table.frame[n].notna().any()]


def _may_tell_time(table: Table, name: str) -> bool:
    named = any(each.fullmatch(name) for each in (_TIME_NAME, _UNIT_NAME, _CLOCK_NAME))
    named = named or holds_unix_times(table, name)
    if (name in table.typed and not named) or table.frame[name].isna().all():
        return False
    if name in table.typed or _TIME_NAME.fullmatch(name) or _UNIT_NAME.fullmatch(name):
        return True
    return looks_like_date(_first(table, name))


def _surely_tells_time(table: Table, name: str) -> bool:
    """Whether it holds dates, a clock in seconds, or a spreadsheet's count of days."""
    if name not in table.typed:
        return table.is_dates(name)
    if not _CLOCK_NAME.fullmatch(name):
        return holds_unix_times(table, name)
    return table.frame[name].is_monotonic_increasing or table.frame[name].is_monotonic_decreasing


def _is_in_order(table: Table, name: str) -> bool:
    column = table.frame[name]
    moves = column.iloc[0] != column.iloc[-1]
    return moves and (column.is_monotonic_increasing or column.is_monotonic_decreasing)


def _first(table: Table, name: str) -> str:
    return str(table.frame[name].dropna().iloc[0]).strip()


def row_counter(table: Table, taken: Collection[str]) -> list[str]:
    """A first column that numbers the rows, which in a series counts its steps."""
    first = table.file.names[0]
    if first in taken or table.frame[first].dtype.kind not in "iu":
        return []
    counts = first in table.file.unnamed or _counts_rows(table, first, 0)
    return [first] if counts and table.frame[first].is_unique else []


def step_columns(table: Table, taken: Collection[str]) -> list[str]:
    """The columns that count a recording's steps, and may start again with each trial."""

    def counts_steps(name: str) -> bool:
        moves = np.sign(table.frame[name].astype(float).diff())
        return name.lower() in ("time", "timestamp", "frame") or abs(moves[moves != 0].mean()) > 0.5

    named = (name for name in table.file.names if _STEP_NAME.fullmatch(name) and name not in taken)
    return [name for name in named if name in table.typed and counts_steps(name)]


def calendar_columns(table: Table, taken: Collection[str]) -> list[str]:
    """The columns of whole numbers whose heading is a part of a date, such as an hour."""
    named = (name for name in table.file.names if _PART_NAME.fullmatch(name) and name not in taken)
    return [name for name in named if table.frame[name].dtype.kind in "iu"]


def text_columns(table: Table, names: Sequence[str], marks: Sequence[str]) -> list[str]:
    """Those of these columns that hold mostly words, and not the marks for missing."""

    def is_text(name: str) -> bool:
        cells = (
            pd.Series(table.texts(name))
            .value_counts()
            .drop(["", *MISSING, *marks], errors="ignore")
        )
        words = np.isnan([either_number(cell) for cell in cells.index])
        if words.any():  # a number may have its column's unit, or tell a limit
            units = ["", *table.units(name)]
            words &= [not (each and each.unit in units) for each in map(parts_of, cells.index)]
        return bool(2 * cells[words].sum() > cells.sum() and (words.all() or words.sum() > 1))

    return [name for name in names if name not in table.typed and is_text(name)]


def signal_columns(table: Table, taken: Collection[str], *, keep_empty: bool = False) -> list[str]:
    """The columns without another role. A note names those that cannot be signals either."""
    signals, left_out, taken = [], {}, set(taken)
    starts_blank = table.frame[:1].isna().to_numpy()[0]
    for position, name in enumerate(table.file.names):
        if name in taken:
            continue
        empty = starts_blank[position] and table.frame[name].isna().all()
        if empty and keep_empty and name not in table.file.unnamed:
            signals.append(name)
        elif empty:
            left_out[name] = "empty"
        elif _surely_tells_time(table, name):
            left_out[name] = "dates or times"
        elif name in table.file.unnamed:
            left_out[name] = "no name, like a saved index"
        elif _counts_rows(table, name, position):
            left_out[name] = "a row index"
        elif holds_remarks(table.frame, position, name):
            left_out[name] = REMARKS
        else:
            signals.append(name)
    for reason in dict.fromkeys(left_out.values()):
        names = [name for name in left_out if left_out[name] == reason]
        notify(f"Left out {quoted(names)}: {reason}.")
    if not signals:
        raise UserValueError(f"Expected columns of signals in {table.file.path}; found none left.")
    remedy = f"Rename them, or leave them all out with {option('ignore')}."
    table.file.check_distinct(signals, remedy)
    return signals


def _counts_rows(table: Table, name: str, position: int) -> bool:
    named = _COUNTER_NAME.fullmatch(name)
    if len(table) < 5 or name not in table.typed or (position and not named):
        return False
    column = table.frame[name]
    if not position and bool((np.diff(column) == 1).all()):
        return True
    return bool(named and (column % 1 == 0).all() and column.is_unique)
