"""What `predict` shares with the commands that fit. It needs no baseline or report to import."""

from pathlib import Path

import pandas as pd

from sortweave._tables import Columns, SeriesTable, forecast_table
from sortweave._wording import quoted
from sortweave.data import InputSamples, InputSeries
from sortweave.estimators import (
    ReceptiveGraphForecaster,
    encoding_of,
    history_and_future,
    next_rows,
)
from sortweave.graphs import Array

MODEL = "model.safetensors"


def input_samples(columns: Columns, x: Array, rows: Array, path: Path) -> InputSamples:
    """A table's samples under its own names, so that a note can point to a cell of the file."""
    return InputSamples(
        x,
        channels=columns.channels,
        columns=columns.names or None,
        nodes=columns.node_names if columns.names else None,
        rows=rows,
        source=str(path),
    )


def with_time_note(series: SeriesTable) -> list[str]:
    """The table's own list of notes, which now opens with the columns that tell the time."""
    if series.times:
        series.notes.insert(0, f"Time goes by {quoted(series.times)}.")
    return series.notes


def next_table(
    model: ReceptiveGraphForecaster, series: SeriesTable, frame: pd.DataFrame
) -> pd.DataFrame:
    """The rows after the frame's last reading, laid out as the user's table is."""
    given = InputSeries.of(frame, "The table")
    history, future = history_and_future(given, encoding_of(model).layout)
    return forecast_table(series, *next_rows(model, history, future))
