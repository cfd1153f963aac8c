"""The picture of a training's losses."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator


def draw_losses(figure: Figure, history: list[dict[str, Any]], training_label: str) -> None:
    """The members of an ensemble share their colours."""
    axes, table = figure.subplots(), pd.DataFrame([{"member": 0} | epoch for epoch in history])
    lines = {"loss": (training_label, "C0"), "validation_loss": ("Validation", "C1")}
    for member, epochs in table.groupby("member"):
        for key in filter(table.__contains__, lines):
            name, color = lines[key]
            label = None if member else name
            axes.plot(epochs["epoch"], epochs[key], ".-", color=color, ms=3, lw=1, label=label)
    axes.set(xlabel="Epoch", ylabel="Loss")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.legend()
