"""What a user passes for one forecast: the history, and the covariates ahead of it."""

from typing import Any

import numpy as np
import pandas as pd

from sortweave._errors import UserValueError
from sortweave._notes import notify
from sortweave._wording import counted
from sortweave.data import InputSeries, Layout, Readings, Timeline, as_times
from sortweave.graphs import Array


def check_history(readings: Readings, layout: Layout, window: int) -> None:
    timeline = readings.timeline
    if timeline.size < window:
        raise UserValueError(
            f"The history needs at least the window of {window} rows; found {timeline.size}. "
            "Give earlier rows too, or fit with a shorter window."
        )
    if np.isnan(readings.values[-window:, : len(layout.targets)]).all():
        raise UserValueError(
            f"The history needs a reading in its last {window} rows; found none. End it at "
            "its last reading."
        )
    if absent := window - int((timeline.steps >= timeline.size - window).sum()):
        notify(
            f"The history has no row for {counted(absent, 'step')} of its last {window}. They "
            "count as missing readings."
        )


def rows_ahead(readings: Readings, layout: Layout, future: Any, horizon: int) -> Array:
    """The rows to forecast, with nothing but the covariates that are known in advance."""
    timeline = readings.timeline
    rows = np.full((horizon, *readings.places.shape), np.nan)
    if not layout.known:
        if future is not None:
            raise UserValueError("future is for future_covariates; found a model without any.")
        return rows
    if future is not None:
        given = InputSeries.of(future, "future")
        steps = np.arange(len(given.matrix))
        counted_from_zero = given.index.equals(pd.RangeIndex(len(steps)))
        if not counted_from_zero or (
            not timeline.clock.dated and len(steps) >= timeline.size + horizon
        ):
            own = Timeline.of(given.index, timeline.clock)
            steps = own.first + own.steps - timeline.first - timeline.size
        wanted = (steps >= 0) & (steps < horizon)
        rows[steps[wanted], -len(layout.known) :] = layout.known_values(given)[wanted]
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


def history_and_future(given: InputSeries, layout: Layout) -> tuple[Any, Any]:
    """The rows up to the last reading; and, if covariates are known in advance, those after it."""
    times = as_times(given.index)
    live = ~np.isnan(given.matrix[:, layout.target_columns(given)]).all(1)
    if not live.any():
        raise UserValueError("Expected readings in the series; found only missing ones.")
    later = np.asarray(times > times[live].max())
    if layout.known:
        return given.take(~later), given.take(later)
    if later.any():
        notify(
            f"The forecast starts after the last reading, and not after the "
            f"{counted(int(later.sum()), 'row')} without any that follow it."
        )
    return given.take(~later), None


def readings_while_open(given: InputSeries, layout: Layout) -> Readings:
    """The readings on a clock that skips the hours and the weekdays that never have a row."""
    readings = Readings.of(given, layout)
    if not readings.timeline.clock.dated:
        return readings
    clock = readings.timeline.clock.with_opening_hours(as_times(given.index).sort_values())
    if not clock.cycle:
        return readings
    notify(
        "Some hours or weekdays never have a row, so they are taken as closed: the horizon, the "
        "window and the season count open rows alone."
    )
    return Readings.of(given, layout, clock)
