"""The pictures of a classifier or a regressor: its errors, its losses and its layers."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import confusion_matrix

from sortweave._arrays import Array
from sortweave._reports import Picture, draw_losses, picture
from sortweave._supervised._estimator import SampleEstimator
from sortweave._supervised._samples import Samples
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


def layer_pictures(estimator: SampleEstimator) -> list[Picture]:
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


def loss_picture(estimator: SampleEstimator) -> Picture:
    caption = "The network kept its weights from the epoch with the lowest validation loss."
    if "validation_loss" not in estimator.history_[0]:
        caption = "The network trained for a fixed number of epochs."
    return picture(caption, _SIZE, draw_losses, estimator.history_, "Training, with dropout")


def error_pictures(tested: Samples, predicted: Array) -> list[Picture]:
    truth = tested.y
    if truth.ndim == 1:
        caption = (
            f"The confusion matrix: test {tested.noun}s, shaded by their share of the true class."
        )
        if len({*truth, *predicted}) > _MOST_CLASSES:
            caption += f" It shows the {_MOST_CLASSES} commonest classes."
        return [picture(caption, (4.8, 4.4), _draw_confusion, truth, predicted)]
    return [
        picture(
            f"Residuals of {name} on the test {tested.noun}s.",
            _SIZE,
            _draw_residuals,
            truth[:, i],
            predicted[:, i],
        )
        for i, name in enumerate(tested.targets[:_MOST_TARGETS])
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
    labels = [
        textwrap.fill(label, 18, max_lines=2, placeholder="...")
        for label in map(str, classes[shown])
    ]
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
