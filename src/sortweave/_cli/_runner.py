"""The one course of a command that fits a model: read, evaluate, publish."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sortweave._checks import check_choice, check_int
from sortweave._cli._exits import reporting_training
from sortweave._cli._flags import GraphFlags, ReadingFlags, RunFlags
from sortweave._cli._options import say, show
from sortweave._notes import held_notes, notify
from sortweave._placement import cpu_by_default
from sortweave._tables import SampleTable, SeriesTable, table_files
from sortweave._verdict import Job, Request
from sortweave.evaluation import Publisher, first_name


@dataclass(frozen=True)
class Work:
    """What a command read, and what it asks of its job."""

    table: SampleTable | SeriesTable
    kind: type  # of estimator
    arguments: dict[str, Any]  # of the estimator, which flags decide and --set may not change
    X: Any
    options: dict[str, Any]  # of `evaluate`
    further: dict[str, Any] = field(default_factory=dict)  # arguments of the job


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
        out = self.flags.out or Path("runs", first_name(self.tables).stem)
        with reporting_training():
            check_int("--seed", self.flags.seed, 0, 2**32 - 1)
            settings = {key: each for key, each in settings.items() if each is not None}
            settings |= self.flags.arguments()
            graph = self.edges.source(self.reading.options())
            publisher = Publisher(kind, out, self.tables, self._inputs(), self.flags.overwrite)
            publisher.check_free()  # before the slow part, and again under the lock
            with held_notes() as notes, cpu_by_default():  # so that a refusal stands alone
                work = read()
                estimator = self._estimator(work, settings)
                if graph:
                    estimator.graph = work.table.nodes.graph(graph, estimator.neighbors)
                else:
                    notify("With no --graph or --coordinates, the graph comes from the readings.")
                job = kind(estimator, Request(X=work.X, **work.options), **work.further)
                job.check_files(work.table)
            for note in notes.values():
                notify(note)
            say(job.summary)
            evaluation = publisher.publish(job, work.table, work.options, list(notes))
            paths = [f"{what}: {out / name}" for name, what in publisher.shown.items()]
            show("\n".join([str(evaluation), *paths]))

    def _inputs(self) -> list[Path]:
        graph = self.edges.source(self.reading.options())
        tables = [*self.tables, *table_files(self.tables)]
        return list(filter(None, [*tables, graph.path if graph else None, *self.further_inputs]))

    def _estimator(self, work: Work, settings: dict[str, Any]) -> Any:
        flags = self.flags
        own = {"random_state": flags.seed, "device": flags.device, "verbose": not flags.quiet}
        fixed = {"graph": None, **own, **work.arguments}
        free = [key for key in work.kind().get_params() if key not in fixed]
        for key in settings:
            check_choice("Each key of --set", key, free)
        return work.kind(**fixed, **settings)
