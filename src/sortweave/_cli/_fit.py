"""`sortweave fit`: a classifier or a regressor, and the nodes that mattered."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

from sortweave._checks import check_choice, check_int
from sortweave._cli._inputs import input_samples
from sortweave._cli._runner import Command, Work
from sortweave._errors import UserValueError
from sortweave._reports import to_csv
from sortweave._tables import SampleOptions, SampleTable, read_like, read_sample_table
from sortweave._tasks import CLASSIFICATION
from sortweave.data import SPLITS, Samples, Windows
from sortweave.estimators import ReceptiveGraphClassifier, ReceptiveGraphRegressor
from sortweave.evaluation import Evaluation, unnamed_groups

_IMPORTANCE = "importance.csv"


@dataclass
class Fit(Command):
    files: ClassVar = {_IMPORTANCE: "Importance"}
    set_by_flags: ClassVar = ("channels", "validation_split")

    given: SampleOptions
    split: str | None = None
    folds: int | None = None
    test_share: float = 0.2
    test: Path | None = None
    test_labels: Path | None = None
    graph_control: bool = False

    def read(self, table: Path) -> Work:
        split = self.split or (
            "group" if self.given.group else "time" if self.given.time else "random"
        )
        self._check(split)
        given = replace(self.given, in_time_order=split == "time")
        found = read_sample_table(table, given)
        options: dict[str, Any] = {"split": split, "graph_control": self.graph_control}
        if self.test:
            tested = read_like(self.test, found, replace(given, labels=self.test_labels))
            found.notes.extend(tested.notes)
            options["test"] = (_samples(tested),)
        elif self.folds:
            options |= {"folds": self.folds, "refit": True}
        else:
            options["test_share"] = self.test_share
        kind = ReceptiveGraphClassifier if found.task == CLASSIFICATION else ReceptiveGraphRegressor
        return Work(
            estimator=kind(channels=found.columns.channels),
            X=_samples(found),
            options=options,
            nodes=found.nodes,
            columns=found.columns.model_dump(),
            notes=found.notes,
            cautions=_unnamed_groups(found, mixed=split == "random" and not self.test),
            of_trials=given.cuts,
        )

    def further_inputs(self) -> list[Path]:
        return list(filter(None, [self.given.labels, self.test, self.test_labels]))

    def _check(self, split: str) -> None:
        given = self.given
        check_choice("--task", given.task, ("auto", "classification", "regression"))
        check_choice("--split", split, SPLITS)
        for flag, value, least in [
            ("--folds", self.folds, 2),
            ("--window", given.window, 2),
            ("--stride", given.stride, 1),
        ]:
            if value is not None:
                check_int(flag, value, least)
        if not (given.targets or given.labels):
            raise UserValueError("Say what to predict, with --target COLUMN or --labels FILE.")
        if given.stride and not given.window:
            raise UserValueError("--stride needs --window; found none.")
        if given.resample and not given.cuts:
            raise UserValueError("--resample needs --window or --trial; found neither.")
        if given.time_format and not given.time:
            raise UserValueError("--time-format needs --time; found none.")
        if self.folds and self.test:
            raise UserValueError("Give --folds or --test; found both.")
        if self.test_labels and not self.test:
            raise UserValueError("--test-labels needs --test; found none.")
        if self.test and given.labels and not self.test_labels:
            raise UserValueError("--labels and --test need --test-labels.")
        if given.time and split != "time" and not given.cuts:
            raise UserValueError("--time splits by time; found another split too.")

    def tables(self, evaluation: Evaluation) -> dict[str, bytes]:
        return {_IMPORTANCE: to_csv(evaluation.importance)}

    def result(self) -> dict[str, Any]:
        return {"importance": _IMPORTANCE}


def _samples(found: SampleTable) -> Samples:
    columns, samples, windows = found.columns, found.samples, None
    if samples.cuts is not None and columns.cutting and columns.cutting.window:
        windows = Windows(samples.cuts.recordings, samples.cuts.starts, bool(columns.cutting.trial))
    return Samples(
        inputs=input_samples(columns, samples.x, samples.rows, found.table.file.path),
        y=samples.y,
        targets=columns.targets,
        groups=samples.groups,
        group_name=found.group or "group",
        windows=windows,
    )


def _unnamed_groups(found: SampleTable, *, mixed: bool) -> list[str]:
    if found.group:
        return []
    columns = found.columns
    marks = [*columns.targets, *(columns.cutting.names if columns.cutting else ())]
    others = found.table.frame.drop(columns=marks, errors="ignore")
    return unnamed_groups(others, columns.nodes, found.row_targets, mixed=mixed)
