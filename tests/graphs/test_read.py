"""Graph files."""

import json
import time
import warnings

import networkx
import numpy as np
import pandas as pd
import pytest
import torch
from scipy import io, sparse
from torch_geometric.data import Data

from sortweave import graphs
from tests.helpers import shared_file

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

NAMES = ["NA", "New York", "Zoë", "007", "e"]
PAIRS = [(0, 1), (1, 2), (2, 0), (2, 3), (3, 4)]
MATRIX = np.zeros((5, 5))
MATRIX[tuple(np.transpose(PAIRS))] = [0.5, 2, 1, 3, 1]
MATRIX += MATRIX.T
EXPECTED = graphs.Graph.from_adjacency(MATRIX + np.eye(5))
TABLE = pd.DataFrame(MATRIX, NAMES, NAMES)
NETWORK = networkx.from_pandas_adjacency(TABLE)
EDGES = pd.DataFrame([(NAMES[a], NAMES[b], 0.5) for a, b in PAIRS], columns=["from", "to", "w"])
INNER = '<graph edgedefault="undirected"><node id="b"/></graph>'


def read(tmp_path, content, **options):
    path = tmp_path / "graph"
    if callable(content):
        with path.open("wb") as file:
            content(file)
    else:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return graphs.read(path, **options)


def numbered(form, first=0):
    return "".join(form.format(a + first, b + first) for a, b in PAIRS)


NAMED = {
    "edges": EDGES.to_csv(index=False),
    "no header": EDGES.to_csv(index=False, header=False),
    "no weights": EDGES[["from", "to"]].to_csv(index=False, header=False),
    "another header": EDGES.set_axis(["gene1", "gene2", "w"], axis=1)
    .iloc[:, :2]
    .to_csv(index=False),
    "other order": EDGES[["w", "to", "from"]].to_csv(index=False),
    "index": EDGES.to_csv(),
    "R": EDGES.to_csv(sep=" ", quoting=2, index_label=False),
    "european": EDGES.to_csv(index=False, sep=";", decimal=",").encode("cp1252"),
    "utf-16": EDGES.to_csv(index=False, sep="\t").replace("\n", "\r\n").encode("utf-16"),
    "title": "My own graph\n\n" + EDGES.to_csv(index=False).replace(",", " , ").replace("\n", "\r"),
    "units": EDGES.to_csv(index=False).replace("\n", "\n-,-,m\n", 1),
    "a zero": EDGES.to_csv(index=False) + "NA,e,0\n",
    "another case": EDGES.to_csv(index=False).replace("\nZoë", "\nZOË"),
    "table": TABLE.to_csv(),
    "table with a corner": TABLE.to_csv(index_label="name", sep=";", decimal=","),
    "table without an index": TABLE.to_csv(index=False),
    "table without a header": TABLE.to_csv(header=False),
    "table from R": TABLE.to_csv(sep="\t", index_label=False),
    "table with gaps": TABLE.replace(0, np.nan).to_csv(),
    "table with NA": TABLE.replace(0, np.nan).to_csv(na_rep="NA"),
    "table with trailing separators": TABLE.to_csv().replace("\n", ",\n"),
    "table in another order": TABLE[::-1].to_csv(),
    "triangle": TABLE.where(np.tri(5, dtype=bool)).to_csv(),
    "lists": "NA,New York,Zoë\nNew York,Zoë\nZoë,007\n007,e\ne\n",
    "lists with colons": "NA: New York, Zoë\nNew York: Zoë\nZoë: 007\n007: e\ne:\n",
    "graphml": lambda file: networkx.write_graphml(NETWORK, file),
    "excel": lambda file: EDGES.to_excel(file, engine="openpyxl"),
    "excel table": lambda file: TABLE.to_excel(file, engine="openpyxl"),
    "parquet": EDGES.to_parquet,
    "gml": lambda file: networkx.write_gml(NETWORK, file),
    "gexf": lambda file: networkx.write_gexf(NETWORK, file),
    "pajek": lambda file: networkx.write_pajek(NETWORK, file),
    "node-link": json.dumps(networkx.node_link_data(NETWORK, edges="links")),
    "json adjacency": json.dumps(networkx.adjacency_data(NETWORK)),
    "cytoscape": json.dumps(networkx.cytoscape_data(NETWORK)),
    "leda": "LEDA.GRAPH\nstring\nint\n-2\n5\n"
    + "".join(f"|{{{name}}}|\n" for name in NAMES)
    + "5\n"
    + numbered("{} {} 0 |{{1}}|\n", 1),
    "sif": "NA\tpp\tNew York\tZoë\nNew York\tpd\tZoë\nZoë\tpp\t007\n007\tpp\te\ne\n",
    "a relation under a header": EDGES.assign(w="near")[["from", "w", "to"]].to_csv(
        index=False, header=["a", "relation", "b"]
    ),
    "a weight that is fourth": "Source,Target,Type,Weight\n"
    + EDGES.assign(w="Undirected", weight=2).to_csv(index=False, header=False)
    + "NA,e,Undirected,0\n",
    "a confidence": EDGES.to_csv(index=False).replace(",w\n", ",confidence\n") + "NA,e,0\n",
    "a type of 0": EDGES.assign(w=0).to_csv(index=False).replace(",w\n", ",type\n"),
    "a distance of 0": EDGES.assign(w=0).to_csv(index=False).replace(",w\n", ",distance\n"),
}
NUMBERED = {
    "from 0": numbered("{} {}\n"),
    "from 1": numbered("{},{}\n", 1),
    "header": "u,v,weight\n" + numbered("{},{},1\n"),
    "comments": "# Nodes: 5\n% more\n" + numbered("{}\t{} # an edge\n\n"),
    "floats": numbered("{:.18e} {:.18e}\n"),
    "weights": numbered("{} {} 0.25\n", 1),
    "networkx": lambda file: networkx.write_edgelist(networkx.from_numpy_array(MATRIX), file),
    "networkx's lists": lambda file: networkx.write_adjlist(
        networkx.from_numpy_array(MATRIX), file
    ),
    "counted lists": "5\n1 2\n0 2\n0 1 3\n2 4\n3\n",
    "counted lists from 1": "5\n2 3\n3\n4\n5\n\n",
    "matrix": lambda file: np.savetxt(file, MATRIX),
    "matrix from pandas": pd.DataFrame(MATRIX).to_csv(),
    "matrix with a header": pd.DataFrame(MATRIX).to_csv(index=False),
    "matrix with gaps": pd.DataFrame(MATRIX).replace(0, np.nan).to_csv(index=False, header=False),
    "matrix market": lambda file: io.mmwrite(file, sparse.coo_array(MATRIX)),
    "npz": lambda file: sparse.save_npz(file, sparse.csr_array(MATRIX)),
    "mat": lambda file: io.savemat(file, {"A": sparse.csc_array(MATRIX), "n": 5}),
    "graph6": lambda file: networkx.write_graph6(networkx.Graph(PAIRS), file),
    "sparse6": lambda file: networkx.write_sparse6(networkx.Graph(PAIRS), file),
    "gml": lambda file: networkx.write_gml(networkx.Graph(PAIRS), file),
    "multi-line lists": lambda file: networkx.write_multiline_adjlist(networkx.Graph(PAIRS), file),
    "npy": lambda file: np.save(file, MATRIX),
    "edge_index": lambda file: np.save(file, np.transpose(PAIRS)),
}


@pytest.mark.parametrize("name", NAMED)
def test_named_nodes_are_matched_by_name(tmp_path, name):
    graph = read(tmp_path, NAMED[name])
    assert (graph, graph.names) == (EXPECTED, tuple(NAMES))
    columns = [each.upper() for each in reversed(NAMES)]
    graph = read(tmp_path, NAMED[name], nodes=columns)
    assert graph == graphs.Graph.from_adjacency((MATRIX + np.eye(5))[::-1, ::-1])
    assert graph.names == tuple(columns)


@pytest.mark.parametrize("nodes", [None, 5, NAMES])
@pytest.mark.parametrize("name", NUMBERED)
def test_numbered_nodes_go_by_position(tmp_path, name, nodes):
    assert read(tmp_path, NUMBERED[name], nodes=nodes) == EXPECTED


@pytest.mark.parametrize(
    ("content", "pairs"),
    [
        ("A pp B\nB pd C\n", "A-B B-C"),
        ("A feeds B\nB warns C\n", "A-B B-C"),
        ("from,to\nHall,Room # 1\nHall,Room # 2\n", "Hall-Room # 1 Hall-Room # 2"),
        ('"a;1","b;2"\n', "a;1-b;2"),
        ("gi|1,gi|2\ngi|2,gi|3\n", "gi|1-gi|2 gi|2-gi|3"),
        ("# tags\n#red,#blue\n#blue,#green\n", "#red-#blue #blue-#green"),
        ("a,b # the first\nb,c # the second\n", "a-b b-c"),
        ("a b 0,5\nb c 1,5\n", "a-b b-c"),
        ("a b {'weight': 2}\nb c {'weight': 0}\nc a {}\n", "a-b a-c"),
    ],
)
def test_names_stay_whole_and_relations_are_no_nodes(tmp_path, content, pairs):
    graph = read(tmp_path, content)
    edges = sorted((a, b) for a, b in graph.edge_index.T.tolist() if a < b)
    assert " ".join(f"{graph.names[a]}-{graph.names[b]}" for a, b in edges) == pairs


def test_numbered_nodes_of_a_network_go_by_their_numbers(tmp_path):
    shuffled = networkx.Graph(PAIRS[::-1])
    assert read(tmp_path, lambda file: networkx.write_graphml(shuffled, file), nodes=5) == EXPECTED


def test_repeated_edges_are_merged_with_a_note(tmp_path):
    with pytest.warns(UserWarning, match="Merged 2 rows"):
        graph = read(tmp_path, "a,b\na,b\nb,a\na,a\n", self_loops=False)
    assert graph.edge_index.T.tolist() == [[0, 0], [1, 0], [0, 1]]


def test_ids_from_one(tmp_path):
    with pytest.warns(UserWarning, match="numbered from 1"):
        graph = read(tmp_path, "1,2\n2,3\n", nodes=["a", "b", "c"])
    assert (graph, graph.names) == (graphs.grid((3,)), ("a", "b", "c"))


def test_direction(tmp_path):
    def edges(content, **options):
        return read(tmp_path, content, self_loops=False, **options).edge_index.T.tolist()

    assert edges("0,1\n") == [[1, 0], [0, 1]]
    assert edges("target,source\n0,1\n", directed=True) == [[1, 0]]
    assert edges("0,1,0\n0,0,0\n0,0,0\n") == [[0, 1]]
    assert edges("0,1,0\n0,0,0\n0,0,0\n", directed=False) == [[1, 0], [0, 1]]
    assert edges(lambda file: networkx.write_graphml(networkx.DiGraph([("a", "b")]), file)) == [
        [0, 1]
    ]


def test_numbers_may_be_names_and_a_column_may_have_no_edge(tmp_path):
    with pytest.warns(UserWarning, match="does not name '5'"):
        graph = read(tmp_path, "773869,1000000000000\n", nodes=[10**12, 5, 773869])
    assert graph.edge_index.T.tolist() == [[0, 0], [2, 0], [1, 1], [0, 2], [2, 2]]


@pytest.mark.parametrize(
    ("content", "options", "message", "settling", "edges"),
    [
        ("1,2\n", {"nodes": 3}, "from 0 or from 1.*base=", {"base": 1}, 5),
        ("cat,mouse\nfox,hen\n", {}, "header or an edge.*header=", {"header": False}, 8),
        ("0 1 2\n1 2 0\n2 0 3\n3 1 0\n", {}, "format=", {"format": "adjacency_list"}, 16),
        ("0 2 5\n1 0 3\n4 7 0\n", {}, "format=", {"format": "adjacency_table"}, 9),
    ],
)
def test_an_option_settles_what_is_ambiguous(tmp_path, content, options, message, settling, edges):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content, **options)
    assert read(tmp_path, content, **options, **settling).num_edges == edges


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("0,1000000000000\n", {}, "up to 10,000,000 nodes"),
        (f"0,{10**30}\n", {"nodes": 3}, "up to 10,000,000 nodes"),
        (
            "%%MatrixMarket matrix coordinate pattern general\n99999999999 99999999999 1\n1 1\n",
            {},
            "up to",
        ),
        (
            "%%MatrixMarket matrix coordinate pattern general\n2 2 99999999999\n1 1\n",
            {},
            "announces",
        ),
        ("0,1\n1,3\n", {"nodes": 3}, "from 0 to 2.*found 0 to 3"),
        ("0,1\n1,-2\n0,3\n", {}, "row 2.*found '-2'"),
        (numbered("{},{}\n") * 3 + "4,x\n", {}, "row 16.*found 'x'"),
        ("from,to\na,b\nc,\n", {}, "two nodes in row 3"),
        ("from,to\nalpha,betta\n", {"nodes": ["alpha", "beta"]}, "'betta'.*Did you mean 'beta'"),
        (TABLE.set_axis([*NAMES[:4], "f"]).to_csv(), {}, "none for 'e'"),
        (TABLE.to_csv(), {"nodes": 4}, "as many as the columns: 4; found 5"),
        (TABLE.to_csv().replace("3.0", "#REF!"), {}, "found '#REF!' in row 4"),
        (TABLE.assign(name=NAMES).to_csv(index=False), {}, "names in its first row and column"),
        ("to,weight\na,0.5\nb,1.5\n", {}, "row 2.*found '0.5'"),
        ("from,to\nab\0,c\n", {}, "binary data"),
        ("# nothing\n", {}, "an empty file"),
        ('<?xml version="1.0"?><!DOCTYPE g [<!ENTITY a "b">]><graphml/>', {}, "entities"),
        ("<graphml><graph>", {}, "as GraphML"),
        ('{"nodes": []}', {}, "as JSON: expected the keys"),
        ("digraph G {\n a -> b }", {}, "as DOT"),
        (f'<graphml><graph><node id="a">{INNER}</node></graph></graphml>', {}, "nested.*'b'"),
        (f"<graphml>{INNER}{INNER}</graphml>", {}, "a second graph"),
        ("*Vertices 3\n*Edges\n1 2\n*Arcs\n2 3\n", {}, "the sections .*arcs"),
        ("501,502\n502,599\n", {"nodes": [501, 502, 503]}, "none for '599'"),
        ('a,b\n"c,d\n', {}, "never closed"),
        (lambda file: np.save(file, np.array([{}])), {}, "pickled objects"),
        (lambda file: sparse.save_npz(file, sparse.csr_array((2, 3))), {}, "must be square"),
    ],
    ids=lambda value: value[:25] if isinstance(value, str) else "",
)
def test_a_fault_is_named_at_once(tmp_path, content, options, message):
    start = time.process_time()
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content, **options)
    assert time.process_time() - start < 5


def test_from_other_libraries():
    graph = graphs.Graph.from_networkx(NETWORK)
    assert (graph.power(1), graph.names) == (EXPECTED, tuple(NAMES))
    network = networkx.DiGraph([(2, 0), (1, 2)])
    networkx.set_node_attributes(network, {0: (0, 1), 1: (2, 3), 2: (4, 5)}, "pos")
    data = Data(edge_index=torch.tensor([[2, 1], [0, 2]]), pos=torch.arange(6.0).view(3, 2))
    for graph in (graphs.Graph.from_networkx(network), graphs.Graph.from_pyg(data)):
        assert (graph.edge_index.tolist(), graph.names) == ([[2, 1], [0, 2]], None)
        assert graph.positions.tolist() == [[0, 1], [2, 3], [4, 5]]


@pytest.mark.parametrize(
    ("name", "options", "nodes", "edges", "note"),
    [
        ("graphs/pems08_distance.csv", {"directed": True}, 170, 295 - 18, "Merged 18 rows"),
        ("graphs/us_state_adjacency.tsv", {"directed": True}, 50, 270, ""),
        ("graphs/karate.mtx", {}, 34, 2 * 78, ""),
        ("graphs/Geant2012.graphml", {}, 40, 2 * 61, ""),
        ("graphs/metr-la_adj.npz", {}, 207, 22_167, ""),
        ("series/los-loop/los_adj.csv", {}, 207, 2_833, ""),
        ("series/flu-japan/japan-adj.txt", {}, 47, 219, ""),
        ("signals/hungary_county_edges.csv", {}, 20, 102, "Merged 41 rows"),
    ],
)
def test_real_files(name, options, nodes, edges, note):
    with warnings.catch_warnings(record=True) as notes:
        warnings.simplefilter("always")
        graph = graphs.read(shared_file(name), self_loops=False, **options)
    assert (graph.num_nodes, graph.num_edges) == (nodes, edges)
    assert [str(each.message)[: len(note)] for each in notes] == [note] * bool(note)


def test_the_pines_graph_joins_neighbouring_voxels():
    graph = graphs.read(shared_file("signals/pines/iaps-radius-small"), self_loops=False)
    sources, targets = np.load(shared_file("signals/pines/coords_sphere.npy"))[graph.edge_index]
    assert graph.num_nodes == 369
    assert set(np.abs(sources - targets).sum(1)) == {1}


@pytest.mark.parametrize("separator", [",", " \t ", " ; "])
@pytest.mark.parametrize("aside", ["", "# a remark\n", "\n"])
def test_a_long_list_reads_alike_with_and_without_a_closer_look(separator, aside, tmp_path):
    rows = [separator.join([f"n{i}", f"n{i + 1}", str(i + 2)]) + "\n" for i in range(3_000)]
    (file := tmp_path / "edges.txt").write_text("".join([*rows[:2_500], aside, *rows[2_500:]]))
    graph = graphs.read(file, directed=True, self_loops=False)
    assert list(graph.names) == [f"n{i}" for i in range(3_001)]
    assert graph.weights.tolist() == list(range(2, 3_002))
    file.write_text("".join([*rows[:2_900], "alone\n", *rows[2_900:]]))
    with pytest.raises(ValueError, match="row 2901"):
        graphs.read(file, format="edge_list")
