"""When each row of a table was read."""

import numpy as np

from sortweave._io import Table, time_readings
from sortweave.graphs import Array


def time_values(table: Table, name: str) -> Array:
    """In any unit."""
    texts = table.texts(name)
    if (texts == "").any():
        raise table.fault(name, texts == "", "a time", " Fill it in, or delete the row.")
    if not table.is_dates(name):
        return table.numbers([name], " --time needs numbers or dates.")[:, 0]
    readings = list(time_readings(texts).values())
    # Whether 03/01 is in January or in March: the reading under which the file is in order.
    orderly = [
        each for each in readings if each.is_monotonic_increasing or each.is_monotonic_decreasing
    ]
    orders = [each.asi8.argsort(kind="stable") for each in orderly or readings]
    if not orders or not np.array_equal(orders[0], orders[-1]):
        found = "dates that could have the day or the month first" if orders else "other forms"
        raise ValueError(
            f"Expected dates of one clear form in column {name!r} of {table.file.path}; found "
            f"{found}. Write them as 2024-01-31, or sort the rows and --ignore that column."
        )
    return (orderly or readings)[0].asi8
