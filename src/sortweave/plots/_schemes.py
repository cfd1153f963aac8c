"""The pictures of a graph and of the scheme on its edges."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.figure import FigureBase
from matplotlib.ticker import MaxNLocator

from sortweave._arrays import Array
from sortweave.graphs import Graph, edge_array
from sortweave.plots._fonts import font_families
from sortweave.plots._layout import node_places
from sortweave.plots._scheme_view import SchemeView, typical_targets

GRAPH_SIZE, SCHEME_SIZE = (4.4, 3.9), (4.4, 3.9)
_MOST_EDGES = 25_000
_NEIGHBORHOODS = 4
_MOST_NAMES = 32


def draw_edges(axes: Axes, graph: Graph, places: tuple[Array, Array]) -> float:
    """The whole graph in grey. Returns a marker area that suits its number of nodes."""
    edges = edge_array(graph)
    if graph.num_edges > _MOST_EDGES:
        edges = np.random.default_rng(0).choice(edges, _MOST_EDGES, replace=False, axis=1)
    segments = np.stack([places[0][edges[0]], places[1][edges[1]]], axis=1)
    opacity = float(np.clip(1500 / max(1, len(segments)), 0.08, 0.6))
    axes.add_collection(
        LineCollection(list(segments), colors="0.55", lw=0.5, alpha=opacity, rasterized=True)
    )
    area = float(np.clip(25_000 / graph.num_nodes, 4, 70))
    _dots(axes, places[0], s=area / 5, color="0.55", linewidths=0, rasterized=True)
    axes.set_aspect("equal", "datalim")
    axes.set_axis_off()
    return area


def draw_names(axes: Axes, names: Sequence[object], places: Array) -> None:
    style: dict[str, Any] = {"textcoords": "offset points", "ha": "center", "parse_math": False}
    for name, place in zip(names, places, strict=True):
        axes.annotate(
            str(name)[:24], place, (0, 6), size=7, zorder=5, family=font_families(), **style
        )


def _dots(axes: Axes, places: Array, **style: Any) -> PathCollection:
    return axes.scatter(places[:, 0], places[:, 1], **style)


def draw_graph(figure: FigureBase, view: SchemeView) -> None:
    """The graph, with a few targets ringed and their sources coloured by dominant weight."""
    axes, size = figure.subplots(), view.rows.shape[1]
    sources, targets = edge_array(view.graph)
    places = node_places(view.graph)
    area = draw_edges(axes, view.graph, places)
    ringed = _apart(view, places[1])
    shown = np.isin(targets, ringed)
    spokes = np.stack([places[0][sources[shown]], places[1][targets[shown]]], axis=1)
    axes.add_collection(LineCollection(list(spokes), colors="0.25", lw=0.5, zorder=2))
    dots = _dots(
        axes,
        places[0][sources[shown]],
        c=view.dominant.numpy()[shown],
        s=area,
        cmap=colormaps["turbo"].resampled(size),
        vmin=-0.5,
        vmax=size - 0.5,
        linewidths=0,
        zorder=3,
    )
    _dots(axes, places[1][ringed], s=2 * area, facecolors="none", edgecolors="k", zorder=4)
    if view.graph.names and view.graph.num_nodes <= _MOST_NAMES:
        draw_names(axes, view.graph.names, places[0])
    scale = figure.colorbar(dots, label="Dominant weight", shrink=0.8)
    scale.locator = MaxNLocator(8, integer=True, min_n_ticks=1)


def _apart(view: SchemeView, places: Array) -> list[int]:
    """The focus, and the farthest typical targets that share no source with it or each other."""
    sources, targets = edge_array(view.graph)
    chosen, free = [view.focus], typical_targets(view.graph)
    while len(chosen) < _NEIGHBORHOODS:
        taken = sources[np.isin(targets, chosen)]
        free = np.setdiff1d(free, [*chosen, *targets[np.isin(sources, taken)]])
        if not len(free):
            break
        distances = np.linalg.norm(places[free, None] - places[chosen], axis=2).min(1)
        chosen.append(int(free[distances.argmax()]))
    return chosen


def draw_scheme(figure: FigureBase, view: SchemeView) -> None:
    """The scheme on the edges into one target: a row for each edge, a column for each weight."""
    axes, graph = figure.subplots(), view.graph
    named = graph.names is not None and graph.num_targets == graph.num_nodes
    labels = graph.names or range(graph.num_nodes)
    target = labels[view.focus] if named else f"node {view.focus}"
    axes.set_xlabel("Weight in the pool")
    axes.set_ylabel(f"Source of an edge into {target}", parse_math=False)
    if not len(view.rows):
        return
    limit = float(view.rows.nan_to_num(0, 0, 0).abs().max()) or 1
    image = axes.imshow(
        view.rows.numpy(), "RdBu", vmin=-limit, vmax=limit, aspect="auto", interpolation="none"
    )
    sources = edge_array(graph)[0][edge_array(graph)[1] == view.focus]
    ticks = range(0, len(sources), 1 + (len(sources) - 1) // 16)
    axes.set_yticks(ticks, [str(labels[sources[tick]]) for tick in ticks], parse_math=False)
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
    figure.colorbar(image, label="Scheme value", shrink=0.8)
