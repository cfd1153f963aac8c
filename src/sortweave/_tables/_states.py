"""States that are written as words, such as ON and OFF: to numbers, and back."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from sortweave._arrays import Array
from sortweave._io import MISSING, Table, looks_numeric, parts_of
from sortweave._names import loose
from sortweave._notes import notify
from sortweave._quantities import MOST_DECLARED_STATES, State
from sortweave._tables._columns import SeriesColumns
from sortweave._tables._rows import Rows
from sortweave._tables._state_words import numbered_words
from sortweave._wording import listed, option, quoted


def without_words(
    rows: Rows, names: Sequence[str], columns: SeriesColumns, fitted: bool
) -> tuple[Table, dict[str, Array]]:
    """The table with empty cells where these columns have the words of states, and for each such
    column the words' numbers, with NaN in its other rows. `columns` learns the words."""
    table, numbers = rows.table, dict[str, Array]()
    frame, found = table.frame.copy(deep=False), dict[str, list[str]]()
    numeric = {name for name, dtype in frame.dtypes.items() if dtype.kind in "iuf"}
    for name in (name for name in names if name not in numeric):
        own = np.full(len(table), np.nan)
        for label, cells, words in _states(_cells(rows, name, columns), name, columns, fitted):
            codes = {loose(word): code for code, word in enumerate(words)}
            own[cells.index] = cells.map({each: codes.get(loose(each)) for each in cells.unique()})
            if len(places := cells.index[np.isnan(own[cells.index])]):
                unknown = np.isin(np.arange(len(table)), places)
                remedy = f" If it means missing, give {option('missing')}. Otherwise fit again."
                raise table.fault(name, unknown, f"one of {quoted(words)}", remedy)
            found[label] = words
        if not np.isnan(own).all():
            numbers[name], frame[name] = own, frame[name].astype(object).where(np.isnan(own))
    columns.states = columns.states | found
    for words in map(list, dict.fromkeys(map(tuple, found.values()))):
        labels = [label for label in found if found[label] == words]
        meanings = [f"{word} is {code}" for code, word in enumerate(words)]
        notify(f"Read {quoted(labels)} as states: {listed(meanings)}.")
    return Table(table.file, frame) if numbers else table, numbers


def _cells(rows: Rows, name: str, columns: SeriesColumns) -> pd.DataFrame:
    """A column's cells that are not missing, by their places among the rows."""
    table = rows.table
    # pandas parses TRUE and true alike, so truth values are read again for their spelling.
    is_parsed = pd.api.types.infer_dtype(table.frame[name]) == "boolean"
    texts = table.written[name] if is_parsed else table.texts(name)
    cells = pd.DataFrame({"text": texts, "sensor": rows.sensors, "channel": rows.channels})
    cells = cells[~cells.text.isin([*MISSING, *columns.missing])]
    words = [each for each in cells.text.unique() if not (looks_numeric(each) or parts_of(each))]
    return cells.assign(is_word=cells.text.isin(words))


def _states(
    cells: pd.DataFrame, name: str, columns: SeriesColumns, fitted: bool
) -> Iterator[tuple[str, pd.Series, list[str]]]:
    """The parts of a column that hold states: each one's label, its cells with words, and its words
    in the order of their numbers.

    A part is the whole column or a channel; or else a sensor, since a plant's log has its pumps
    and its pressures in one column.
    """
    declared = {loose(key) for key, kind in columns.quantities.items() if kind == State.kind}

    def words_of(part: pd.DataFrame, *labels: str) -> list[str] | None:
        if stored := next(filter(None, map(columns.states.get, labels)), None):
            return stored
        if part.is_word.mean() <= 0.5:
            return None
        # A model knows the numbers of no other words than a switch's, and those that it stored.
        any_words = not fitted and not declared.isdisjoint(map(loose, [name, *labels]))
        words = numbered_words(part.text[part.is_word].unique(), any_words, only_switches=fitted)
        return words if words and len(words) <= MOST_DECLARED_STATES else None

    for channel, part in cells.groupby("channel", sort=False) if cells.is_word.any() else ():
        label = str(channel) if columns.channel else name
        sensors = part.groupby("sensor", sort=False)
        if sensors.is_word.any().all() and (words := words_of(part, label)):
            yield label, part.text[part.is_word], words
            continue
        for sensor, own in sensors if columns.sensor else ():
            if own.is_word.any() and (words := words_of(own, f"{label} {sensor}", label, sensor)):
                yield f"{label} {sensor}", own.text[own.is_word], words


def words_for(states: Mapping[str, list[str]], source: str, sensor: object) -> list[str]:
    """Those of a sensor in a table's column. Numbers have none."""
    return states.get(f"{source} {sensor}") or states.get(source, [])


def as_words(values: Array, states: Mapping[str, list[str]], source: str, sensors: Array) -> Array:
    """A table's column of numbers, with words for its states. `sensors` has each row's."""
    if not states:
        return values
    cells = values
    for sensor, some in pd.Series(sensors).groupby(sensors).indices.items():
        if words := words_for(states, source, sensor):
            cells = cells.astype(object) if cells is values else cells
            cells[some] = in_words(values[some], words)
    return cells


def in_words(values: Array, words: Sequence[Any]) -> Array:
    """Numbers that are no states, such as a pump's mean, stay numbers."""
    is_state = np.isin(values, range(len(words)))
    if not (is_state | np.isnan(values)).all():
        return values
    return np.array([*words, np.nan], object)[np.where(is_state, values, -1).astype(int)]


def numbered_switches(frame: pd.DataFrame) -> tuple[pd.DataFrame, dict[Hashable, list[Any]]]:
    """A frame from Python with 0 and 1 for the words of its switches, and each one's words."""
    found: dict[Hashable, list[Any]] = {}
    for place in np.flatnonzero([dtype.kind == "O" for dtype in frame.dtypes]).tolist():
        cells = frame.iloc[:, place]
        spellings = cells.dropna().unique()
        if words := numbered_words(map(str, spellings), only_switches=True):
            frame = frame.copy(deep=False)
            is_on = {each: loose(each) == loose(words[1]) for each in spellings}
            frame.isetitem(place, cells.map(is_on).astype(float))
            is_text = isinstance(spellings[0], str)
            found[cells.name] = words if is_text else [False, True]
    return frame, found
