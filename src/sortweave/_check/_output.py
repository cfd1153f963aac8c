"""A detector's results as tables: the faults; and the user's own, cleaned and as flags."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from sortweave._arrays import Array
from sortweave._check._detector import ReceptiveGraphDetector
from sortweave._check._faults import faults_of
from sortweave._check._grades import FAIL, MISSING
from sortweave._reports import to_csv
from sortweave._series import Series
from sortweave._tables import SeriesTable, sensors_of_rows, time_texts, with_headings, written_cells

_PIECE_CELLS = 2**19
_FLAG_TEXTS = np.arange(MISSING + 1).astype(str).astype(object)


def faults_csv(
    model: ReceptiveGraphDetector, series: Series, table: SeriesTable, escape: bool
) -> bytes:
    faults = faults_table(faults_of(model._inspect(series)).table, series)
    return to_csv(faults.loc[:, :"readings"] if model._version_2 else faults, escape=escape)


def graded_tables(
    table: SeriesTable, flags: Array, rows: Array, header: bool = True
) -> dict[str, Iterator[bytes]]:
    """The user's cells as they were written: without the readings that fail, and with a flag in
    place of each reading. `flags` are laid out as the table's frame is, and `rows` is a mask of
    those of its rows to write."""
    cells, kept = written_cells(table), np.flatnonzero(rows[table.rows])
    places, sensors = sensors_of_rows(table, cells)

    def pieces(written: Callable[[Array, Array], Array]) -> Iterator[bytes]:
        changed = {name: each[kept] for name, each in cells.items()}
        for column in range(0, len(table.sources), len(sensors)):
            name = table.sources[column]
            changed[name] = written(flags[table.rows[kept], column + places[kept]], changed[name])
        frame = with_headings(table, pd.DataFrame(changed, kept, dtype=object, copy=False))
        if header and table.table.file.has_header:
            yield to_csv(frame[:0])
        size = max(_PIECE_CELLS // frame.shape[1], 1)
        for start in range(0, len(frame), size):
            yield to_csv(frame.iloc[start : start + size], header=False)

    return {
        "cleaned.csv": pieces(lambda own, texts: np.where(own == FAIL, "", texts)),
        "flags.csv": pieces(lambda own, texts: _FLAG_TEXTS[own]),
    }


def faults_table(faults: pd.DataFrame, series: Series) -> pd.DataFrame:
    """A detector's faults, without the digits that mean nothing. Midnight has its time of day if
    other steps do, since in a mark a date alone means the whole day."""
    ends = [faults["start"], faults["end"], pd.Series(series.step_labels(0, 2))]
    times = time_texts(pd.Index(pd.concat(ends)))[:-2]
    return faults.assign(
        start=times[: len(faults)],
        end=times[len(faults) :],
        size=[float(f"{size:.4g}") for size in faults["size"]],
        score=faults["score"].round(2),
    )
