"""The one course of a command that fits a model: read, evaluate, publish."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import Any

import sortweave
from sortweave._checks import check_choice, check_int
from sortweave._cli._exits import reporting_training
from sortweave._cli._flags import GraphFlags, ReadingFlags, RunFlags
from sortweave._cli._options import MODEL, say, show
from sortweave._estimator import resuming_from, write_estimator
from sortweave._files import write_atomically, write_json
from sortweave._notes import collected_notes, held_notes, notify
from sortweave._output import OutputFolder
from sortweave._ownership import RESULT, checksum
from sortweave._placement import cpu_by_default
from sortweave._tables import SampleTable, SeriesTable, table_files
from sortweave._verdict import Job, Request
from sortweave.checkpoints import digest
from sortweave.evaluation import Evaluation
from sortweave.training import FunctionCode

_REPORT = "report.html"
_RESULT_VERSION = 1


@dataclass(frozen=True)
class Work:
    """What a command read, and what it asks of its job."""

    table: SampleTable | SeriesTable
    kind: type  # of estimator
    arguments: dict[str, Any]  # of the estimator, which flags decide and --set may not change
    X: Any
    options: dict[str, Any]  # of `evaluate`


@dataclass(frozen=True)
class Runner:
    tables: Sequence[Path]  # files or folders
    flags: RunFlags
    edges: GraphFlags
    reading: ReadingFlags
    further_inputs: Sequence[Path | None] = ()

    def run(self, kind: type[Job], read: Callable[[], Work], **settings: Any) -> None:
        """Write the command's folder and print its result. Notes go to standard error.

        `settings` are the estimator's arguments that have a flag besides --set, or None.
        """
        out = self.flags.out or Path("runs", self._first_name.stem)
        folder = OutputFolder(out, [MODEL, RESULT, _REPORT, *kind.files])
        files = {**kind.files, MODEL: "Model", _REPORT: "Report"}
        with reporting_training():
            check_int("--seed", self.flags.seed, 0, 2**32 - 1)
            settings = {key: each for key, each in settings.items() if each is not None}
            settings |= self.flags.arguments()
            graph = self.edges.source(self.reading.options())
            folder.refuse_to_overwrite_inputs(self._inputs())
            folder.check_free(self.flags.overwrite)  # before the slow part, and under the lock
            with held_notes() as notes, cpu_by_default():  # so that a refusal stands alone
                work = read()
                estimator = self._estimator(work, settings)
                if graph:
                    estimator.graph = work.table.nodes.graph(graph, estimator.neighbors)
                else:
                    notify("With no --graph or --coordinates, the graph comes from the readings.")
                job = kind(estimator, Request(X=work.X, **work.options))
                job.check_files(work.table)
            for note in notes.values():
                notify(note)
            say(job.summary)
            with folder.drafting(_identity(work, job), self.flags.overwrite):
                evaluation = self._publish(job, work, folder, list(notes), list(files))
            paths = [f"{what}: {out / name}" for name, what in files.items()]
            show("\n".join([str(evaluation), *paths]))

    @property
    def _first_name(self) -> Path:
        return Path(first.name if (first := self.tables[0]).is_file() else first.resolve().name)

    def _inputs(self) -> list[Path]:
        graph = self.edges.source(self.reading.options())
        tables = [*self.tables, *table_files(self.tables)]
        return list(filter(None, [*tables, graph.path if graph else None, *self.further_inputs]))

    def _without_folders(self, note: str) -> str:
        """People share reports and results, so those name each input without its folder."""
        for path in sorted(self._inputs(), key=lambda path: -len(str(path))):
            if path.name:  # the current folder has none
                note = note.replace(str(path), path.name)
        return note

    def _estimator(self, work: Work, settings: dict[str, Any]) -> Any:
        flags = self.flags
        own = {"random_state": flags.seed, "device": flags.device, "verbose": not flags.quiet}
        fixed = {"graph": None, **own, **work.arguments}
        free = [key for key in work.kind().get_params() if key not in fixed]
        for key in settings:
            check_choice("Each key of --set", key, free)
        return work.kind(**fixed, **settings)

    def _publish(
        self, job: Job, work: Work, folder: OutputFolder, first_notes: list[str], files: list[str]
    ) -> Evaluation:
        with collected_notes() as notes, cpu_by_default(), resuming_from(folder.draft):
            findings = job.run()
        evaluation = Evaluation(
            findings.estimator,
            f"{findings.title}: {self._first_name}" + " and others" * (len(self.tables) > 1),
            findings.cautions,
            list(map(self._without_folders, dict.fromkeys([*first_notes, *notes]))),
            findings,
        )
        evaluation.write_html(folder.draft / _REPORT)
        model = evaluation.estimator.set_params(verbose=False)
        write_estimator(model, folder.draft / MODEL, work.table.columns.model_dump())
        for name, content in findings.files(work.table).items():
            write_atomically(folder.draft / name, content)
        result = evaluation.to_dict() | findings.files_record()
        result |= {
            "files": files,
            "sha256": {name: checksum(folder.draft / name) for name in files},
        }
        write_json(
            folder.draft / RESULT, _RESULT_VERSION, result | {"sortweave": sortweave.__version__}
        )
        folder.publish({})
        return evaluation


def _identity(work: Work, job: Job) -> str:
    """A digest of all that decides what is trained, so that only the same work resumes a draft."""

    def content(value: Any) -> Any:
        if is_dataclass(value):
            return content(vars(value))
        if isinstance(value, dict):
            return {key: content(each) for key, each in value.items()}
        return list(map(content, value)) if isinstance(value, tuple) else value

    settings = job.estimator.get_params() | {"verbose": None, "device": None}
    # An argument that is left out decides nothing, so a draft from before it existed still resumes.
    unset = [("quantities", None), ("limits", None), ("thresholds", None), ("missing", "auto")]
    settings = {key: each for key, each in settings.items() if (key, each) not in unset}
    if job.measures:
        settings["measures"] = job.measures
    return digest({}, FunctionCode([content(work.X), content(work.options), settings]).text)
