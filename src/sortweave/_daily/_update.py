"""The daily job: add rows and marks to a checked folder, and say what has changed."""

import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from sortweave._arrays import Array
from sortweave._check import MISSING, Faults, Inspection, check_size, marked_flags, with_marks
from sortweave._daily._adding import Added, with_rows
from sortweave._daily._changes import Changes, cleared, sorted_out
from sortweave._daily._folder import (
    CLEANED,
    CONFLICTS,
    FILES,
    FLAGS,
    History,
    Settled,
    checked_folder,
)
from sortweave._daily._graded_tables import Recent
from sortweave._daily._grading import regraded
from sortweave._daily._marks_file import accumulated, read_marks
from sortweave._daily._merging import CONFLICT_COLUMNS
from sortweave._daily._new_rows import NewRows
from sortweave._daily._staleness import staleness
from sortweave._daily._tracking import Tracker
from sortweave._daily._writing import with_conflicts, write_history, write_report
from sortweave._files import write_atomically
from sortweave._io import TableFile
from sortweave._output import ONLY_HERE, OutputFolder
from sortweave._ownership import MODEL, RESULT, files_of, stored_result
from sortweave._placement import cpu_by_default
from sortweave._wording import counted, option, quoted


@cpu_by_default()
def update_folder(
    path: Path, rows: NewRows | None, marks: Sequence[Path | TableFile], *, refit: bool
) -> Changes:
    """Another update of the same folder is waited for."""
    with (folder := checked_folder(path)).locked(wait=True):
        update = _Update(folder, History.open(path))
        folder.check_free(overwrite=True)
        if rows:
            update.add_rows(rows)
        update.add_marks(marks)
        with folder.dropping_failed_draft():
            return update.refit() if refit else update.finish()


class _Update:
    def __init__(self, folder: OutputFolder, stored: History) -> None:
        self._folder, self._stored, self._history = folder, stored, stored
        self._added: Added | None = None
        self._conflicts = pd.DataFrame(columns=CONFLICT_COLUMNS)
        self._remarks: list[str] = []

    def add_rows(self, rows: NewRows) -> None:
        clock = self._stored.found.series.timeline.clock
        merge = rows.merged_into(self._stored.archive, self._stored.known, clock)
        self._conflicts = merge.conflicts
        if len(merge.touched) or merge.archive.names != self._stored.archive.names:
            self._added = added = with_rows(self._stored, merge, allows_gap=rows.allows_gap)
            check_size(added.record.found.series)
            self._history = replace(
                self._stored, archive=added.archive, found=added.record.found, updated=True
            )
            self._remarks += added.remarks
        elif not len(merge.conflicts):
            self._remarks.append("These rows were all there already.")
        if count := len(merge.conflicts):
            kept = "The new ones were taken" if rows.replaces else "The stored ones stay"
            remedy = "" if rows.replaces else f" To take the new, give {option('replace', True)}."
            self._remarks.append(
                f"Found {counted(count, 'value')} unlike the stored. {kept}, and {CONFLICTS} has "
                f"both.{remedy}"
            )

    def add_marks(self, files: Sequence[Path | TableFile]) -> None:
        history = self._history
        series, day_first = history.found.series, history.archive.form.columns.day_first
        given = [mark for file in files for mark in read_marks(file, series, day_first)]
        if (marks := accumulated(history.marks, given)) != history.marks:
            self._remarks.append(f"Took in {counted(len(given), 'mark')}.")
        self._history = replace(history, marks=marks)

    def refit(self) -> Changes:
        from sortweave._daily._job import refitted

        self._new_draft()
        job = refitted(self._folder.path, self._history)
        self._remarks.append("Fitted the model again, and graded all the rows anew.")
        return self._changes(job.faults, job.before, job.tracker, None)

    def finish(self) -> Changes:
        if self._added:
            self._grade(self._added)
        history, model = self._history, self._history.model
        final, faults = with_marks(history.found, history.marks)
        faults, tracker = history.tracker.follow(faults, final.series.timeline)
        stale = staleness(final, model.preprocessor_.layout, history.last_fit.end, model.season_)
        if self._has_news():
            self._write(replace(history, tracker=tracker), final, faults, stale)
        return self._changes(faults, history.tracker, tracker, stale)

    def _grade(self, added: Added) -> None:
        history, series = self._history, added.record.found.series
        newcomers = history.newcomers.grown(series, history.marks)
        found = regraded(added.record, history.model, newcomers)
        self._history = replace(history, newcomers=newcomers, found=found)
        if names := [name for name in newcomers.names if name not in history.newcomers.names]:
            self._remarks.append(f"From now on, the neighbours' test checks {quoted(names)} too.")
        if names := series.layout.names(newcomers.young(series).reshape(series.places.shape)):
            self._remarks.append(
                f"New to the model: {quoted(names)}. Only the plain tests apply, until there are "
                f"{newcomers.rows_needed:,} readings."
            )

    def _has_news(self) -> bool:
        """Or whether a file has been deleted, which is then written again."""
        path = self._folder.path
        listed = with_conflicts(path / CONFLICTS, self._conflicts[:0])
        return (
            self._added is not None
            or self._history.marks != self._stored.marks
            or with_conflicts(path / CONFLICTS, self._conflicts) != listed
            or not all((path / name).exists() for name in files_of(stored_result(path)))
        )

    def _new_draft(self) -> None:
        self._folder.new_draft()
        if conflicts := with_conflicts(self._folder.path / CONFLICTS, self._conflicts):
            write_atomically(self._folder.draft / CONFLICTS, conflicts)

    def _write(
        self, history: History, final: Inspection, faults: Faults, stale: str | None
    ) -> None:
        path, draft = self._folder.path, self._folder.draft
        self._new_draft()
        shutil.copyfile(path / MODEL, draft / MODEL)
        cautions = [stale] if stale else []
        if (draft / CONFLICTS).exists():
            cautions.append(f"Some values came twice, and differed. {CONFLICTS} lists them.")
        recent, earlier = self._rows_to_write(final)
        with ThreadPoolExecutor() as pool:  # a long record's files mostly wait for the disk
            written = pool.submit(
                write_history, draft, history, final.flags, faults, recent=recent, earlier=earlier
            )
            counts = write_report(draft, history, final, faults, cautions)
            written.result()
        result = stored_result(path) | counts | {ONLY_HERE: history.only_here}
        self._folder.publish_result(result, [name for name in FILES if name != RESULT])

    def _rows_to_write(self, final: Inspection) -> tuple[Recent, tuple[Path, Settled] | None]:
        """Only the latest, if the earlier ones stand in the folder's tables as they should."""
        history, path, settled = self._history, self._folder.path, self._stored.settled
        recent = self._added.recent if self._added else None
        clock = final.series.timeline.clock
        if settled and (not recent or recent.tick is not None) and self._has_kept(settled, final):
            recent = recent or Recent.read(history.archive, history.known, clock, settled.tick)
            if recent.has_headings_of(path / CLEANED):
                return recent, (path, settled)
        if not recent or recent.tick is not None:
            recent = Recent.read(history.archive, history.known, clock, None)
        return recent, None

    def _has_kept(self, settled: Settled, final: Inspection) -> bool:
        """Whether the tables are there, and no flag of their settled rows has changed."""
        stored = self._stored
        rows = max(settled.tick - final.series.timeline.first, 0)
        return (
            all((self._folder.path / name).exists() for name in (CLEANED, FLAGS))
            and self._history.archive.names == stored.archive.names
            and np.array_equal(
                _with_readings(marked_flags(stored.found, stored.marks)[:rows]),
                _with_readings(final.flags[:rows]),
            )
        )

    def _changes(self, faults: Faults, before: Tracker, now: Tracker, stale: str | None) -> Changes:
        return Changes(
            rows=self._added.rows if self._added else 0,
            **sorted_out(faults.table, before, now),
            conflicts=self._conflicts,
            stale=bool(stale),
            last_time=self._history.archive.times.max(),
            remarks=[*self._remarks, *cleared(before, now), *filter(None, [stale])],
        )


def _with_readings(flags: Array) -> Array:
    """A long table's new sensor has no place in the earlier rows."""
    return flags[:, (flags != MISSING).any(0)]
