"""Dates and times as people write them."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sortweave._io._zones import ZonedCells

_ISO_WEEK = re.compile(r"\d{4}-?W\d\d?")
_MIDNIGHT = re.compile(r"(.*[ T])24((?::?00){0,2})")  # as hours that are counted from 1 end
_DIGITS = {"Y": 4, "G": 4, "j": 3, **dict.fromkeys("ymdHIMSUVW", 2)}
_WITH_YEAR = re.compile(r"(.*) \((\d{4})\)")  # a format for times that lack their year
LATEST_SHORT_YEAR = 2050


def time_parses(
    texts: NDArray[Any], zone: Any = None, format: str | None = None
) -> dict[bool, pd.DatetimeIndex]:
    """Each way to read all the texts, by whether the day comes before the month.

    Times with an offset from UTC come in `zone`, or else at the latest one's offset. Other times
    have no zone. A `format` of strptime's leaves one way at most.
    """
    codes, distinct = pd.factorize(texts)
    cells, parses = ZonedCells.of(distinct, zone), dict[bool, pd.DatetimeIndex]()
    if format and (cells.unknown_letters or not np.isnan(cells.offsets).all()):
        format = re.sub(r" ?(GMT|UTC|Z)?(%[zZ])?$", "", format)
    for day_first in (False,) if format or distinct[0][:4].isdigit() else (False, True):
        times = _on_wall_clock(cells.times, day_first, format)
        if not times.hasnans:
            times = cells.in_one_zone(times, zone)
        if not times.hasnans and not any(times.equals(each) for each in parses.values()):
            parses[day_first] = times
    return {day_first: times[codes] for day_first, times in parses.items()}


def _on_wall_clock(texts: NDArray[Any], day_first: bool, format: str | None) -> pd.DatetimeIndex:
    """The times, with NaT where a text does not have the form of the others."""

    def parsed(texts: NDArray[Any]) -> pd.DatetimeIndex:
        return _by_format(texts, format) if format else _guessed(texts, day_first)

    if (times := parsed(texts)).hasnans:
        starts = np.array(
            [
                _MIDNIGHT.sub(r"\g<1>00\2", text) if _MIDNIGHT.fullmatch(text) else text
                for text in texts
            ],
            dtype=object,
        )
        if (moved := starts != texts).any():
            times = parsed(starts)
            times = times.where(~moved, times + pd.Timedelta(days=1))
    if (late := times.year > LATEST_SHORT_YEAR).any():
        short = late & [str(year) not in text for year, text in zip(times.year, texts, strict=True)]
        times = times.where(~short, times - pd.DateOffset(years=100))
    return times


def _guessed(texts: NDArray[Any], day_first: bool) -> pd.DatetimeIndex:
    if _ISO_WEEK.fullmatch(texts[0]):
        return _by_format(
            np.array([text.replace("-", "") for text in texts], dtype=object), "%GW%V"
        )
    options: dict[str, Any] = {"errors": "coerce", "utc": True}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        times = pd.to_datetime(texts, dayfirst=day_first, **options)
        if times.hasnans and texts[0][:4].isdigit():
            times = pd.to_datetime(texts, format="ISO8601", **options)
        elif times.hasnans and not texts[0][:2].replace(".", "").replace("/", "").isdigit():
            times = pd.to_datetime(texts, format="mixed", **options)  # May is short and long
    return times.tz_convert(None)


def _by_format(texts: NDArray[Any], format: str) -> pd.DatetimeIndex:
    if stated := _WITH_YEAR.fullmatch(format):
        return _from_year(texts, stated[1], int(stated[2]))
    cells = _with_leading_zeros(texts, format)
    if re.search("%[UVW]", format) and not re.search("%[aAuw]", format):  # a week's first day
        cells = cells + (" 0" if "%U" in format else " 1")
        format = re.sub("%Y", "%G", format) + " %u" if "%V" in format else format + " %w"
    zoned = "%z" in format or "%Z" in format
    return pd.DatetimeIndex(pd.to_datetime(cells, format=format, errors="coerce", utc=zoned))


def _from_year(texts: NDArray[Any], format: str, first: int) -> pd.DatetimeIndex:
    """Times without a year, from that of the first. It changes between December and January."""

    def within(years: Any) -> pd.DatetimeIndex:
        return _by_format(
            texts + " " + np.asarray(years).astype(str).astype(object), f"{format} %Y"
        )

    months = np.diff(within(2000).month.to_numpy(float))  # a leap year has every day
    return within(first + np.append(0, np.cumsum((months < -6).astype(int) - (months > 6))))


def _with_leading_zeros(texts: NDArray[Any], format: str) -> pd.Series:
    """A column of numbers has lost them, and 130 under %H%M would be read as 13:00."""
    cells, pieces = pd.Series(texts, dtype=object), format.split(" ")
    widths = [
        sum(_DIGITS[each] for each in piece[1::2])
        if re.fullmatch(f"(%[{''.join(_DIGITS)}])+", piece)
        else 0
        for piece in pieces
    ]
    if not any(widths):
        return cells

    def padded(cell: str) -> str:
        if len(parts := cell.split()) != len(widths):
            return cell
        return " ".join(map(str.zfill, parts, widths))

    return cells.map(padded).astype(object)


def is_in_order(times: pd.Index) -> bool:
    return bool(times.is_monotonic_increasing or times.is_monotonic_decreasing)


def irregularity(times: pd.DatetimeIndex) -> float:
    """The mean step over the usual one. It is 1 for regular times, and grows with their gaps."""
    steps = np.diff(np.unique(times.asi8))
    return float(steps.mean() / np.median(steps)) if len(steps) else 1


def likeliest_parse(parses: dict[bool, pd.DatetimeIndex]) -> bool | None:
    """Whether the day comes first: by the one parse that has the rows in order, or else by the
    one that clearly leaves the fewest gaps. None if neither tells."""
    orderly = [day_first for day_first, times in parses.items() if is_in_order(times)]
    if len(orderly) == 1:
        return orderly[0]
    stretches = {day_first: irregularity(times) for day_first, times in parses.items()}
    ranked = sorted(stretches, key=stretches.__getitem__)
    if not ranked or (len(ranked) > 1 and stretches[ranked[1]] < 1.1 * stretches[ranked[0]]):
        return None
    return ranked[0]
