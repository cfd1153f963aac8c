"""The formats that NetworkX reads. What it would drop from them is refused."""

import json
import re
from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import networkx
import numpy as np

from sortweave._errors import UserValueError
from sortweave._io import NETWORK_BYTES, NODES, Source, either_number
from sortweave._names import tidy
from sortweave._wording import quoted
from sortweave.graphs._files._listing import Listing


def _graphml(text: str) -> Any:
    return _whole(text, networkx.parse_graphml)


def _gexf(text: str) -> Any:
    # NetworkX knows two namespaces, and later versions of the format only add to them.
    text = re.sub(r"http://(www\.)?gexf\.net/1\.[23](draft)?", "http://www.gexf.net/1.2draft", text)
    bare = re.sub(r"^<\?xml.*?\?>", "", text)
    return _whole(text, lambda _: networkx.read_gexf(BytesIO(bare.encode())))


def _whole(text: str, parse: Callable[[str], Any]) -> Any:
    """The network, if it has every node and edge of the XML."""
    if "<!ENTITY" in text:
        raise UserValueError("it defines XML entities, which a graph has no use for. Remove them")
    root = ElementTree.fromstring(text)
    if len(root.findall("{*}graph")) > 1:
        raise UserValueError("it has a second graph. Save each in a file of its own")
    network = parse(text)
    lost: list[Any] = [
        node.get("id") for node in root.iterfind(".//{*}node") if node.get("id") not in network
    ]
    pairs = ((edge.get("source"), edge.get("target")) for edge in root.iterfind(".//{*}edge"))
    if lost := lost or [pair for pair in pairs if not network.has_edge(*pair)]:
        raise UserValueError(f"it has a nested graph, with {quoted(lost, 3)}. Flatten it")
    return network


def _gml(text: str) -> Any:
    # Many files repeat an edge without saying that they may.
    text = re.sub(r"(?m)^\s*graph\s*\[", "graph [ multigraph 1 ", text, count=1)
    return networkx.parse_gml(text, label="id")


def _pajek(text: str) -> Any:
    lines = (line.strip() for line in text.splitlines())
    parts = re.split(r"\n(?=\*)", "\n".join(line for line in lines if line and line[0] != "%"))
    # An empty list of edges would hide the arcs after it.
    parts = [part for part in parts if "\n" in part or part.lower().startswith("*vertices")]
    vertices, *others = (part.split()[0].lower() for part in parts)
    if vertices != "*vertices" or others not in ([], ["*edges"], ["*arcs"], ["*matrix"]):
        raise UserValueError(
            f"it has the sections {quoted([vertices, *others])}, and only *vertices with one of "
            "*edges, *arcs and *matrix can be read whole. Save it as an edge list"
        )
    NODES.check(count := int(parts[0].split()[1]), Path("it"))
    if "\n" not in parts[0]:  # vertices may go unlisted
        parts[0] += "".join(f"\n{number} {number}" for number in range(1, count + 1))
    network = networkx.parse_pajek("\n".join(parts))
    if len(network) != count:
        raise UserValueError(
            f"it announces {count} vertices, and names {len(network)} different ones"
        )
    return network


def _json(text: str) -> Any:
    data, formats = json.loads(text), networkx.readwrite.json_graph
    if "elements" in data:
        for node in data["elements"]["nodes"]:  # Cytoscape itself writes no value
            node["data"]["value"] = node["data"]["id"]
        return formats.cytoscape_graph({"data": [], **data})
    if "children" in data:
        return formats.tree_graph(data)
    if "adjacency" in data:
        return formats.adjacency_graph(data)
    if len(keys := data.keys() & {"links", "edges"}) != 1 or "nodes" not in data:
        raise UserValueError(
            f"expected the keys nodes and edges (or links); found {list(data)[:5]}"
        )
    network = formats.node_link_graph(data, edges=keys.pop())
    if len(network) != len(data["nodes"]):
        raise UserValueError("its edges must use the ids of its nodes, and each node needs its own")
    return network


def _six(text: str) -> Any:
    content, *others = text.encode().split()
    if others:
        raise UserValueError("it has a second graph. Save each in a file of its own")
    if not (body := content.removeprefix(b">>sparse6<<")).startswith(b":"):
        return networkx.from_graph6_bytes(content)
    NODES.check(networkx.readwrite.graph6.data_to_n([c - 63 for c in body[1:9]])[0], Path("it"))
    return networkx.from_sparse6_bytes(content)


def _multiline(text: str) -> Any:
    return networkx.parse_multiline_adjlist(iter(text.splitlines()))


def _dot(_: str) -> Any:
    raise UserValueError("that needs Graphviz. Convert it with gv2gml, or save an edge list")


# Each format's parser, how its text starts, and the endings that tell it where its text does not.
_FORMATS: dict[str, tuple[Callable[[str], Any], str, tuple[str, ...]]] = {
    "GEXF": (_gexf, r"(?s)(<[?!].*)?<gexf", ()),
    "GraphML": (_graphml, r"<(\?xml|graphml|!)", ()),
    "GML": (_gml, r"((creator|version)\s.*\s)*graph\s*\[", (".gml",)),
    "Pajek": (_pajek, r"\*(vertices|network)\s", ()),
    "LEDA": (networkx.parse_leda, r"LEDA\.GRAPH", ()),
    "JSON": (_json, r'\{\s*["}]', ()),
    "graph6": (_six, r">>(graph|sparse)6<<", (".g6", ".s6", ".graph6", ".sparse6")),
    "a multi-line adjacency list": (
        _multiline,
        r"(\S+ 0\n)*\S+ [1-9]\d*\n\S+ \{",
        (".multiline_adjlist",),
    ),
    "DOT": (_dot, r"(strict\s+)?(di)?graph\b[^\n,;]*\s*\{", ()),
}


def network_listing(source: Source, opening: str) -> Listing | None:
    """The graph in one of NetworkX's formats, or None if the text is in none of them."""
    for format, (parse, start, endings) in _FORMATS.items():
        if re.match(start, opening, re.I) or set(endings).intersection(source.path.suffixes):
            NETWORK_BYTES.check(source.size, source.path)
            with source.text() as file:
                text = file.read().strip()
            try:
                network = parse(text)
            except Exception as error:  # each parser has its own
                cause = f"it lacks {error}" if isinstance(error, KeyError) else error
                raise UserValueError(
                    f"Could not read {source.path} as {format}: {cause}."
                ) from None
            return _listing(source.path, format, network)
    return None


def _listing(path: Path, format: str, network: Any) -> Listing:
    numbers = {node: number for number, node in enumerate(network)}
    rows = list(network.edges(data="weight", default=1))
    edges = np.array([[numbers[a], numbers[b]] for a, b, _ in rows], np.int64).reshape(-1, 2).T
    ids = list(map(tidy, network))
    listing = Listing(path, format, edges, ids, len(ids), network.is_directed())
    listing.drop_zeros(np.array([either_number(str(weight)) for *_, weight in rows]))

    def attribute(key: str) -> list[Any] | None:
        values = [each.get(key) for each in network.nodes.values()]
        return None if None in values else values

    labels = list(map(tidy, attribute("name") or attribute("label") or ()))
    if len(set(labels)) == len(ids):
        listing.ids, listing.other_ids = labels, ids
    if [each.removeprefix("n") for each in listing.ids or ()] == list(map(str, range(len(ids)))):
        listing.ids, listing.other_ids = None, listing.ids
    for keys in [("x", "y"), ("Longitude", "Latitude")]:
        columns = [attribute(key) or [None] for key in keys]
        numeric = all(isinstance(value, int | float) for column in columns for value in column)
        if numeric and np.any(columns):  # NetworkX writes zeros where Pajek needs a position
            listing.positions = np.array(columns, dtype=float).T
    return listing
