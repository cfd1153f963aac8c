"""`sortweave predict` with a forecaster or an imputer."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sortweave._fitting._series._forecast import history_and_future
from sortweave._fitting._series._request import SeriesColumns
from sortweave._fitting._series._steps import noting
from sortweave._fitting._series._table import SeriesTable, read_series
from sortweave._fitting._series._writing import filled_table, forecast_table
from sortweave._io import Options
from sortweave._names import match_nodes
from sortweave._reports import to_csv
from sortweave._wording import quoted
from sortweave.estimators import Given, ReceptiveGraphForecaster, SeriesModel, nodes_of


def predict_series(
    model: SeriesModel,
    stored: dict[str, Any] | None,
    table: Path,
    options: Options,
    start: int | None,
    escape: bool,
    say: Callable[[str], None],
) -> bytes:
    layout = model._encoding.layout
    columns = SeriesColumns.model_validate(stored) if stored else _columns_of(model)
    series = read_series(table, columns, options, layout.sensors if layout.named else [""])
    if start is not None:
        if series.times:
            raise ValueError(f"--start is for a table without times; found {quoted(series.times)}.")
        series = replace(series, frame=series.frame.set_axis(series.frame.index + start))
    fitted = _fitted_columns(series, model)
    if isinstance(model, ReceptiveGraphForecaster):
        history, future = history_and_future(series)
        with noting(series.notes, say):
            forecast = model._predict(history[fitted], None if future is None else future[fitted])
        return to_csv(forecast_table(series, *forecast), escape=escape)
    with noting(series.notes, say):
        filled = model.transform(series.frame[fitted]).reindex(columns=series.frame.columns)
    return to_csv(filled_table(series, filled), series.table.file.has_header, escape)


def _columns_of(model: SeriesModel) -> SeriesColumns:
    """For a model that was fitted in Python."""
    layout, zone = model._encoding.layout, model._encoding.clock.zone
    own = {channel for channel, sensor in layout.keys if channel and sensor}
    return SeriesColumns(
        timezone=zone if isinstance(zone, str) else None,
        channels=[each for each in layout.channels if each in own and layout.named],
        past=layout.past,
        known=layout.known,
    )


def _fitted_columns(series: SeriesTable, model: SeriesModel) -> pd.Index:
    layout, given = model._encoding.layout, Given.of(series.frame, "The table")
    match = match_nodes(
        nodes_of("the model's sensors", layout.keys, layout.named),
        nodes_of(f"those of {series.table.file.path}", given.keys, given.named),
        " Give each a column or a row, with empty cells if it has no reading, or fit a new model.",
    )
    series.notes.extend(match.notes)
    if match.spare:
        series.notes.append(f"Passed over {quoted(match.spare)}: not among the model's sensors.")
    return series.frame.columns[np.sort(match.places)]
