"""Adding new rows to the stored ones. A row that is there already changes nothing."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from sortweave._arrays import Array
from sortweave._daily._archive import Archive, text_column
from sortweave._errors import UserValueError
from sortweave._tables import COUNTER, DESCRIPTION, time_texts
from sortweave._time import Clock
from sortweave._wording import option

CONFLICT_COLUMNS = ["time", "sensor", "column", "kept", "other"]


class Merged(NamedTuple):
    archive: Archive  # in the order of time
    touched: pd.Index  # the time of each row that was added or changed
    added: int  # rows
    conflicts: pd.DataFrame


def merged(stored: Archive, new: Archive, clock: Clock | None, *, replaces: bool) -> Merged:
    """An empty cell takes a new value. Of two values the stored one stays, unless the new one
    `replaces` it; either way the other is listed as a conflict. With a `clock`, rows of one step
    are one row, however late each was stamped."""
    stored = _under(stored.in_time_order(), new)
    new = _with_repeated_hour(stored, new, clock)
    start, stop = _overlap(stored, new, clock)
    both, count = _stacked([stored.part(start, stop), new]), stop - start
    slots = _slots(both, count, clock)
    firsts = np.unique(slots, return_index=True)[1]
    touched, cells, conflicts = firsts >= count, {}, []
    for name, values in _values(both).items():
        texts = both.texts(name)
        if replaces:
            _refuse_two_replacements(both.part(count), name, values[count:], slots[count:])
        chosen = _chosen(texts, values, slots, firsts, replaces=replaces)
        touched |= texts[chosen] != texts[firsts]
        cells[name], kept = text_column(texts[chosen]), chosen[slots]
        if len(rows := np.flatnonzero(np.abs(values - values[kept]) > 0)):
            conflicts.append(_conflicts(both.take(rows), name, texts[kept[rows]]))
    middle = Archive(pa.table(cells), both.times[firsts], new.form)
    archive = _stacked([stored.part(0, start), middle.in_time_order(), stored.part(stop)])
    listed = pd.concat(conflicts) if conflicts else pd.DataFrame(columns=CONFLICT_COLUMNS)
    listed = listed.sort_values("time", kind="stable", ignore_index=True)
    return Merged(archive, middle.times[touched], int((firsts >= count).sum()), listed)


def _overlap(stored: Archive, new: Archive, clock: Clock | None) -> tuple[int, int]:
    """The start and the stop of the stored rows that the new ones may meet."""
    ends = new.times.sort_values()[[0, -1]]
    if clock:
        ends = clock.times(clock.ticks(ends) + np.array([-1, 1]))
    return int(stored.times.searchsorted(ends[0])), int(stored.times.searchsorted(ends[1], "right"))


def _with_repeated_hour(stored: Archive, new: Archive, clock: Clock | None) -> Archive:
    """As summer time ends an hour comes twice, and a table that begins within it cannot tell which
    it has. A row is of the second if other readings are stored for the first."""
    if (zone := getattr(new.times, "tz", None)) is None:
        return new
    wall = new.times.tz_localize(None)
    second = wall.tz_localize(zone, ambiguous=np.zeros(len(wall), bool))
    if not len(rows := np.flatnonzero((second != new.times) & ~second.isin(new.times))):
        return new
    start, stop = _overlap(stored, doubtful := new.take(rows), clock)
    both, count = _stacked([stored.part(start, stop), doubtful]), stop - start
    slots = _slots(both, count, clock)
    firsts = np.unique(slots, return_index=True)[1][slots[count:]]
    differs = [np.abs(each[count:] - each[firsts]) > 0 for each in _values(both).values()]
    moved = np.isin(np.arange(len(wall)), rows[np.any(differs, 0) & (firsts < count)])
    return replace(new, times=new.times.where(~moved, second))


def _refuse_two_replacements(new: Archive, name: str, values: Array, slots: Array) -> None:
    if (differs := pd.Series(values).groupby(slots).transform("nunique") > 1).any():
        raise UserValueError(
            f"The new tables have two values of {name!r} for {new.times[differs.argmax()]}. With "
            f"{option('replace', True)}, give only the table that has the right ones."
        )


def holds_all_of(archive: Archive, other: Archive) -> bool:
    if archive.names != other.names or archive.times.dtype.kind != other.times.dtype.kind:
        return False
    if getattr(archive.times, "tz", None) != getattr(other.times, "tz", None):
        return False
    found = merged(archive, other, None, replaces=False)
    return not len(found.touched) and not len(found.conflicts)


def _under(stored: Archive, new: Archive) -> Archive:
    """The stored rows under the new table's headings, which begin with theirs."""
    cells = stored.cells
    for name in new.names[len(stored.names) :]:
        cells = cells.append_column(name, pa.nulls(len(cells), pa.string()))
    return replace(stored, cells=cells, form=new.form)


def _stacked(parts: list[Archive]) -> Archive:
    parts = [each for each in parts if len(each.times)]
    times = parts[0].times.append([each.times for each in parts[1:]])
    return Archive(pa.concat_tables([each.cells for each in parts]), times, parts[0].form)


def _slots(both: Archive, stored: int, clock: Clock | None) -> Array:
    """A number that the rows of one time and sensor share. The first so many are the stored."""
    columns = both.form.columns
    keys = pd.DataFrame({place: both.texts(name) for place, name in enumerate(columns.keys)})
    keys["time"] = clock.ticks(both.times) if clock else both.times.factorize()[0]
    if columns.resample:  # a time may then have several readings, which go by their order
        is_new = np.arange(len(keys)) >= stored
        keys["turn"] = keys.groupby([*keys, is_new]).cumcount()
    return keys.groupby(list(keys), sort=False).ngroup().to_numpy()


def _values(both: Archive) -> dict[str, Array]:
    """For each column, numbers that are equal where two cells agree, and NaN where one says
    nothing. A row's number or a station's address may differ from one export to the next."""
    form, readings = both.form, both.raw().rows.readings
    codes = [code for own in (form.columns.codes or {}).values() for code in own]
    found = {}
    for name in both.names:
        if name in readings:
            found[name] = readings[name].mask(readings[name].isin(codes)).to_numpy()
        elif form.carried.get(name, COUNTER) in (COUNTER, DESCRIPTION):
            found[name] = np.full(len(both.times), np.nan)
        else:
            texts = both.texts(name)
            found[name] = np.where(texts == "", np.nan, pd.factorize(texts)[0])
    return found


def _chosen(texts: Array, values: Array, slots: Array, firsts: Array, *, replaces: bool) -> Array:
    """For each slot, the row whose cell it keeps: the first with a value, or else with a text."""
    chosen, valid = firsts.copy(), np.flatnonzero(~np.isnan(values))
    for rows in (np.flatnonzero(texts != ""), valid):
        own, places = np.unique(slots[rows], return_index=True)
        chosen[own] = rows[places]
    if replaces:
        own, places = np.unique(slots[valid[::-1]], return_index=True)
        latest = valid[::-1][places]
        chosen[own] = np.where(values[latest] == values[chosen[own]], chosen[own], latest)
    return chosen


def _conflicts(rows: Archive, name: str, kept: Array) -> pd.DataFrame:
    keys = [rows.texts(each) for each in rows.form.columns.keys]
    column = keys[1] + f" {name}" if len(keys) > 1 else name
    cells = time_texts(rows.times), keys[0] if keys else name, column, kept, rows.texts(name)
    return pd.DataFrame(dict(zip(CONFLICT_COLUMNS, cells, strict=True))).astype(str)
