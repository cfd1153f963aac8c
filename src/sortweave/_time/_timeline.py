"""Where a table's rows lie in time."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from sortweave._arrays import Array
from sortweave._errors import UserValueError
from sortweave._io import likeliest_parse, time_parses
from sortweave._time._clock import Clock
from sortweave._wording import counted, option

# A mistyped year must not fill the memory with absent rows.
_MOST_STEPS_A_ROW, _SPARE_STEPS = 20, 1_000


@dataclass(frozen=True)
class Timeline:
    """Every step from the first time to the last, with or without a row."""

    clock: Clock
    first: int  # the tick of step 0
    size: int
    steps: Array  # of each row, in the table's order

    @classmethod
    def of(cls, index: pd.Index, clock: Clock | None = None) -> Self:
        """The timeline on a fitted model's clock, or on the one that the times keep."""
        times = as_times(index, clock and clock.tzinfo)
        _check_distinct(times)
        rising = times.sort_values()
        if clock is None:
            clock = Clock.of(rising)
        else:
            _check_keeps(rising, clock)
        ticks = clock.ticks(times)
        first, size = int(ticks.min()), int(np.ptp(ticks)) + 1
        if size > _MOST_STEPS_A_ROW * len(times) + _SPARE_STEPS:
            widest = np.diff(np.sort(ticks)).argmax()
            raise UserValueError(
                f"Expected a row for at least one step in {_MOST_STEPS_A_ROW}; found "
                f"{len(times):,} rows for {size:,} steps of {clock}, with none from "
                f"{rising[widest]} to {rising[widest + 1]}. Correct a mistyped time, or keep the "
                "rows on one side of that gap."
            )
        return cls(clock, first, size, ticks - first)

    def take(self, rows: Array) -> Self:
        """The timeline of some of the rows, on the same clock."""
        steps = self.steps[rows]
        start, size = int(steps.min()), int(np.ptp(steps)) + 1
        return type(self)(self.clock, self.first + start, size, steps - start)

    def times(self, start: int = 0, stop: int | None = None) -> pd.Index:
        """The times of these steps, which may lie beyond the last."""
        return self.clock.times(self.first + np.arange(start, self.size if stop is None else stop))

    @property
    def breaks(self) -> str:
        """A note on the steps that have no row, if there are any."""
        if not (absent := self.size - len(self.steps)):
            return ""
        steps = np.sort(self.steps)
        gaps = np.diff(steps) - 1
        after = int(steps[gaps.argmax()])
        return (
            f"No row stands for {counted(absent, 'step')} of {self.clock}, in "
            f"{counted(int((gaps > 0).sum()), 'break')}; the longest has {gaps.max():,}, after "
            f"{self.times(after, after + 1).astype(str)[0]}. They count as missing readings."
        )


def as_times(index: pd.Index, zone: Any = None) -> pd.Index:
    """Numbers or dates, from whatever a data frame has for its index.

    `zone` is for dates that are text with an offset from UTC.
    """
    if isinstance(index, pd.MultiIndex):
        raise UserValueError(
            "The index must hold the times alone; found several levels. Give each sensor a "
            "column, as with unstack()."
        )
    if index.hasnans:
        raise UserValueError(
            f"Each row needs a time; found none in row {index.isna().argmax()}. Fill it in, or "
            "drop the row."
        )
    if isinstance(index, pd.PeriodIndex):
        return index.to_timestamp()
    if isinstance(index, pd.TimedeltaIndex):
        return index.total_seconds()
    if isinstance(index, pd.DatetimeIndex) or index.dtype.kind in "iuf":
        return index
    parses = time_parses(np.array([str(each).strip() for each in index], dtype=object), zone)
    if (day_first := likeliest_parse(parses)) is None:
        raise UserValueError(
            f"The index must hold numbers, or dates of one clear form; found {index[0]!r}. Convert "
            "it with pandas.to_datetime, or count the rows with reset_index(drop=True)."
        )
    return parses[day_first]


def _check_distinct(times: pd.Index) -> None:
    if not (repeated := times.duplicated()).any():
        return
    time = times[repeated.argmax()]
    remedy = f"Delete the repeated rows, or read the file with {option('resample')}."
    if isinstance(times, pd.DatetimeIndex) and times.tz is None and time.hour < 4:
        remedy += (
            " If summer time ended then, name the zone: read the file with "
            f"{option('timezone', 'Europe/Paris')}, or use pandas' tz_localize()."
        )
    others = f", as are {counted(int(repeated.sum()) - 1, 'other')}" if repeated.sum() > 1 else ""
    raise UserValueError(
        f"Each time may have one row; found that {time} is repeated{others}. {remedy}"
    )


def _check_keeps(rising: pd.Index, clock: Clock) -> None:
    def kind(dated: bool, zone: object) -> str:
        return (
            "row numbers" if not dated else f"dates {'without' if zone is None else 'with'} a zone"
        )

    found = kind(isinstance(rising, pd.DatetimeIndex), getattr(rising, "tz", None))
    if found != (fitted := kind(clock.dated, clock.zone)):
        raise UserValueError(
            f"The model was fitted on {fitted}; found {found}. Give the same kind."
        )
    if (off := clock.misses(rising)).any():
        raise clock.irregular(rising, off)
    if len(rising) > 3 and (least := int(np.diff(clock.ticks(rising)).min())) > 1:
        raise UserValueError(
            f"The model was fitted on times that are {clock} apart; found them at least "
            f"{clock.span(least)} apart. Resample the series, or fit another model."
        )
