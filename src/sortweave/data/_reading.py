"""A series from a user's file."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from sortweave._notes import collected_notes

if TYPE_CHECKING:
    import pandas as pd

Place = str | os.PathLike[str]
Names = str | Sequence[str] | None


def read_series(
    path: Place | Sequence[Place],
    *,
    time: Names = None,
    time_format: str | None = None,
    resample: str | None = None,
    timezone: str | None = None,
    sensor: Names = None,
    value: Names = None,
    channels: Names = None,
    past: Names = None,
    known: Names = None,
    ignore: Names = None,
    missing: str | float | Sequence[str | float] | None = None,
    quantities: Mapping[str, str] | None = None,
    limits: Mapping[str, tuple[float | None, float | None]] | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header_row: int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    below_limit: str | None = None,
) -> "pd.DataFrame":
    """Read a wide or a long table as `sortweave forecast` does, into a frame for the estimators.

    The frame has a row for each time, in their order, and a column for each sensor. With several
    channels its columns have two levels, channel and sensor. What a reader should know, such as
    columns that were left out, comes as a warning. The arguments are the command's flags.

    Args:
        path: A file, a folder or a list of them. Each file's content tells its format. Several
            files or sheets make one series, with one for each sensor or for each span of time.
        time: The column of times, or several, such as a date and a time. By default it is found.
        time_format: How they are written, in the codes of `strptime`, such as "%Y %j %H%M". The
            cells of several columns are joined by spaces.
        resample: Put the readings into steps of this length, such as "10min". A level is averaged
            and a direction too, around the circle. An amount is summed, a counter keeps its last
            value, and a state its most frequent one.
        timezone: The zone of local times, such as "Europe/Paris".
        sensor: The column that names the sensors of a long table, and perhaps after it that of the
            channels, as in "site,parameter". By default they are found.
        value: The columns of readings. By default they are all the others.
        channels: Such as ["flow", "speed"], for the columns `a_flow` and `a_speed`.
        past, known: The covariates, which belong to no sensor and in which 0 is never missing.
        ignore: The columns to leave out.
        missing: Further values or words that stand for a missing reading. A value that repeats far
            outside the rest of its column, such as -9999, is one already, unless this has "none".
        quantities, limits: As for the estimators. The frame carries them in its `attrs`, with the
            quantities that it was resampled as, so that an estimator needs none of them again.
        separator, decimal, header_row, sheet, encoding: These settle a file that is ambiguous.
        below_limit: What a cell such as <0.5 counts as: "half" its limit, the "limit", or "zero".
    """
    arguments = {name: each for name, each in locals().items() if name != "path"}

    from sortweave._tables import read_series_table, reading_of

    columns, options = reading_of(arguments)
    paths = [path] if isinstance(path, str | os.PathLike) else list(path)
    with collected_notes():
        table = read_series_table([Path(each).expanduser() for each in paths], columns, options)
    return table.frame.sort_index(kind="stable")
