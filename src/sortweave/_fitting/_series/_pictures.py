"""What the reports on a series share."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from sortweave._fitting._graph_summary import draw_on_graph, graph_facts
from sortweave._fitting._scores import OURS
from sortweave._fitting._series._scores import SeriesScores, mean_of
from sortweave._reports import Picture, Section, TextTable, picture
from sortweave._tasks import MAE
from sortweave._wording import counted
from sortweave.estimators import SeriesModel
from sortweave.graphs import Array

SIZE, STRIP = (5.0, 3.5), (5.0, 2.5)
_WORST = 5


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


def legend_below(figure: Figure, columns: int = 3) -> None:
    figure.legend(loc="outside lower center", ncols=columns)


def column_title(model: SeriesModel, channel: int, sensor: int) -> str:
    layout = model._encoding.layout
    return ", ".join(filter(None, [f"Sensor {layout.sensors[sensor]}", layout.targets[channel]]))


def by_sensor(scores: SeriesScores, model: str) -> Array:
    errors = scores.errors(model)
    return mean_of(errors.reshape(-1, errors.shape[-1]), 0)


def sensor_section(model: SeriesModel, scores: SeriesScores) -> Section:
    rival, names = scores.rival(), model._encoding.layout.sensors
    ours, theirs = by_sensor(scores, OURS), by_sensor(scores, rival)
    scored = int((~np.isnan(ours)).sum())
    rows = [
        [names[i], MAE.number(ours[i]), MAE.number(theirs[i])]
        for i in (-ours).argsort()[: min(scored, _WORST)]
    ]
    table = TextTable(
        f"The largest {scores.title}",
        ["Sensor", f">{OURS.capitalize()}", f">{rival.capitalize()}"],
        rows,
    )
    ahead = f"{(ours < theirs).sum():,} of {counted(scored, 'sensor')}"
    text = f"The {OURS} is ahead of the {rival} at {ahead}."
    pictures = [
        picture(
            f"Each sensor's {scores.title}, on the graph.",
            SIZE,
            draw_on_graph,
            model.graph_,
            ours,
            scores.title,
        ),
        picture(
            f"A dot for each sensor. Below the line, the {OURS} is ahead.",
            SIZE,
            _draw_against,
            ours,
            theirs,
            rival,
            scores.title,
        ),
    ]
    return Section("Error by sensor", [text], [table], pictures)


def model_section(model: SeriesModel, *tables: TextTable) -> Section:
    clock = model._encoding.clock

    def rows(count: int) -> str:
        return counted(count, "row") + (f", or {clock.span(count)}" if clock.dated else "")

    season = rows(model.season_) if model.season_ else "none"
    found = "" if model.season is not None else "; found from the readings"
    facts = [
        ["Window", rows(model.window_)],
        ["Season", season + found],
        *graph_facts(model.graph_).rows,
    ]
    return Section(
        "The model", (), [TextTable("The model", ["Part", ""], facts), *tables], [_losses(model)]
    )


def _losses(model: SeriesModel) -> Picture:
    caption = (
        "The absolute error while training, in scaled units. Each network keeps its best epoch."
    )
    return picture(caption, SIZE, _draw_losses, pd.DataFrame(model.history_))


def _draw_losses(figure: Figure, history: pd.DataFrame) -> None:
    axes = figure.subplots()
    for member, epochs in history.groupby("member"):
        for key, label, color in [
            ("loss", "Training", "C0"),
            ("validation_loss", "Validation", "C1"),
        ]:
            if key in epochs:
                axes.plot(
                    epochs["epoch"],
                    epochs[key],
                    ".-",
                    color=color,
                    ms=3,
                    lw=1,
                    label=None if member else label,
                )
    axes.set(xlabel="Epoch", ylabel="Loss")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.legend()


def _draw_against(figure: Figure, ours: Array, theirs: Array, rival: str, title: str) -> None:
    axes = figure.subplots()
    axes.plot(theirs, ours, "o", ms=4, alpha=0.6, mew=0, rasterized=True)
    axes.axline((0, 0), slope=1, color="0.45", linewidth=1)
    axes.set(xlabel=f"{title} of the {rival}", ylabel=f"{title} of the {OURS}", xlim=0, ylim=0)
