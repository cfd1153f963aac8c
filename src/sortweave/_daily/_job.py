"""`check` as a command runs it: with marks, and into a folder that `update` can extend."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from sklearn.base import clone

from sortweave._check import (
    CheckFindings,
    CheckJob,
    Faults,
    Inspection,
    Mark,
    ReceptiveGraphDetector,
    with_marks,
    without_failures,
    without_faulty,
)
from sortweave._daily._archive import Archive
from sortweave._daily._folder import (
    CLEANED,
    FAULTS,
    FILES,
    FLAGS,
    History,
    LastFit,
    declared_in,
)
from sortweave._daily._graded_tables import Recent
from sortweave._daily._marks_file import accumulated, read_marks
from sortweave._daily._merging import holds_all_of
from sortweave._daily._newcomers import Newcomers
from sortweave._daily._tracking import Tracker
from sortweave._daily._writing import write_history
from sortweave._io import Options, TableFile
from sortweave._notes import held_notes, notify
from sortweave._output import ONLY_HERE, would_lose
from sortweave._ownership import MODEL, REPORT, RESULT, stored_result
from sortweave._reports import pack_section
from sortweave._series import Series
from sortweave._tables import SeriesTable, series_table
from sortweave._verdict import Request
from sortweave.evaluation import Evaluation, Publisher, closing_sections
from sortweave.graphs import Graph


class FolderJob(CheckJob):
    files: ClassVar = {
        FAULTS: "Faults",
        FLAGS: "Each reading's flag",
        CLEANED: "The table without the readings that fail",
    }
    history_files = tuple(
        n for n in FILES if n not in (RESULT, MODEL, REPORT, FAULTS, FLAGS, CLEANED)
    )
    # What `run` leaves: the model's own grades, the marked faults, and the earlier ids.
    _found: Inspection
    faults: Faults
    before: Tracker

    def __init__(
        self,
        estimator: Any,
        request: Request,
        *,
        table: SeriesTable,
        options: Options,
        marks: Sequence[Path | TableFile],
        earlier: History | None = None,
    ) -> None:
        """With an `earlier` history, the table has its rows, and its marks and ids go on."""
        self._table, self._options, self._mark_files, self._earlier = table, options, marks, earlier
        self._marks: list[Mark] = earlier.marks if earlier else []
        self.tracker = Tracker.empty()
        super().__init__(estimator, request)

    def _read(self, table: Any) -> tuple[Series, Series]:
        whole, _ = super()._read(table)
        for file in self._mark_files:
            marks = read_marks(file, whole, self._table.columns.day_first)
            self._marks = accumulated(self._marks, marks)
        if (sound := without_faulty(whole, self._marks)) is not whole:
            sound = self.estimator._with_quantities(sound)
        return replace(whole, quantities=sound.quantities) if self._marks else whole, sound

    def decided(self) -> dict[str, Any]:
        return super().decided() | {"marks": list(map(list, self._marks))}

    def check_folder(self, path: Path) -> None:
        if not stored_result(path).get(ONLY_HERE):
            return
        old, lost = History.open(path), []
        if old.updated and not holds_all_of(self._archive(), old.archive):
            lost.append("rows")
        if not set(old.marks) <= set(self._marks):
            lost.append("marks")
        if lost:
            raise would_lose(path, lost)

    def _archive(self) -> Archive:
        if not self._earlier:
            return Archive.of(self._table.raw, self._options)
        return self._earlier.archive.with_columns(self._table.columns)

    def _checked(self, model: ReceptiveGraphDetector) -> tuple[Inspection, Faults]:
        self._found, timeline = model._inspect(self._whole), self._whole.timeline
        if earlier := self._earlier:
            clocks = earlier.found.series.timeline.clock, timeline.clock
            self.tracker = earlier.tracker.on_clock(*clocks)
        final, faults = with_marks(self._found, self._marks)
        self.before = self.tracker
        self.faults, self.tracker = self.tracker.follow(faults, timeline)
        return final, self.faults

    def write_files(
        self, findings: CheckFindings, evaluation: Evaluation, table: SeriesTable, draft: Path
    ) -> dict[str, Any]:
        archive, timeline = self._archive(), self._whole.timeline
        sections = [*findings.fit_sections, *closing_sections(evaluation)]
        history = History(
            archive=archive,
            found=self._found,
            model=findings.estimator,
            newcomers=Newcomers(findings.estimator, declared_in(archive.form)),
            marks=self._marks,
            tracker=self.tracker,
            last_fit=LastFit(
                timeline.first + timeline.size, evaluation.title, list(map(pack_section, sections))
            ),
            updated=bool(self._earlier and self._earlier.updated),
        )
        recent = Recent(table, self._whole, None)
        write_history(
            draft, history, findings.inspection.flags, self.faults, recent=recent, earlier=None
        )
        return {ONLY_HERE: history.only_here}


def refitted(path: Path, history: History) -> FolderJob:
    """Fit on all the rows, and publish the folder's draft. The caller holds the lock."""
    with held_notes() as notes:
        table = series_table(history.archive.raw(), screen=without_failures)
        detector = clone(history.model).set_params(graph=_with_all(history.model.graph, table))
        request = Request(X=table.frame, refit=True)
        job = FolderJob(
            detector, request, table=table, options=Options(), marks=[], earlier=history
        )
    for note in notes.values():
        notify(note)
    publisher = Publisher(FolderJob, path, [], [], overwrite=True)
    publisher.run(job, table, list(notes), history.last_fit.title)
    return job


def _with_all(graph: Graph | None, table: SeriesTable) -> Graph | None:
    """A given graph, in which the new sensors have no edges."""
    sensors = table.nodes.signals
    if graph is None or graph.num_nodes == len(sensors):
        return graph
    names = graph.names and list(dict.fromkeys([*graph.names, *sensors]))
    return Graph(graph.edge_index, len(names or sensors), names=names)
