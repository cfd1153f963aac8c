"""A file of marks, as people edit it in a spreadsheet."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from sortweave._check import ALL, FAULTY, SOUND, UNMARKED, Mark, MarkedRows
from sortweave._checks import suggestion
from sortweave._errors import UserValueError
from sortweave._io import Options, Table, TableFile, either_number, open_table, time_parses
from sortweave._names import plainly, positions_of
from sortweave._reports import to_csv
from sortweave._series import Series
from sortweave._wording import quoted

VERSION = 1  # of a file that has no `version` column too
_NEEDED, _OPTIONAL = ["sensor", "start", "end", "verdict"], ["channel", "note", "version"]
_VERDICTS = (FAULTY, SOUND, UNMARKED)
_TIME_OF_DAY = re.compile(r"\d:\d|\dT\d|\d ?[AP]M", re.IGNORECASE)


def read_marks(source: Path | TableFile, series: Series, day_first: bool | None) -> list[Mark]:
    """`day_first` is how the series' own dates were read, for those that leave it open."""
    file = source
    if not isinstance(file, TableFile):
        file = open_table(file, Options(), [*_NEEDED, *_OPTIONAL])
    remedy = " A file of marks has the columns sensor, channel, start, end and verdict."
    headings = dict(zip(_NEEDED, file.find(_NEEDED, remedy), strict=True))
    headings |= {name: found for name in _OPTIONAL if (found := file.find_if_there(name))}
    if not (frames := list(filter(len, file.frames(file.names, None)))):
        return []
    table = Table(file, frames[0])
    if file.find_if_there("reason"):  # a copy of faults.csv, of which some rows have a verdict
        table = Table(file, table.frame[table.texts(headings["verdict"]) != ""])
    cells = pd.DataFrame({name: table.texts(heading) for name, heading in headings.items()})
    lines = [
        _Line(f"line {table.row_name(place)} of {file.path}", row, series)
        for place, row in enumerate(cells.to_dict("records"))
    ]
    return _in_likeliest_order(lines, MarkedRows(series), day_first)


def accumulated(earlier: Sequence[Mark], later: Sequence[Mark]) -> list[Mark]:
    """A stretch that is marked again keeps only its last verdict."""
    marks: dict[tuple[str, ...], Mark] = {}
    for mark in [*earlier, *later]:
        marks.pop(stretch := (mark.sensor, mark.channel, mark.start, mark.end), None)
        marks[stretch] = mark
    return list(marks.values())


def marks_csv(marks: Sequence[Mark]) -> bytes:
    return to_csv(pd.DataFrame(list(marks), columns=list(Mark._fields)))


class _Line:
    def __init__(self, place: str, cells: dict[str, str], series: Series) -> None:
        self.place, self._cells, self._series = place, cells, series
        if either_number(version := cells.get("version") or "1") not in range(1, VERSION + 1):
            raise UserValueError(
                f"This sortweave reads marks up to version {VERSION}; found {version!r} in "
                f"{place}. Upgrade sortweave."
            )
        if (verdict := plainly(cells["verdict"])) not in _VERDICTS:
            raise UserValueError(
                f"A verdict is faulty, sound or unmarked; found {cells['verdict']!r} in {place}."
                f"{suggestion(verdict, _VERDICTS)} Correct it, or delete the line."
            )
        self._verdict, (self._sensor, self._channel) = verdict, self._names()

    def _names(self) -> tuple[str, str]:
        layout = self._series.layout
        sensor, channel = self._cells["sensor"], self._cells.get("channel") or ALL
        if channel == ALL and len(layout.targets) == 1:
            channel = layout.targets[0]
        sensor = self._one_of(sensor, "sensor", layout.sensors)
        return sensor, self._one_of(channel, "channel", layout.targets)

    def _one_of(self, name: str, what: str, offered: list[str]) -> str:
        (place,) = positions_of([name], offered)
        if place is not None or name == ALL:
            return name if place is None else offered[place]
        known = f"one of {quoted(offered, 8)}, or * for all" if any(offered) else "left empty here"
        raise UserValueError(
            f"A mark's {what} must be {known}; found {name!r} in {self.place}."
            f"{suggestion(name, offered)} Correct it, or delete the line."
        )

    def mark(self, rows: MarkedRows, day_first: bool) -> Mark:
        start, end = (self._time(self._cells[name], day_first) for name in ("start", "end"))
        note = self._cells.get("note", "")
        mark = Mark(self._sensor, self._channel, start, end, self._verdict, note)
        if not len(rows.steps(mark)):
            first, last = self._series.timeline.times()[[0, -1]]
            raise UserValueError(
                f"A mark must cover a row; found none from {start} to {end} in {self.place}. The "
                f"rows run from {first} to {last}. Correct its times, or delete the line."
            )
        return mark

    def _time(self, text: str, day_first: bool) -> str:
        clock, number = self._series.timeline.clock, either_number(text)
        if not clock.dated and not np.isnan(number):
            return f"{number:.15g}"
        is_date = clock.dated and text and np.isnan(number)
        parses = time_parses(np.array([text], object), clock.tzinfo) if is_date else {}
        times = parses.get(day_first, next(iter(parses.values()), None))
        if times is None or (times.tz is not None and clock.zone is None):
            example = self._series.timeline.times(0, 1)[0]
            raise UserValueError(
                f"Expected a time such as {example} in {self.place}; found {text!r}. Write both "
                "ends so."
            )
        return str(times[0] if _TIME_OF_DAY.search(text) else times[0].date())


def _in_likeliest_order(lines: list[_Line], rows: MarkedRows, day_first: bool | None) -> list[Mark]:
    """A spreadsheet may write 03/04/2024. The day or the month comes first throughout, in the way
    that lets every mark cover a row."""
    found, errors = {}, []
    for order in (bool(day_first), not day_first):
        try:
            found[order] = [line.mark(rows, order) for line in lines]
        except UserValueError as error:
            errors.append(error)
    if not found:
        raise errors[0]
    first, last = next(iter(found.values())), found.popitem()[1]
    if first != last and day_first is None:
        line = next(line for line, a, b in zip(lines, first, last, strict=True) if a != b)
        raise UserValueError(
            f"The dates in {line.place} could have the day or the month first. Write them as in "
            "2024-05-03 14:00."
        )
    return first
