"""`sortweave graph`: how a graph file was read, in words and as a picture."""

from pathlib import Path

from matplotlib.figure import Figure

from sortweave._checks import check_choice
from sortweave._errors import UserValueError
from sortweave._files import write_atomically
from sortweave._notes import held_notes
from sortweave._reports import MAKER, drawing, graph_facts
from sortweave._tables import GraphFile
from sortweave._wording import counted
from sortweave.graphs import Graph, Hints, read_listing, to_graph
from sortweave.plots import draw_edges, draw_names, node_places

_MOST_LABELS, _MOST_DRAWN = 80, 100_000


def summarize(file: GraphFile, nodes: int | None, out: Path) -> str:
    check_choice("The ending of --out", out.suffix.lower(), (".png", ".svg", ".pdf"))
    if out.exists() and MAKER.encode() not in out.read_bytes():
        raise UserValueError(
            f"{out} is in the way, and sortweave did not draw it. Rename or delete it, or choose "
            "another --out file."
        )
    with held_notes() as notes:  # they are part of the answer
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
        facts.append(["Picture", f"none: graphs of over {_MOST_DRAWN:,} nodes are not drawn."])
    return "\n".join([*(f"{name + ':':12}{value}" for name, value in facts), *notes])


def _draw(figure: Figure, graph: Graph) -> None:
    axes, places = figure.subplots(), node_places(graph)
    area = draw_edges(axes, graph, places)
    axes.scatter(places[0][:, 0], places[0][:, 1], area / 2, "#0072b2", linewidths=0, zorder=3)
    if graph.num_nodes <= _MOST_LABELS:
        draw_names(axes, graph.names or range(graph.num_nodes), places[0])
