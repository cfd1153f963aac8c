"""What the test of an imputer found, as a frame, a record and a report."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from sortweave._arrays import Array
from sortweave._impute._imputer import ReceptiveGraphImputer
from sortweave._impute._output import filled_cells, filled_frames, filled_table
from sortweave._quantities import Quantity
from sortweave._reports import Section, picture, to_csv
from sortweave._series import Series, Signals
from sortweave._tables import SeriesTable
from sortweave._tasks import mean_of
from sortweave._time import Timeline
from sortweave._verdict import (
    OURS,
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

_LENGTHS = (1, 2, 4, 8, 16, 64)  # where the classes of gaps begin
_MAP_CELLS = 400


@dataclass
class ImputeFindings(SeriesFindings):
    """Estimates are (rows, channels, sensors), for the rows of `shown` in the order of time."""

    estimator: ReceptiveGraphImputer
    whole: Series  # the user's series
    shown: Series  # the one that was tested on, without its hidden readings
    hid_them: bool  # or else the user did

    title = "Filling the gaps"

    @property
    def _hidden(self) -> Array:
        return ~np.isnan(self.scoring.truth)

    def predictions(self) -> pd.DataFrame:
        return self._scored_cells({"time": self.shown.row_labels()[self._hidden.nonzero()[0]]})

    def remarks(self) -> list[str]:
        """The absolute error favours fills of 0, so an amount's total is told too."""
        amounts = self.scoring.quantities.where(lambda each: each.kind == "amount")
        truth, remarks = np.where(amounts, self.scoring.truth, np.nan), super().remarks()
        for channel, name in enumerate(self.layout.targets):
            if (total := np.nansum(truth[:, channel])) > 0:
                scored = ~np.isnan(truth[:, channel])
                share = self.estimates[OURS][:, channel][scored].sum() / total
                of = repr(name) if name else "the amounts"
                wet = counted(int((truth[:, channel] > 0).sum()), "reading")
                remarks.append(
                    f"The fills of {of} held {share:.0%} of the hidden total, which lay in {wet}."
                )
        return remarks

    def record(self) -> dict[str, Any]:
        return {"task": "impute", "hidden_cells": int(self._hidden.sum()), **super().record()}

    @cached_property
    def _signals(self) -> Signals:
        return self.estimator.preprocessor_.signals(self.whole)

    @cached_property
    def filled(self) -> dict[float, pd.DataFrame]:
        return filled_frames(self.estimator, self._signals)

    def files_record(self) -> dict[str, Any]:
        filled = np.isnan(self.whole.matrix) & self.filled[0.5].notna().to_numpy()
        return {"filled_cells": int(filled.sum())}

    def files(self, table: SeriesTable) -> dict[str, bytes]:
        filled = filled_table(table, self.filled[0.5])
        return {
            "filled.csv": to_csv(filled, table.table.file.has_header),
            "filled_cells.csv": to_csv(filled_cells(table, self.filled)),
        }

    def sections(self) -> list[Section]:
        return [
            self._gaps_section(),
            self._test_section(),
            sensor_section(self),
            sources_section(self.estimator),
            model_section(self.estimator),
        ]

    def _gaps_section(self) -> Section:
        timeline = self.whole.in_time_order().timeline
        steps = timeline.steps
        readings = self.whole.values[steps]
        gaps = np.isnan(readings) & (self.whole.places >= 0)
        caption = "Where the gaps are. Darker is more missing."
        pictures = [picture(caption, STRIP, _draw_gaps, timeline, gaps)]
        for start, stop, *cell in _examples(gaps):
            filled = self.estimator._filled(self._signals, steps[start:stop])
            low, median, high = (each[steps] for each in filled.values())
            caption = f"A gap of {counted(stop - start, 'row')}, shaded, as it is filled."
            stretch = self._stretch(timeline, start, stop, cell)
            pictures.append(
                picture(caption, STRIP, stretch.draw, readings, {"Filled": median}, (low, high))
            )
        text = [self.summary, f"The model can fill {counted(int(gaps.sum()), 'cell')}."]
        return Section("The gaps", text, (), pictures)

    def _test_section(self) -> Section:
        timeline, hidden = self.shown.timeline, self._hidden
        shown = self.shown.values[timeline.steps]
        caption, lengths = "The error by the length of the gap.", _lengths(np.isnan(shown))
        pictures = [picture(caption, STRIP, self._draw_by_length, lengths)]
        if self.band:
            caption = f"How often the {self.band.name} held the reading, and how wide it was."
            pictures.append(picture(caption, STRIP, self._draw_band_by_length, self.band, lengths))
        readings = np.where(hidden, self.scoring.truth, shown)
        for start, stop, *cell in _examples(hidden):
            caption = f"A hidden stretch of {counted(stop - start, 'row')}, shaded."
            stretch = self._stretch(timeline, start, stop, cell)
            pictures.append(picture(caption, STRIP, stretch.draw, readings, self.estimates, ()))
        count = counted(int(hidden.sum()), "reading")
        about = f"The test has {count}, which the series to fill lacks and the given truth has."
        if self.hid_them:
            about = (
                f"{count} were hidden before the fit, and then estimated. Where the table has "
                "gaps, copies of them were moved to choose these. If readings go missing "
                "because they are extreme, the real gaps are harder than these."
            )
        about += " The neighbours' mean allows for each sensor's own mean."
        return Section("The test", [about, *self.remarks()], [self.scores.table()], pictures)

    def _stretch(self, timeline: Timeline, start: int, stop: int, cell: list[int]) -> "_Stretch":
        title, quantity = column_title(self.layout, *cell), self.whole.quantities[cell[0], cell[1]]
        return _Stretch(timeline, start, stop, cell, title, quantity)

    def _by_length(self, values: Array, lengths: Array) -> tuple[list[str], list[float]]:
        """The classes of gaps that the test has, and the mean of the values in each."""
        classes = np.where(self._hidden, np.digitize(lengths, _LENGTHS) - 1, -1)
        present = np.unique(classes[classes >= 0])
        ends = [f"-{n - 1}" if n > 2 else "" for n in _LENGTHS[1:]] + ["+"]
        labels = [f"{_LENGTHS[each]}{ends[each]}" for each in present]
        return labels, [float(mean_of(values[classes == each])) for each in present]

    def _draw_by_length(self, figure: Figure, lengths: Array) -> None:
        axes = figure.subplots()
        for model, estimates in self.estimates.items():
            axes.plot(
                *self._by_length(self.scoring.errors(estimates), lengths), "o-", ms=4, label=model
            )
        axes.set(xlabel="Rows in the gap", ylabel=self.scores.metric.title, ylim=0)
        legend_below(figure, 2)

    def _draw_band_by_length(self, figure: Figure, band: Band, lengths: Array) -> None:
        held, wide = figure.subplots(1, 2)
        held.axhline(band.level, color="0.45", linewidth=1)
        held.plot(*self._by_length(band.held, lengths), "o-", ms=4)
        held.set(xlabel="Rows in the gap", ylabel="Readings held", ylim=(0, 1.05))
        held.yaxis.set_major_formatter(PercentFormatter(1, 0))
        low, point, high = self.quantiles.values()
        widths = self.scoring.distances(point, low) + self.scoring.distances(high, point)
        wide.plot(*self._by_length(widths, lengths), "o-", ms=4)
        wide.set(xlabel="Rows in the gap", ylabel="Width", ylim=0)
        for axes in (held, wide):
            axes.tick_params("x", labelsize=7)


@dataclass(frozen=True)
class _Stretch:
    """Some consecutive rows of one channel and sensor."""

    timeline: Timeline
    start: int
    stop: int
    cell: list[int]
    title: str
    quantity: Quantity

    def draw(
        self, figure: Figure, readings: Array, estimates: dict[str, Array], band: tuple[Array, ...]
    ) -> None:
        steps, margin = self.timeline.steps, max(12, (self.stop - self.start) // 2)
        first, last = steps[self.start] - margin, steps[self.stop - 1] + margin
        times = on_wall_clock(self.timeline.times(first, last + 1))

        def line(values: Array, rows: Array) -> Array:
            on_steps = np.full(len(times), np.nan)
            on_steps[steps[rows] - first] = values[rows, *self.cell]
            return on_steps

        axes, inside = time_axes(figure, times, self.title), np.arange(self.start, self.stop)
        half, ends = (times[1] - times[0]) / 2, times[steps[inside[[0, -1]]] - first]
        axes.axvspan(ends[0] - half, ends[1] + half, color="0.93")
        around = np.flatnonzero((steps >= first) & (steps <= last))
        first_estimates = line(next(iter(estimates.values())), inside)
        placed = placed_near(self.quantity, first_estimates, axes)
        shown = placed(line(readings, around))
        axes.plot(times, shown, ".-", color="k", lw=0.8, ms=2.5, label="Readings")
        for label, values in estimates.items():
            axes.plot(times, placed(line(values, inside)), ".-", lw=1.2, ms=3.5, label=label)
        if band:
            fills = placed(first_estimates)
            low, high = (self.quantity.beside(line(each, inside), fills) for each in band)
            axes.fill_between(times, low, high, step="mid", alpha=0.25, lw=0, label="80% band")
            axes.vlines(times, low, high, lw=0.5, alpha=0.5)
        legend_below(figure, 3 if band else 2)


def _runs(where: Array) -> Array:
    """A row for each unbroken run in time: its start, its stop, its channel and its sensor."""
    edges = np.diff(
        np.moveaxis(where, 0, -1).astype(np.int8), prepend=np.int8(0), append=np.int8(0)
    )
    (channels, sensors, starts), stops = (edges > 0).nonzero(), (edges < 0).nonzero()[2]
    return np.stack([starts, stops, channels, sensors], 1)


def _lengths(where: Array) -> Array:
    """The length of the run that each cell lies in."""
    sizes, lengths = np.diff(_runs(where)[:, :2])[:, 0], np.zeros(where.shape, np.int32)
    np.moveaxis(lengths, 0, -1)[np.moveaxis(where, 0, -1)] = sizes.repeat(sizes)
    return lengths


def _examples(where: Array) -> list[list[int]]:
    """The runs that a short, the median and a long one of all their cells lie in."""
    runs = _runs(where)
    runs = runs[(runs[:, 1] - runs[:, 0]).argsort(kind="stable")]
    cells = (runs[:, 1] - runs[:, 0]).cumsum()
    if not len(runs):
        return []
    return runs[np.unique(cells.searchsorted(cells[-1] * np.array([0.25, 0.5, 0.8])))].tolist()


def _draw_gaps(figure: Figure, timeline: Timeline, gaps: Array) -> None:
    missing = np.ones((timeline.size, gaps.shape[2]), np.float32)
    missing[timeline.steps] = gaps.mean(1)
    parts = np.array_split(np.arange(timeline.size), min(timeline.size, _MAP_CELLS))
    times = on_wall_clock(timeline.times())[[part[0] for part in parts]]
    axes = time_axes(figure, times, "")
    shares = np.stack([missing[part].mean(0) for part in parts], 1)
    axes.pcolormesh(
        times, np.arange(len(shares)) + 1, shares, cmap="Blues", vmin=0, vmax=1, rasterized=True
    )
    axes.set(ylabel="Sensor, in the table's order")
    axes.invert_yaxis()
