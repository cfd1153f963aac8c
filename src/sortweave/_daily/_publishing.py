"""A checked folder's readings for `impute`, and the one long table that it then writes."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from sortweave._arrays import Array
from sortweave._check import FAIL, MISSING, marked_flags
from sortweave._daily._folder import CLEANED, History, checked_folder, declared_in
from sortweave._daily._graded_tables import Recent
from sortweave._daily._record import on_frame
from sortweave._errors import UserValueError
from sortweave._files import atomic_file
from sortweave._impute import ImputeJob
from sortweave._io import Options
from sortweave._quantities import Declared, Key
from sortweave._tables import SeriesColumns, SeriesTable, rounded_like, without_cells
from sortweave._verdict import Request

READINGS = "readings.parquet"
_PIECE_CELLS = 2**20


class Graded(NamedTuple):
    """Both are laid out as the table's frame is."""

    raw: Array
    flags: Array
    keys: list[Key]


def read_checked(path: Path, given: SeriesColumns, options: Options) -> tuple[SeriesTable, Graded]:
    """The folder's table without what fails. Of the `given` flags, only quantities and limits may
    differ from those that it was checked with."""
    with checked_folder(path).locked(wait=True):
        history = History.open(path)
    _refuse_other_flags(path, history, given, options)
    series, flags = history.found.series, marked_flags(history.found, history.marks)
    table, own, _ = Recent.read(history.archive, history.known, series.timeline.clock, None)
    raw = on_frame(series, series.values.reshape(len(flags), -1), own)
    graded = Graded(raw, on_frame(series, flags, own), own.given.keys)
    table = without_cells(table, graded.flags >= FAIL)
    checked = declared_in(history.archive.form)
    resampled = series.layout.by_column(series.quantities) if table.columns.resample else {}
    kinds = {name: each.kind for name, each in resampled.items()}
    kinds |= {**(checked.quantities or {}), **given.quantities}
    limits = {**(checked.limits or {}), **given.limits}
    Declared(kinds, limits, checked.heading).attach_to(table.frame)
    return table, graded


def _refuse_other_flags(
    path: Path, history: History, given: SeriesColumns, options: Options
) -> None:
    form = history.archive.form
    asked = given.model_dump(exclude_defaults=True, exclude={"quantities", "limits"})
    stored = form.columns.model_dump() | {"sensor": ",".join(form.columns.keys)} | form.options
    asked |= {key: each for key, each in vars(options).items() if each is not None}
    if other := [key for key, each in asked.items() if each != stored.get(key)]:
        raise UserValueError(
            f"A checked folder is read as `check` read it; found another {other[0]}. Leave that "
            f"out, or give the table {path / CLEANED} instead."
        )


def long_readings(
    frame: pd.DataFrame, graded: Graded, filled: Mapping[float, pd.DataFrame]
) -> Iterator[pd.DataFrame]:
    """A row for each time and column, in pieces. The `filled` quantiles have the frame's rows, and
    then any that were added."""
    index, width = filled[0.5].index, frame.shape[1]
    added = (0, len(index) - len(frame)), (0, 0)
    raw = np.pad(graded.raw, added, constant_values=np.nan)
    flags = np.pad(graded.flags, added, constant_values=MISSING)
    channels, sensors = (np.array(each, object) for each in zip(*graded.keys, strict=True))
    fills = {
        name: rounded_like(filled[level].to_numpy(), frame)
        for name, level in (("value", 0.5), ("lower", min(filled)), ("upper", max(filled)))
    }
    order, size = index.argsort(), max(_PIECE_CELLS // width, 1)
    for start in range(0, len(order), size):
        rows = order[start : start + size]
        is_filled = (flags[rows] >= FAIL) & ~np.isnan(fills["value"][rows])
        kept = np.where(flags[rows] >= FAIL, np.nan, raw[rows])
        yield pd.DataFrame(
            {
                "time": index[rows].repeat(width),
                "sensor": np.tile(sensors, len(rows)),
                "channel": np.tile(channels, len(rows)),
                "raw": raw[rows].ravel(),
                "value": np.where(is_filled, fills["value"][rows], kept).ravel(),
                "flag": flags[rows].ravel(),
                "filled": is_filled.ravel(),
                "lower": np.where(is_filled, fills["lower"][rows], np.nan).ravel(),
                "upper": np.where(is_filled, fills["upper"][rows], np.nan).ravel(),
            }
        )


class PublishingJob(ImputeJob):
    files: ClassVar = {**ImputeJob.files, READINGS: "Each reading, with its flag"}

    def __init__(self, estimator: Any, request: Request, *, graded: Graded) -> None:
        super().__init__(estimator, request)
        self._graded = graded

    def write_files(
        self, findings: Any, evaluation: Any, table: SeriesTable, draft: Path
    ) -> dict[str, Any]:
        frames = long_readings(table.frame, self._graded, findings.filled)
        pieces = (pa.Table.from_pandas(each, preserve_index=False) for each in frames)
        first = next(pieces)
        with (
            atomic_file(draft / READINGS) as file,
            parquet.ParquetWriter(file, first.schema) as out,
        ):
            out.write_table(first)
            for piece in pieces:
                out.write_table(piece)
        return super().write_files(findings, evaluation, table, draft)
