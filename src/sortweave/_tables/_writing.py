"""What every job needs to write its results in the layout of the user's own table."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sortweave._arrays import Array
from sortweave._io import Table
from sortweave._tables._carried import with_descriptions
from sortweave._tables._rows import ByChannel, sensor_places
from sortweave._tables._series_table import SeriesTable

_DIGITS = 6  # of a column's spread; the networks compute about seven
_MOST_FURTHER, _SAMPLED_ROWS = 4, 200


def by_ending(point: pd.DataFrame, quantiles: Mapping[float, Any]) -> dict[str, pd.DataFrame]:
    """The tables by what their columns' names end in. The median is the estimate itself."""
    return {"": point} | {f"_q{level:g}": each for level, each in quantiles.items() if level != 0.5}


def rounded_like(values: Array, like: pd.DataFrame) -> Array:
    """The values without the digits that mean nothing beside the spreads of these columns."""
    spreads = like.std().where(lambda each: each > 0, like.abs().max()).fillna(1).to_numpy()
    decimals = np.clip(_DIGITS - np.floor(np.log10(np.where(spreads > 0, spreads, 1))), 0, 300)
    # With fewer decimals than its readings have, a counter's fill could pass the next of them.
    some = like.iloc[:: len(like) // _SAMPLED_ROWS + 1].to_numpy(float)
    shifted = some * 10.0 ** (decimals + np.arange(_MOST_FURTHER + 1)[:, None, None])
    enough = ~(np.abs(shifted - np.rint(shifted)) > 1e-3).any(1)
    scale = 10.0 ** (decimals + enough.argmax(0))
    return np.rint(values * scale) / scale + 0


def written_cells(table: SeriesTable) -> dict[str, Array]:
    """Each column's cells as the user wrote them, without the codes for missing."""
    cells, kept = dict(table.table.written), table.table.frame.index
    for name, rows in table.coded.items():
        cells[name] = np.where(kept.isin(rows), "", cells[name])
    absent = [name for name in dict.fromkeys(table.sources) if name not in cells]
    return cells | {name: np.full(len(kept), "", object) for name in absent}


def sensors_of_rows(table: SeriesTable, cells: dict[str, Array]) -> tuple[Array, list[str]]:
    """In a long table, each row's sensor as a number, and their names. A wide one counts as one."""
    if table.columns.sensor:
        return sensor_places(cells[table.columns.sensor])[0], list(dict.fromkeys(table.sensors))
    return np.zeros(len(table.rows), int), [""]


def with_headings(table: SeriesTable, cells: pd.DataFrame, adds_rows: bool = False) -> pd.DataFrame:
    """The cells as the file lays them out, and under its headings, which may be blank or repeated.
    With `adds_rows`, a table with a row for each channel gets those that it lacks."""
    file, added = table.table.file, cells.index >= len(table.rows)
    if isinstance(file, ByChannel):
        cells, file = file.as_given(cells, adds_rows), file.source.file
        added = cells.index.get_level_values(1) < 0
    if added.any():
        keys = [name for name in table.columns.keys if name in cells]
        cells = with_descriptions(Table(file, cells), added, keys)
    headings = {name: written for written, later in file.repeated.items() for name in later}
    return cells.rename(columns=headings | dict.fromkeys(file.unnamed, ""))


def without_cells(table: SeriesTable, emptied: Array) -> SeriesTable:
    """The table as if these cells of its frame had held a code for missing."""
    sensor, rows = table.columns.sensor, table.table.frame.index
    places, sensors = sensors_of_rows(table, {sensor: table.table.texts(sensor)} if sensor else {})
    empty = emptied & table.frame.notna().to_numpy()
    coded = dict(table.coded)
    for column in range(0, len(table.sources), len(sensors)):
        name, own = table.sources[column], rows[empty[table.rows, column + places]]
        if len(own):
            coded[name] = own.union(coded.get(name, own))
    return replace(table, frame=table.frame.mask(empty), coded=coded)
