"""Times that are one number: a date's digits, a count from some origin, or mere steps."""

import re

import numpy as np
import pandas as pd

from sortweave._arrays import Array
from sortweave._errors import UserValueError
from sortweave._io import Table, irregularity, likely_formats, time_parses
from sortweave._names import words_of
from sortweave._notes import notify
from sortweave._tables._calendar import Times
from sortweave._wording import option

STEPS = "steps"
COUNTED_FORMATS = ("excel", "unix", STEPS)

_DIGIT_FORMS = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_FEWEST_DIGITS = 6
# From about 1980 to 2060: a spreadsheet's days, and Unix seconds.
_SERIAL_DAYS, _UNIX_SECONDS = (29_000, 59_000), (3e8, 2.9e9)
_UNIX_UNITS = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
# These match a heading's words, joined by spaces.
_NAMES_DATES = re.compile(r"\b(date|datetime|timestamp|ds|day|week|month|datum|fecha)s?\b")
_NAMES_WEEKS = re.compile(r"week|\bwk\b|yyyyww")
_NAMES_STAMPS = re.compile(r"\b(t|ts|dt|at|utc|millis|created)\b|time|date|epoch|unix|stamp")
_NAMES_STEPS = re.compile(r"\b(step|timestep|sample|frame|row|index|id|no|ms|s|sec|seconds?)\b|^$")


def numeric_times(table: Table, name: str, numbers: Array, *, order_only: bool) -> Times:
    """Dates wherever the numbers can only be dates, and steps wherever they can be no dates."""
    heading = "" if name in table.file.unnamed else " ".join(words_of(name))
    format = _usual_digits(numbers, heading)
    if not format and not order_only:
        _check_no_months(table, name, numbers)
        if counted := _counted_format(table, name, numbers, heading):
            return Times(counted_times(table, [name], counted))
    if not format and not _unix_unit(numbers):
        format = _other_digits(table, name, numbers, heading, order_only=order_only)
    if not format:
        return Times(_as_steps(numbers))
    return Times(_by_digits(numbers, format)[False], None, lambda times: [times.strftime(format)])


def counted_times(table: Table, names: list[str], format: str) -> pd.Index:
    remedy = f" With {option('time_format', format)} they must be numbers."
    numbers = table.numbers(names, remedy).sum(1)
    if format == STEPS:
        return _as_steps(numbers)
    unit = "D" if format == "excel" else _unix_unit(np.median(numbers, keepdims=True)) or "s"
    most = _SERIAL_DAYS[1] if format == "excel" else _UNIX_SECONDS[1] * _UNIX_UNITS[unit]
    if (wild := ~(np.abs(numbers) < 3 * most)).any():
        raise table.fault(names[0], wild, f"a time that {format} counts", " Correct it.")
    if format == "excel":
        return (pd.Timestamp("1899-12-30") + pd.to_timedelta(numbers, unit)).round("s")
    microseconds = np.rint(numbers * (1e6 / _UNIX_UNITS[unit])).astype(np.int64)
    return pd.to_datetime(microseconds, unit="us", utc=True)


def holds_unix_times(table: Table, name: str) -> bool:
    """By its heading and the size of its numbers."""
    if name not in table.typed or not _NAMES_STAMPS.search(" ".join(words_of(name))):
        return False
    return bool(_unix_unit(table.frame[name].dropna().to_numpy(float)))


def are_dates(numbers: Array) -> bool:
    """Whether whole numbers in order are dates, though no heading says so. A meter's total may be
    as large, but does not keep to a calendar."""
    if len(steps := np.diff(np.unique(numbers))) < 2:
        return False
    if _are_serial_days(numbers):
        return bool(((steps >= 28) & (steps <= 31)).all())
    if _unix_unit(numbers) and np.mean(np.abs(steps / np.median(steps) - 1) < 0.01) > 0.8:
        return True
    return bool(_usual_digits(numbers, "") or _digit_formats(numbers))


def _as_steps(numbers: Array) -> pd.Index:
    whole = not (np.isnan(numbers).any() or (numbers % 1).any())
    return pd.Index(numbers.astype(np.int64) if whole else numbers)


def _unix_unit(numbers: Array) -> str | None:
    low, high = _UNIX_SECONDS
    for unit, size in _UNIX_UNITS.items() if len(numbers) else ():
        if low * size < numbers.min() and numbers.max() < high * size:
            return unit
    return None


def _are_serial_days(numbers: Array) -> bool:
    return bool(_SERIAL_DAYS[0] < numbers.min() and numbers.max() < _SERIAL_DAYS[1])


def _counted_format(table: Table, name: str, numbers: Array, heading: str) -> str | None:
    undo = f"If they only count steps, give {option('time_format', STEPS)}."
    if _unix_unit(numbers):
        notify(f"Read {name!r} as Unix times, in UTC. {undo}")
        return "unix"
    if not _are_serial_days(numbers) or _NAMES_STEPS.search(heading):
        return None
    if not (_NAMES_DATES.search(heading) or are_dates(numbers)):
        raise UserValueError(
            f"The numbers in column {name!r} of {table.file.path}, such as "
            f"{table.texts(name)[0]!r}, could be a spreadsheet's dates. If so, give "
            f"{option('time', name)} with {option('time_format', 'excel')}. {undo}"
        )
    notify(f"Read {name!r} as a spreadsheet's dates. {undo}")
    return "excel"


def _digits(numbers: Array) -> Array:
    distinct, places = np.unique(numbers.astype(np.int64), return_inverse=True)
    return distinct.astype(str).astype(object)[places]


def _by_digits(numbers: Array, format: str) -> dict[bool, pd.DatetimeIndex]:
    return time_parses(_digits(numbers), format=format)


def _could_be_digits(numbers: Array) -> bool:
    return bool(numbers.max() >= 10 ** (_FEWEST_DIGITS - 1) and not (numbers % 1).any())


def _usual_digits(numbers: Array, heading: str) -> str | None:
    """20240131 is a date, if all are. 202401 is a month, unless the heading says a week."""
    if not _could_be_digits(numbers):
        return None
    low, high = (str(int(each)) for each in (numbers.min(), numbers.max()))
    if len(low) != len(high) or not "1800" <= low[:4] <= high[:4] < "2200":
        return None
    format = _DIGIT_FORMS.get(len(low))
    if len(low) == _FEWEST_DIGITS and _NAMES_WEEKS.search(heading):
        format = "%G%V"
    return format if format and _by_digits(numbers, format) else None


def _digit_formats(numbers: Array) -> list[str]:
    """The formats under which the numbers are regular dates."""
    if not _could_be_digits(numbers) or numbers.min() < 0:
        return []
    found = likely_formats(_digits(pd.unique(numbers)))
    return [format for format, times in found.items() if irregularity(times) < 2]


def _other_digits(
    table: Table, name: str, numbers: Array, heading: str, *, order_only: bool
) -> str | None:
    """The format of such numbers as 240131."""
    is_named = bool(_NAMES_DATES.search(heading)) and "timestamp" not in heading
    if not _could_be_digits(numbers) or _NAMES_STEPS.search(heading):
        return None
    formats = [each for each in _digit_formats(numbers) if _by_digits(numbers, each)]
    if len(formats) == 1:
        notify(f"Read {name!r} as dates of the form {formats[0]}.")
        return formats[0]
    if order_only or not (formats or is_named):
        return None
    choices = " or ".join(option("time_format", each) for each in formats[:3] or ["%y%m%d"])
    raise UserValueError(
        f"The numbers in column {name!r} of {table.file.path}, such as {table.texts(name)[0]!r}, "
        f"look like dates, of no one clear form. Give {option('time', name)} with their own, such "
        f"as {choices}. If they only count steps, give {option('time_format', STEPS)}."
    )


def _check_no_months(table: Table, name: str, numbers: Array) -> None:
    """2019.12 and then 2020.01 are months, and no fractions of a year."""
    hundredths = 100 * np.unique(numbers)
    years, months = np.divmod(np.rint(hundredths), 100)
    like_months = np.allclose(hundredths % 100, months) and set(months) <= {*range(1, 13)}
    if like_months and len(set(months)) > 2 and years.min() >= 1800 and years.max() <= 2100:
        raise UserValueError(
            f"The numbers in column {name!r} of {table.file.path}, such as "
            f"{table.texts(name)[0]!r}, look like years and months. Give {option('time', name)} "
            f"with {option('time_format', '%Y.%m')}."
        )
