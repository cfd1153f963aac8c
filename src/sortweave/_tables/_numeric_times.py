"""Times that are one number: a date's digits, a count from some origin, or mere steps."""

import re

import numpy as np
import pandas as pd

from sortweave._arrays import Array
from sortweave._errors import UserValueError
from sortweave._io import Table, irregularity, likely_formats, time_parses
from sortweave._names import words_of
from sortweave._notes import notify
from sortweave._tables._calendar import Times, week_cells, weeks_of, with_century
from sortweave._wording import option

STEPS = "steps"
COUNTED_FORMATS = ("excel", "unix", STEPS)

_DIGIT_FORMS = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_LEAST_DIGITS = 100_000
_LEAPS = 1.5  # the mean step over the usual one
_USUAL_MINUTES = (1, 5, 10, 15, 30, 60, 10_080)
# From about 1980 to 2060: a spreadsheet's days, and Unix seconds.
_SERIAL_DAYS, _UNIX_SECONDS = (29_000, 59_000), (3e8, 2.9e9)
_UNIX_UNITS = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
# These match a heading's words, joined by spaces.
_NAMES_DAYS = re.compile(r"\b(date|ds|day|week|month|datum|fecha)s?\b")
_NAMES_WEEKS = re.compile(r"week|\bwk\b|yyyyww")
_NAMES_STAMPS = re.compile(r"\b(t|ts|dt|at|utc|millis|created)\b|time|date|epoch|unix|stamp")
_NAMES_STEPS = re.compile(r"\b(step|timestep|sample|frame|row|index|id|no|ms|s|sec|seconds?)\b|^$")


def numeric_times(table: Table, name: str, numbers: Array, *, order_only: bool) -> Times:
    """Dates wherever the numbers can only be dates, and steps wherever they can be no dates."""
    heading = "" if name in table.file.unnamed else " ".join(words_of(name))
    if _NAMES_WEEKS.search(heading) and (weeks := _from_weeks(numbers, short=True)):
        return weeks
    format = _usual_digits(numbers)
    if not format and not order_only:
        _check_no_months(table, name, numbers)
    if not format and not _NAMES_STEPS.search(heading):
        format = _other_digits(table, name, numbers, heading, order_only=order_only)
    if format:
        return Times(_by_digits(numbers, format)[False], None, lambda at: [at.strftime(format)])
    if not order_only and (counted := _counted_format(table, name, numbers, heading)):
        return Times(counted_times(table, [name], counted))
    if not _NAMES_STEPS.search(heading) and (weeks := _from_weeks(numbers, short=False)):
        return weeks
    if not order_only and _NAMES_DAYS.search(heading) and numbers.min() >= _LEAST_DIGITS:
        raise _unclear_digits(table, name, ["%y%m%d"])
    return Times(_as_steps(numbers))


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
    """Whether numbers in order are dates, though no heading says so. A meter's total may be as
    large, but does not keep to a calendar."""
    if len(steps := np.diff(np.unique(numbers))) < 2:
        return False
    step = np.median(steps)
    is_even = np.mean(np.abs(steps / step - 1) < 0.01) > 0.8
    if _are_serial_days(numbers):
        is_usual = np.isclose(1_440 * step, _USUAL_MINUTES, rtol=0.01).any()
        return bool((is_even and is_usual) or ((steps >= 28) & (steps <= 31)).all())
    if _unix_unit(numbers) and is_even:
        return True
    if numbers.min() < _LEAST_DIGITS:
        return False
    return bool(
        _usual_digits(numbers) or _digit_formats(numbers) or _from_weeks(numbers, short=False)
    )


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
    if not (
        _NAMES_DAYS.search(heading) or heading in ("datetime", "timestamp") or are_dates(numbers)
    ):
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


def _usual_digits(numbers: Array) -> str | None:
    """20240131 is a date, if all are."""
    if numbers.min() < _LEAST_DIGITS or (numbers % 1).any():
        return None
    low, high = (str(int(each)) for each in (numbers.min(), numbers.max()))
    if len(low) != len(high) or not "1800" <= low[:4] <= high[:4] < "2200":
        return None
    format = _DIGIT_FORMS.get(len(low))
    return format if format and _by_digits(numbers, format) else None


def _from_weeks(numbers: Array, *, short: bool) -> Times | None:
    """202405 is a year's fifth week; with `short`, so is 2405."""
    years, weeks = map(pd.Series, np.divmod(numbers, 100))
    short = short and years.between(1, 99).all()
    years = with_century(years) if short else years
    if (numbers % 1).any() or not (years.between(1800, 2199) & weeks.between(1, 53)).all():
        return None

    def spelling(starts: pd.DatetimeIndex) -> list[Array]:
        year, week = week_cells(["year", "week"], starts)
        return [100 * (year % 100 if short else year) + week]

    return None if (times := weeks_of(years, weeks)).hasnans else Times(times, None, spelling)


def _digit_formats(numbers: Array) -> dict[str, float]:
    """The formats under which the numbers are regular dates, and how irregular those are."""
    if (numbers % 1).any() or not 0 < numbers.min() <= numbers.max() < 1e15:
        return {}
    found = likely_formats(_digits(pd.unique(numbers)))
    return {format: each for format, times in found.items() if (each := irregularity(times)) < 2}


def _other_digits(
    table: Table, name: str, numbers: Array, heading: str, *, order_only: bool
) -> str | None:
    """The format of such numbers as 240131. Those that could also count something must be more
    regular as digits, which leap at each month's end."""
    steps = np.diff(np.unique(numbers))
    leaps = steps.mean() / np.median(steps) if len(steps) else 1
    is_long = numbers.min() >= _LEAST_DIGITS and not _unix_unit(numbers)
    is_named = _NAMES_STAMPS.search(heading) or _NAMES_DAYS.search(heading)
    if not (is_long or (leaps > _LEAPS and numbers.max() > 1_000 and is_named)):
        return None
    found = _digit_formats(numbers).items()
    formats = [format for format, each in found if is_long or leaps > _LEAPS * each]
    formats = [format for format in formats if _by_digits(numbers, format)]
    if len(formats) == 1:
        notify(f"Read {name!r} as dates of the form {formats[0]}.")
        return formats[0]
    if formats and not order_only:
        raise _unclear_digits(table, name, formats)
    return None


def _unclear_digits(table: Table, name: str, formats: list[str]) -> UserValueError:
    choices = " or ".join(option("time_format", each) for each in formats[:3])
    return UserValueError(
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
