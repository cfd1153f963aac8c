"""What a user passes for one forecast: the history, and the covariates ahead of it."""

from typing import Any

import numpy as np
import pandas as pd

from sortweave._wording import counted
from sortweave.data import Timeline
from sortweave.estimators._series._encoding import Readings, notify
from sortweave.estimators._series._layout import Given, Layout
from sortweave.graphs import Array


def check_history(readings: Readings, layout: Layout, window: int) -> None:
    timeline = readings.timeline
    if timeline.size < window:
        raise ValueError(
            f"The history needs at least the window of {window} rows; found {timeline.size}. "
            "Give earlier rows too, or fit with a shorter window."
        )
    if np.isnan(readings.values[-window:, : len(layout.targets)]).all():
        raise ValueError(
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
            raise ValueError("future is for future_covariates; found a model without any.")
        return rows
    if future is not None:
        given = Given.of(future, "future")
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
        raise ValueError(
            f"The model needs {layout.known[channel]!r} for each of the {horizon} rows to "
            f"forecast; found none for {time}. Pass them as `future`, or in a file as rows "
            "without readings after the last."
        )
    return rows
