"""Averaging irregular readings into regular steps."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from pandas.tseries.frequencies import to_offset

from sortweave._arrays import Array
from sortweave._errors import UserValueError
from sortweave._io import Table, TableFile
from sortweave._wording import option

_MOST_STEPS_A_ROW, _SPARE_STEPS = 20, 1_000


def steps_of(times: pd.Index, rule: str) -> tuple[Array, pd.DatetimeIndex]:
    """The step that each time falls in, and the start of every step from the first to the last."""
    if not isinstance(times, pd.DatetimeIndex):
        raise UserValueError(
            f"{option('resample')} needs dates; found none. Name their column with "
            f"{option('time')}, and perhaps their {option('time_format')}."
        )
    try:
        step = to_offset(rule)
        ends = pd.date_range("2024-01-01", periods=2, freq=step)
        length = ends[1] - ends[0]
    except ValueError:
        length = pd.Timedelta(0)
    if length <= pd.Timedelta(0):
        raise UserValueError(
            f"{option('resample')} takes a step as pandas writes it, such as 30s, 10min, 1h, 1D, "
            f"1W or MS; found {rule!r}."
        )
    if (count := (times.max() - times.min()) / length) > _MOST_STEPS_A_ROW * len(
        times
    ) + _SPARE_STEPS:
        raise UserValueError(
            f"{option('resample', rule)} makes {count:,.0f} steps of {len(times):,} rows, from "
            f"{times.min()} to {times.max()}. Give a longer step, or correct a mistyped time."
        )
    rising = pd.Series(0, times.sort_values())
    # Every file gets the same steps, wherever it starts.
    origin = "epoch" if isinstance(step, pd.offsets.Tick) else "start_day"
    starts = rising.resample(step, origin=origin, closed="left", label="left").size().index
    return starts.searchsorted(times, "right") - 1, starts


def averaged(by_row: pd.DataFrame, sensors: Array, rule: str) -> tuple[pd.DataFrame, Array]:
    """The mean readings with a row for each step and sensor, and the sensor of each row."""
    steps, starts = steps_of(by_row.index, rule)
    codes, names = pd.factorize(sensors)
    means = by_row.groupby(steps * len(names) + codes).mean()
    means = means.reindex(np.arange(len(starts) * len(names)))
    index = starts.repeat(len(names)).rename(by_row.index.name)
    return means.set_axis(index), np.tile(names, len(starts))


class _Averages(TableFile):
    frame: pd.DataFrame

    def all_rows(self, texts: Sequence[str]) -> Table:
        return Table(self, self.frame)


def table_of(columns: dict[str, Array], like: TableFile) -> Table:
    """A table that stands in for the file's, when its rows are no longer the file's."""
    file = _Averages(like.path, list(columns), has_header=like.has_header)
    file.frame = pd.DataFrame(columns)
    return file.whole()
