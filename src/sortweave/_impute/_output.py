"""An imputer's results as tables: the user's own with its gaps filled, and the cells that were."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from sortweave._arrays import Array
from sortweave._impute._imputer import ReceptiveGraphImputer
from sortweave._io import as_written
from sortweave._notes import notify
from sortweave._reports import to_csv
from sortweave._series import Series, Signals
from sortweave._tables import (
    SeriesTable,
    as_words,
    by_ending,
    rounded_like,
    sensors_of_rows,
    time_cells,
    time_texts,
    with_headings,
    written_cells,
)
from sortweave._time import Timeline


def filled_csv(
    model: ReceptiveGraphImputer, series: Series, table: SeriesTable, escape: bool
) -> bytes:
    filled = filled_frames(model, model._signals(series))[0.5].reindex(columns=table.frame.columns)
    return to_csv(filled_table(table, filled), table.table.file.has_header, escape)


def filled_frames(model: ReceptiveGraphImputer, signals: Signals) -> dict[float, pd.DataFrame]:
    series = signals.series
    given, gaps = series.given, np.isnan(series.matrix)
    return {
        level: given.wrap(np.where(gaps, series.on_rows(values), series.matrix), given.index)
        for level, values in model._filled(signals, series.timeline.steps).items()
    }


def with_absent_times(frame: pd.DataFrame, add_rows: bool) -> pd.DataFrame:
    """A table's own rows, and then perhaps empty ones for the times that it lacks."""
    index, timeline = frame.index, Timeline.of(frame.index)
    if not len(absent := np.setdiff1d(np.arange(timeline.size), timeline.steps)):
        return frame
    if not add_rows:
        notify("Times without a row stay without one. To fill them, pass --add-rows.")
        return frame
    times = timeline.times()[absent]
    if zone := getattr(index, "tz", None):
        times = times.tz_convert(zone)
    return frame.reindex(index.append(times.rename(index.name)))


def filled_table(table: SeriesTable, filled: pd.DataFrame) -> pd.DataFrame:
    """The user's cells as they were written, and estimates in the gaps.

    `filled` has the rows of the table's frame, and then any that are to be added.
    """
    file, sensor = table.table.file, table.columns.sensor
    cells, rows, kept = written_cells(table), table.rows, len(table.rows)
    places, sensors = sensors_of_rows(table, cells)
    absent = np.ones((len(filled), len(sensors)), bool)
    absent[rows, places] = False
    new_rows, new_places = absent.nonzero()
    cells = {name: np.append(each, [""] * len(new_rows)) for name, each in cells.items()}
    rows, places = np.append(rows, new_rows), np.append(places, new_places)
    own, states = np.array(sensors, dtype=object)[places], table.columns.states
    if sensor:
        cells[sensor][kept:] = own[kept:]
    gaps = table.frame.reindex(filled.index).isna().to_numpy()
    values, all_rows = rounded_like(filled.to_numpy(), table.frame), np.arange(len(rows))
    for column in range(0, len(table.sources), len(sensors)):
        name, at = table.sources[column], (rows, column + places)
        # The fills have decimal points and no unit, and a column must be of one kind.
        if file.decimal == "," or name in file.units:
            readings = table.frame.to_numpy()[at[0][:kept], at[1][:kept]]
            cells[name][:kept] = list(map(as_written, as_words(readings, states, name, own[:kept])))
        gapped = all_rows[gaps[at] & ~np.isnan(values[at])]
        fills = as_words(values[at][gapped], states, name, own[gapped])
        cells[name][gapped] = list(map(str, fills.tolist()))
    found = pd.DataFrame(_with_times(table, cells, filled.index, rows))
    if len(new_rows):
        found = found.iloc[np.lexsort([places, filled.index.argsort().argsort()[rows]])]
    return with_headings(table, found, adds_rows=True)


def _with_times(
    table: SeriesTable, cells: dict[str, Array], index: pd.Index, rows: Array
) -> dict[str, Array]:
    """Added rows get their times as the others have them, or else all are rewritten."""
    if len(index) > len(table.frame) and table.spelling is None:
        rewritten = {table.times[0]: time_texts(index)[rows]}
        return {
            name: each for name, each in cells.items() if name not in table.times[1:]
        } | rewritten
    first = np.unique(table.rows, return_index=True)[1]
    spelled = (
        time_cells(table.times, table.spelling, index[len(table.frame) :])
        if len(index) > len(first)
        else {}
    )
    for name in table.times:
        by_row = np.append(cells[name][first], spelled.get(name, []))
        cells[name][len(table.rows) :] = by_row[rows[len(table.rows) :]]
    return cells


def filled_cells(table: SeriesTable, quantiles: Mapping[float, pd.DataFrame]) -> pd.DataFrame:
    """A row for each cell that was filled, with its value and the other quantiles."""
    filled = quantiles[0.5]
    rows, columns = (table.frame.reindex(filled.index).isna() & filled.notna()).to_numpy().nonzero()
    record = {"time": time_texts(filled.index)[rows]}
    record["sensor"] = np.array(table.sensors, dtype=object)[columns]
    if filled.columns.nlevels > 1:
        record["channel"] = filled.columns.get_level_values(0)[columns]
    for ending, each in by_ending(filled, quantiles).items():
        record[f"value{ending}"] = rounded_like(each.to_numpy(), table.frame)[rows, columns]
    return pd.DataFrame(record)
