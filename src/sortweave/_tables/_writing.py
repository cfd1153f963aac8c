"""Forecasts, and filled and cleaned series, as tables in the layout of the user's own."""

import math
from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from sortweave._errors import UserValueError
from sortweave._io import as_written
from sortweave._tables._series import SeriesTable, sensor_places
from sortweave._tables._series_times import time_cells, time_texts
from sortweave._wording import option
from sortweave.graphs import Array

_DIGITS = 6  # of a column's spread; the networks compute about seven
_BACKTEST_DIGITS = 3


def forecast_table(
    series: SeriesTable, point: pd.DataFrame, quantiles: Mapping[float, Any]
) -> pd.DataFrame:
    """The forecasts first, then the same columns for each quantile but the median, and last the
    table's own time columns if it has several."""
    check_quantile_headings(series, quantiles)
    places = series.frame.columns.get_indexer(point.columns)
    sources, sensors = (
        np.array(each, dtype=object)[places] for each in (series.sources, series.sensors)
    )
    spread = series.frame.iloc[:, places]
    parts = [pd.DataFrame({point.index.name: time_texts(point.index)})]
    if series.columns.sensor:
        names = list(dict.fromkeys(sensors))
        parts = [parts[0].merge(pd.DataFrame({series.columns.sensor: names}), "cross")]
        sources = sources[:: len(names)]
    for ending, forecast in _by_ending(point, quantiles).items():
        values = _rounded(forecast.to_numpy(), spread)
        if series.columns.sensor:
            values = (
                values.reshape(len(values), len(sources), -1)
                .swapaxes(1, 2)
                .reshape(-1, len(sources))
            )
        parts.append(pd.DataFrame(values, columns=sources + ending))
    if len(series.times) > 1 and series.spelling:
        times = point.index.repeat(len(parts[0]) // len(point))
        own = time_cells(series.times, series.spelling, times)
        parts.append(pd.DataFrame(own).drop(columns=point.index.name, errors="ignore"))
    return pd.concat(parts, axis=1)


def check_quantile_headings(series: SeriesTable, levels: Iterable[float]) -> None:
    own = set(np.array(series.sources, dtype=object)[series.is_target])
    for name, level in product(sorted(own), levels):
        if level != 0.5 and (heading := f"{name}_q{level:g}") in own:
            raise UserValueError(
                f"The forecast would have two columns called {heading!r}: that of "
                f"{series.table.file.path}, and a quantile of {name!r}. Rename it, or "
                f"{option('ignore')} it."
            )


def _by_ending(point: pd.DataFrame, quantiles: Mapping[float, Any]) -> dict[str, pd.DataFrame]:
    """The tables by what their columns' names end in. The median is the estimate itself."""
    return {"": point} | {f"_q{level:g}": each for level, each in quantiles.items() if level != 0.5}


def backtest_decimals(series: SeriesTable, predictions: pd.DataFrame) -> dict[str, int]:
    """Few digits for each estimate, since a backtest may have a million rows."""
    spreads = series.frame.std()
    decimals = max(0, _BACKTEST_DIGITS - math.floor(math.log10(spreads[spreads > 0].min())))
    estimates = predictions.columns[predictions.columns.get_loc("truth") + 1 :]
    return dict.fromkeys(estimates, decimals)


def _rounded(values: Array, like: pd.DataFrame) -> Array:
    """The values without the digits that mean nothing beside the spreads of these columns."""
    spreads = like.std().where(lambda each: each > 0, like.abs().max()).fillna(1).to_numpy()
    scale = 10.0 ** np.clip(_DIGITS - np.floor(np.log10(np.where(spreads > 0, spreads, 1))), 0, 300)
    return np.rint(values * scale) / scale + 0


def filled_table(series: SeriesTable, filled: pd.DataFrame) -> pd.DataFrame:
    """The user's cells as they were written, and numbers in the gaps.

    `filled` has the rows of the series' frame, and then any that are to be added.
    """
    file, sensor = series.table.file, series.columns.sensor
    cells, rows, kept = _as_written(series), series.rows, len(series.rows)
    places, sensors = _sensors_of_rows(series, cells)
    absent = np.ones((len(filled), len(sensors)), bool)
    absent[rows, places] = False
    new_rows, new_places = absent.nonzero()
    cells = {name: np.append(each, [""] * len(new_rows)) for name, each in cells.items()}
    rows, places = np.append(rows, new_rows), np.append(places, new_places)
    if sensor:
        cells[sensor][kept:] = np.array(sensors, dtype=object)[new_places]
    gaps = series.frame.reindex(filled.index).isna().to_numpy()
    values, all_rows = _rounded(filled.to_numpy(), series.frame), np.arange(len(rows))
    for column in range(0, len(series.sources), len(sensors)):
        name, at = series.sources[column], (rows, column + places)
        if file.decimal == ",":  # the output has decimal points, so these cannot stay as written
            cells[name][:kept] = list(
                map(as_written, series.frame.to_numpy()[at[0][:kept], at[1][:kept]])
            )
        found = all_rows[gaps[at] & ~np.isnan(values[at])]
        cells[name][found] = list(map(repr, values[at][found].tolist()))
    table = pd.DataFrame(_with_times(series, cells, filled.index, rows))
    if len(new_rows):
        table = table.iloc[np.lexsort([places, filled.index.argsort().argsort()[rows]])]
    return table.set_axis([_heading(series, name) for name in table.columns], axis=1)


def cleaned_table(series: SeriesTable, cleaned: pd.DataFrame) -> pd.DataFrame:
    """The user's cells as they were written, without the readings that `cleaned` lacks."""
    cells, removed = _as_written(series), (series.frame.notna() & cleaned.isna()).to_numpy()
    places, sensors = _sensors_of_rows(series, cells)
    for column in range(0, len(series.sources), len(sensors)):
        name = series.sources[column]
        cells[name] = np.where(removed[series.rows, column + places], "", cells[name])
    return pd.DataFrame(cells).set_axis([_heading(series, name) for name in cells], axis=1)


def faults_table(faults: pd.DataFrame) -> pd.DataFrame:
    """A detector's faults, without the digits that mean nothing."""
    times = time_texts(pd.Index(pd.concat([faults["start"], faults["end"]])))
    return faults.assign(
        start=times[: len(faults)],
        end=times[len(faults) :],
        size=[float(f"{size:.4g}") for size in faults["size"]],
        score=faults["score"].round(2),
    )


def _as_written(series: SeriesTable) -> dict[str, Array]:
    file = series.table.file
    written = file.whole(file.names)
    kept = written.frame.index.get_indexer(series.table.frame.index)
    return {name: written.texts(name)[kept] for name in file.names}


def _sensors_of_rows(series: SeriesTable, cells: dict[str, Array]) -> tuple[Array, list[str]]:
    """In a long table, each row's sensor as a number, and their names. A wide one counts as one."""
    if series.columns.sensor:
        return sensor_places(cells[series.columns.sensor])
    return np.zeros(len(series.rows), int), [""]


def _with_times(
    series: SeriesTable, cells: dict[str, Array], index: pd.Index, rows: Array
) -> dict[str, Array]:
    """Added rows get their times as the others have them, or else all are rewritten."""
    if len(index) > len(series.frame) and series.spelling is None:
        rewritten = {series.times[0]: time_texts(index)[rows]}
        return {
            name: each for name, each in cells.items() if name not in series.times[1:]
        } | rewritten
    first = np.unique(series.rows, return_index=True)[1]
    spelled = (
        time_cells(series.times, series.spelling, index[len(series.frame) :])
        if len(index) > len(first)
        else {}
    )
    for name in series.times:
        by_row = np.append(cells[name][first], spelled.get(name, []))
        cells[name][len(series.rows) :] = by_row[rows[len(series.rows) :]]
    return cells


def _heading(series: SeriesTable, name: str) -> str:
    file = series.table.file
    shared = (written for written, later in file.repeated.items() if name in later)
    return "" if name in file.unnamed else next(shared, name)


def filled_cells(series: SeriesTable, quantiles: Mapping[float, pd.DataFrame]) -> pd.DataFrame:
    """A row for each cell that was filled, with its value and the other quantiles."""
    filled = quantiles[0.5]
    rows, columns = (
        (series.frame.reindex(filled.index).isna() & filled.notna()).to_numpy().nonzero()
    )
    record = {"time": time_texts(filled.index)[rows]}
    record["sensor"] = np.array(series.sensors, dtype=object)[columns]
    if filled.columns.nlevels > 1:
        record["channel"] = filled.columns.get_level_values(0)[columns]
    for ending, table in _by_ending(filled, quantiles).items():
        record[f"value{ending}"] = _rounded(table.to_numpy(), series.frame)[rows, columns]
    return pd.DataFrame(record)
