"""From a user's table to samples with their targets: its rows, or trials or windows of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from sortweave._arrays import Array
from sortweave._errors import UserValueError
from sortweave._io import Options, Table, open_table
from sortweave._notes import notify
from sortweave._tables._calendar import names_parts
from sortweave._tables._channels import by_channel
from sortweave._tables._codes import FINDS_NO_CODES, Codes, coded_cells, coded_targets
from sortweave._tables._columns import Columns
from sortweave._tables._cutting import Cuts, Cutting, cut, group_names
from sortweave._tables._ids import group_column, grouping_ids, id_columns, note_ids
from sortweave._tables._node_graph import TableNodes
from sortweave._tables._readings import note_far_zeros, read_readings
from sortweave._tables._roles import (
    ignored_columns,
    named_columns,
    plain_times,
    signal_columns,
    step_columns,
    time_columns,
)
from sortweave._tables._targets import (
    guess_task,
    read_labels,
    target_values,
    trial_targets,
    window_targets,
    without_marks,
)
from sortweave._tables._times import order_in_time
from sortweave._tables._unnamed_times import counting_column, time_advice
from sortweave._tasks import CLASSIFICATION, REGRESSION
from sortweave._wording import counted, option, quoted


@dataclass(frozen=True)
class SampleOptions:
    """How a table holds samples, as the user says it."""

    targets: Sequence[str] = ()
    labels: Path | None = None  # a file of the targets
    task: str = "auto"
    ignored: Sequence[str] = ()
    group: str | None = None
    time: str | None = None
    time_format: str | None = None
    resample: str | None = None
    in_time_order: bool = False
    finds_groups: bool = False  # whether an id may group the rows, if no `group` is given
    finds_times: bool = False  # whether ungrouped rows go in order of time, if a column tells it
    trial: str | None = None
    window: int | None = None
    stride: int | None = None
    channels: Sequence[str] = ()
    missing: Sequence[str] = ()
    reading: Options = field(default_factory=Options)

    @property
    def finds_codes(self) -> bool:
        return FINDS_NO_CODES not in self.missing

    @property
    def cuts(self) -> bool:
        """Whether a sample has several rows."""
        return bool(self.window or self.trial)


@dataclass(frozen=True)
class SampleTable:
    table: Table
    columns: Columns
    x: Array  # (rows, columns) or (trials, channels, times, nodes), with NaN for gaps
    y: Array  # labels (samples,), or amounts (samples, targets)
    rows: Array  # the table's number for each sample, or for each of its steps
    groups: Array | None
    group: str | None  # their column
    cuts: Cuts | None = None
    ignored: Sequence[str] = ()
    timed: bool = False  # whether its rows were put in order of time
    shared_ids: Sequence[str] = ()  # the columns of ids that could group its rows
    codes: Codes | None = None  # for missing, by the position of their signal

    @property
    def task(self) -> str:
        return CLASSIFICATION if self.y.ndim == 1 else REGRESSION

    @property
    def nodes(self) -> TableNodes:
        columns, file = self.columns, self.table.file
        own = {*columns.nodes, *self.ignored, *columns.targets}
        one_each = columns.channels == 1 and not columns.sensors
        possible = [name for name in file.names if name in own] if one_each else []
        return TableNodes(columns.node_names, file.has_header, columns.targets, possible)


def read_sample_table(path: Path, given: SampleOptions) -> SampleTable:
    own_targets = () if given.labels else given.targets
    marks = filter(None, [given.group, given.time, given.trial])
    file = open_table(path, given.reading, [*own_targets, *given.ignored, *marks])
    targets, ignored = named_columns(file, own_targets), ignored_columns(file, given.ignored)
    times, groups, trials = (
        named_columns(file, [name] if name else [])
        for name in (given.time, given.group, given.trial)
    )
    for name, found in [("groups", groups), ("trial", trials)]:
        if given.cuts and len(found) > 1:
            raise UserValueError(
                f"{option(name)} takes one column; found {quoted(found)}. Choose one."
            )
    file.check_distinct(texts := [*targets, *times, *groups[:1], *trials])
    labels = table = file.whole(texts)
    table.check_header()
    taken, ignored = [*texts, *ignored, *groups], [*ignored, *groups[1:]]
    if given.labels:
        labels, targets = read_labels(given.labels, table, given.targets, given.reading)
        taken += labels.file.names if labels.file.has_header else []
    if file.channels > 1 and (ignored or given.channels):
        name = option("ignore" if ignored else "channels")
        raise UserValueError(f"{name} is for tables; found an array with channels. Slice it first.")

    without_marks(labels, targets, given.missing, CLASSIFICATION)
    task = guess_task(labels, targets) if given.task == "auto" else given.task
    without_marks(labels, targets, given.missing, task)
    y, known = _targets(labels, targets, task, given)

    ids = [name for name in id_columns(table.frame) if name not in (*texts, *targets)]
    note_ids([name for name in ids if name not in taken])
    taken, ignored = [*taken, *ids], [*ignored, *ids]
    shared_ids = grouping_ids(table.frame[ids], y)
    finds_times = given.finds_times and not (groups or times or given.cuts)
    found_times = plain_times(table, taken) if finds_times else []
    group = next(iter(groups), None)
    if given.finds_groups and not group:
        candidates = _whole_trials(table.frame, shared_ids, trials)
        group = group_column(candidates, timed=bool(found_times))
    times, signals = _times_and_signals(
        table, times or ([] if group else found_times), taken, given
    )
    if times == found_times and names_parts(times):  # a month or an hour may be a signal too
        signals = sorted([*signals, *times], key=file.names.index)
    signals, sensors = by_channel(signals, given.channels) if given.channels else (signals, [])
    cutting = Cutting(
        window=given.window,
        stride=given.stride,
        trial=next(iter(trials), None),
        group=group,
        clock=next(iter(times), None),
        further_clock=times[1:],
        time_format=given.time_format,
        resample=given.resample,
    )
    columns = Columns(
        nodes=signals,
        targets=targets,
        channels=len(given.channels) or file.channels,
        width_without_header=None if file.has_header else len(file.names),
        sensors=sensors,
        missing=list(given.missing),
        cutting=cutting if given.cuts else None,
    )
    order = None
    if times and not given.cuts:
        order = order_in_time(table, times, given.time_format, chosen=bool(found_times))
    remedy = f" If that column is no signal, leave it out with {option('ignore')}."
    remedy += f" If it names subjects, give it as {option('groups')}."
    values = read_readings(table, signals, given.missing, remedy=remedy, notes_marks=True)
    codes = _without_codes(values, signals, {}) if given.finds_codes else None
    note_far_zeros(values)
    if missing := int(np.isnan(values).sum()):
        notify(f"Found {counted(missing, 'cell')} without a reading.")
    samples = _samples(table, columns, values, y=y, known=known, group=group, order=order)
    timed = order is not None
    return replace(samples, ignored=ignored, timed=timed, shared_ids=shared_ids, codes=codes)


def _targets(
    table: Table, names: list[str], task: str, given: SampleOptions
) -> tuple[Array, Array]:
    y, known = target_values(table, names, task)
    return y, known & ~coded_targets(y, names) if given.finds_codes else known


def _without_codes(values: Array, names: list[str], known: Codes) -> Codes:
    """Empties the codes for missing. They are known, and returned, by their columns' positions."""
    coded, codes = coded_cells(values, names, {names[int(i)]: each for i, each in known.items()})
    values[coded] = np.nan
    return {str(place): codes[name] for place, name in enumerate(names) if name in codes}


def _whole_trials(frame: pd.DataFrame, names: list[str], trials: list[str]) -> pd.DataFrame:
    """Those of these columns that do not change within a trial, as one of events would."""
    if not trials:
        return frame[names]
    in_trial = frame[trials[0]].eq(frame[trials[0]].shift())
    return frame[[n for n in names if not (in_trial & frame[n].ne(frame[n].shift())).any()]]


def read_like(path: Path, fitted: SampleTable, given: SampleOptions) -> SampleTable:
    """Another table of the same columns and task, such as one to test on."""
    columns = fitted.columns
    file = open_table(path, given.reading, [*columns.names, *columns.targets])
    targets = [] if given.labels else file.find(columns.targets)
    group, columns = file.find_if_there(given.group), columns.cut_as_in(file)
    marks = [*filter(None, [group]), *(columns.cutting.names if columns.cutting else ())]
    labels = table = file.whole([*targets, *marks])
    if given.labels:
        labels, targets = read_labels(given.labels, table, given.targets, given.reading)
    without_marks(labels, targets, given.missing, fitted.task)
    values = read_readings(table, signals := columns.find_in(file), given.missing)
    codes = None if fitted.codes is None else _without_codes(values, signals, fitted.codes)
    y, known = _targets(labels, targets, fitted.task, given)
    samples = _samples(table, columns, values, y=y, known=known, group=group, order=None)
    return replace(samples, codes=codes)


def _times_and_signals(
    table: Table, times: list[str], taken: list[str], given: SampleOptions
) -> tuple[list[str], list[str]]:
    """Times are looked for only if the samples are cut from the rows, or put in order."""
    if steps := step_columns(table, taken) if given.cuts else []:
        notify(f"Left out {quoted(steps)}: the steps of time.")
    if given.cuts or given.in_time_order:
        times = times or steps[:1] or time_columns(table, taken, needed=given.in_time_order)
    if given.in_time_order and not (times or given.cuts):
        times = plain_times(table, taken) or counting_column(table, taken)
        if not times and (advice := time_advice(table, taken)):
            raise UserValueError(f"No heading of {table.file.path} names a time, but {advice}")
    if times:
        notify(f"Time goes by {quoted(times)}.")
    return times, signal_columns(table, [*taken, *steps, *times])


def _samples(
    table: Table,
    columns: Columns,
    values: Array,
    *,
    y: Array,
    known: Array,
    group: str | None,
    order: Array | None,
) -> SampleTable:
    """`y` is each row's target, if it is `known`. `order` is that of time, for rows."""
    groups = group_names(table, group) if group else None
    whole = SampleTable(table, columns, values, y, table.frame.index.to_numpy(), groups, group)
    if cutting := columns.cutting:
        cuts = cut(table, cutting)
        if cutting.window:
            cuts, y = window_targets(cuts, y, known)
        else:
            cuts, y = trial_targets(cuts, y, known, table, str(cutting.trial))
        if not len(cuts):
            raise UserValueError(f"Expected trials with a target in {table.file.path}; found none.")
        groups = None if groups is None else groups[cuts.order[cuts.starts]]
        x = cuts.gather(values, columns.channels)
        return replace(whole, x=x, y=y, rows=cuts.rows(table), groups=groups, cuts=cuts)
    if lacking := int((~known).sum()):
        notify(f"Left out {counted(lacking, 'row')} of {table.file.path} without a target.")
    elif order is None:
        return whole
    kept = np.flatnonzero(known) if order is None else order[known[order]]
    groups = None if groups is None else groups[kept]
    return replace(whole, x=values[kept], y=y[kept], rows=whole.rows[kept], groups=groups)
