"""From the user's files to training and test rows."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from sortweave._fitting._columns import Columns, listed_columns, node_columns
from sortweave._fitting._node_graph import TableNodes
from sortweave._fitting._request import Request
from sortweave._fitting._targets import (
    check_classes,
    guess_task,
    read_labels,
    target_values,
)
from sortweave._fitting._times import time_order
from sortweave._io import Table, open_table
from sortweave._tasks import CLASSIFICATION
from sortweave._wording import counted, quoted
from sortweave.data import Dataset, Split, hold_out
from sortweave.graphs import Array

_FEWEST_ROWS = 10
_IGNORE = " If that column is no signal, leave it out with --ignore."


@dataclass(frozen=True)
class Problem:
    """A data set, and where in the user's files it came from. Gaps in its samples are NaN."""

    data: Dataset
    columns: Columns
    nodes: TableNodes
    held_out: str
    notes: list[str]

    def arrays(self, split: Split) -> tuple[Array, Array]:
        """As scikit-learn takes them: a column for each value, and the labels themselves."""
        x, y = split.x.flatten(1).numpy(), split.y.numpy()
        return x, np.array(self.data.labels, dtype=object)[y] if self.data.labels else y


def read_problem(request: Request) -> Problem:
    table, targets, ignored, extras = _read_table(request)
    notes = table.file.notes
    labels = table
    if request.labels:
        labels, targets = read_labels(request.labels, table, request.targets, request.reading)
    keys = [name for name in labels.file.names if labels is not table and labels.file.has_header]
    nodes, dates = node_columns(table, [*ignored, *extras, *(keys or targets * (labels is table))])
    channels = table.file.channels
    if channels > 1 and ignored:
        raise ValueError("--ignore is for tables; found an array with channels. Slice it first.")
    width = None if table.file.has_header else len(table.file.names)
    columns = Columns(nodes=nodes, targets=targets, channels=channels, width_without_header=width)
    task = guess_task(labels, targets) if request.task == "auto" else request.task

    y, known = target_values(labels, targets, task)
    groups = _groups(table, extras[0]) if request.group else None
    order = np.arange(len(table))
    if request.holding_out == "time" and (clock := next(iter(extras or dates), None)):
        order = time_order(table, clock)
        notes.append(f"Time goes by the column {clock!r}.")
    kept = _labelled(order, known, request.table, notes, _FEWEST_ROWS)
    held, held_out = kept[:0], f"from {request.test}"
    if not request.test:
        kept, held, held_out = _split(kept, y, groups, request, task)
    order = np.concatenate([kept, held])  # so that the signals are copied once
    x = table.numbers(nodes, _IGNORE, order)
    (x, x_test), (y, y_test) = (np.split(each, [len(kept)]) for each in (x, y[order]))
    if request.test:
        x_test, y_test = _read_test(request, request.test, columns, task, notes)
    classes: list[str] = []
    if task == CLASSIFICATION:
        check_classes(y, targets[0], notes)
        if unseen := sorted(set(y_test) - set(y)):
            notes.append(
                f"No training row has the label {quoted(unseen)}, so every model gets it wrong."
            )
        classes = sorted({*y, *unseen})
        y, y_test = (pd.Index(classes).get_indexer(each) for each in (y, y_test))
    if missing := int(np.isnan(x).sum() + np.isnan(x_test).sum()):
        notes.append(f"Filled {counted(missing, 'missing cell')} with the training rows' means.")
    train, test = (
        Split(torch.from_numpy(signals).unflatten(1, (channels, -1)), torch.from_numpy(truth))
        for signals, truth in [(x, y), (x_test, y_test)]
    )
    groups = None if groups is None else groups[kept]
    data = Dataset(
        train=train, test=test, labels=tuple(classes), split=request.holding_out, groups=groups
    )
    own = {*nodes, *ignored, *(targets if labels is table else ())}
    possible = [name for name in table.file.names if name in own] if channels == 1 else []
    signals = nodes[: len(nodes) // channels]
    known_nodes = TableNodes(signals, table.file.has_header, notes, targets, possible)
    return Problem(data, columns, known_nodes, held_out, notes)


def _read_table(request: Request) -> tuple[Table, list[str], list[str], list[str]]:
    """The table; and its target columns, ignored columns, and the column that splits it."""
    wanted = [
        () if request.labels else request.targets,
        request.ignored,
        list(filter(None, [request.group, request.time])),
    ]
    file = open_table(request.table, request.reading, [name for names in wanted for name in names])
    targets, ignored, extras = (listed_columns(file, names) for names in wanted)
    file.check_distinct([*targets, *extras])
    ignored += [later for name in ignored for later in file.repeated.get(name, ())]
    return file.whole([*targets, *extras]), targets, ignored, extras


def _groups(table: Table, name: str) -> Array:
    if ((groups := table.texts(name)) == "").any():
        raise table.fault(name, groups == "", "a group", " Fill it in, or delete the row.")
    return groups


def _labelled(order: Array, known: Array, path: Path, notes: list[str], fewest: int) -> Array:
    if known.sum() < fewest:
        raise ValueError(
            f"Expected at least {counted(fewest, 'row')} with a target in {path}; found "
            f"{known.sum()}."
        )
    if not known.all():
        notes.append(f"Left out {counted(int((~known).sum()), 'row')} of {path} without a target.")
    return order[known[order]]


def _split(
    rows: Array, y: Array, groups: Array | None, request: Request, task: str
) -> tuple[Array, Array, str]:
    classes = pd.factorize(y[rows], sort=True)[0] if task == CLASSIFICATION else None
    groups = None if groups is None else groups[rows]
    kept, held = hold_out(
        len(rows), request.test_fraction, request.holding_out, request.seed, classes, groups
    )
    how = "the last in time" if request.holding_out == "time" else "drawn at random"
    if groups is not None:
        how = f"{len(set(groups[held]))} of {len(set(groups))} groups in {request.group!r}"
    return rows[kept], rows[held], how


def _read_test(
    request: Request, path: Path, columns: Columns, task: str, notes: list[str]
) -> tuple[Array, Array]:
    file = open_table(path, request.reading, [*columns.names, *columns.targets])
    targets = [] if request.test_labels else file.find(columns.targets)
    labels = table = file.whole(targets)
    if request.test_labels:
        labels, targets = read_labels(request.test_labels, table, request.targets, request.reading)
    y, known = target_values(labels, targets, task)
    rows, nodes = _labelled(np.arange(len(table)), known, path, notes, 1), columns.find_in(file)
    notes += file.notes
    return table.numbers(nodes, rows=rows), y[rows]
