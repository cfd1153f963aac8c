"""`sortweave predict` with a forecaster, an imputer or a detector."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sortweave._cli._inputs import next_table, with_time_note
from sortweave._cli._options import say
from sortweave._errors import UserValueError
from sortweave._io import Options
from sortweave._names import match_nodes
from sortweave._notes import collected_notes
from sortweave._reports import to_csv
from sortweave._tables import (
    SeriesColumns,
    SeriesTable,
    faults_table,
    filled_table,
    read_series_table,
)
from sortweave._wording import quoted
from sortweave.data import InputSeries, Layout, nodes_of, series_summary
from sortweave.estimators import (
    Encoding,
    ReceptiveGraphDetector,
    ReceptiveGraphForecaster,
    SeriesModel,
    encoding_of,
)


def predict_series(
    model: SeriesModel,
    stored: dict[str, Any] | None,
    table: Path,
    *,
    reading: Options,
    start: int | None,
    escape: bool,
    timing: dict[str, Any],
) -> bytes:
    encoding = encoding_of(model)
    layout, zone = encoding.layout, encoding.clock.zone
    columns = SeriesColumns.model_validate(stored) if stored else _columns_of(encoding)
    series = read_series_table(
        table,
        columns.model_copy(update=timing),
        reading,
        fitted=layout.sensors if layout.named else [""],
        fitted_zone=zone if isinstance(zone, str) else None,
    )
    if start is not None:
        if series.times:
            raise UserValueError(
                f"--start is for a table without times; found {quoted(series.times)}."
            )
        series = replace(series, frame=series.frame.set_axis(series.frame.index + start))
    frame = _fitted_columns(series, layout)
    for note in with_time_note(series):
        say(note)
    with collected_notes(quiet=True):  # the model makes them below
        readings = encoding.read(frame, "The table")
    say(series_summary(readings.given, layout, readings.timeline))
    if isinstance(model, ReceptiveGraphForecaster):
        return to_csv(next_table(model, series, frame), escape=escape)
    if isinstance(model, ReceptiveGraphDetector):
        return to_csv(faults_table(model.faults(frame)), escape=escape)
    filled = model.transform(frame).reindex(columns=series.frame.columns)
    return to_csv(filled_table(series, filled), series.table.file.has_header, escape)


def _columns_of(encoding: Encoding) -> SeriesColumns:
    """How to read a table for a model that was fitted in Python."""
    layout, zone = encoding.layout, encoding.clock.zone
    own = {channel for channel, sensor in layout.keys if channel and sensor}
    return SeriesColumns(
        timezone=zone if isinstance(zone, str) else None,
        channels=[each for each in layout.channels if each in own and layout.named],
        past=layout.past,
        known=layout.known,
    )


def _fitted_columns(series: SeriesTable, layout: Layout) -> pd.DataFrame:
    given = InputSeries.of(series.frame, "The table")
    match = match_nodes(
        nodes_of("the model's sensors", layout.keys, layout.named),
        nodes_of(f"those of {series.table.file.path}", given.keys, given.named),
        " Give each a column or a row, with empty cells if it has no reading, or fit a new model.",
    )
    series.notes.extend(match.notes)
    if match.spare:
        series.notes.append(f"Passed over {quoted(match.spare)}: not among the model's sensors.")
    return series.frame.iloc[:, np.sort(match.places)]
