"""One figure for all of a model's layers of a kind. Matplotlib loads on first use."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import torch

from sortweave._checks import check_choice
from sortweave._errors import UserValueError
from sortweave.nn import OperatorModule, ReceptiveGraphConv, check_model, rank_table, scheme_table
from sortweave.plots._scheme_view import SchemeView

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def operators(model: torch.nn.Module, *, only: str | Iterable[str] | None = None) -> "Figure":
    """A heat map of each OWA or OWA pooling layer's operators, with their orness and dispersion.

    Args:
        model: A layer, or any model that has some.
        only: The qualified names of the layers to draw; by default, all.
    """
    from sortweave.plots._operators import draw_operators, operators_size

    layers = _layers(model, OperatorModule, "an OWA layer with features", only)
    weights = {name: layer.operators().detach().float().cpu() for name, layer in layers.items()}
    figure, panels = _panels(list(weights), max(map(operators_size, weights.values())))
    for panel, each in zip(panels, weights.values(), strict=True):
        draw_operators(panel, each)
    return figure


def schemes(model: torch.nn.Module, *, only: str | Iterable[str] | None = None) -> "Figure":
    """Each receptive graph layer's graph, and its scheme on the edges into a typical node.

    In the graph, the sources of a few ringed nodes are coloured by their dominant weight.

    Args:
        model: A layer, or any model that has some.
        only: The qualified names of the layers to draw; by default, all.
    """
    from sortweave.plots._schemes import GRAPH_SIZE, SCHEME_SIZE, draw_graph, draw_scheme

    layers = _layers(model, ReceptiveGraphConv, "a receptive graph layer", only)
    figure, panels = _panels(list(layers), (GRAPH_SIZE[0] + SCHEME_SIZE[0], GRAPH_SIZE[1]))
    for panel, layer in zip(panels, layers.values(), strict=True):
        scheme = torch.tensor(scheme_table(layer).filter(like="weight_").to_numpy())
        view, (left, right) = SchemeView.of(layer.graph, scheme), panel.subfigures(1, 2)
        draw_graph(left, view)
        draw_scheme(right, view)
    return figure


def ranks(model: torch.nn.Module, batches: Iterable[Any]) -> "Figure":
    """A heat map for each OWA layer, of how often each channel takes each rank.

    The arguments are those of `nn.rank_table`. Channels are sorted by their mean rank, so a sharp
    diagonal means an order that hardly depends on the sample.
    """
    tables = dict(list(rank_table(model, batches).groupby("layer", sort=False)))
    figure, panels = _panels(list(tables), (4.4, 3.6))
    for panel, table in zip(panels, tables.values(), strict=True):
        fractions = table.pivot(index="channel", columns="rank", values="fraction")
        fractions = fractions.loc[(fractions @ fractions.columns).sort_values().index]
        axes, ticks = panel.subplots(), range(0, len(fractions), 1 + (len(fractions) - 1) // 12)
        image = axes.imshow(fractions, "Blues", vmin=0, aspect="auto", interpolation="none")
        axes.set_yticks(ticks, fractions.index[ticks])
        axes.set(xticks=ticks, xlabel="Rank, from the top", ylabel="Channel")
        panel.colorbar(image, label="Fraction of the samples")
    return figure


def _layers(
    model: torch.nn.Module, kind: Any, description: str, only: str | Iterable[str] | None
) -> dict[str, Any]:
    check_model(model)
    layers = {name: m for name, m in model.named_modules() if isinstance(m, kind) and _has_rows(m)}
    names = list(layers if only is None else [only] if isinstance(only, str) else only)
    if not layers or not names:
        place = "in `only`" if layers else f"in this {type(model).__name__}"
        raise UserValueError(f"Expected {description} to draw; found none {place}.")
    for name in names:
        check_choice("Each name in only", name, layers)
    return {name: layers[name] for name in names}


def _has_rows(layer: Any) -> bool:
    return layer.weight is not None and len(layer.weight) > 0


def _panels(names: list[str], size: tuple[float, float]) -> tuple["Figure", list[Any]]:
    from matplotlib import pyplot

    columns = math.ceil(math.sqrt(len(names)) / 2)
    rows = math.ceil(len(names) / columns)
    inches = (1.15 * size[0] * columns, (size[1] + 0.4) * rows)
    figure = pyplot.figure(figsize=inches, layout="constrained")
    panels = list(figure.subfigures(rows, columns, squeeze=False).flat)[: len(names)]
    for panel, name in zip(panels, names, strict=True):
        panel.suptitle(name, parse_math=False)
    return figure, panels
