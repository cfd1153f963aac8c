"""From an archive with new rows to a record with their readings."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from sortweave._arrays import Array
from sortweave._daily._archive import Archive
from sortweave._daily._folder import History
from sortweave._daily._graded_tables import Recent
from sortweave._daily._grading import open_rows
from sortweave._daily._merging import Merged
from sortweave._daily._record import Extended, extended, with_keys
from sortweave._errors import UserValueError
from sortweave._notes import held_notes
from sortweave._series import Series
from sortweave._tables import series_table
from sortweave._time import Clock
from sortweave._wording import counted, listed, quoted

_MOST_STRAYS = 2


class Added(NamedTuple):
    archive: Archive  # with what the reader has learned from the new rows
    record: Extended
    recent: Recent
    rows: int
    remarks: list[str]


def with_rows(stored: History, merge: Merged) -> Added:
    old, archive = stored.found.series, merge.archive
    clock, settled = old.timeline.clock, stored.settled
    touched = np.unique(_ticks(merge.touched, clock, bool(archive.form.columns.resample)))
    _refuse_strays(touched, old)
    tick = settled.tick if settled and (touched >= settled.tick).all() else None
    recent = Recent.read(archive, stored.known, clock, tick)
    if (
        recent.table.columns.resample
        and with_keys(old.layout, recent.series.layout.keys) != old.layout
    ):
        recent = Recent.read(
            _with_ways_to_resample(archive, recent, old), stored.known, clock, tick
        )
    record = extended(stored.found, recent.series, touched)
    columns = recent.table.columns
    remarks = [_what_was_added(merge, record, old), *_absent(record)]
    if codes := _codes(columns.codes) - _codes(archive.form.columns.codes):
        remarks.append(f"Took {listed([f'{each:.10g}' for each in sorted(codes)])} for missing.")
    return Added(archive.with_columns(columns), record, recent, merge.added, remarks)


def _ticks(times: pd.Index, clock: Clock, resamples: bool) -> Array:
    """A row that is resampled belongs to the step that began before it."""
    ticks = clock.ticks(times)
    return ticks - (clock.times(ticks) > times) if resamples else ticks


def _refuse_strays(touched: Array, old: Series) -> None:
    """A mistyped year would make every later row a late one, and could not be taken back."""
    clock, first = old.timeline.clock, old.timeline.first
    ticks = np.unique([*touched, first, first + old.timeline.size - 1])
    inside = (ticks[1:] > first) & (ticks[:-1] < first + old.timeline.size - 1)
    for place in np.flatnonzero((np.diff(ticks) > open_rows(clock)) & ~inside):
        is_early = ticks[place] < first
        strays = ticks[: place + 1] if is_early else ticks[place + 1 :]
        if len(strays) <= _MOST_STRAYS and len(touched) > len(strays):
            raise UserValueError(
                f"Expected new rows near the others; found one at {clock.times(strays)[0]}, "
                f"{clock.span(int(np.diff(ticks)[place]))} away. Correct that time, or give that "
                "row in a file of its own."
            )


def _with_ways_to_resample(archive: Archive, recent: Recent, old: Series) -> Archive:
    """A new gauge's rain must be summed, as the others' is."""
    columns, raw = archive.form.columns, recent.table.raw
    with held_notes():
        found = series_table(replace(raw, columns=columns.model_copy(deep=True))).columns
    known = set(old.layout.column_names)
    further = {name: each for name, each in found.resampled_as.items() if name not in known}
    return archive.with_columns(
        columns.model_copy(update={"resampled_as": further | columns.resampled_as})
    )


def _codes(codes: dict[str, list[float]] | None) -> set[float]:
    return {code for own in (codes or {}).values() for code in own}


def _what_was_added(merge: Merged, record: Extended, old: Series) -> str:
    last = old.timeline.times(old.timeline.size - 1)[0]
    late = int((record.changed < record.end - bool(merge.archive.form.columns.resample)).sum())
    text = f"Added {counted(merge.added, 'row')}"
    if (merge.touched > last).any():
        text += f", up to {merge.touched.max()}"
    return f"{text}." + (
        f" Readings came late for {counted(late, 'earlier step')}." if late else ""
    )


def _absent(record: Extended) -> list[str]:
    """The sensors that have no reading in the new rows, which may be too few for a silence."""
    series = record.found.series
    if not len(latest := series.values[record.end :]):
        return []
    names = np.array(series.layout.sensors, object)[np.isnan(latest).all((0, 1))]
    return [f"No new reading from {quoted(names)}."] if len(names) else []
