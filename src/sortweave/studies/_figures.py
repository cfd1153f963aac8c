"""The pictures of a study's scores and learning curves."""

import math
import textwrap
from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator

from sortweave._reports import COLORS, Picture, picture
from sortweave._tasks import Metric
from sortweave.studies._analysis import Analysis, Sample

_WIDTH = 5.0
_NAME_WIDTH = 24


def _label(name: str) -> str:
    return "\n".join(textwrap.wrap(name, _NAME_WIDTH, max_lines=2, placeholder="..."))


def _rows_size(names: list[str]) -> tuple[float, float]:
    lines = 1 + any(len(name) > _NAME_WIDTH for name in names)
    return _WIDTH, 0.9 + (0.14 + 0.13 * lines) * len(names)


def distribution_pictures(analysis: Analysis) -> Iterator[Picture]:
    if analysis.done:
        yield picture(
            "Each dot is a run, and the bar is the mean of those with a score.",
            _rows_size([sample.name for sample in analysis.samples]),
            _draw_runs,
            analysis,
        )
    if any(not math.isnan(each.difference) for each in analysis.comparisons):
        several = len({each.reference for each in analysis.comparisons}) > 1
        names = [
            each.variant.name + (f" vs {each.reference.name}" if several else "")
            for each in analysis.comparisons
        ]
        reference = "its reference" if several else analysis.comparisons[0].reference.name
        caption = f"Each variant's difference from {reference}, with its 95% interval."
        yield picture(caption, _rows_size(names), _draw_differences, analysis, names)


def _draw_runs(figure: Figure, analysis: Analysis) -> None:
    axes, manifest = figure.subplots(), analysis.manifest
    for row, sample in enumerate(analysis.samples):
        scores = [_factor(manifest.metric) * each.score(manifest) for each in sample.finished]
        if scores:
            # Runs often tie, so each has its own height.
            heights = row + np.linspace(-0.3, 0.3, len(scores) + 2)[1:-1]
            color = COLORS[0] if sample.entry.references else "0.45"
            axes.plot(scores, heights, "o", color=color, alpha=0.7, ms=4.5, mew=0)
            axes.vlines(np.mean(scores), row - 0.35, row + 0.35, color="k", linewidth=1.2)
        if sample.unscored:
            place = axes.get_yaxis_transform()
            text = (
                f" {sample.unscored} {'diverged' if analysis.all_unscored_diverged else 'no score'}"
            )
            axes.text(1, row, text, transform=place, color=COLORS[1], va="center")
    _name_rows(figure, [sample.name for sample in analysis.samples])
    axes.set_xlabel(_axis_label(manifest.measure_heading, manifest.metric.unit, manifest.metric))


def _factor(metric: Metric) -> int:
    return 100 if metric.unit == "%" else 1


def _axis_label(title: str, unit: str, metric: Metric) -> str:
    label = ", ".join(filter(None, [title, unit.strip()]))
    return f"{label} (lower is better)" if metric.lower_is_better else label


def _draw_differences(figure: Figure, analysis: Analysis, names: list[str]) -> None:
    axes, metric = figure.subplots(), analysis.manifest.metric
    axes.axvline(0, color="0.45", linewidth=1)
    for row, each in enumerate(analysis.comparisons):
        axes.plot(_factor(metric) * np.array(each.interval), [row, row], color=COLORS[0])
        axes.plot(_factor(metric) * each.difference, row, "o", color=COLORS[0], ms=5)
    _name_rows(figure, names)
    axes.set_xlabel(_axis_label(f"Difference in {metric.title}", metric.difference_unit, metric))


def _name_rows(figure: Figure, names: list[str]) -> None:
    (axes,) = figure.axes
    axes.set_yticks(range(len(names)), map(_label, names))
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(left=False)
    axes.spines["left"].set_visible(False)
    axes.xaxis.set_major_locator(MaxNLocator(6))
    axes.grid(axis="x", color="0.92")
    axes.set_axisbelow(True)


def curve_pictures(analysis: Analysis) -> Iterator[Picture]:
    """A pair of pictures for as many variants as there are colours."""
    samples = [s for s in analysis.samples if any(o.history for o in s.outcomes)]
    first_epochs = [o.history[0] for s in samples for o in s.finished if o.history]
    metric, measures = analysis.manifest.metric, {"loss": "Training loss"}
    splits = {"test": "Test", "validation": "Validation", "train": "Training"}
    for split, word in list(splits.items())[analysis.manifest.compare_on == "validation" :]:
        key = f"{split}_{metric.name}"
        if first_epochs and all(epoch.get(key) is not None for epoch in first_epochs):
            title = (
                metric.title.replace("accuracy", "error, %") if metric.unit == "%" else metric.title
            )
            measures[key] = f"{word} {title}"
            break
    groups = math.ceil(len(samples) / len(COLORS))
    for rows in np.array_split(range(len(samples)), groups) if samples else ():
        group = [samples[row] for row in rows]
        for key, title in measures.items():
            caption = f"{title.removesuffix(', %')}: the mean over runs, and their range."
            size = (_WIDTH, 3 + 0.2 * math.ceil(len(group) / 2))
            yield picture(caption, size, _draw_curves, group, key, title)


def _draw_curves(figure: Figure, samples: list[Sample], key: str, title: str) -> None:
    axes, lowest, highest = figure.subplots(), math.inf, 0.0
    for sample, color in zip(samples, COLORS, strict=False):
        curves = []
        for outcome in sample.outcomes:
            values = np.array([epoch.get(key) for epoch in outcome.history], dtype=float)
            values = 100 * (1 - values) if title.endswith("%") else values
            if not outcome.finished:
                epochs = np.arange(1, len(values) + 1)
                axes.plot(
                    epochs, values, ":x", color=color, markevery=[-1] if len(values) else None
                )
            else:
                curves.append(values)
        if curves:
            runs = pd.DataFrame(map(pd.Series, curves))  # those that stopped early are shorter
            epochs, low, high = np.arange(1, runs.shape[1] + 1), runs.min(), runs.max()
            axes.plot(epochs, runs.mean(), "o-" if len(epochs) < 10 else "-", c=color, ms=3)
            axes.fill_between(epochs, low, high, color=color, alpha=0.15, linewidth=0)
            lowest, highest = min(lowest, low.min()), max(highest, high.max())
    if lowest > 0 and highest > 10 * lowest:
        axes.set_yscale("log")
        steps = (1, 2, 5) if highest < 1000 * lowest else (1,)
        axes.yaxis.set_major_locator(LogLocator(subs=steps))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter("")
    axes.set(xlabel="Epoch", ylabel=title)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    handles = [Line2D([], [], color=color) for color in COLORS[: len(samples)]]
    labels = [_label(sample.name) for sample in samples]
    if not all(outcome.finished for sample in samples for outcome in sample.outcomes):
        handles.append(Line2D([], [], color="0.45", linestyle=":", marker="x"))
        labels.append("a run until it diverged")
    figure.legend(handles, labels, loc="outside lower center", ncols=2)
