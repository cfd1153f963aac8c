"""How a graph file was read, in words and as a picture."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy import sparse

from sortweave._checks import check_choice
from sortweave._files import write_atomically
from sortweave._fitting._request import GraphFile
from sortweave._reports import TextTable, drawing
from sortweave._wording import counted, quoted
from sortweave.graphs import Array, Graph, Hints, edge_array, read_listing, to_graph
from sortweave.plots import draw_edges, draw_names, node_places

_MOST_LABELS, _MOST_LABELS_IN_A_REPORT = 80, 24
_MOST_DRAWN = 100_000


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
    rows = [
        ["Nodes", f"{size:,}" + (f": {quoted(graph.names, 4)}" if graph.names else ", numbered")],
        ["Edges", f"{edges}; {graph.num_edges:,} in a layer, with directions and self-loops"],
        [
            "Degrees",
            f"{degrees.min():,} to {degrees.max():,} other sources a node, median "
            f"{np.median(degrees):g}",
        ],
        [
            "Components",
            f"{len(sizes):,}"
            + f"; the largest has {counted(sizes.max(), 'node')}, and {(sizes == 1).sum():,} "
            f"{'is' if (sizes == 1).sum() == 1 else 'are'} alone" * (len(sizes) > 1),
        ],
    ]
    return TextTable("Graph and scheme", ["Of the graph", ""], rows)


def summarize(file: GraphFile, nodes: int | None, out: Path) -> str:
    check_choice("The ending of --out", out.suffix.lower(), (".png", ".svg", ".pdf"))
    listing = read_listing(file.path, Hints(nodes, file.format, file.header, file.reading))
    graph = to_graph(listing, nodes, file.directed, True, file.base)
    loops = int((listing.edges[0] == listing.edges[1]).sum())
    facts = [
        ["Format", f"{listing.format}, read as {'given' if listing.directed else 'undirected'}"],
        ["Entries", f"{listing.edges.shape[1]:,}, with {counted(loops, 'self-loop')}"],
        *graph_facts(graph).rows,
    ]
    if graph.num_nodes <= _MOST_DRAWN:
        write_atomically(out, drawing(out.suffix[1:].lower(), (9, 7.5), _draw, graph))
        facts.append(["Picture", str(out)])
    else:
        listing.notes.append(f"Graphs of over {_MOST_DRAWN:,} nodes are not drawn.")
    return "\n".join([*(f"{name + ':':12}{value}" for name, value in facts), *listing.notes])


def _draw(figure: Figure, graph: Graph) -> None:
    axes, places = figure.subplots(), node_places(graph)
    area = draw_edges(axes, graph, places)
    axes.scatter(places[0][:, 0], places[0][:, 1], area / 2, "#0072b2", linewidths=0, zorder=3)
    if graph.num_nodes <= _MOST_LABELS:
        draw_names(axes, graph.names or range(graph.num_nodes), places[0])


def draw_on_graph(figure: Figure, graph: Graph, values: Array, title: str) -> None:
    axes, places = figure.subplots(), node_places(graph)
    area = draw_edges(axes, graph, places)
    order = np.nan_to_num(values).argsort()  # the largest on top
    x, y = places[0][order].T
    style: dict[str, Any] = {"cmap": "YlOrRd", "linewidths": 0.3, "edgecolors": "0.3", "zorder": 3}
    dots = axes.scatter(x, y, area * 0.6, values[order], **style)
    if graph.names and graph.num_nodes <= _MOST_LABELS_IN_A_REPORT:
        draw_names(axes, graph.names, places[0])
    figure.colorbar(dots, label=title, shrink=0.8)
