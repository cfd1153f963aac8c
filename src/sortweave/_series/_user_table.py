"""The edge of the series code: a user's frame or array as numbers, and numbers as such a table."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from sortweave._arrays import Array, to_numpy
from sortweave._errors import UserTypeError, UserValueError, checking_input
from sortweave._io import frame_table
from sortweave._names import check_distinct, loose
from sortweave._quantities import Declared
from sortweave._tables import (
    CHOSEN_READINGS,
    Codes,
    Key,
    absent_keys,
    by_time,
    clock_columns,
    coded_cells,
    column_name,
    flags_and_counters,
    in_words,
    note_carried,
    numbered_switches,
)


@dataclass(frozen=True)
class UserTable:
    """The numbers of a frame or an array, and what it takes to return others of the same kind."""

    matrix: Array  # (rows, columns), in float64
    keys: list[Key]
    index: pd.Index
    labels: pd.Index | None  # of a frame's columns
    sensors: int | None  # of an array that has channels
    source: Any  # the frame or the array as it came, with any flags and counters
    places: Array  # of the matrix's columns among the source's
    codes: Codes | None = None  # for missing, by channel or column; None if none were looked for
    declared: Declared = field(default_factory=Declared)  # of its columns, when it was read
    words: dict[Any, list[Any]] = field(default_factory=dict)  # for 0 and 1, in a frame's switches

    @classmethod
    def of(cls, table: Any, what: str = "The series", readings: Collection[str] = ()) -> Self:
        """Columns or channels that are named among the `readings` are never taken for flags."""
        table = _frame_or_array(table)
        if table.ndim not in (2, 3) or not table.size:
            raise UserValueError(
                f"{what} must have shape (times, sensors) or (times, channels, sensors); found "
                f"{table.shape}. A single sensor is a table of one column."
            )
        if isinstance(table, pd.DataFrame):
            keys = _frame_keys(table.columns, what)
            places = _reading_places(table, keys, readings)
            own = table if len(places) == len(keys) else table.iloc[:, places]
            own, words = numbered_switches(own)
            keys, matrix = [keys[i] for i in places], _frame_numbers(own, what)
            given = cls(matrix, keys, table.index, own.columns, None, table, places)
            given = replace(given, declared=Declared.of_frame(table), words=words)
        else:
            channels = map(str, range(table.shape[1])) if table.ndim == 3 else [""]
            keys = [(c, str(n)) for c in channels for n in range(table.shape[-1])]
            with checking_input():
                matrix = table.reshape(len(table), -1).astype(float)
            sensors = table.shape[2] if table.ndim == 3 else None
            index, places = pd.RangeIndex(len(table)), np.arange(len(keys))
            given = cls(matrix, keys, index, None, sensors, table, places)
        if (infinite := np.isinf(given.matrix)).any():
            row, column = np.argwhere(infinite)[0]
            raise UserValueError(
                f"{what} must be finite; found {given.matrix[row, column]} in row {row} of "
                f"{column_name(keys[column])!r}. Write NaN for a missing reading."
            )
        return given

    @cached_property
    def named(self) -> bool:
        """The numbers that pandas makes up are no names."""
        return self.labels is not None and list(self.labels) != list(range(len(self.keys)))

    def without_codes(self, known: Codes | None) -> Self:
        """The table with NaN for the `known` codes and for any that it shows. None keeps all."""
        if known is None:
            return self
        names = [channel or sensor for channel, sensor in self.keys]
        coded, codes = coded_cells(self.matrix, names, known)
        matrix = np.where(coded, np.nan, self.matrix) if coded.any() else self.matrix
        return replace(self, matrix=matrix, codes=codes)

    def take(self, rows: Array) -> Self:
        return replace(self, matrix=self.matrix[rows], index=self.index[rows])

    def take_columns(self, columns: list[int]) -> Self:
        """Some columns of a frame."""
        keys, labels = [self.keys[i] for i in columns], cast(pd.Index, self.labels)[columns]
        matrix, places = self.matrix[:, columns], self.places[columns]
        return replace(self, matrix=matrix, keys=keys, labels=labels, places=places)

    def with_absent(self, fitted: Sequence[Key]) -> Self:
        """A frame with empty columns for those of a model's sensors that it lacks."""
        if not (absent := absent_keys(fitted, self.keys)):
            return self
        source, width = self.source, self.source.shape[1]
        added = [key if source.columns.nlevels > 1 else key[1] for key in absent]
        empty = pd.DataFrame(np.nan, source.index, added)
        if source.columns.nlevels > 1:
            empty.columns = pd.MultiIndex.from_tuples(added)
        source = pd.concat([source, empty], axis=1)
        places = np.append(self.places, width + np.arange(len(absent)))
        matrix, keys = np.hstack([self.matrix, empty.to_numpy()]), self.keys + absent
        labels = source.columns[places]
        return replace(self, matrix=matrix, keys=keys, labels=labels, source=source, places=places)

    def with_cells(self, where: Array, values: Array | float) -> Any:
        """A copy of the whole source with other values in some cells of the matrix. The other cells
        keep their types where they can."""
        table = self.source.copy()
        if not where.any():
            return table
        if isinstance(table, np.ndarray):
            changed = np.where(where, values, table.reshape(where.shape)).reshape(table.shape)
            return changed.astype(table.dtype if table.dtype.kind == "f" else float)
        matrix, dtypes = np.where(where, values, self.matrix), list(table.dtypes)
        for column in np.flatnonzero(where.any(0)):
            dtype = dtypes[place := self.places[column]]
            table.isetitem(
                place, pd.array(matrix[:, column], dtype if dtype.kind == "f" else float)
            )
        return table

    def with_words(self, table: Any) -> Any:
        """A new frame of readings or estimates, with its switches as the source has them."""
        for label, words in self.words.items():
            if label in table and table[label].dtype.kind == "f":
                table[label] = in_words(table[label].to_numpy(), words)
        return table

    def wrap(self, matrix: Array, index: pd.Index, columns: Array | slice = slice(None)) -> Any:
        """Other rows, perhaps of some of the columns, as a frame or an array like the user's."""
        if self.labels is not None:
            return pd.DataFrame(matrix, index, self.labels[columns])
        return matrix.reshape(len(matrix), -1, self.sensors) if self.sensors else matrix

    def unwrap(self, returned: Any, rows: int, columns: Array | slice = slice(None)) -> Array:
        """What a user's model returned in place of such a table, as a matrix."""
        width = len(np.arange(len(self.keys))[columns])
        labels = None if self.labels is None else self.labels[columns]
        returned = by_time(returned)
        if isinstance(returned, pd.DataFrame) and labels is not None:
            returned = returned[labels] if set(returned.columns) >= set(labels) else returned
        values = np.asarray(to_numpy(returned))
        shape = (rows, width // self.sensors, self.sensors) if self.sensors else (rows, width)
        if values.shape != shape and not (width == 1 and values.shape == (rows,)):
            raise UserValueError(f"Expected a result of shape {shape}; found {values.shape}.")
        return values.astype(float).reshape(rows, -1)

    def like_index(self, times: pd.Index) -> pd.Index:
        """Dates or numbers, as the kind of index that this table has."""
        index = self.index
        if isinstance(index, pd.PeriodIndex):
            times = times.to_period(index.freq)
        elif isinstance(index, pd.TimedeltaIndex):
            times = pd.to_timedelta(times, "s")
        elif isinstance(index, pd.DatetimeIndex):
            times = times.astype(index.dtype)  # its zone and its resolution
        return times.rename(index.name)


def _frame_or_array(table: Any) -> Any:
    table = by_time(table)
    with checking_input():
        return table if isinstance(table, pd.DataFrame) else np.asarray(to_numpy(table))


def _reading_places(frame: pd.DataFrame, keys: list[Key], readings: Collection[str]) -> Array:
    """The columns of a frame that are neither flags nor counters, or are named as `readings`."""
    names = [channel or sensor for channel, sensor in keys]
    named = {*map(loose, readings), *map(loose, frame.attrs.get(CHOSEN_READINGS, ()))}
    free = [i for i, key in enumerate(keys) if not named & {*map(loose, (*key, column_name(key)))}]
    carried = {i: kind for i, kind in flags_and_counters(frame, names).items() if i in free}
    if len(carried) == len(keys):
        carried = {}
    note_carried({names[i]: kind for i, kind in carried.items()}, "rename it")
    if frame.index.name is None and isinstance(frame.index, pd.RangeIndex):
        _refuse_times(frame.iloc[:, [i for i in free if i not in carried and not keys[i][0]]])
    return np.array([i for i in range(len(keys)) if i not in carried])


def _refuse_times(frame: pd.DataFrame) -> None:
    if frame.shape[1] and (clocks := clock_columns(frame_table(frame), ())):
        raise UserValueError(
            f"Expected readings in each column; found times in {clocks[0]!r}. Use "
            f"set_index({clocks[0]!r}), after pandas.to_datetime if they stand for dates. Turn a "
            "long table into a wide one with pivot()."
        )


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
                "one with pivot(). Write states as numbers, unless they are a switch's two."
            )
    return frame.to_numpy(float, na_value=np.nan)
