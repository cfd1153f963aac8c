"""Hierarchies of graphs."""

import networkx as nx
import numpy as np
import pytest
import torch

from sortweave import graphs, nn
from tests.graphs.lattices import pairs, shuffled


def labels(level):
    sources, targets = level.clusters.edge_index
    assert sorted(sources.tolist()) == list(range(level.clusters.num_nodes))
    return targets[sources.argsort()]


@pytest.mark.parametrize("shape", [(9,), (8, 12), (5, 7), (4, 6, 4)])
def test_a_grid_halves_along_each_axis(shape):
    fine = graphs.grid(shape)
    for level in graphs.coarsen(fine, 2):
        points, shape = np.indices(shape).reshape(len(shape), -1), [(n + 1) // 2 for n in shape]
        assert labels(level).tolist() == np.ravel_multi_index(points // 2, shape).tolist()
        assert level.graph == graphs.grid(shape)


def test_a_cluster_lies_at_the_mean_of_its_members():
    graph = graphs.Graph([[], []], 5, positions=[[x, 7] for x in (10, 20, 30, 40, 50)])
    assert graphs.coarsen(graph)[0].graph.positions.tolist() == [[15, 7], [35, 7], [50, 7]]


def test_a_shuffled_grid_gets_its_blocks_back():
    graph, old = shuffled(graphs.grid((8, 12)))
    first, second = graphs.coarsen(graph, 2)
    for side, found in [(2, labels(first)), (4, labels(second)[labels(first)])]:
        blocks = torch.from_numpy(old // 12 // side * 12 + old % 12 // side)
        assert torch.equal(found[:, None] == found, blocks[:, None] == blocks)


def test_a_ring_stays_a_ring():
    ring = graphs.Graph.from_networkx(nx.cycle_graph(16))
    coarse = graphs.coarsen(shuffled(ring)[0])[0].graph
    assert nx.is_isomorphic(nx.Graph(pairs(coarse)), nx.cycle_graph(8))


def test_the_strided_graph_makes_a_strided_convolution():
    (level,) = graphs.coarsen(graphs.window((6, 7), 3, padding=1))
    layer, x = nn.ReceptiveGraphConv(level.strided, 2, 3, init="aligned"), torch.randn(2, 2, 6, 7)
    expected = torch.conv2d(x, layer.weight.view(3, 2, 3, 3), layer.bias, stride=2, padding=1)
    torch.testing.assert_close(layer(x.flatten(2)), expected.flatten(2))


ODD_GRAPHS = {
    "star": graphs.Graph.from_networkx(nx.star_graph(40)),
    "tree": graphs.Graph.from_networkx(nx.balanced_tree(3, 3)),
    "karate": graphs.Graph.from_networkx(nx.karate_club_graph()),
    "complete": graphs.Graph.from_networkx(nx.complete_graph(9)),
    "pieces": graphs.Graph.from_networkx(nx.gnm_random_graph(40, 18, seed=0)),
    "directed": graphs.Graph.from_networkx(nx.gn_graph(30, seed=0)),
    "no edges": graphs.Graph([[], []], 10),
    "one node": graphs.Graph([[0], [0]], 1),
    "scattered": graphs.knn(np.random.default_rng(0).random((60, 2)), 5),
    "many axes": graphs.knn(np.random.default_rng(0).random((40, 6)), 5),
    "one place": graphs.Graph([[0, 1], [1, 2]], 4, positions=np.ones((4, 2))),
    "far apart": graphs.knn(2.0 ** np.arange(30), 3),
}


@pytest.mark.parametrize("name", ODD_GRAPHS)
def test_any_graph_shrinks_and_keeps_its_connections(name):
    fine = ODD_GRAPHS[name]
    for level in graphs.coarsen(fine, 3):
        of = labels(level).tolist()
        assert len(set(of)) == level.graph.num_nodes <= max(1, 0.75 * fine.num_nodes)
        assert pairs(level.graph) == {(of[a], of[b]) for a, b in pairs(fine) if of[a] != of[b]}
        x = torch.randn(2, 1, fine.num_nodes)
        for graph in (fine, level.strided):
            y = nn.ReceptiveGraphConv(graph, 1, 1, init="aligned")(x)
            assert y.shape == (2, 1, graph.num_targets)
            assert y.isfinite().all()
        fine = level.graph


def test_clusters_without_a_shape_are_small_and_close():
    tree = nx.balanced_tree(3, 4)
    found = labels(graphs.coarsen(graphs.Graph.from_networkx(tree))[0])
    assert found.bincount().max() == 4
    hops = nx.floyd_warshall_numpy(tree)
    assert np.median(hops[(found[:, None] == found).numpy() & (hops > 0)]) <= 2


def test_refusals():
    with pytest.raises(ValueError, match="coarsen needs a square graph"):
        graphs.coarsen(graphs.window((6, 6), 3, stride=2))
    with pytest.raises(ValueError, match="levels must be at least 1"):
        graphs.coarsen(graphs.grid((4,)), 0)
