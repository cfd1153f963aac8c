"""Columns that may tell the time, though no heading says so. None becomes a sensor unremarked."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from sortweave._errors import UserValueError
from sortweave._io import Table, irregularity, is_in_order, likely_formats, looks_like_date
from sortweave._tables._numeric_times import are_dates
from sortweave._tables._times import format_advice, joined_cells
from sortweave._wording import option, quoted

_FEWEST_ROWS, _TELLING_ROWS = 10, 400
_LEAST_DATE = 29_000  # a spreadsheet's number for about 1980
_MOST_PARTS, _LATEST_START = 6, 3


def counting_column(table: Table, taken: Collection[str]) -> list[str]:
    """A column of numbers that counts the rows up or down, or holds dates."""
    if len(table) < _FEWEST_ROWS:
        return []
    firsts = table.frame[:1].select_dtypes("number").iloc[0]
    whole = _whole_numbers(table, taken)
    for name in dict.fromkeys(
        [*whole, *firsts.index[firsts > _LEAST_DATE].difference(list(taken))]
    ):
        numbers = table.frame[name].to_numpy(float)
        steps = np.diff(numbers)
        counts = table.frame[name].dtype.kind != "f" and abs(steps[0]) == 1 and not np.ptp(steps)
        if counts or (is_in_order(pd.Index(numbers)) and are_dates(numbers)):
            return [name]
    return []


def _whole_numbers(table: Table, taken: Collection[str]) -> list[str]:
    return [n for n, dtype in table.frame.dtypes.items() if dtype.kind in "iu" and n not in taken]


def time_advice(table: Table, taken: Collection[str], tried: Sequence[str] = ()) -> str | None:
    """The flags under which some columns side by side are regular times, if any are but those that
    were `tried`."""
    top = Table(table.file, table.frame.iloc[:_TELLING_ROWS, : _LATEST_START + _MOST_PARTS])
    best: tuple[int, list[str]] = (_FEWEST_ROWS - 1, [])
    for start in range(_LATEST_START):
        names: list[str] = []
        for name in top.frame.columns[start : start + _MOST_PARTS]:
            if name in taken or top.frame[name].dtype.kind == "f" or top.frame[name].hasnans:
                break
            names = [*names, name]
            count = len(pd.unique(texts := joined_cells(top, names)))
            # A part that never changes, such as the minute, still belongs to those before it.
            better = count > best[0] or (
                names[:-1] == best[1] != [] and top.frame[name].nunique() == 1
            )
            if better and (len(names) > 1 or name not in top.typed) and _are_times(texts):
                best = count, names
    if not (names := best[1]) or names == list(tried):
        return None
    texts = joined_cells(table, names)
    return (
        f"{quoted(names, 6)} may tell the time, as in {texts[0]!r}. {format_advice(names, texts)}"
    )


def _are_times(texts: np.ndarray) -> bool:
    return any(
        is_in_order(each) and irregularity(each) < 2 for each in likely_formats(texts).values()
    )


def period_advice(table: Table, names: list[str], taken: Collection[str]) -> str | None:
    """The flag for a day's column and one that numbers the rows within each day."""
    for name in _whole_numbers(table, [*taken, *names])[:_LATEST_START] if len(names) == 1 else ():
        by_day = table.frame[name].groupby(table.texts(names[0]))
        if by_day.diff().abs().eq(1).mean() > 0.7:
            return (
                f"If {name!r} counts within each day, give {option('time', f'{names[0]},{name}')}."
            )
    return None


def check_not_turned(table: Table) -> None:
    top = table.file.names if table.file.has_header else list(map(str, table.frame.iloc[0]))
    dates = list(filter(looks_like_date, top))
    if len(dates) > 2 and 2 * len(dates) > len(top) and not table.is_dates(table.file.names[-1]):
        raise UserValueError(
            f"Expected a row for each time in {table.file.path}; found that the table is turned, "
            f"with times as its headings: {quoted(dates, 3)}. Transpose it, in a spreadsheet or "
            "with pandas' .T, so that each sensor has a column."
        )
