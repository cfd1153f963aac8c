"""From a user's wide or long tables to a series' rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from sortweave._errors import UserValueError
from sortweave._io import Options, Table, TableFile, is_our_output
from sortweave._names import loose, positions_of
from sortweave._notes import notify
from sortweave._tables._carried import (
    carried_columns,
    note_carried,
)
from sortweave._tables._columns import SeriesColumns
from sortweave._tables._framing import Fitted, series_table
from sortweave._tables._keys import KeyFinder, names_channels, names_sensors
from sortweave._tables._readings import read_readings
from sortweave._tables._resampling import Screen
from sortweave._tables._roles import (
    calendar_columns,
    ignored_columns,
    named_columns,
    signal_columns,
    text_columns,
)
from sortweave._tables._rows import (
    RawRows,
    Rows,
    as_usually_spelled,
    side_by_side,
    without_repeats,
)
from sortweave._tables._series_table import SeriesTable
from sortweave._tables._series_times import (
    found_times,
    row_times,
    rows_on_steps,
)
from sortweave._tables._several_files import Joined, open_series, with_file_labels
from sortweave._tables._states import without_words
from sortweave._tables._times import check_zone, zone_of_offsets
from sortweave._wording import option, quoted

_MOST_SHOWN = 12


def read_series_table(
    paths: Path | Sequence[Path] | TableFile,
    given: SeriesColumns,
    options: Options,
    *,
    fitted: Fitted | None = None,
    notes_times: bool = False,
    screen: Screen | None = None,
) -> SeriesTable:
    """With a `fitted` model, the columns are those that it remembers."""
    raw = read_rows(paths, given, options, fitted=fitted, notes_times=notes_times)
    return series_table(raw, fitted, screen)


def read_rows(
    paths: Path | Sequence[Path] | TableFile,
    given: SeriesColumns,
    options: Options,
    *,
    fitted: Fitted | None = None,
    notes_times: bool = False,
) -> RawRows:
    """Each row's time, sensor and readings."""
    if given.timezone:
        check_zone(given.timezone)
    known = fitted.names if fitted else []
    asked = [*given.time, *given.values, *given.covariates, *given.ignored, *known]
    asked += filter(None, [*(given.sensor or "").split(","), given.channel])
    file = [paths] if isinstance(paths, Path) else paths
    if not isinstance(file, TableFile):
        sensor = given.sensor and given.sensor.partition(",")[0]
        file = open_series(file, options, asked, times=given.time, sensor=sensor)
    if fitted and not given.time and None not in positions_of(fitted.times, file.names):
        given = given.model_copy(update={"time": list(fitted.times)})
    # The columns may have been named for another table: a model's, or the one that this came from.
    lenient = bool(fitted) or is_our_output(file.path)
    columns = _found_in(file, _with_one_time(file, given), lenient)
    taken = {*columns.values, *columns.covariates, *columns.ignored, *columns.keys, *known}
    table, names = _with_times(file, columns, taken)
    if names and notes_times:
        notify(f"Time goes by {quoted(names)}.")
    file.note_empty_rows()
    if names and columns.resample and not (columns.timezone or fitted):
        columns.timezone = zone_of_offsets(table, names, columns.time_format)
    zone = columns.timezone or (fitted.zone if fitted else None)
    counts_steps = bool(fitted and not fitted.dated)
    times = row_times(table, names, columns, zone, lenient=lenient, counts_steps=counts_steps)
    if names:
        table = _with_keys(table, names, times.index, columns, taken=taken, known=known)
    elif columns.sensor or isinstance(file, Joined):
        what = "A long table needs" if columns.sensor else "Several tables need"
        raise UserValueError(
            f"{what} times; found none in {file.path}. Name them with {option('time')}."
        )
    rows, carried = rows_of_table(table, names, times.index, columns, known)
    if names:
        rows = _distinct_rows(rows, columns)
    return RawRows(rows, columns, names, times.spelling, carried, taken)


def _with_times(
    file: TableFile, columns: SeriesColumns, taken: set[str]
) -> tuple[Table, list[str]]:
    """The table, and the columns that tell its time."""
    table = _whole(file, columns)
    table.check_header()
    names = columns.time or found_times(table, columns, taken)
    if columns.time_format and not columns.time:  # as numbers, its cells may have lost zeros
        table = _whole(file, columns.model_copy(update={"time": names}))
    if not names and file.empty_rows:  # without times, an empty row is a step without readings
        file.keeps_empty_rows = True
        table = _whole(file, columns)
    return table, names


def _with_keys(
    table: Table,
    names: list[str],
    times: pd.Index,
    columns: SeriesColumns,
    *,
    taken: set[str],
    known: list[str],
) -> Table:
    """Finds a long table's keys, for `columns`. The names of several files may become one."""
    file = table.file
    if isinstance(file, Joined):
        table = with_file_labels(table, times, names, known, taken)
        if file.labels and not any(map(names_sensors, set(file.names) - taken)):
            columns.sensor = columns.sensor or file.heading
    finder = KeyFinder(table, times, {*taken, *names})
    if not known or columns.sensor is None:
        columns.sensor, columns.channel = finder.find(columns.sensor, columns.channel)
    finder.refuse_further_key(names, columns.keys)
    for name, what in zip(columns.keys, ("a sensor", "a channel"), strict=False):
        if (empty := table.texts(name) == "").any():
            raise table.fault(name, empty, what, " Fill it in, or delete the row.")
    return table


def rows_of_table(
    table: Table, names: list[str], times: pd.Index, columns: SeriesColumns, known: list[str]
) -> tuple[Rows, dict[str, str]]:
    """The readings of each row, and the columns that are carried beside them."""
    sensors, channels = (
        as_usually_spelled(table.texts(name)) if name else np.zeros(len(table))
        for name in (columns.sensor, columns.channel)
    )
    rows = Rows(table, pd.DataFrame(index=times), sensors, channels)
    needed = {*map(loose, [*known, *columns.covariates, *columns.values])}
    needed |= {*map(loose, [*columns.quantities, *columns.limits])}
    others = [*names, *columns.ignored, *columns.keys]
    taken = [*others, *(name for name in table.file.names if loose(name) in needed)]
    carried = carried_columns(table, taken, rows.sources if columns.sensor else None)
    if not columns.values:
        note_carried(carried, f"name it with {option('value')}")
        others += carried
    passed = {*others, *table.file.unnamed}
    free = [name for name in table.file.names if name not in passed]
    if columns.values or (known and len(free) > 1 and not columns.states):
        free = [name for name in free if loose(name) in needed]
    table, states = without_words(rows, free, columns, fitted=bool(known))
    held = _held(table, others, columns, known)
    read = partial(
        read_readings,
        names=held,
        marks=columns.missing,
        remedy=f" If that column is no sensor, {option('ignore')} it.",
        covariates=columns.covariates,
        notes_marks=True,
    )
    if columns.channel and any(map(table.units, held)):  # each channel has a unit of its own
        values = np.empty((len(table), len(held)))
        for some in pd.Series(channels).groupby(channels).indices.values():
            values[some] = read(Table(table.file, table.frame.iloc[some]))
    else:
        values = read(table)
    for name in states.keys() & held:
        column = values[:, held.index(name)]
        np.copyto(column, states[name], where=~np.isnan(states[name]))
    return replace(rows, readings=pd.DataFrame(values, times, held, copy=False)), carried


def _distinct_rows(rows: Rows, columns: SeriesColumns) -> Rows:
    rows, file = rows_on_steps(rows, columns.timezone), rows.table.file
    if not isinstance(file, Joined):
        return without_repeats(rows)
    return side_by_side(without_repeats(rows, [file.heading] if file.labels else []))


def _held(
    table: Table, others: list[str], columns: SeriesColumns, fitted: Sequence[str]
) -> list[str]:
    """The columns of readings and covariates. A note names the others that have no role."""
    file = table.file
    if columns.values:
        held = [*columns.values, *(name for name in columns.covariates if name in file.names)]
        if spare := [name for name in file.names if name not in {*held, *others}]:
            notify(f"Left out {quoted(spare)}: not named by {option('value')}.")
        return held
    if parts := calendar_columns(table, [*others, *columns.covariates, *fitted]):
        notify(
            f"Left out {quoted(parts)}: parts of a date. To read one, name it with "
            f"{option('value')}."
        )
    held = signal_columns(table, [*others, *parts], keep_empty=True)
    needed = {*map(loose, fitted), *map(loose, columns.covariates)}
    words = text_columns(
        table, [name for name in held if loose(name) not in needed], columns.missing
    )
    numeric = [name for name in held if name not in words]
    if words and fitted and numeric:
        notify(f"Left out {quoted(words)}: text.")
    elif words and numeric:
        shown = numeric if len(numeric) <= _MOST_SHOWN else [*numeric[:2], "..."]
        raise UserValueError(
            f"Expected readings in {file.path}; found text in {quoted(words, _MOST_SHOWN)}, such "
            f"as {max(table.texts(words[0])[:100])[:40]!r}. Name the readings with "
            f"{option('value', ','.join(shown))}. If a column names each row's sensor, give it as "
            f"{option('sensor')}; if it is no sensor, {option('ignore')} it. If that text means "
            f"missing, give {option('missing')}. If its words are states, give "
            f"{option('quantities', {words[0]: 'state'})}."
        )
    return numeric or held


def _with_one_time(file: TableFile, given: SeriesColumns) -> SeriesColumns:
    """Where we rewrote several columns of times by ISO 8601, only the first is left."""
    names = [part for name in given.time for part in name.split(",")]
    absent = None in positions_of(given.time, file.names) and None in positions_of(
        names, file.names
    )
    rewritten = absent and is_our_output(file.path)
    return given.model_copy(update={"time": names[:1]}) if rewritten else given


def _found_in(file: TableFile, given: SeriesColumns, lenient: bool) -> SeriesColumns:
    """The same columns, with their names as the file spells them."""

    def covariate(name: str) -> str:
        (channel,) = positions_of([name], given.channels)
        return named_columns(file, [name])[0] if channel is None else given.channels[channel]

    def covariates(names: Sequence[str]) -> list[str]:
        lists = ([name] if name in file.names else name.split(",") for name in names)
        return [covariate(name) for each in lists for name in each]

    def present(names: Sequence[str]) -> list[str]:
        lists = ([name] if name in file.names else name.split(",") for name in names)
        names = [name for each in lists for name in each]
        return [file.names[i] for i in positions_of(names, file.names) if i is not None]

    ignored, values, keys = given.ignored, given.values, given.keys
    if lenient:
        ignored, values = present(ignored), present(values)
        if keys and (found := present(keys)):  # we write a column for each channel if we resample
            keys = found if len(found) == 2 or present(keys[0].split(",")[:1]) else keys
    if len(keys := named_columns(file, keys)) > 2:
        raise UserValueError(
            f"{option('sensor')} takes the sensors' column, and perhaps that of the channels; "
            f"found {quoted(keys)}. Join those that together name a sensor into one."
        )
    # The names of several files are no column yet, and never become one if they are ignored.
    label = [n for n in given.ignored if isinstance(file, Joined) and n == file.heading]
    changes = {
        "time": named_columns(file, given.time),
        "sensor": keys[0] if keys else None,
        "channel": keys[1] if keys[1:] else None,
        "values": named_columns(file, values),
        "past": covariates(given.past),
        "known": covariates(given.known),
        "ignored": ignored_columns(file, [name for name in ignored if name not in label]) + label,
    }
    return given.model_copy(update=changes)


def _whole(file: TableFile, columns: SeriesColumns) -> Table:
    """Columns that may name sensors are kept as text, so that 001 stays 001."""
    names = [name for name in file.names if names_sensors(name) or names_channels(name)]
    return file.all_rows([*columns.time, *columns.keys, *names])
