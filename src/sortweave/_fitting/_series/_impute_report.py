"""The page about a filled table."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from sortweave._fitting._report import closing_sections
from sortweave._fitting._series._pictures import (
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
from sortweave._reports import Picture, Section, page, picture
from sortweave._wording import counted
from sortweave.data import Timeline
from sortweave.estimators import Given, ReceptiveGraphImputer, gathered
from sortweave.graphs import Array

_LENGTHS = (1, 2, 4, 8, 16, 64)  # where the classes of gaps begin
_MAP_CELLS = 400


def report(
    series: SeriesTable,
    model: ReceptiveGraphImputer,
    frame: pd.DataFrame,
    filled: pd.DataFrame,
    scores: SeriesScores,
    summary: str,
) -> bytes:
    """The frames are in the order of time."""
    places = model._encoding.layout.places(Given.of(frame, "The series"))
    readings, fills = (gathered(each.to_numpy(), places) for each in (frame, filled))
    gaps, hidden = np.isnan(readings) & (places >= 0), ~np.isnan(scores.truth)
    timeline = Timeline.of(frame.index)

    def stretches(where: Array, lines: dict[str, Array], caption: str) -> list[Picture]:
        return [
            picture(
                caption.format(counted(stop - start, "row")),
                *(
                    STRIP,
                    _draw_stretch,
                    model,
                    timeline,
                    readings,
                    lines,
                    (start, stop, channel, sensor),
                    where,
                ),
            )
            for start, stop, channel, sensor in _examples(where)
        ]

    overview = [
        picture("Where the gaps are. Darker is more missing.", STRIP, _draw_gaps, timeline, gaps)
    ]
    filled_pictures = stretches(gaps, {"Filled": fills}, "A gap of {}, shaded, as it was filled.")
    by_length = picture(
        "The error by the length of the gap.",
        STRIP,
        _draw_by_length,
        scores,
        _lengths(gaps | hidden),
    )
    about = (
        f"{counted(int(hidden.sum()), 'reading')} were hidden before the fit, and then "
        "estimated. Where the table has gaps, copies of them were moved in time to choose these. "
        "The neighbours' mean allows for each sensor's own mean. If readings go missing because "
        "they are extreme, the real gaps are harder than these."
    )
    done = f"Filled {counted(int(gaps.sum()), 'cell')}, listed in `filled_cells.csv`."
    sections = [
        Section("The filled table", [summary, done], (), [*overview, *filled_pictures]),
        Section(
            "The test",
            [about],
            [scores.table()],
            [by_length, *stretches(hidden, scores.estimates, "A hidden stretch of {}, shaded.")],
        ),
        sensor_section(model, scores),
        model_section(model),
        *closing_sections(series.notes, model),
    ]
    return page(
        f"Filling the gaps of {series.table.file.path.name}",
        scores.answer(),
        scores.cautions(),
        sections,
    )


def _runs(where: Array) -> Array:
    """(runs, 4): the start, the stop, the channel and the sensor of each."""
    edges = np.diff(
        np.moveaxis(where, 0, -1).astype(np.int8), prepend=np.int8(0), append=np.int8(0)
    )
    (channels, sensors, starts), stops = (edges > 0).nonzero(), (edges < 0).nonzero()[2]
    return np.stack([starts, stops, channels, sensors], 1)


def _lengths(where: Array) -> Array:
    """For each cell, that of the run that it lies in."""
    sizes, lengths = np.diff(_runs(where)[:, :2])[:, 0], np.zeros(where.shape, np.int32)
    np.moveaxis(lengths, 0, -1)[np.moveaxis(where, 0, -1)] = sizes.repeat(sizes)
    return lengths


def _examples(where: Array) -> list[list[int]]:
    """The runs that a short, the median and a long one of all their cells lie in."""
    runs = _runs(where)
    runs = runs[(runs[:, 1] - runs[:, 0]).argsort(kind="stable")]
    cells = (runs[:, 1] - runs[:, 0]).cumsum()
    return (
        runs[np.unique(cells.searchsorted(cells[-1] * np.array([0.25, 0.5, 0.8])))].tolist()
        if len(runs)
        else []
    )


def _draw_stretch(
    figure: Figure,
    model: ReceptiveGraphImputer,
    timeline: Timeline,
    readings: Array,
    lines: dict[str, Array],
    run: tuple[int, ...],
    where: Array,
) -> None:
    start, stop, *at = run
    margin = max(12, (stop - start) // 2)
    first, last = timeline.steps[start] - margin, timeline.steps[stop - 1] + margin
    rows = np.flatnonzero((timeline.steps >= first) & (timeline.steps <= last))
    times = on_wall_clock(timeline.times(first, last + 1))

    def line(values: Array) -> Array:
        on_steps = np.full(len(times), np.nan)
        on_steps[timeline.steps[rows] - first] = values[rows, *at]
        return on_steps

    axes, marked = time_axes(figure, times, column_title(model, *at)), line(where) == 1
    half, gap = (times[1] - times[0]) / 2, times[timeline.steps[[start, stop - 1]] - first]
    axes.axvspan(gap[0] - half, gap[1] + half, color="0.93")
    axes.plot(times, line(readings), ".-", color="k", lw=0.8, ms=2.5, label="Readings")
    for label, values in lines.items():
        axes.plot(times, np.where(marked, line(values), np.nan), ".-", lw=1.2, ms=3.5, label=label)
    legend_below(figure)


def _draw_gaps(figure: Figure, timeline: Timeline, gaps: Array) -> None:
    missing = np.ones((timeline.size, gaps.shape[2]), np.float32)
    missing[timeline.steps] = gaps.mean(1)
    parts = np.array_split(np.arange(timeline.size), min(timeline.size, _MAP_CELLS))
    times = on_wall_clock(timeline.times())[[part[0] for part in parts]]
    axes, shares = (
        time_axes(figure, times, ""),
        np.stack([missing[part].mean(0) for part in parts], 1),
    )
    axes.pcolormesh(
        times, np.arange(len(shares)) + 1, shares, cmap="Blues", vmin=0, vmax=1, rasterized=True
    )
    axes.set(ylabel="Sensor, in the table's order")
    axes.invert_yaxis()


def _draw_by_length(figure: Figure, scores: SeriesScores, lengths: Array) -> None:
    classes = np.where(np.isnan(scores.truth), -1, np.digitize(lengths, _LENGTHS) - 1)
    present, axes = np.unique(classes[classes >= 0]), figure.subplots()
    ends = [f"-{n - 1}" if n > 2 else "" for n in _LENGTHS[1:]] + ["+"]
    labels = [f"{_LENGTHS[each]}{ends[each]}" for each in present]
    for model in scores.estimates:
        errors = scores.errors(model)
        axes.plot(
            labels, [mean_of(errors[classes == each]) for each in present], "o-", ms=4, label=model
        )
    axes.set(xlabel="Rows in the gap", ylabel=scores.title, ylim=0)
    legend_below(figure)
