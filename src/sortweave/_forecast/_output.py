"""A forecaster's results as tables, in the layout of the user's own."""

import math
from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from sortweave._errors import UserValueError
from sortweave._forecast._forecaster import ReceptiveGraphForecaster
from sortweave._forecast._inputs import after_last_reading
from sortweave._reports import to_csv
from sortweave._series import Series
from sortweave._tables import SeriesTable, as_words, by_ending, rounded_like, time_cells, time_texts
from sortweave._wording import option

_BACKTEST_DIGITS = 3


def forecast_csv(
    model: ReceptiveGraphForecaster, series: Series, table: SeriesTable, escape: bool
) -> bytes:
    """The rows after the last reading."""
    later = after_last_reading(series.given, series.layout, series.times)
    future = series.given.take(later) if series.layout.known else None
    ahead = model._next_rows(series.take(~later), future)
    return to_csv(forecast_table(table, *ahead.tables()), escape=escape)


def forecast_table(
    table: SeriesTable, point: pd.DataFrame, quantiles: Mapping[float, Any]
) -> pd.DataFrame:
    """The forecasts first, then the same columns for each quantile but the median, and last the
    table's own time columns if it has several."""
    check_quantile_headings(table, quantiles)
    places = table.frame.columns.get_indexer(point.columns)
    sources, sensors = (
        np.array(each, dtype=object)[places] for each in (table.sources, table.sensors)
    )
    spread = table.frame.iloc[:, places]
    parts = [pd.DataFrame({point.index.name: time_texts(point.index)})]
    if table.columns.sensor:
        names = list(dict.fromkeys(sensors))
        parts = [parts[0].merge(pd.DataFrame({table.columns.sensor: names}), "cross")]
        sources = sources[:: len(names)]
    row_sensors = np.tile(names if table.columns.sensor else [""], len(point))
    for ending, forecast in by_ending(point, quantiles).items():
        values = rounded_like(forecast.to_numpy(), spread)
        if table.columns.sensor:
            values = (
                values.reshape(len(values), len(sources), -1)
                .swapaxes(1, 2)
                .reshape(-1, len(sources))
            )
        cells = {
            name + ending: as_words(column, table.columns.states, name, row_sensors)
            for name, column in zip(sources, values.T, strict=True)
        }
        parts.append(pd.DataFrame(cells))
    if len(table.times) > 1 and table.spelling:
        times = point.index.repeat(len(parts[0]) // len(point))
        own = time_cells(table.times, table.spelling, times)
        parts.append(pd.DataFrame(own).drop(columns=point.index.name, errors="ignore"))
    return pd.concat(parts, axis=1)


def check_quantile_headings(table: SeriesTable, levels: Iterable[float]) -> None:
    own = set(np.array(table.sources, dtype=object)[table.is_target])
    for name, level in product(sorted(own), levels):
        if level != 0.5 and (heading := f"{name}_q{level:g}") in own:
            raise UserValueError(
                f"The forecast would have two columns called {heading!r}: that of "
                f"{table.table.file.path}, and a quantile of {name!r}. Rename it, or "
                f"{option('ignore')} it."
            )


def backtest_decimals(table: SeriesTable, predictions: pd.DataFrame) -> dict[str, int]:
    """Few digits for each estimate, since a backtest may have a million rows."""
    spreads = table.frame.std()
    decimals = max(0, _BACKTEST_DIGITS - math.floor(math.log10(spreads[spreads > 0].min())))
    estimates = predictions.columns[predictions.columns.get_loc("truth") + 1 :]
    return dict.fromkeys(estimates, decimals)
