"""A graph in a report: its facts, and values on its nodes."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy import sparse

from sortweave._arrays import Array
from sortweave._reports._table import TextTable
from sortweave._wording import counted, quoted
from sortweave.graphs import Graph, edge_array
from sortweave.plots import draw_edges, draw_names, node_places

_MOST_LABELS = 24


def graph_facts(graph: Graph) -> TextTable:
    size, (sources, targets) = graph.num_nodes, edge_array(graph)
    apart = sources != targets
    matrix = sparse.csr_array(
        (np.ones(apart.sum(), bool), (sources[apart], targets[apart])), (size, size)
    )
    mutual, degrees = matrix.multiply(matrix.T).nnz, np.bincount(targets[apart], minlength=size)
    sizes = np.bincount(sparse.csgraph.connected_components(matrix, directed=False)[1])
    edges = f"{mutual // 2:,} undirected"
    if mutual < matrix.nnz:
        edges = f"{matrix.nnz:,} directed, {mutual:,} of them with their reverse"
    components = f"{len(sizes):,}"
    if len(sizes) > 1:
        alone = (sizes == 1).sum()
        components += f"; the largest has {counted(sizes.max(), 'node')}, and {alone:,} "
        components += "is alone" if alone == 1 else "are alone"
    rows = [
        ["Nodes", f"{size:,}" + (f": {quoted(graph.names, 4)}" if graph.names else ", numbered")],
        ["Edges", f"{edges}; {graph.num_edges:,} in a layer, with directions and self-loops"],
        [
            "Degrees",
            f"{degrees.min():,} to {degrees.max():,} other sources a node, median "
            f"{np.median(degrees):g}",
        ],
        ["Components", components],
    ]
    return TextTable("Graph and scheme", ["Of the graph", ""], rows)


def draw_on_graph(figure: Figure, graph: Graph, values: Array, title: str) -> None:
    axes, places = figure.subplots(), node_places(graph)
    area = draw_edges(axes, graph, places)
    order = np.nan_to_num(values).argsort()  # the largest on top
    x, y = places[0][order].T
    style: dict[str, Any] = {"cmap": "YlOrRd", "linewidths": 0.3, "edgecolors": "0.3", "zorder": 3}
    dots = axes.scatter(x, y, area * 0.6, values[order], **style)
    if graph.names and graph.num_nodes <= _MOST_LABELS:
        draw_names(axes, graph.names, places[0])
    figure.colorbar(dots, label=title, shrink=0.8)
