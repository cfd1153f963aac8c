"""cleaned.csv and flags.csv. An update writes their latest rows again, and copies the others."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from sortweave._arrays import Array
from sortweave._check import graded_tables, without_failures
from sortweave._daily._archive import Archive
from sortweave._daily._folder import CLEANED, FLAGS, Settled
from sortweave._daily._grading import open_rows
from sortweave._daily._record import on_frame
from sortweave._files import write_atomically
from sortweave._notes import held_notes
from sortweave._series import Series, UserTable
from sortweave._tables import Fitted, SeriesTable, series_table
from sortweave._time import Clock

_MARGIN = 2  # steps, so that a row's neighbours are read with it
_BLOCK_BYTES = 2**22


class Recent(NamedTuple):
    """An archive's rows from some tick on, as the reader gives them."""

    table: SeriesTable
    series: Series
    tick: int | None  # None for all

    @classmethod
    def read(cls, archive: Archive, known: Fitted, clock: Clock, tick: int | None) -> Self:
        if tick is not None:
            start = clock.times(np.array([tick - _MARGIN]))[0]
            archive = archive.take(np.flatnonzero(archive.times >= start))
        with held_notes():  # they would come again each day
            table = series_table(archive.raw(), known, without_failures)
            series = Series.of(UserTable.of(table.frame), clock=clock)
        if tick is not None:
            series = series.take(np.flatnonzero(_ticks(series) >= tick))
        return cls(table, series, tick)

    @property
    def rows(self) -> Array:
        """Where the series' rows are in the table's frame."""
        return self.table.frame.index.get_indexer(self.series.given.index)

    def has_headings_of(self, file: Path) -> bool:
        flags, none = np.zeros(self.table.frame.shape, int), np.zeros(len(self.table.frame), bool)
        header = b"".join(graded_tables(self.table, flags, none)[CLEANED])
        with file.open("rb") as content:
            return content.read(len(header)) == header


def write_graded_tables(
    draft: Path, record: Series, flags: Array, recent: Recent, earlier: tuple[Path, Settled] | None
) -> Settled | None:
    """`earlier` is the folder whose files have the rows before the recent ones."""
    table, timeline = recent.table, record.timeline
    own, ticks = np.zeros(table.frame.shape, flags.dtype), np.full(len(table.frame), -np.inf)
    own[recent.rows], ticks[recent.rows] = (
        on_frame(record, flags, recent.series),
        _ticks(recent.series),
    )
    tick = timeline.first + timeline.size - open_rows(timeline.clock)
    tick = tick if recent.tick is None else max(tick, recent.tick)
    in_order = bool(table.columns.resample) or table.raw.rows.readings.index.is_monotonic_increasing
    is_open = (ticks >= tick) & in_order
    settling = graded_tables(table, own, np.isfinite(ticks) & ~is_open, header=not earlier)
    latest, sizes = graded_tables(table, own, is_open, header=False), {}

    def pieces(name: str) -> Iterator[bytes]:
        sizes[name] = 0
        copied = _start_of(earlier[0] / name, earlier[1].sizes[name]) if earlier else ()
        for part in (copied, settling[name]):
            for piece in part:
                sizes[name] += len(piece)
                yield piece
        yield from latest[name]

    for name in (CLEANED, FLAGS):
        write_atomically(draft / name, pieces(name))
    return Settled(int(tick), sizes) if in_order else None


def _ticks(series: Series) -> Array:
    return series.timeline.first + series.timeline.steps


def _start_of(file: Path, size: int) -> Iterator[bytes]:
    with file.open("rb") as content:
        for start in range(0, size, _BLOCK_BYTES):
            yield content.read(min(_BLOCK_BYTES, size - start))
