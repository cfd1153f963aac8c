"""The one course of a command that fits a model: read, evaluate, publish."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import Any, ClassVar

import sortweave
from sortweave._checks import check_choice, check_int
from sortweave._cli._inputs import MODEL
from sortweave._cli._options import say
from sortweave._files import write_json
from sortweave._output import OutputFolder
from sortweave._tables import CoordinatesFile, GraphFile, TableNodes
from sortweave.checkpoints import digest
from sortweave.estimators import check_options, resuming_from, write_estimator
from sortweave.evaluation import Evaluation, describe, evaluate
from sortweave.training import FunctionCode

_RESULT, _REPORT = "result.json", "report.html"
_RESULT_VERSION = 1
# These belong to `sortweave train`, whose files must not mix with ours.
_TRAINING_FILES = ("run.json", "checkpoint.safetensors")
# Results from before they listed their own files.
_UNLISTED_FILES = {"forecast": ["forecast.csv"], "impute": ["filled.csv", "filled_cells.csv"]}
_SET_BY_FLAGS = ("graph", "random_state", "verbose", "device")


@dataclass(frozen=True)
class Flags:
    """What every such command is told."""

    table: Path
    graph: GraphFile | CoordinatesFile | None
    settings: Mapping[str, Any]
    seed: int
    device: str
    out: Path | None
    overwrite: bool
    quiet: bool


class Command(ABC):
    files: ClassVar[dict[str, str]]  # its own tables, and what the terminal calls them
    set_by_flags: ClassVar[tuple[str, ...]]  # further arguments that --set may not change

    @abstractmethod
    def read(self, table: Path) -> "Work": ...

    @abstractmethod
    def tables(self, evaluation: Evaluation) -> Mapping[str, bytes | Iterable[bytes]]:
        """The content of each of its files."""

    def further_inputs(self) -> list[Path]:
        return []

    def check(self, estimator: Any) -> None:  # noqa: B027
        """Refuse now what could not be written after the fit."""

    def result(self) -> dict[str, Any]:
        """Further keys of result.json, once the tables are made."""
        return {}


@dataclass(frozen=True)
class Work:
    """What a command read, ready for `evaluate`."""

    estimator: Any
    X: Any
    options: dict[str, Any]
    nodes: TableNodes
    columns: dict[str, Any]  # what the model remembers of the table
    notes: list[str]
    cautions: list[str]
    of_trials: bool = False


def run(command: Command, flags: Flags) -> str:
    """Write the command's folder, and return what to print. Notes go to standard error."""
    check_int("--seed", flags.seed, 0, 2**32 - 1)
    out = flags.out or Path("runs", flags.table.stem)
    files = {**command.files, MODEL: "Model", _REPORT: "Report"}
    folder = OutputFolder(out, [MODEL, _RESULT, _REPORT, *_TRAINING_FILES, *command.files])
    folder.check_spares(
        also=_unlisted_files(folder.old_result()),
        inputs=[
            flags.table,
            *([flags.graph.path] if flags.graph else []),
            *command.further_inputs(),
        ],
    )
    folder.check_free(flags.overwrite)  # before the slow part, and again under the lock
    work = command.read(flags.table)
    _configure(work, flags, command.set_by_flags)
    command.check(work.estimator)
    summary = describe(work.estimator, work.X, **work.options)
    for line in [*work.notes, summary]:
        say(line)
    with folder.drafting(_identity(work), flags.overwrite):
        with resuming_from(folder.draft):
            evaluation = evaluate(work.estimator, work.X, **work.options)
        tables = command.tables(evaluation)
        evaluation.title += f": {flags.table.name}"
        evaluation.notes[:0] = work.notes
        evaluation.cautions[:0] = work.cautions
        evaluation.write_html(folder.draft / _REPORT)
        model = evaluation.estimator.set_params(verbose=False)
        write_estimator(model, folder.draft / MODEL, work.columns)
        result = evaluation.to_dict() | command.result()
        result |= {"files": list(files), "sortweave": sortweave.__version__}
        write_json(folder.draft / _RESULT, _RESULT_VERSION, result)
        folder.publish(tables, obsolete=_unlisted_files(folder.old_result()))
    return "\n".join([str(evaluation), *(f"{what}: {out / name}" for name, what in files.items())])


def _configure(work: Work, flags: Flags, set_by_flags: tuple[str, ...]) -> None:
    estimator = work.estimator
    free = [key for key in estimator.get_params() if key not in (*_SET_BY_FLAGS, *set_by_flags)]
    for key in flags.settings:
        check_choice("Each key of --set", key, free)
    estimator.set_params(
        **flags.settings, random_state=flags.seed, device=flags.device, verbose=not flags.quiet
    )
    check_options(estimator, for_trials=work.of_trials)
    if flags.graph:
        estimator.graph = work.nodes.graph(flags.graph, estimator.neighbors)
    else:
        work.notes.append("With no --graph or --coordinates, the graph comes from the readings.")


def _identity(work: Work) -> str:
    """A digest of all that decides what is trained, so that only the same work resumes a draft."""

    def content(value: Any) -> Any:
        if is_dataclass(value):
            return content(vars(value))
        if isinstance(value, dict):
            return {key: content(each) for key, each in value.items()}
        return list(map(content, value)) if isinstance(value, tuple) else value

    settings = work.estimator.get_params() | {"verbose": None, "device": None}
    return digest({}, FunctionCode([content(work.X), content(work.options), settings]).text)


def _unlisted_files(result: dict[str, Any]) -> list[str]:
    if "files" in result or "answer" not in result:
        return []
    return ["importance.csv"] if "importance" in result else _UNLISTED_FILES.get(result["task"], [])
