"""Frames of polars or Arrow, and xarray's arrays, as pandas frames with their times and names."""

from typing import Any

import pandas as pd

from sortweave._errors import UserTypeError, UserValueError
from sortweave._io import frame_table
from sortweave._tables._keys import names_channels, names_sensors
from sortweave._tables._roles import plain_times
from sortweave._tables._times import read_times
from sortweave._wording import quoted


def as_pandas(table: Any) -> Any:
    """Anything but another library's frame stays as it is."""
    if isinstance(table, pd.DataFrame) or not hasattr(table, "schema"):
        return table
    import narwhals

    frame = narwhals.from_native(table, pass_through=True)
    if isinstance(frame, narwhals.LazyFrame):
        raise UserTypeError("Expected a frame with its rows; found a lazy one. Use its collect().")
    return frame.to_pandas() if isinstance(frame, narwhals.DataFrame) else table


def by_time(table: Any) -> Any:
    """Another library's series as a frame whose index has the times."""
    if type(table).__module__.startswith("xarray."):
        return _of_xarray(table)
    if (frame := as_pandas(table)) is table:
        return table
    columns = frame_table(frame)
    if not (names := plain_times(columns, ())):
        return frame
    times = read_times(columns, names).index.rename(names[0] if len(names) == 1 else "time")
    if times.has_duplicates:
        raise UserValueError(
            f"Each time may have one row; found {quoted(names)} repeated. If it is a long table, "
            f'give each sensor a column: frame.pivot("SENSOR", index={names[0]!r}).'
        )
    return frame.loc[:, [name not in names for name in columns.file.names]].set_axis(times)


def _of_xarray(given: Any) -> pd.DataFrame:
    dated = [dim for dim, index in given.indexes.items() if index.dtype.kind in "mM"]
    times = [dim for dim in [*dated, "time", *given.dims] if dim in given.dims][:1]
    if not hasattr(given, "data_vars"):
        return _of_array(given, times)
    arrays = {name: each for name, each in given.data_vars.items() if {*times} <= {*each.dims}}
    if not arrays or max(each.ndim for each in arrays.values()) > 2:
        raise UserValueError(
            f"Each variable must have the times and the sensors as its dimensions; found "
            f"{quoted(given.dims)}. Choose with sel(), or join some with stack(sensor=[...])."
        )
    if all(each.ndim == 1 for each in arrays.values()):
        return pd.DataFrame({name: each.to_pandas() for name, each in arrays.items()})
    frames = {
        name: _of_array(each if each.ndim > 1 else each.rename(""), times)
        for name, each in arrays.items()
    }
    return pd.concat(frames, axis=1) if len(frames) > 1 else next(iter(frames.values()))


def _of_array(array: Any, times: list[Any]) -> pd.DataFrame:
    if not 0 < array.ndim <= 3:
        raise UserValueError(
            f"The dimensions must be times, sensors and perhaps channels; found "
            f"{quoted(array.dims)}. Choose with sel(), or join some with stack(sensor=[...])."
        )
    others = [dim for dim in array.dims if dim not in times]
    others.sort(key=lambda dim: names_sensors(str(dim)) - names_channels(str(dim)))
    labels = [array.get_index(dim).to_flat_index() for dim in others]
    if len(labels) == 2:
        columns = pd.MultiIndex.from_product(labels)
    else:
        columns = labels[0] if labels else [0 if array.name is None else array.name]
    values = array.transpose(*times, *others).to_numpy()
    return pd.DataFrame(values.reshape(len(values), -1), array.get_index(times[0]), columns)
