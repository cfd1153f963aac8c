"""The page about a fitted model."""

import textwrap
from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from sklearn.metrics import confusion_matrix

from sortweave._fitting._breakdown import Breakdown
from sortweave._fitting._graph_summary import graph_facts
from sortweave._fitting._importance import Importance
from sortweave._fitting._problem import Problem
from sortweave._fitting._scores import OURS, Scores
from sortweave._reports import Picture, Section, TextTable, page, picture
from sortweave._tasks import CLASSIFICATION
from sortweave._wording import listed, setting
from sortweave.estimators import Estimator
from sortweave.graphs import Array
from sortweave.nn import OWA, graph_layers
from sortweave.plots import (
    GRAPH_SIZE,
    SCHEME_SIZE,
    SchemeView,
    draw_graph,
    draw_operators,
    draw_scheme,
    operators_size,
)

_SIZE = (4.8, 3.9)
_MOST_CLASSES, _MOST_TARGETS, _MOST_DOTS = 30, 8, 5_000


def report(
    problem: Problem,
    estimator: Estimator,
    summary: str,
    scores: Scores,
    cautions: list[str],
    parts: Iterable[Breakdown],
    importance: Importance,
) -> bytes:
    kept = "The network kept its weights from the epoch with the lowest validation loss."
    if "validation_loss" not in estimator.history_[0]:
        kept = "The network trained for a fixed number of epochs."
    graph, curve = graph_layers(estimator.network_)[0].graph, estimator.history_
    pictures = [*_error_pictures(problem, scores), picture(kept, _SIZE, _draw_losses, curve)]
    sections = [
        Section("Scores", [summary, _method(problem, estimator)], [scores.table()], pictures),
        *(each.section() for each in parts),
        importance.section(graph),
        Section("Graph and scheme", (), [graph_facts(graph)], _layer_pictures(estimator)),
        *closing_sections(problem.notes, estimator),
    ]
    title = f"Predicting {listed(problem.columns.targets)} from {problem.request.table.name}"
    return page(title, scores.answer(), cautions, sections)


def _method(problem: Problem, estimator: Estimator) -> str:
    noun = problem.samples.noun
    sentences = [f"All models had the same training {noun}s."]
    if noun == "row":
        seen = "in quantile bins too" if estimator.encoding_ == "bins" else "standardised"
        sentences.append(
            f"The network takes each reading {seen}. The MLP is the shallow network with a dense "
            "first layer."
        )
    else:
        sentences.append(
            "The baselines read summary features of each channel: its mean, extremes and quarters, "
            "its spread and waveform length, and how often it and its slope change sign."
        )
    if noun == "window":
        sentences.append("No training window shares a row with a test window.")
    if len(problem.folds) > 1:
        sentences.append(
            f"The scores pool the folds' test {noun}s. The network that is kept, and whose loss "
            f"and scheme are drawn, was then fitted on all {noun}s."
        )
    return " ".join(sentences)


def closing_sections(notes: list[str], estimator: Any) -> list[Section]:
    graph = "given" if estimator.graph is not None else "inferred"
    settings = estimator.get_params() | {"graph": graph}
    del settings["verbose"]
    tables = [
        TextTable("How the files were read", ["Note"], [[note] for note in notes]),
        TextTable("Settings", ["Key", "Value"], [[k, setting(v)] for k, v in settings.items()]),
    ]
    return [Section(table.title, tables=[table]) for table in tables]


def _layer_pictures(estimator: Estimator) -> list[Picture]:
    layer = graph_layers(estimator.network_)[0]
    scheme = (
        "The learned scheme at a typical node. It started with one weight for each edge."
        if layer.scheme.requires_grad
        else "The first stage's scheme at a typical node. Each weight stands for one direction."
    )
    view = SchemeView.of(layer.graph, layer.scheme)
    pictures = [
        picture(
            "The graph, with the sources of each ringed node coloured by dominant weight.",
            GRAPH_SIZE,
            draw_graph,
            view,
        ),
        picture(scheme, SCHEME_SIZE, draw_scheme, view),
    ]
    for owa in (each for each in estimator.network_.modules() if isinstance(each, OWA)):
        operators = owa.operators().detach()
        pictures.append(
            picture("The OWA operators.", operators_size(operators), draw_operators, operators)
        )
    return pictures


def _error_pictures(problem: Problem, scores: Scores) -> list[Picture]:
    truth, predicted = scores.truth, scores.predictions[OURS].reshape(scores.truth.shape)
    if problem.task == CLASSIFICATION:
        caption = (
            f"The confusion matrix: test {scores.noun}s, shaded by their share of the true class."
        )
        if len({*truth, *predicted}) > _MOST_CLASSES:
            caption += f" It shows the {_MOST_CLASSES} commonest classes."
        return [picture(caption, (4.8, 4.4), _draw_confusion, truth, predicted)]
    return [
        picture(
            f"Residuals of {name} on the test {scores.noun}s.",
            _SIZE,
            _draw_residuals,
            truth[:, i],
            predicted[:, i],
        )
        for i, name in enumerate(problem.columns.targets[:_MOST_TARGETS])
    ]


def _draw_confusion(figure: Figure, truth: Array, predicted: Array) -> None:
    classes, sizes = np.unique(np.concatenate([truth, predicted]), return_counts=True)
    counts = confusion_matrix(truth, predicted, labels=classes)
    shown = np.sort((-sizes).argsort(kind="stable")[:_MOST_CLASSES])
    fractions = (counts / counts.sum(1, keepdims=True).clip(min=1))[np.ix_(shown, shown)]
    axes = figure.subplots()
    axes.imshow(fractions, "Blues", vmin=0, vmax=1, interpolation="none")
    for (row, column), count in np.ndenumerate(counts[np.ix_(shown, shown)]):
        if count and len(shown) <= 14:
            color = "white" if fractions[row, column] > 0.55 else "black"
            axes.text(column, row, f"{count:,}", ha="center", va="center", color=color, size=8)
    labels = [textwrap.fill(label, 18, max_lines=2, placeholder="...") for label in classes[shown]]
    slant: dict[str, Any] = (
        {"rotation": 40, "ha": "right"} if max(map(len, labels)) * len(labels) > 35 else {}
    )
    axes.set_xticks(range(len(shown)), labels, **slant)
    axes.set_yticks(range(len(shown)), labels)
    axes.set(xlabel="Predicted", ylabel="True")


def _draw_residuals(figure: Figure, truth: Array, predicted: Array) -> None:
    axes, some = figure.subplots(), slice(None, None, 1 + len(truth) // _MOST_DOTS)
    axes.axhline(0, color="0.45", linewidth=1)
    axes.plot(
        predicted[some], (truth - predicted)[some], "o", ms=3.5, alpha=0.5, mew=0, rasterized=True
    )
    axes.set(xlabel="Predicted", ylabel="True minus predicted")


def _draw_losses(figure: Figure, history: list[dict[str, float]]) -> None:
    axes, epochs = figure.subplots(), [epoch["epoch"] for epoch in history]
    for key, label in [("loss", "Training, with dropout"), ("validation_loss", "Validation")]:
        if key in history[0]:
            axes.plot(epochs, [epoch[key] for epoch in history], ".-", ms=3, label=label)
    axes.set(xlabel="Epoch", ylabel="Loss")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.legend()
