"""The pictures of a study's accuracies and learning curves."""

import math
import textwrap
from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator

from sortweave._reports import COLORS, Picture, picture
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
            "Each dot is a run, and the bar is the mean of those that finished.",
            _rows_size([sample.name for sample in analysis.samples]),
            _draw_runs,
            analysis,
        )
    if any(not math.isnan(each.difference) for each in analysis.comparisons):
        several = len({each.reference for each in analysis.comparisons}) > 1
        names = [
            each.variant.name + f" vs {each.reference.name}" * several
            for each in analysis.comparisons
        ]
        reference = "its reference" if several else analysis.comparisons[0].reference.name
        caption = f"Each variant's difference from {reference}, with its 95% interval."
        yield picture(caption, _rows_size(names), _draw_differences, analysis, names)


def _draw_runs(figure: Figure, analysis: Analysis) -> None:
    axes = figure.subplots()
    for row, sample in enumerate(analysis.samples):
        scores = [100 * outcome.score(sample.split) for outcome in sample.finished]
        if scores:
            # Runs often tie, so each has its own height.
            heights = row + np.linspace(-0.3, 0.3, len(scores) + 2)[1:-1]
            color = COLORS[0] if sample.entry.references else "0.45"
            axes.plot(scores, heights, "o", color=color, alpha=0.7, ms=4.5, mew=0)
            axes.vlines(np.mean(scores), row - 0.35, row + 0.35, color="k", linewidth=1.2)
        if sample.diverged:
            place = axes.get_yaxis_transform()
            text = f" {sample.diverged} diverged"
            axes.text(1, row, text, transform=place, color=COLORS[1], va="center")
    _name_rows(figure, [sample.name for sample in analysis.samples])
    axes.set_xlabel(f"{analysis.manifest.compare_on.capitalize()} accuracy, %")


def _draw_differences(figure: Figure, analysis: Analysis, names: list[str]) -> None:
    axes = figure.subplots()
    axes.axvline(0, color="0.45", linewidth=1)
    for row, each in enumerate(analysis.comparisons):
        axes.plot(100 * np.array(each.interval), [row, row], color=COLORS[0])
        axes.plot(100 * each.difference, row, "o", color=COLORS[0], ms=5)
    _name_rows(figure, names)
    axes.set_xlabel("Difference, points")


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
    samples = [s for s in analysis.samples if any(o.result["history"] for o in s.outcomes)]
    first_epochs = [o.result["history"][0] for s in samples for o in s.finished]
    splits = (
        ["validation"] if analysis.manifest.compare_on == "validation" else ["test", "validation"]
    )
    recorded = (s for s in splits if all(e[f"{s}_accuracy"] is not None for e in first_epochs))
    split = next(recorded, "train") if first_epochs else "train"
    words = {"train": "Training"}.get(split, split.capitalize())
    measures = {"loss": "Training loss", f"{split}_accuracy": f"{words} error, %"}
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
            values = np.array([epoch[key] for epoch in outcome.result["history"]], dtype=float)
            values = values if key == "loss" else 100 * (1 - values)
            if outcome.diverged:
                epochs = np.arange(1, len(values) + 1)
                axes.plot(
                    epochs, values, ":x", color=color, markevery=[-1] if len(values) else None
                )
            else:
                curves.append(values)
        if curves:
            epochs = np.arange(1, len(curves[0]) + 1)
            low, high = np.min(curves, axis=0), np.max(curves, axis=0)
            axes.plot(
                epochs, np.mean(curves, axis=0), "o-" if len(epochs) < 10 else "-", c=color, ms=3
            )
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
    if any(sample.diverged for sample in samples):
        handles.append(Line2D([], [], color="0.45", linestyle=":", marker="x"))
        labels.append("a run until it diverged")
    figure.legend(handles, labels, loc="outside lower center", ncols=2)
