"""The picture of one layer's ordered averages."""

import math

import numpy as np
from matplotlib.figure import FigureBase
from matplotlib.ticker import MaxNLocator
from torch import Tensor

from sortweave.nn.functional import dispersion, orness


def operators_size(operators: Tensor) -> tuple[float, float]:
    return 5.2, 1.7 + 0.11 * min(len(operators), 24)


def draw_operators(figure: FigureBase, operators: Tensor) -> None:
    """A heat map with a row for each operator, and beside it their orness and dispersion."""
    features, ranks = operators.shape
    heat, *sides = figure.subplots(1, 3, sharey=True, width_ratios=[5, 1, 1])
    extent = (0.5, ranks + 0.5, features + 0.5, 0.5)
    image = heat.imshow(
        operators.numpy(), "Blues", vmin=0, aspect="auto", interpolation="none", extent=extent
    )
    heat.set(xlabel="Rank (1 is the highest)", ylabel="Operator")
    for axis in (heat.xaxis, heat.yaxis):
        axis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
    scale = figure.colorbar(image, ax=heat, location="top", label="Weight", aspect=35)
    scale.locator = MaxNLocator(5)

    widest = math.log(max(ranks, 2))
    measures = [("Orness", orness, 1.0), ("Dispersion", dispersion, widest)]
    for axes, (name, measure, highest) in zip(sides, measures, strict=True):
        axes.plot(
            measure(operators).numpy(), np.arange(1, features + 1), "o", ms=3.5, clip_on=False
        )
        axes.set(xlabel=name, xlim=(0, highest))
        axes.set_xticks([0, highest], ["0", f"{highest:.2g}"])
        axes.tick_params(left=False)
    sides[0].axvline(0.5, color="0.75", linewidth=0.8, zorder=0)
