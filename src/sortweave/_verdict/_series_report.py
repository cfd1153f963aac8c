"""What the reports on a series share."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from sortweave._arrays import Array
from sortweave._quantities import Direction, Quantity
from sortweave._reports import (
    Picture,
    Section,
    TextTable,
    draw_losses,
    draw_on_graph,
    graph_facts,
    picture,
)
from sortweave._series import EnsembleEstimator, Layout, SeriesEstimator
from sortweave._tasks import MAE, mean_of
from sortweave._verdict._scores import OURS
from sortweave._verdict._series_findings import SeriesFindings, rows_in_words, season_in_words
from sortweave._wording import counted, listed, option

SIZE, STRIP = (5.0, 3.5), (5.0, 2.5)
_WORST, _SOURCES, _MOST_LISTED, _MOST_NAMED = 5, 3, 250, 40
_SCHEMES: dict[str | None, str] = {
    "computed": "computed from how each pair of sensors moves",
    "free": "free: learned for each edge",
}


def on_wall_clock(times: pd.Index) -> Array:
    return (times.tz_localize(None) if getattr(times, "tz", None) else times).to_numpy()


def time_axes(figure: Figure, times: Array, title: str) -> Axes:
    axes = figure.subplots()
    axes.set_title(title[:60], loc="left", size=9)
    if times.dtype.kind == "M":
        axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=7))
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    else:
        axes.set_xlabel("Step")
    return axes


def placed_near(quantity: Quantity, estimates: Array, axes: Axes) -> Callable[[Array], Array]:
    """What makes a column's values fit to draw with these estimates, so that a north wind does not
    leap across the picture."""
    if isinstance(quantity, Direction):
        axes.yaxis.set_major_formatter(
            lambda tick, _: f"{quantity.within_limits(np.array(tick)):.3g}"
        )
    return partial(quantity.beside, others=quantity.usual(estimates))


def legend_below(figure: Figure, columns: int = 3) -> None:
    figure.legend(loc="outside lower center", ncols=columns)


def column_title(layout: Layout, channel: int, sensor: int) -> str:
    return ", ".join(filter(None, [f"Sensor {layout.sensors[sensor]}", layout.targets[channel]]))


def sensor_section(found: SeriesFindings) -> Section:
    title, names, best = found.scores.metric.title, found.layout.sensors, found.scores.best_baseline
    by_sensor = {
        model: mean_of(found.scoring.errors(found.estimates[model]).reshape(-1, len(names)), 0)
        for model in filter(None, [OURS, best])
    }
    ours = by_sensor[OURS]
    scored = int((~np.isnan(ours)).sum())
    rows = [
        [names[sensor], *(MAE.number(errors[sensor]) for errors in by_sensor.values())]
        for sensor in (-ours).argsort()[: min(scored, _WORST)]
    ]
    headings = ["Sensor", *(f">{model[0].upper()}{model[1:]}" for model in by_sensor)]
    caption, graph = f"Each sensor's {title}, on the graph.", found.estimator.graph_
    text, pictures = [], [picture(caption, SIZE, draw_on_graph, graph, ours, title)]
    if best:
        ahead = f"{(ours < by_sensor[best]).sum():,} of {counted(scored, 'sensor')}"
        text.append(f"The {OURS} is ahead of the {best} at {ahead}.")
        caption = f"A dot for each sensor. Below the line, the {OURS} is ahead."
        pictures.append(picture(caption, SIZE, _draw_against, ours, by_sensor[best], best, title))
    table = TextTable(f"The largest {title}", headings, rows)
    return Section("Error by sensor", text, [table], pictures)


def sources_section(model: SeriesEstimator) -> Section:
    by_sensor = model.sources_.groupby("sensor", sort=False)
    rows = [
        [sensor, ", ".join(f"{each.source} ({each.usefulness:.2f})" for each in own.itertuples())]
        for sensor, own in by_sensor.head(_SOURCES).groupby("sensor", sort=False)
    ]
    text = [
        "A source is useful if it correlates with what a sensor's own past leaves unexplained, or "
        "if the two move together. The numbers combine those correlations; 0 is of no use. They "
        "show what helps an estimate, not what causes a reading."
    ]
    if len(rows) > _MOST_LISTED:
        text.append(f"These are the first {_MOST_LISTED} sensors. The model's sources_ has all.")
    if not rows:
        text = ["No sensor has another as its source."]
    table = TextTable("Sources", ["Sensor", "Its most useful sources"], rows[:_MOST_LISTED])
    return Section("Each sensor's sources", text, [table])


def model_section(model: EnsembleEstimator, *tables: TextTable) -> Section:
    facts = [
        ["Window", rows_in_words(model, model.window_)],
        ["Season", season_in_words(model)],
        ["Scheme", _SCHEMES.get(model.scheme_, f"none learned: layer={model.layer!r}")],
        *graph_facts(model.graph_).rows,
    ]
    return Section(
        "The model",
        (),
        [TextTable("The model", ["Part", ""], facts), quantities_table(model), *tables],
        [_losses(model)],
    )


def quantities_table(model: SeriesEstimator) -> TextTable:
    groups = model.preprocessor_.layout.grouped(model.preprocessor_.quantities)
    rows = [[listed(names, _MOST_NAMED), quantity] for quantity, names in groups.items()]
    note = (
        f"They are found from the readings, unless {option('quantities')} or {option('limits')} "
        "gives them. No estimate passes a limit."
    )
    return TextTable("What the columns measure", ["Columns", "Quantity"], rows, [note])


def _losses(model: SeriesEstimator) -> Picture:
    caption = (
        "The absolute error while training, in scaled units. Each network keeps its best epoch."
    )
    return picture(caption, SIZE, draw_losses, model.history_, "Training")


def _draw_against(figure: Figure, ours: Array, rival: Array, baseline: str, title: str) -> None:
    axes = figure.subplots()
    axes.plot(rival, ours, "o", ms=4, alpha=0.6, mew=0, rasterized=True)
    axes.axline((0, 0), slope=1, color="0.45", linewidth=1)
    axes.set(xlabel=f"{title} of the {baseline}", ylabel=f"{title} of the {OURS}", xlim=0, ylim=0)
