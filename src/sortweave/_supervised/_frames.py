"""What a data frame's ids and times say about how to split it. They are no signals."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sortweave._arrays import Array
from sortweave._errors import UserValueError
from sortweave._io import frame_table
from sortweave._notes import notify
from sortweave._supervised._given_samples import as_samples
from sortweave._supervised._input_samples import rows_of
from sortweave._supervised._samples import Samples
from sortweave._tables import (
    clock_columns,
    group_column,
    group_names,
    grouping_ids,
    id_columns,
    names_parts,
    note_ids,
    order_in_time,
    plain_times,
)
from sortweave._verdict import Request
from sortweave._wording import quoted


def read_frame(request: Request, *, classifies: bool) -> tuple[Request, Samples]:
    """The request with only signals in its frames, and its samples. Rows that are to be split by
    time are in that order in both."""
    frame = request.X
    _check_same_order(frame, request.y)
    table = frame_table(_with_time_index(frame))
    ids, clocks = id_columns(table.frame), clock_columns(table, ())
    is_open = request.groups is None and request.test is None
    may_go_by_time = request.split == "time" or (is_open and request.split is None)
    times = plain_times(table, ids) if may_go_by_time else []
    clocks += [] if names_parts(times) else times  # a month or an hour may be a signal too
    own_columns = table.file.names[len(table.file.names) - frame.shape[1] :]  # after the index
    signals = _signals(frame, own_columns, [*ids, *clocks], request.groups)
    note_ids([name for name in ids if name in own_columns])
    samples = as_samples(signals, request.y, request.groups, classifies=classifies)
    shared = table.frame[grouping_ids(table.frame[ids], samples.y)]
    finds_groups = is_open and request.split in (None, "group")
    if group := finds_groups and group_column(shared, timed=bool(times) and not request.split):
        samples = replace(samples, groups=group_names(table, group), group_name=group)
    elif times:
        notify(f"Time goes by {quoted(times)}.")
        order = order_in_time(table, times, None, chosen=request.split is None)
        samples, signals = replace(samples[order], timed=True), rows_of(signals, order)
    if not isinstance(frame.index, pd.MultiIndex) and not ids and not times:
        samples = replace(samples, left_out={"the index": pd.factorize(frame.index)[0]})
    test = _like(signals, frame, request.test)
    return replace(request, X=signals, test=test), replace(samples, shared_ids=list(shared))


def _check_same_order(frame: pd.DataFrame, y: Any) -> None:
    """Rows pair by position, which is wrong if only one side has been sorted or shuffled."""
    if not isinstance(y, pd.Series | pd.DataFrame) or y.index.equals(frame.index):
        return
    if len(y) == len(frame) and y.index.is_unique and y.index.isin(frame.index).all():
        raise UserValueError(
            "X and y must have their rows in one order; found the same index in two orders. Give "
            "y.loc[X.index], or y.to_numpy() if they do pair by position."
        )


def _with_time_index(frame: pd.DataFrame) -> pd.DataFrame:
    """An index of times counts as a column, even without a name."""
    index = frame.index.to_timestamp() if isinstance(frame.index, pd.PeriodIndex) else frame.index
    if isinstance(index, pd.TimedeltaIndex):
        index = pd.Timestamp(0) + index
    if not isinstance(index, pd.DatetimeIndex):
        return frame
    return frame.set_axis(index.rename("the index" if index.name is None else index.name))


def _signals(frame: pd.DataFrame, names: list[str], others: list[str], groups: Any) -> pd.DataFrame:
    kept = ~np.isin(names, others)
    if groups is not None and np.shape(groups) == (len(frame),):
        kept &= ~_equal_columns(frame, np.asarray(groups))
    return frame if kept.all() else frame.loc[:, kept]


def _equal_columns(frame: pd.DataFrame, values: Array) -> Array:
    starts_alike = frame[:1].to_numpy(object, na_value=None).ravel() == values[:1].astype(object)
    return np.array(
        [
            alike and np.array_equal(frame.iloc[:, place], values)
            for place, alike in enumerate(starts_alike)
        ]
    )


def _like(signals: pd.DataFrame, whole: pd.DataFrame, test: Any) -> Any:
    """A given test set, less the columns that are no signals."""
    if not (isinstance(test, tuple | list) and test and isinstance(test[0], pd.DataFrame)):
        return test
    left_out = [name for name in whole.columns if name not in signals.columns]
    return (test[0].drop(columns=left_out, errors="ignore"), *test[1:])
