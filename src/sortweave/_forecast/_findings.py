"""What a backtest found, as a frame, a record and a report."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from sortweave._arrays import Array
from sortweave._forecast._forecaster import ReceptiveGraphForecaster
from sortweave._forecast._next_rows import NextRows
from sortweave._forecast._output import backtest_decimals, forecast_table
from sortweave._reports import Section, TextTable, picture, to_csv, to_long_csv
from sortweave._series import Series
from sortweave._tables import SeriesTable
from sortweave._tasks import mean_of
from sortweave._verdict import (
    BAND_TOLERANCE,
    OURS,
    SIZE,
    STRIP,
    Band,
    SeriesFindings,
    column_title,
    legend_below,
    model_section,
    on_wall_clock,
    placed_near,
    sensor_section,
    sources_section,
    time_axes,
)
from sortweave._wording import counted

_MOST_SHOWN_ORIGINS = 300

Cell = tuple[int, int]  # a channel and a sensor


@dataclass
class ForecastFindings(SeriesFindings):
    """Estimates are (origins, horizon, channels, sensors)."""

    estimator: ReceptiveGraphForecaster
    series: Series
    origins: Array  # the first step that each forecast predicts
    training_rows: int
    blend: dict[str, float]  # each part's mean weight in the backtest
    ahead: NextRows | None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.title = f"Forecasting {counted(self.estimator.horizon, 'row')}"
        self._times = self.series.timeline.times()

    def predictions(self) -> pd.DataFrame:
        rows, steps = (~np.isnan(self.scoring.truth)).nonzero()[:2]
        firsts, times = self.origins[rows], self.series.step_labels()
        keys = {"origin": times[firsts - 1], "time": times[firsts + steps], "step": steps + 1}
        return self._scored_cells(keys)

    def remarks(self) -> list[str]:
        remarks = super().remarks()
        if (share := self.blend["network"]) < 1:
            remarks.append(
                f"The networks made {share:.0%} of the blend, and simple models the rest."
            )
        return remarks

    def record(self) -> dict[str, Any]:
        return {
            "task": "forecast",
            "horizon": int(self.estimator.horizon),
            "training_rows": self.training_rows,
            "test_rows": len(self.series.matrix) - self.training_rows,
            "origins": len(self.origins),
            "blend": self.blend,
            **super().record(),
        }

    def files(self, table: SeriesTable) -> dict[str, bytes | Iterable[bytes]]:
        assert self.ahead  # the command refits
        backtest = self.predictions()
        return {
            "forecast.csv": to_csv(forecast_table(table, *self.ahead.tables())),
            "backtest.csv": to_long_csv(backtest, backtest_decimals(table, backtest)),
        }

    def sections(self) -> list[Section]:
        examples, horizon = self._examples(), counted(self.estimator.horizon, "row")
        pictures = [picture("The error by step ahead.", SIZE, self._draw_by_step)]
        if self.band:
            caption = f"How often the {self.band.name} held the reading."
            pictures.append(picture(caption, SIZE, _draw_coverage, self.band))
        pictures += [
            picture(f"Forecasts made {horizon} before, for {which}.", STRIP, self._draw_track, cell)
            for cell, which in examples.items()
        ]
        text = [self._method(), *self.remarks()]
        sections = []
        if self.ahead:
            ahead = [
                picture(f"The forecast for {which}.", STRIP, self._draw_forecast, self.ahead, cell)
                for cell, which in examples.items()
            ]
            about = [self.summary, "The forecast comes from a model of all rows."]
            sections.append(Section("The forecast", about, (), ahead))
        else:
            text.insert(0, self.summary)
        return [
            *sections,
            Section("The backtest", text, [self.scores.table()], pictures),
            sensor_section(self),
            sources_section(self.estimator),
            model_section(self.estimator, self._blend_table()),
        ]

    def _method(self) -> str:
        origins, dated = self.origins, self.series.timeline.clock.dated
        start = self._times[origins[:1]].astype(str)[0]
        return (
            f"{'A second' if self.ahead else 'The'} model was fitted on the rows before "
            f"{start if dated else f'step {start}'}. From each of {len(origins):,} origins after "
            f"that, it forecast {counted(self.estimator.horizon, 'row')} from the readings so far, "
            "and was not fitted again. The baselines had the same rows. Missing readings, and "
            "sensors that never varied, are not scored."
        )

    def _examples(self) -> dict[Cell, str]:
        """Channels and sensors, chosen by their rank in error and not by how they look."""
        errors, chosen = mean_of(self.scoring.errors(self.estimates[OURS]), (0, 1)), {}
        ranks = {0.5: "the median error", 1.0: "the largest error"}
        if len(errors) == 1:
            ranks |= {0.2: "a small error", 0.8: "a large error"}
        for channel, row in enumerate(errors[:4]):
            order = row.argsort()[: (~np.isnan(row)).sum()]
            for rank in sorted(ranks) if len(order) else ():
                sensor = int(order[round(rank * (len(order) - 1))])
                chosen[channel, sensor] = f"a sensor with {ranks[rank]} in the backtest"
        return chosen

    def _blend_table(self) -> TextTable:
        steps = sorted({0, self.estimator.horizon - 1})
        rows = [
            [part, *(f"{weights[step].mean():.0%}" for step in steps)]
            for part, weights in self.estimator.blend_.items()
        ]
        headings = ["Part", *(f">At step {step + 1}" for step in steps)]
        note = f"The {OURS}'s forecast is this weighted mean, chosen on rows that were held out."
        return TextTable("The blend", headings, rows, [note])

    def _draw_forecast(self, figure: Figure, ahead: NextRows, cell: Cell) -> None:
        horizon, (series, point, quantiles) = self.estimator.horizon, ahead
        quantity = series.quantities[cell]
        season = self.estimator.season_ or 0
        shown = slice(-int(np.clip(season, max(4 * horizon, 24), 8 * max(horizon, 8))), None)
        size = series.timeline.size
        times = on_wall_clock(series.timeline.times(size, size + horizon))
        axes = time_axes(figure, times, column_title(self.layout, *cell))
        before, values = on_wall_clock(series.timeline.times()[shown]), series.values[shown, *cell]
        placed = placed_near(quantity, point[:, *cell], axes)
        line = placed(point[:, *cell])
        axes.plot(before, placed(values), ".-", color="k", lw=0.9, ms=2, label="Readings")
        axes.plot(times, line, ".-", lw=1.3, ms=3, label="Forecast")
        low, high = (
            quantity.beside(quantiles[end(quantiles)][:, *cell], line) for end in (min, max)
        )
        if self.band and horizon == 1:
            axes.vlines(times, low, high, lw=5, alpha=0.25, label=self.band.name)
        elif self.band:
            axes.fill_between(times, low, high, alpha=0.25, lw=0, label=self.band.name)
        legend_below(figure)

    def _draw_track(self, figure: Figure, cell: Cell) -> None:
        steps = self.origins[-_MOST_SHOWN_ORIGINS:] + self.estimator.horizon - 1
        # A NaN after each break keeps the lines from bridging it.
        strides = np.diff(steps, append=steps[-1])
        breaks = np.flatnonzero(strides > 2 * np.median(strides).clip(1)) + 1

        def track(values: Array) -> Array:
            return np.insert(values[-_MOST_SHOWN_ORIGINS:, -1, *cell], breaks, np.nan)

        times = on_wall_clock(self._times)[np.insert(steps, breaks, steps[breaks])]
        axes = time_axes(figure, times, column_title(self.layout, *cell))
        quantity, forecast = self.series.quantities[cell], track(self.estimates[OURS])
        placed = placed_near(quantity, forecast, axes)
        axes.plot(times, placed(track(self.scoring.truth)), color="k", lw=0.8, label="Readings")
        axes.plot(times, placed(forecast), lw=1.2, label="Forecast")
        if self.band:
            ends = (track(self.quantiles[end(self.quantiles)]) for end in (min, max))
            low, high = (quantity.beside(each, placed(forecast)) for each in ends)
            axes.fill_between(times, low, high, alpha=0.25, lw=0, label=self.band.name)
        legend_below(figure)

    def _draw_by_step(self, figure: Figure) -> None:
        axes, steps = figure.subplots(), np.arange(self.estimator.horizon) + 1
        for model, estimates in self.estimates.items():
            errors = mean_of(self.scoring.errors(estimates), (0, 2, 3))
            style: dict[str, Any] = {"lw": 2.2, "zorder": 3} if model == OURS else {"lw": 1.1}
            axes.plot(steps, errors, ".-", ms=10 if len(steps) == 1 else 4, label=model, **style)
        axes.set(xlabel="Steps ahead", ylabel=self.scores.metric.title, ylim=0)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        legend_below(figure)


def _draw_coverage(figure: Figure, band: Band) -> None:
    axes, held = figure.subplots(), mean_of(band.held, (0, 2, 3))
    low, high = band.level - BAND_TOLERANCE, band.level + BAND_TOLERANCE
    axes.axhspan(low, high, color="0.92", label="Within 5 points")
    axes.axhline(band.level, color="0.45", linewidth=1, label="Its level")
    axes.plot(np.arange(len(held)) + 1, held, ".-", label="Readings held")
    axes.set(xlabel="Steps ahead", ylim=(max(0, min(band.level, np.nanmin(held)) - 0.2), 1))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    legend_below(figure)
