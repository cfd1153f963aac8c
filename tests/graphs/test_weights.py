"""Edge weights, reversed graphs and meshes."""

import meshio
import networkx as nx
import numpy as np
import pytest
import torch
from scipy import sparse
from scipy.spatial import ConvexHull
from torch_geometric.data import Data

from sortweave import graphs
from sortweave.graphs import Graph, pack_graph, unpack_graph

MATRIX = np.array([[0, 2.5, 0], [4, 0, -1], [3, 0, 6]])
EDGES = torch.tensor(np.array(MATRIX.nonzero()))
VALUES = MATRIX[MATRIX != 0]


def dense(graph):
    matrix = np.zeros((graph.num_nodes, graph.num_targets))
    matrix[*graph.edge_index.numpy()] = graph.weights
    return matrix


def from_file(path, text, **options):
    path.write_text(text)
    return graphs.read(path, **options)


def test_weights_come_from_every_source_and_stay_with_their_edges(tmp_path):
    rows = "".join(f"{a},{b},{w}\n" for (a, b), w in zip(EDGES.T.tolist(), VALUES, strict=True))
    found = [
        Graph(EDGES, 3, weights=VALUES),
        Graph.from_adjacency(MATRIX),
        Graph.from_adjacency(sparse.coo_array(MATRIX)),
        Graph.from_adjacency(torch.tensor(MATRIX).to_sparse()),
        Graph.from_networkx(nx.DiGraph(MATRIX)),
        Graph.from_pyg(Data(edge_index=EDGES, edge_weight=torch.tensor(VALUES), num_nodes=3)),
        Graph.from_adjacency(MATRIX.T).reverse(),
        from_file(tmp_path / "a.csv", f"from,to,weight\n{rows}", directed=True, self_loops=False),
        from_file(
            tmp_path / "b.csv",
            "0,2.5,0\n4,0,-1\n3,0,6\n",
            self_loops=False,
            format="adjacency_table",
        ),
    ]
    tensors = {}
    found.append(unpack_graph(pack_graph(found[0], "", tensors), "", tensors))
    for graph in found:
        assert np.array_equal(dense(graph), MATRIX)
        assert graph.weights[graph.edge_ids(EDGES)].tolist() == VALUES.tolist()
    assert np.array_equal(dense(found[0].power(1)), MATRIX + np.diag([1, 1, 0]))
    assert Graph.from_adjacency(MATRIX != 0).weights is None


def test_repeats_add_up_but_a_file_may_list_an_edge_both_ways(tmp_path):
    assert Graph([[0, 0], [1, 1]], 2, weights=[2, 3]).weights.tolist() == [5]
    assert dense(Graph.from_networkx(nx.Graph([(0, 0, {"weight": 3}), (0, 1)]))).tolist() == [
        [3, 1],
        [1, 0],
    ]
    with pytest.warns(UserWarning, match="Merged 1 row"):
        graph = from_file(tmp_path / "a.csv", "from,to,distance\na,b,7\nb,a,7\n")
    assert dense(graph).tolist() == [[1, 7], [7, 1]]
    with pytest.warns(UserWarning, match="Kept no weights"):
        assert from_file(tmp_path / "a.csv", "from,to,weight\na,b,7\nb,c,inf\n").weights is None


def test_coarsening_adds_up_the_weights():
    grid = graphs.grid((4, 6))
    graph = Graph(grid.edge_index, 24, positions=grid.positions, weights=torch.rand(grid.num_edges))
    level = graphs.coarsen(graph)[0]
    merge = np.zeros((24, 6))
    merge[*level.clusters.edge_index.numpy()] = 1
    assert np.allclose(dense(level.graph), merge.T @ dense(graph) @ merge)
    assert set(level.strided.weights.tolist()) - {1} < set(graph.weights.tolist())


def sphere(count):
    height, turn = 1 - (2 * np.arange(count) + 1) / count, np.pi * (1 + 5**0.5) * np.arange(count)
    radius = np.sqrt(1 - height**2)
    points = np.stack([radius * np.cos(turn), radius * np.sin(turn), height], 1)
    return points, ConvexHull(points).simplices


@pytest.mark.slow
@pytest.mark.parametrize("scale", [None, [1, 1, 1], [1, 1, 0.01]])
def test_clusters_on_a_closed_surface_are_connected(scale):
    points, faces = sphere(642)
    graph = graphs.mesh(faces, scale and points * scale)
    for level in graphs.coarsen(graph, 3):
        network = nx.Graph(graph.edge_index.T.tolist())
        members, clusters = level.clusters.edge_index.numpy()
        assert all(nx.is_connected(network.subgraph(members[clusters == c])) for c in set(clusters))
        assert level.graph.num_nodes < 0.6 * graph.num_nodes
        graph = level.graph


def test_a_mesh_joins_the_sides_of_its_faces():
    assert graphs.mesh([[0, 1, 3, 2]]) == graphs.grid((2, 2))
    assert graphs.mesh([[0, 1, 2]], np.eye(4)).num_edges == 10


@pytest.mark.parametrize("suffix", ["obj", "ply", "off", "vtu"])
def test_a_mesh_file(suffix, tmp_path):
    points, faces = sphere(30)
    meshio.write_points_cells(path := tmp_path / f"ball.{suffix}", points, [("triangle", faces)])
    assert graphs.read(path) == graphs.mesh(faces)
    assert np.allclose(graphs.read(path).positions, points)


def test_solid_cells(tmp_path):
    cube = graphs.grid((2, 2, 2))
    cells = [("hexahedron", [[0, 1, 3, 2, 4, 5, 7, 6]])]
    meshio.write_points_cells(tmp_path / "cube.vtu", cube.positions.numpy(), cells)
    assert graphs.read(tmp_path / "cube.vtu") == cube


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: Graph(EDGES, 3, weights=[1, 2]), r"shape \(5,\); found \(2,\)"),
        (lambda _: Graph(EDGES, 3, weights=VALUES * np.nan), "weights must be finite"),
        (lambda _: Graph(EDGES, 3).edge_ids([[0], [2]]), "none from 0 to 2"),
        (lambda _: graphs.mesh([[1, 2, 3]], np.eye(3)), "from 0 to 2; found 3 in face 0"),
        (lambda _: graphs.mesh([[0, 1, -1]]), "found -1"),
        (lambda _: graphs.mesh(sphere(30)[1].T), "Transpose"),
        (lambda folder: from_file(folder / "a.ply", "no mesh"), "Could not read"),
        (
            lambda folder: from_file(folder / "a.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 9\n"),
            "found 8",
        ),
    ],
)
def test_mistakes_are_named(call, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        call(tmp_path)


def test_numbers_of_any_spelling_stay_distinct_names_beside_whole_weights(tmp_path):
    text = "from,to,weight\n7,007,3\n007,12345678,7\nx,7,-12\n7,x,12345678\ny,0,10\nz,w,3\n"
    graph = from_file(tmp_path / "edges.csv", text, directed=True, self_loops=False)
    pairs = [tuple(graph.names[node] for node in edge) for edge in graph.edge_index.T]
    assert dict(zip(pairs, graph.weights.tolist(), strict=True)) == {
        ("7", "007"): 3,
        ("007", "12345678"): 7,
        ("x", "7"): -12,
        ("7", "x"): 12345678,
        ("y", "0"): 10,
        ("z", "w"): 3,
    }


@pytest.mark.parametrize(
    "text", ["from;to;weight\na;b;0,5\nb;c;1.500\n", ";a;b;c\na;0;0,5;0\nb;0;0;1.500\nc;0;0;0\n"]
)
def test_beside_decimal_commas_a_point_marks_thousands(text, tmp_path):
    graph = from_file(tmp_path / "graph.csv", text, directed=True, self_loops=False)
    assert graph.weights.tolist() == [0.5, 1500]
