"""Putting a table's rows in time order."""

import warnings

import numpy as np
import pandas as pd

from sortweave._io import Table
from sortweave.graphs import Array


def time_order(table: Table, name: str) -> Array:
    texts = table.texts(name)
    if (texts == "").any():
        raise table.fault(name, texts == "", "a time", " Fill it in, or delete the row.")
    if not table.is_dates(name):
        return table.numbers([name], " --time needs numbers or dates.")[:, 0].argsort(kind="stable")
    readings = _readings(texts)
    # Whether 03/01 is in January or in March: the reading under which the file is in order.
    orderly = [
        each for each in readings if each.is_monotonic_increasing or each.is_monotonic_decreasing
    ]
    orders = [np.argsort(each.to_numpy(), kind="stable") for each in orderly or readings]
    if not orders or not np.array_equal(orders[0], orders[-1]):
        found = "dates that could have the day or the month first" if orders else "other forms"
        raise ValueError(
            f"Expected dates of one clear form in column {name!r} of {table.file.path}; found "
            f"{found}. Write them as 2024-01-31, or sort the rows and --ignore that column."
        )
    return orders[0]


def _readings(texts: Array) -> list[pd.DatetimeIndex]:
    readings = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        for day_first in (False,) if texts[0][:4].isdigit() else (False, True):
            times = pd.to_datetime(texts, dayfirst=day_first, errors="coerce", utc=True)
            if times.hasnans and texts[0][:4].isdigit():
                times = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True)
            readings += [] if times.hasnans else [times]
    return readings
