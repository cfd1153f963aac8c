import numpy as np
import pytest
import torch
from scipy import sparse

from sortweave.graphs import Graph
from tests.helpers import random_graph, sources_by_target


def test_edges_are_merged_and_sorted_by_target_then_source():
    graph = Graph([[2, 0, 1, 2, 0], [0, 1, 0, 0, 0]], 4)
    assert graph.edge_index.tolist() == [[0, 1, 2, 0], [0, 0, 0, 1]]
    assert (graph.num_nodes, graph.num_targets, graph.num_edges) == (4, 4, 4)


def test_small_integer_types_do_not_overflow():
    assert Graph(np.array([[200], [250]], np.uint8), 251).edge_index.tolist() == [[200], [250]]


def test_a_graph_cannot_be_changed_through_its_arrays():
    edges, positions = np.array([[0], [1]]), np.zeros((2, 1))
    graph = Graph(edges, 2, positions=positions)
    for array in (edges, positions, graph.edge_index, graph.positions):
        array += 7
    assert graph.edge_index.tolist() == [[0], [1]]
    assert not graph.positions.any()


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize(
    "convert",
    [
        list,
        np.array,
        torch.tensor,
        sparse.csr_matrix,
        sparse.coo_array,
        lambda rows: torch.tensor(rows).to_sparse(),
        lambda rows: torch.tensor(rows).to_sparse_csr(),
    ],
)
def test_an_adjacency_has_its_sources_in_rows(convert):
    graph = Graph.from_adjacency(convert([[0, 2.5], [0, 0], [-1, 1]]))
    assert (graph.num_nodes, graph.num_targets) == (3, 2)
    assert sources_by_target(graph) == [[2], [0, 2]]


def test_stored_zeros_are_not_edges():
    matrix = sparse.coo_array(([0, 1], ([0, 1], [1, 0])), shape=(2, 2))
    assert sources_by_target(Graph.from_adjacency(matrix)) == [[1], []]


@pytest.mark.parametrize("r", [0, 1, 2, 3, 50])
def test_a_power_matches_shortest_paths(r):
    graph = random_graph(30, 30, 50)
    matrix = sparse.csr_matrix((np.ones(graph.num_edges), graph.edge_index.numpy()), (30, 30))
    assert graph.power(r) == Graph.from_adjacency(sparse.csgraph.shortest_path(matrix) <= r)


def test_a_power_keeps_names_and_positions():
    graph = Graph([[0], [1]], 2, names=["a", "b"], positions=[3, 4]).power(2)
    assert graph.names == ("a", "b")
    assert graph.positions.tolist() == [[3], [4]]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Graph([[0, 3], [1, 1]], 3), "source.*from 0 to 2; found 3 in edge 1"),
        (lambda: Graph([[0], [-1]], 3), "target.*from 0 to 2; found -1"),
        (lambda: Graph([[0], [2]], 3, num_targets=2), "target.*from 0 to 1; found 2"),
        (lambda: Graph([[0, 1], [1, 2], [2, 0]], 3), r"\(2, edges\); found \(3, 2\). Transpose"),
        (lambda: Graph(np.eye(3), 3), "from_adjacency"),
        (lambda: Graph([[0.5], [1]], 3), "integers; found.*float64"),
        (lambda: Graph([[0, 1], [1]], 3), "equal length"),
        (lambda: Graph([["a"], ["b"]], 2), "real numbers"),
        (lambda: Graph([], 0), "num_nodes must be from 1"),
        (lambda: Graph([], 10**12), "found 1000000000000"),
        (lambda: Graph([], 2, names=["a"]), "each of the 2 nodes; found 1"),
        (lambda: Graph([], 2, names=["a", "a"]), "found 'a' 2 times"),
        (lambda: Graph([], 2, positions=[[0, 0]]), "each of the 2 nodes; found 1"),
        (lambda: Graph([], 2, num_targets=3).power(2), "2 sources and 3 targets"),
        (lambda: Graph.from_adjacency([0, 1]), r"found \(2,\)"),
        (lambda: Graph.from_adjacency([[0, np.nan]]), r"found nan at index \(0, 1\)"),
    ],
)
def test_bad_input(build, message):
    with pytest.raises((ValueError, TypeError), match=message):
        build()
