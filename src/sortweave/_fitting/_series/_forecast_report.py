"""The page about a forecast."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from sortweave._fitting._report import closing_sections
from sortweave._fitting._scores import OURS
from sortweave._fitting._series._pictures import (
    SIZE,
    STRIP,
    column_title,
    legend_below,
    model_section,
    on_wall_clock,
    sensor_section,
    time_axes,
)
from sortweave._fitting._series._scores import SeriesScores, mean_of
from sortweave._fitting._series._table import SeriesTable
from sortweave._reports import Section, TextTable, page, picture
from sortweave._wording import counted
from sortweave.estimators import Backtest, ReceptiveGraphForecaster
from sortweave.graphs import Array

_TOLERANCE = 0.05
_MOST_SHOWN_ORIGINS = 300


@dataclass(frozen=True)
class Band:
    """From the lowest quantile to the highest, in the backtest."""

    level: float
    held: Array  # 1 or 0 for each forecast, and NaN where nothing is scored

    @classmethod
    def of(cls, test: Backtest) -> Self | None:
        low, high = min(test.quantiles), max(test.quantiles)
        inside = (test.quantiles[low] <= test.truth) & (test.truth <= test.quantiles[high])
        held = np.where(np.isnan(test.truth), np.nan, inside)
        return cls(round(high - low, 9), held) if low < high else None

    @property
    def coverage(self) -> float:
        return float(mean_of(self.held))

    @property
    def name(self) -> str:
        return f"{100 * self.level:g}% band"

    def __str__(self) -> str:
        return f"The {self.name} held {self.coverage:.1%} of the later readings."

    def cautions(self) -> list[str]:
        if abs(self.coverage - self.level) <= _TOLERANCE:
            return []
        width = "narrow" if self.coverage < self.level else "wide"
        return [
            f"The {self.name} was too {width} in the backtest, so do not take its level as exact."
        ]


def report(
    series: SeriesTable,
    model: ReceptiveGraphForecaster,
    forecast: tuple[pd.DataFrame, dict[float, Any]],
    test: Backtest,
    scores: SeriesScores,
    summary: str,
    cautions: list[str],
) -> bytes:
    band, examples, horizon = Band.of(test), _examples(scores), counted(model.horizon, "row")
    name = band.name if band else None
    ahead = [
        picture(
            f"The forecast for {which}.", STRIP, _draw_forecast, model, forecast, test, at, name
        )
        for at, which in examples.items()
    ]
    tracks = [
        picture(
            f"Forecasts made {horizon} before, for {which}.",
            STRIP,
            _draw_track,
            model,
            test,
            at,
            name,
        )
        for at, which in examples.items()
    ]
    steps = [picture("The error by step ahead.", SIZE, _draw_by_step, scores)]
    if band:
        steps.append(picture(f"How often the {name} held the reading.", SIZE, _draw_coverage, band))
    start = test.times[test.origins[:1]].astype(str)[0]
    start = start if model._encoding.clock.dated else f"step {start}"
    about = (
        f"A second model was fitted on the rows before {start}. From each of {len(test.origins):,} "
        f"origins after that, it forecast {horizon} from the readings so far, and was not fitted "
        "again. The baselines had the same rows, windows and season. Missing readings, and sensors "
        "that never varied, are not scored."
    )
    sections = [
        Section(
            "The forecast",
            [summary, "It comes from a model of all rows, and `forecast.csv` has every sensor's."],
            (),
            ahead,
        ),
        Section(
            "The backtest",
            [about, *([str(band)] if band else [])],
            [scores.table()],
            [*steps, *tracks],
        ),
        sensor_section(model, scores),
        model_section(model, _blend_table(model)),
        *closing_sections(series.notes, model),
    ]
    return page(
        f"Forecasting {horizon} of {series.table.file.path.name}",
        scores.answer(),
        cautions,
        sections,
    )


def _examples(scores: SeriesScores) -> dict[tuple[int, int], str]:
    """Channels and sensors, chosen by their rank in error and not by how they look."""
    errors, chosen = mean_of(scores.errors(OURS), (0, 1)), {}
    ranks = {"the median error": 0.5, "the largest error": 1.0}
    if len(errors) == 1:
        ranks = {
            "a small error": 0.2,
            "the median error": 0.5,
            "a large error": 0.8,
            "the largest error": 1.0,
        }
    for channel, row in enumerate(errors[:4]):
        order = row.argsort()[: (~np.isnan(row)).sum()]
        for which, rank in ranks.items() if len(order) else ():
            chosen[channel, int(order[round(rank * (len(order) - 1))])] = (
                f"a sensor with {which} in the backtest"
            )
    return chosen


def _blend_table(model: ReceptiveGraphForecaster) -> TextTable:
    steps = sorted({0, model.horizon - 1})
    rows = [
        [part, *(f"{weights[s].mean():.0%}" for s in steps)]
        for part, weights in model.blend_.items()
    ]
    note = f"The {OURS}'s forecast is this weighted mean, chosen on rows that were held out."
    return TextTable("The blend", ["Part", *(f">At step {s + 1}" for s in steps)], rows, [note])


def _draw_forecast(
    figure: Figure,
    model: ReceptiveGraphForecaster,
    forecast: Any,
    test: Backtest,
    at: tuple[int, int],
    band: str | None,
) -> None:
    layout, (point, quantiles) = model._encoding.layout, forecast
    cells = layout.cells[: len(layout.targets)]
    column = int((cells[cells >= 0] < cells[at]).sum())  # among those that are forecast
    shown = slice(
        -int(np.clip(model.season_ or 0, max(4 * model.horizon, 24), 8 * max(model.horizon, 8))),
        None,
    )
    before, times = on_wall_clock(test.times[shown]), on_wall_clock(point.index)
    axes = time_axes(figure, times, column_title(model, *at))
    axes.plot(before, test.readings[shown, *at], ".-", color="k", lw=0.9, ms=2, label="Readings")
    axes.plot(times, point.iloc[:, column], ".-", lw=1.3, ms=3, label="Forecast")
    low, high = (quantiles[each(quantiles)].iloc[:, column] for each in (min, max))
    if band and model.horizon == 1:
        axes.vlines(times, low, high, lw=5, alpha=0.25, label=band)
    elif band:
        axes.fill_between(times, low, high, alpha=0.25, lw=0, label=band)
    legend_below(figure)


def _draw_track(
    figure: Figure,
    model: ReceptiveGraphForecaster,
    test: Backtest,
    at: tuple[int, int],
    band: str | None,
) -> None:
    steps = test.origins[-_MOST_SHOWN_ORIGINS:] + model.horizon - 1
    times = on_wall_clock(test.times)
    # A NaN after each break keeps the lines from bridging it.
    strides = np.diff(steps, append=steps[-1])
    breaks = np.flatnonzero(strides > 2 * np.median(strides).clip(1)) + 1

    def track(values: Array) -> Array:
        return np.insert(values[-_MOST_SHOWN_ORIGINS:, -1, *at], breaks, np.nan)

    axes, x = (
        time_axes(figure, times, column_title(model, *at)),
        times[np.insert(steps, breaks, steps[breaks])],
    )
    axes.plot(x, track(test.truth), color="k", lw=0.8, label="Readings")
    axes.plot(x, track(test.point), lw=1.2, label="Forecast")
    if band:
        low, high = (track(test.quantiles[each(test.quantiles)]) for each in (min, max))
        axes.fill_between(x, low, high, alpha=0.25, lw=0, label=band)
    legend_below(figure)


def _draw_by_step(figure: Figure, scores: SeriesScores) -> None:
    axes = figure.subplots()
    for model in scores.estimates:
        errors = mean_of(scores.errors(model), (0, 2, 3))
        style: dict[str, Any] = {"lw": 2.2, "zorder": 3} if model == OURS else {"lw": 1.1}
        axes.plot(
            np.arange(len(errors)) + 1,
            errors,
            ".-",
            ms=4 + 6 * (len(errors) == 1),
            label=model,
            **style,
        )
    axes.set(xlabel="Steps ahead", ylabel=scores.title, ylim=0)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    legend_below(figure)


def _draw_coverage(figure: Figure, band: Band) -> None:
    axes, held = figure.subplots(), mean_of(band.held, (0, 2, 3))
    axes.axhspan(
        band.level - _TOLERANCE, band.level + _TOLERANCE, color="0.92", label="Within 5 points"
    )
    axes.axhline(band.level, color="0.45", linewidth=1, label="Its level")
    axes.plot(np.arange(len(held)) + 1, held, ".-", label="Readings held")
    axes.set(xlabel="Steps ahead", ylim=(max(0, min(band.level, np.nanmin(held)) - 0.2), 1))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    legend_below(figure)
