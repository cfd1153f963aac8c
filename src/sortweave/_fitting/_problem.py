"""From the user's files to samples, and the folds that they are tested in."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sortweave._fitting._channels import by_channel
from sortweave._fitting._columns import Columns, listed_columns, node_columns, step_columns
from sortweave._fitting._cutting import Cutting
from sortweave._fitting._folds import Fold, cross_validation, one_fold
from sortweave._fitting._leaks import alike_neighbors, unnamed_groups
from sortweave._fitting._node_graph import TableNodes
from sortweave._fitting._readings import read_readings
from sortweave._fitting._request import Request
from sortweave._fitting._samples import Samples, samples_of
from sortweave._fitting._targets import (
    check_classes,
    guess_task,
    read_labels,
    target_values,
    without_marks,
)
from sortweave._fitting._times import time_values
from sortweave._io import Table, open_table
from sortweave._tasks import CLASSIFICATION, REGRESSION
from sortweave._wording import counted, quoted
from sortweave.data import Ranges
from sortweave.estimators import Oddities
from sortweave.graphs import Array

_FEWEST_SAMPLES = 10
_IGNORE = " If that column is no signal, leave it out with --ignore."


@dataclass(frozen=True)
class Problem:
    request: Request
    samples: Samples
    tested: Samples  # the same, or those of the file to test on
    folds: list[Fold]
    columns: Columns
    nodes: TableNodes
    notes: list[str]
    cautions: list[str]

    @property
    def task(self) -> str:
        return CLASSIFICATION if self.samples.y.ndim == 1 else REGRESSION

    def splits(self) -> Iterator[tuple[Samples, Samples]]:
        """Each fold's training and test samples."""
        return ((self.samples[fold.train], self.tested[fold.test]) for fold in self.folds)


@dataclass(frozen=True)
class _Roles:
    """The columns that the options name, as the file spells them."""

    targets: list[str]
    ignored: list[str]
    group: str | None
    time: str | None
    trial: str | None

    @property
    def marking(self) -> list[str]:
        return [name for name in (self.group, self.time, self.trial) if name]


def read_problem(request: Request) -> Problem:
    table, roles = _read_table(request)
    notes, labels, targets = table.file.notes, table, roles.targets
    if request.labels:
        labels, targets = read_labels(request.labels, table, request.targets, request.reading)
    own_targets = targets if labels is table else []
    keys = [name for name in labels.file.names if labels is not table and labels.file.has_header]
    columns, clock = _columns(request, table, roles, targets, keys or own_targets)
    without_marks(labels, targets, request.missing, CLASSIFICATION)
    task = guess_task(labels, targets) if request.task == "auto" else request.task
    without_marks(labels, targets, request.missing, task)
    y, known = target_values(labels, targets, task)

    order = None
    if clock and (request.cuts or request.holding_out == "time"):
        order = None if request.cuts else time_values(table, clock).argsort(kind="stable")
        notes.append(f"Time goes by the column {clock!r}.")
    values = read_readings(table, columns.nodes, request.missing, _IGNORE, notes=notes)
    ranges = Ranges.of(values)
    notes += Oddities(ranges, columns.nodes).add(values, table.frame.index).of_wild_cells()
    tested = samples = samples_of(table, columns, values, (y, known), roles.group, order, notes)
    _check_count(samples, request.table, _FEWEST_SAMPLES)
    if missing := int(np.isnan(values).sum()):
        notes.append(f"Found {counted(missing, 'cell')} without a reading.")
    cautions = unnamed_groups(table, request, columns.nodes, y, own_targets)
    if request.test:
        tested, odd = _read_test(request, request.test, columns, task, ranges, notes)
        folds, cautions = [Fold(np.arange(len(samples)), np.arange(len(tested)))], cautions + odd
    elif request.folds:
        folds = cross_validation(samples, request, request.folds)
    else:
        folds = [one_fold(samples, request, request.test_fraction)]
    _check_folds(samples, tested, folds, targets[0], notes)

    own = {*columns.nodes, *roles.ignored, *own_targets}
    possible = [] if columns.channels > 1 or columns.sensors else table.file.names
    possible = [name for name in possible if name in own]
    nodes = TableNodes(columns.node_names, table.file.has_header, notes, targets, possible)
    cautions += alike_neighbors(samples, request)
    return Problem(request, samples, tested, folds, columns, nodes, notes, cautions)


def _read_table(request: Request) -> tuple[Table, _Roles]:
    given = [() if request.labels else request.targets, request.ignored]
    marking = [request.group, request.time, request.trial]
    file = open_table(
        request.table, request.reading, [*given[0], *given[1], *filter(None, marking)]
    )
    targets, ignored = (listed_columns(file, names) for names in given)
    ignored += [later for name in ignored for later in file.repeated.get(name, ())]
    found = [listed_columns(file, [name]) if name else [] for name in marking]
    for option, names in zip(("--group", "--time", "--trial"), found, strict=True):
        if request.cuts and len(names) > 1:
            raise ValueError(f"{option} takes one column; found {quoted(names)}. Choose one.")
        ignored += names[1:]
    roles = _Roles(targets, ignored, *(next(iter(names), None) for names in found))
    file.check_distinct([*targets, *roles.marking])
    return file.whole([*targets, *roles.marking]), roles


def _columns(
    request: Request, table: Table, roles: _Roles, targets: list[str], others: list[str]
) -> tuple[Columns, str | None]:
    """Also the column that tells the time, if any does."""
    file, taken = table.file, [*roles.ignored, *roles.marking, *others]
    if steps := step_columns(table, taken) if request.cuts else []:
        file.notes.append(f"Left out {quoted(steps)}: the steps of time.")
    nodes, dates = node_columns(table, [*taken, *steps])
    clock = roles.time or next(iter([*steps, *dates]), None)
    if file.channels > 1 and (roles.ignored or request.channels):
        option = "--ignore" if roles.ignored else "--channels"
        raise ValueError(f"{option} is for tables; found an array with channels. Slice it first.")
    nodes, sensors = by_channel(nodes, request.channels) if request.channels else (nodes, [])
    cutting = Cutting(
        window=request.window,
        stride=request.stride,
        trial=roles.trial,
        group=roles.group,
        clock=clock,
    )
    columns = Columns(
        nodes=nodes,
        targets=targets,
        channels=len(request.channels) or file.channels,
        width_without_header=None if file.has_header else len(file.names),
        sensors=sensors,
        missing=list(request.missing),
        cutting=cutting if request.cuts else None,
    )
    return columns, clock


def _check_count(samples: Samples, path: Path, fewest: int) -> None:
    if len(samples) < fewest:
        remedy = " Use a shorter --window or --stride." * (samples.noun == "window")
        raise ValueError(
            f"Expected at least {counted(fewest, samples.noun)} with a target in {path}; found "
            f"{len(samples)}.{remedy}"
        )


def _check_folds(
    samples: Samples, tested: Samples, folds: list[Fold], target: str, notes: list[str]
) -> None:
    if (fewest := min(len(fold.train) for fold in folds)) < 2:
        apart = " that overlap no test window" * (samples.noun == "window")
        raise ValueError(
            f"Training needs at least 2 {samples.noun}s{apart}; found {fewest}. Hold out less, or "
            f"use {'a shorter --window' if apart else 'more data'}."
        )
    if samples.y.ndim > 1:
        return
    for number, fold in enumerate(folds):
        check_classes(samples.y[fold.train], target, [] if number else notes)
    unseen = {label for f in folds for label in set(tested.y[f.test]) - set(samples.y[f.train])}
    if unseen:
        notes.append(
            f"No training {samples.noun} has the label {quoted(sorted(unseen))}"
            f"{' in some fold' * (len(folds) > 1)}, so every model gets it wrong."
        )
    if untested := set(samples.y).difference(*(tested.y[fold.test] for fold in folds)):
        notes.append(f"No test {samples.noun} has the label {quoted(sorted(untested))}.")


def _read_test(
    request: Request, path: Path, columns: Columns, task: str, ranges: Ranges, notes: list[str]
) -> tuple[Samples, list[str]]:
    """Also any caution about its readings."""
    file = open_table(path, request.reading, [*columns.names, *columns.targets])
    targets = [] if request.test_labels else file.find(columns.targets)
    group, columns = file.find_if_there(request.group), columns.cut_as_in(file)
    marking = [*filter(None, [group]), *(columns.cutting.names if columns.cutting else ())]
    labels = table = file.whole([*targets, *marking])
    if request.test_labels:
        labels, targets = read_labels(request.test_labels, table, request.targets, request.reading)
    without_marks(labels, targets, request.missing, task)
    nodes = columns.find_in(file)
    values: Array = read_readings(table, nodes, request.missing)
    odd = Oddities(ranges, nodes).add(values, table.frame.index)
    given = target_values(labels, targets, task)
    samples = samples_of(table, columns, values, given, group, None, file.notes)
    _check_count(samples, path, 1)
    notes += [*file.notes, *odd.of_wild_cells(f"{path}, row")]
    return samples, odd.of_range(f"The readings of {path}")
