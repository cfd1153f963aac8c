"""From a user's frame or array to (rows, channels, sensors), and back."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from torch import Tensor

from sortweave._names import Nodes, check_distinct, match_nodes
from sortweave._wording import quoted
from sortweave.graphs import Array

# A column's channel and sensor. A lone channel has no name, and neither has the sensor of a
# covariate that all sensors share.
Key = tuple[str, str]


def column_name(key: Key) -> str:
    return " ".join(filter(None, key))


@dataclass(frozen=True)
class Given:
    """A series as the user passed it."""

    source: pd.DataFrame | Array
    matrix: Array  # (rows, columns), in float64
    keys: list[Key]
    named: bool

    @classmethod
    def of(cls, series: Any, what: str) -> Self:
        if not isinstance(series, pd.DataFrame):
            series = np.asarray(series.numpy(force=True) if isinstance(series, Tensor) else series)
        if series.ndim not in (2, 3) or not series.size:
            raise ValueError(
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
            raise ValueError(
                f"{what} must be finite; found {given.matrix[row, column]} in row {row} of "
                f"{column_name(keys[column])!r}. Write NaN for a missing reading."
            )
        return given

    @property
    def index(self) -> pd.Index:
        framed = isinstance(self.source, pd.DataFrame)
        return self.source.index if framed else pd.RangeIndex(len(self.source))  # type: ignore[union-attr]

    def with_rows(self, matrix: Array, columns: Array, times: pd.Index) -> Any:
        """Other rows, of some of the columns, in the same kind of container."""
        source = self.source
        if isinstance(source, np.ndarray):
            return matrix.reshape(len(matrix), *[-1, source.shape[2]] if source.ndim == 3 else [-1])
        if isinstance(source.index, pd.PeriodIndex):
            times = times.to_period(source.index.freq)
        elif isinstance(source.index, pd.TimedeltaIndex):
            times = pd.to_timedelta(times, "s")
        elif isinstance(source.index, pd.DatetimeIndex):
            times = times.astype(source.index.dtype)  # its zone and its resolution
        return pd.DataFrame(matrix, times.rename(source.index.name), source.columns[columns])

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
        raise ValueError(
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
            raise TypeError(
                f"Each column of {what} must hold numbers; found {frame[name].dtype} in {name!r}. "
                f"If those are the times, use set_index({name!r}). Turn a long table into a wide "
                "one with pivot()."
            )
    return frame.to_numpy(float, na_value=np.nan)


@dataclass(frozen=True)
class Layout:
    """What the columns of the fitted series mean. Its fields are part of the stored format."""

    keys: list[Key]
    named: bool
    targets: list[str]
    past: list[str]
    known: list[str]

    @classmethod
    def of(cls, given: Given, past: Any = None, known: Any = None) -> Self:
        flat = not any(channel for channel, _ in given.keys)
        offered = list(dict.fromkeys(sensor if flat else channel for channel, sensor in given.keys))
        past = _found("past_covariates", past, offered)
        known = _found("future_covariates", known, offered)
        check_distinct([*past, *known], "The covariates")
        covariates = {*past, *known}
        keys = [(s, "") if flat and s in covariates else (c, s) for c, s in given.keys]
        targets = list(dict.fromkeys(c for c, _ in keys if c not in covariates))
        if not targets:
            raise ValueError("The series needs a sensor beside its covariates; found none.")
        if not flat and (loose := [c for c, s in keys if not s and c not in covariates]):
            raise ValueError(
                f"Each column needs a sensor; found none for {quoted(loose)}. Name it among the "
                "covariates, or drop it."
            )
        return cls(keys, given.named, targets, past, known)

    @cached_property
    def sensors(self) -> list[str]:
        return list(dict.fromkeys(s for channel, s in self.keys if channel in self.targets))

    @property
    def channels(self) -> list[str]:
        return [*self.targets, *self.past, *self.known]

    @cached_property
    def cells(self) -> Array:
        """For each channel and sensor, its place among the keys, or -1."""
        place = {tuple(key): i for i, key in enumerate(self.keys)}
        return np.array(
            [
                [place.get((c, s), place.get((c, ""), -1)) for s in self.sensors]
                for c in self.channels
            ]
        )

    def names(self, where: Array) -> list[str]:
        """Of the columns at these places of (channels, sensors)."""
        return [column_name(self.keys[i]) for i in self.cells[: len(where)][where] if i >= 0]

    def places(self, given: Given) -> Array:
        """For each channel and sensor, its column in a given series, or -1."""
        match = match_nodes(
            nodes_of("the fitted columns", self.keys, self.named),
            nodes_of("these columns", given.keys, given.named),
            " For a sensor without readings, add a column of NaN.",
        )
        if match.spare:
            raise ValueError(
                f"The model was not fitted on {quoted(match.spare)}. Drop such columns, or fit "
                "a model with them."
            )
        return np.array([*match.places, -1])[self.cells]

    def known_values(self, future: Given) -> Array:
        """(rows, known covariates, sensors), from their columns alone or among all the others."""
        own = [i for i, (channel, _) in enumerate(self.keys) if channel in self.known]
        columns = np.full(len(self.keys) + 1, -1)
        if len(future.keys) == len(self.keys) and not (future.named and self.named):
            columns[own] = own
        else:
            columns[own] = match_nodes(
                nodes_of("the future covariates", [self.keys[i] for i in own], self.named),
                nodes_of("the columns of future", future.keys, future.named),
            ).places
        return gathered(future.matrix, columns[self.cells[-len(self.known) :]])


def nodes_of(what: str, keys: Sequence[Key], named: bool) -> Nodes:
    return Nodes(what, list(map(column_name, keys)) if named else None, len(keys))


def _found(option: str, names: Any, offered: list[str]) -> list[str]:
    wanted = [] if names is None else [str(each) for each in np.atleast_1d(names)]
    match = match_nodes(
        Nodes.named(option, wanted), Nodes.named("the columns or channels", offered)
    )
    return [offered[place] for place in match.places]


def gathered(matrix: Array, places: Array) -> Array:
    """(rows, channels, sensors), with NaN where no column stands."""
    values = matrix[:, places]
    values[:, places < 0] = np.nan
    return values


def scattered(values: Array, places: Array) -> tuple[Array, Array]:
    """The reverse for the first channels: a matrix, and the columns that it has, in their order."""
    places = places[: values.shape[1]].ravel()
    order = places.argsort()[(places < 0).sum() :]
    return values.reshape(len(values), -1)[:, order], places[order]
