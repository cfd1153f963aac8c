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
from sortweave._wording import counted, listed, option, quoted

_GAP_A_ROW = 100  # steps: the more rows lie beyond a gap, the likelier it is to be real


class Added(NamedTuple):
    archive: Archive  # with what the reader has learned from the new rows
    record: Extended
    recent: Recent
    rows: int
    remarks: list[str]


def with_rows(stored: History, merge: Merged, *, allows_gap: bool) -> Added:
    old, archive = stored.found.series, merge.archive
    clock, settled = old.timeline.clock, stored.settled
    touched = np.unique(_ticks(merge.touched, clock, bool(archive.form.columns.resample)))
    if not allows_gap:
        _refuse_far_rows(touched, old)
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


def _refuse_far_rows(touched: Array, old: Series) -> None:
    """A wrong clock would make every later row a late one, and could not be taken back."""
    clock, first = old.timeline.clock, old.timeline.first
    last = first + old.timeline.size - 1
    for edge, beyond in ((last, touched[touched > last]), (first, touched[touched < first][::-1])):
        gaps, rows = np.abs(np.diff(beyond, prepend=edge)), np.arange(len(beyond), 0, -1)
        if (far := gaps > np.maximum(open_rows(clock), _GAP_A_ROW * rows)).any():
            raise UserValueError(
                f"Expected new rows near the others; found {clock.times(beyond[far])[0]}, which is "
                f"{clock.span(int(gaps[far][0]))} from them. Correct that time. If it is right, "
                f"give {option('allow_gap', True)}."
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
        f" Readings were added or replaced in {counted(late, 'earlier step')}." if late else ""
    )


def _absent(record: Extended) -> list[str]:
    """The sensors that have stopped with the new rows, which may be too few for a silence."""
    values, end = record.found.series.values, record.end
    if end == len(values):
        return []
    before, now = (~np.isnan(each).all((0, 1)) for each in (values[end - 1 : end], values[end:]))
    names = np.array(record.found.series.layout.sensors, object)[before & ~now]
    return [f"No new reading from {quoted(names)}."] if len(names) else []
