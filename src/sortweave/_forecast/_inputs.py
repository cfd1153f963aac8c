"""What a user passes for one forecast: the history, and the covariates ahead of it."""

import numpy as np
import pandas as pd

from sortweave._arrays import Array
from sortweave._errors import UserValueError
from sortweave._notes import notify
from sortweave._series import Layout, Series, UserTable
from sortweave._time import Timeline
from sortweave._wording import counted


def check_history(series: Series, window: int) -> None:
    timeline = series.timeline
    if timeline.size < window:
        raise UserValueError(
            f"The history needs at least the window of {window} rows; found {timeline.size}. "
            "Give earlier rows too, or fit with a shorter window."
        )
    if np.isnan(series.targets[-window:]).all():
        raise UserValueError(
            f"The history needs a reading in its last {window} rows; found none. End it at "
            "its last reading."
        )
    if absent := window - int((timeline.steps >= timeline.size - window).sum()):
        notify(
            f"The history has no row for {counted(absent, 'step')} of its last {window}. They "
            "count as missing readings."
        )


def rows_ahead(series: Series, future: UserTable | None, horizon: int) -> Array:
    """The rows to forecast, with nothing but the covariates that are known in advance."""
    layout, timeline = series.layout, series.timeline
    rows = np.full((horizon, *series.places.shape), np.nan)
    if not layout.known:
        if future is not None:
            raise UserValueError("future is for future_covariates; found a model without any.")
        return rows
    if future is not None and len(future.matrix):
        steps = np.arange(len(future.matrix))
        counted_from_zero = future.index.equals(pd.RangeIndex(len(steps)))
        if not counted_from_zero or (
            not timeline.clock.dated and len(steps) >= timeline.size + horizon
        ):
            own = Timeline.of(future.index, timeline.clock)
            steps = own.first + own.steps - timeline.first - timeline.size
        wanted = (steps >= 0) & (steps < horizon)
        rows[steps[wanted], -len(layout.known) :] = layout.known_values(future)[wanted]
    lacking = np.isnan(rows[:, -len(layout.known) :]).all(2)
    if lacking.any():
        step, channel = np.argwhere(lacking)[0]
        time = timeline.times(timeline.size + step, timeline.size + step + 1)[0]
        raise UserValueError(
            f"The model needs {layout.known[channel]!r} for each of the {horizon} rows to "
            f"forecast; found none for {time}. Pass them as `future`, or in a file as rows "
            "without readings after the last."
        )
    return rows


def after_last_reading(given: UserTable, layout: Layout, times: pd.Index) -> Array:
    """Which rows follow the last reading. They may hold covariates that are known in advance."""
    live = ~np.isnan(given.matrix[:, layout.target_columns(given)]).all(1)
    if not live.any():
        raise UserValueError("Expected readings in the series; found only missing ones.")
    later = np.asarray(times > times[live].max())
    if later.any() and not layout.known:
        notify(
            f"The forecast starts after the last reading, and not after the "
            f"{counted(int(later.sum()), 'row')} without any that follow it."
        )
    return later


def with_opening_hours(series: Series) -> Series:
    """The series on a clock that skips the hours and the weekdays that never have a row."""
    if not series.timeline.clock.dated:
        return series
    clock = series.timeline.clock.with_opening_hours(series.times.sort_values())
    if not clock.cycle:
        return series
    notify(
        "Some hours or weekdays never have a row, so they are taken as closed: the horizon, the "
        "window and the season count open rows alone."
    )
    return series.on_clock(clock)
