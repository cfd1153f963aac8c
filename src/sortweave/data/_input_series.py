"""A series as users hold it: a frame or an array, with a row for each time."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from sortweave._errors import UserTypeError, UserValueError
from sortweave._names import check_distinct
from sortweave._tables import Key
from sortweave.data._input_samples import to_numpy
from sortweave.data._timeline import as_times
from sortweave.graphs import Array


def column_name(key: Key) -> str:
    return " ".join(filter(None, key))


@dataclass(frozen=True)
class InputSeries:
    """A series as the user passed it."""

    source: pd.DataFrame | Array
    matrix: Array  # (rows, columns), in float64
    keys: list[Key]
    named: bool

    @classmethod
    def of(cls, series: Any, what: str) -> Self:
        if not isinstance(series, pd.DataFrame):
            series = np.asarray(to_numpy(series))
        if series.ndim not in (2, 3) or not series.size:
            raise UserValueError(
                f"{what} must have shape (times, sensors) or (times, channels, sensors); found "
                f"{series.shape}. A single sensor is a table of one column."
            )
        if isinstance(series, pd.DataFrame):
            keys = _frame_keys(series.columns, what)
            named = list(series.columns) != list(range(len(keys)))
            given = cls(series, _frame_numbers(series, what), keys, named)
        else:
            channels = map(str, range(series.shape[1])) if series.ndim == 3 else [""]
            keys = [(c, str(n)) for c in channels for n in range(series.shape[-1])]
            given = cls(series, series.reshape(len(series), -1).astype(float), keys, False)
        if (infinite := np.isinf(given.matrix)).any():
            row, column = np.argwhere(infinite)[0]
            raise UserValueError(
                f"{what} must be finite; found {given.matrix[row, column]} in row {row} of "
                f"{column_name(keys[column])!r}. Write NaN for a missing reading."
            )
        return given

    @property
    def index(self) -> pd.Index:
        if isinstance(self.source, np.ndarray):
            return pd.RangeIndex(len(self.source))
        return self.source.index

    @property
    def rows_with_readings(self) -> int:
        return int((~np.isnan(self.matrix)).any(1).sum())

    def take(self, rows: Array) -> Any:
        """Some of the rows, in the same kind of container."""
        return self.source[rows] if isinstance(self.source, np.ndarray) else self.source.iloc[rows]

    def with_values(self, matrix: Array, times: pd.Index | None = None) -> Any:
        """Other readings of all the columns, by default at the same times."""
        times = as_times(self.index) if times is None else times
        return self.with_rows(matrix, np.arange(len(self.keys)), times)

    def with_rows(self, matrix: Array, columns: Array, times: pd.Index) -> Any:
        """Other rows, of some of the columns, in the same kind of container."""
        source = self.source
        if isinstance(source, np.ndarray):
            return matrix.reshape(len(matrix), -1, source.shape[2]) if source.ndim == 3 else matrix
        return pd.DataFrame(matrix, self.like_index(times), source.columns[columns])

    def like_index(self, times: pd.Index) -> pd.Index:
        """Dates or numbers, as the kind of index that this series has."""
        index = self.index
        if isinstance(index, pd.PeriodIndex):
            times = times.to_period(index.freq)
        elif isinstance(index, pd.TimedeltaIndex):
            times = pd.to_timedelta(times, "s")
        elif isinstance(index, pd.DatetimeIndex):
            times = times.astype(index.dtype)  # its zone and its resolution
        return times.rename(index.name)

    def with_gaps_from(self, matrix: Array) -> Any:
        """A copy, in which only the missing cells differ."""
        gaps = np.isnan(self.matrix)
        filled, copy = np.where(gaps, matrix, self.matrix), self.source.copy()
        if isinstance(copy, np.ndarray):
            return filled.reshape(copy.shape).astype(copy.dtype) if gaps.any() else copy
        for column, dtype in enumerate(copy.dtypes):
            if gaps[:, column].any():
                copy.isetitem(
                    column, pd.array(filled[:, column], dtype if dtype.kind == "f" else float)
                )
        return copy


def _frame_keys(columns: pd.Index, what: str) -> list[Key]:
    if columns.nlevels > 2:
        raise UserValueError(
            f"The columns of {what} may have two levels, channel and sensor; found "
            f"{columns.nlevels}."
        )
    pairs = columns if columns.nlevels == 2 else [("", name) for name in columns]
    keys = [(str(channel), str(sensor)) for channel, sensor in pairs]
    check_distinct(map(column_name, keys), f"The columns of {what}")
    return keys


def _frame_numbers(frame: pd.DataFrame, what: str) -> Array:
    others = [name for name, dtype in frame.dtypes.items() if dtype.kind not in "biuf"]
    for name in others:
        if pd.api.types.infer_dtype(frame[name]) not in ("empty", "floating", "integer"):
            raise UserTypeError(
                f"Each column of {what} must hold numbers; found {frame[name].dtype} in {name!r}. "
                f"If those are the times, use set_index({name!r}). Turn a long table into a wide "
                "one with pivot()."
            )
    return frame.to_numpy(float, na_value=np.nan)
