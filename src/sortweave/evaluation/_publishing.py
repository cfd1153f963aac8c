"""From a job to the folder of its command: the model, the tables, the report and the result."""

from collections.abc import Sequence
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any

from sortweave._estimator import resuming_from, write_estimator
from sortweave._notes import collected_notes
from sortweave._output import OutputFolder
from sortweave._ownership import MODEL, REPORT, RESULT
from sortweave._placement import cpu_by_default
from sortweave._verdict import Job
from sortweave.checkpoints import digest
from sortweave.evaluation._evaluation import Evaluation
from sortweave.training import FunctionCode


def first_name(tables: Sequence[Path]) -> Path:
    return Path(first.name if (first := tables[0]).is_file() else first.resolve().name)


class Publisher:
    def __init__(
        self,
        kind: type[Job],
        out: Path,
        tables: Sequence[Path],
        inputs: Sequence[Path],
        overwrite: bool,
    ) -> None:
        """The `tables` name the report. `inputs` are all the files that are read."""
        self.shown = {**kind.files, MODEL: "Model", REPORT: "Report"}
        self._files = [*self.shown, *kind.history_files]
        names = [MODEL, RESULT, REPORT, *kind.files, *kind.history_files]
        self._folder = OutputFolder(out, names, keeps_history=bool(kind.history_files))
        self._tables, self._inputs, self._overwrite = tables, inputs, overwrite

    def check_free(self) -> None:
        self._folder.refuse_to_overwrite_inputs(self._inputs)
        self._folder.check_free(self._overwrite)

    def publish(
        self, job: Job, table: Any, options: dict[str, Any], notes: Sequence[str]
    ) -> Evaluation:
        """Run the job, or resume it. `options` are those of its request, and `notes` those from
        reading the `table`."""
        with self._folder.drafting(_identity(job, options), self._overwrite):
            job.check_folder(self._folder.path)
            return self.run(job, table, notes)

    def run(self, job: Job, table: Any, notes: Sequence[str], title: str = "") -> Evaluation:
        """The same, in a folder that is locked and has a draft."""
        draft = self._folder.draft
        with collected_notes() as later, cpu_by_default(), resuming_from(draft):
            findings = job.run()
        evaluation = Evaluation(
            findings.estimator,
            title or self._title(findings.title),
            findings.cautions,
            list(map(self._without_folders, dict.fromkeys([*notes, *later]))),
            findings,
        )
        evaluation.write_html(draft / REPORT)
        model = evaluation.estimator.set_params(verbose=False)
        write_estimator(model, draft / MODEL, table.columns.model_dump())
        written = job.write_files(findings, evaluation, table, draft)
        self._folder.publish_result(evaluation.to_dict() | written, self._files)
        return evaluation

    def _title(self, job: str) -> str:
        if not self._tables:
            return job
        return f"{job}: {first_name(self._tables)}" + " and others" * (len(self._tables) > 1)

    def _without_folders(self, note: str) -> str:
        """People share reports and results, so those name each input without its folder."""
        for path in sorted(self._inputs, key=lambda path: -len(str(path))):
            if path.name:  # the current folder has none
                note = note.replace(str(path), path.name)
        return note


def _identity(job: Job, options: dict[str, Any]) -> str:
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
    settings |= {key: each for key, each in job.decided().items() if each}
    return digest({}, FunctionCode([content(job.request.X), content(options), settings]).text)
