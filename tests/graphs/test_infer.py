"""Finding direct neighbours and positions from signals."""

import networkx as nx
import numpy as np
import pytest
import torch
from scipy.spatial import Delaunay, procrustes
from scipy.spatial.distance import cdist

from sortweave import data, graphs
from tests.graphs.lattices import pairs, shuffled, smooth_field


def precision_and_recall(found, truth):
    right = len(found & truth)
    return right / len(found), right / len(truth)


def on_shuffled(signals, lattice):
    truth, old = shuffled(lattice)
    return graphs.infer(signals[..., old]), truth, old


@pytest.mark.parametrize(
    ("shape", "samples", "width"),
    [
        ((40,), 500, 2),
        ((3, 20), 1000, 1),
        ((6, 17), 1000, 1.5),
        ((14, 14), 120, 1.5),
        ((9, 9), 2000, 0.5),
        ((4, 5, 6), 1000, 1.2),
    ],
    ids=["chain", "strip", "oblong", "few samples", "rough", "volume"],
)
def test_a_lattice_comes_back_with_its_positions(shape, samples, width):
    lattice = graphs.grid(shape)
    graph, truth, old = on_shuffled(smooth_field(samples, shape, width), lattice)
    assert graph == truth
    found, true = graph.positions, lattice.positions[old]
    assert found.shape == true.shape
    assert torch.equal(torch.cdist(found, found, p=1), torch.cdist(true, true, p=1))


@pytest.mark.parametrize("shape", [(30,), (9, 10)])
def test_a_ring_and_a_torus_stay_closed(shape):
    closed = graphs.Graph.from_networkx(nx.grid_graph(shape[::-1], periodic=True)).power(1)
    graph, truth, _ = on_shuffled(smooth_field(1000, shape, mode="wrap"), closed)
    assert graph == truth
    assert graph.positions is None


def test_uneven_smoothness_along_the_axes():
    graph, truth, _ = on_shuffled(smooth_field(2000, (12, 12), (1, 2.5)), graphs.grid((12, 12)))
    assert min(precision_and_recall(pairs(graph), pairs(truth))) >= 0.95


@pytest.mark.parametrize(("shape", "samples", "width"), [((100,), 400, 4), ((10, 20), 1000, 2)])
def test_noisy_sensors(shape, samples, width):
    graph, truth, _ = on_shuffled(smooth_field(samples, shape, width, 0.3), graphs.grid(shape))
    assert min(precision_and_recall(pairs(graph), pairs(truth))) >= 0.95


def test_scattered_sensors_get_near_neighbours_and_their_layout():
    random = np.random.default_rng(0)
    points = 12 * random.random((150, 2))
    covariance = np.exp(-cdist(points, points, "sqeuclidean") / 8) + 0.01 * np.eye(150)
    graph = graphs.infer(random.multivariate_normal(np.zeros(150), covariance, 2000))
    triangles = Delaunay(points).simplices.tolist()
    adjacent = {(a, b) for corners in triangles for a in corners for b in corners if a != b}
    assert precision_and_recall(pairs(graph), adjacent)[0] >= 0.95
    assert len({target for _, target in pairs(graph)}) == 150
    assert procrustes(points, graph.positions.numpy())[2] < 0.05


@pytest.mark.parametrize("size", [20, 40, 64])
def test_a_few_scattered_sensors_are_not_taken_for_a_lattice(size):
    random = np.random.default_rng(size)
    points = size**0.5 * random.random((size, 2))
    covariance = np.exp(-cdist(points, points, "sqeuclidean") / 6) + 0.01 * np.eye(size)
    positions = graphs.infer(random.multivariate_normal(np.zeros(size), covariance, 2000)).positions
    assert positions.shape == (size, 2)
    assert positions.frac().any()


def test_units_and_signs_do_not_matter():
    x = smooth_field(500, (6, 7))
    scales = np.random.default_rng(0).choice([-1e150, 1e-150, -1, 1], 42)
    assert graphs.infer((x + 100) * scales) == graphs.grid((6, 7))


def test_constant_and_unrelated_nodes_have_only_their_loops():
    noise = np.random.default_rng(1).standard_normal((500, 3))
    graph = graphs.infer(
        np.column_stack([smooth_field(500, (6, 7)), np.full((500, 2), 0.1), noise])
    )
    assert pairs(graph) == pairs(graphs.grid((6, 7)))
    assert graph.num_edges == len(pairs(graph)) + 47
    assert len(graph.positions.unique(dim=0)) == 47


def test_two_separate_arrays_are_not_joined():
    x = smooth_field(1000, (5, 6))
    graph, one = graphs.infer(np.hstack([x[:500], x[500:]])), pairs(graphs.grid((5, 6)))
    assert pairs(graph) == one | {(a + 30, b + 30) for a, b in one}


def test_a_repeated_column_stays_joined_to_the_rest():
    x = smooth_field(500, (12,))
    graph = graphs.infer(np.column_stack([x, x[:, 5]]))
    assert (5, 12) in pairs(graph)
    assert nx.is_connected(nx.Graph(pairs(graph)))


@pytest.mark.parametrize("shape", [(2, 1), (2, 5), (3, 2), (50, 2), (50, 3), (9, 2, 4)])
@pytest.mark.parametrize("common", [0, 100])
def test_tiny_inputs(shape, common):
    random = np.random.default_rng(0)
    graph = graphs.infer(random.random(shape) + common * random.random((*shape[:-1], 1)))
    assert graph.num_nodes == shape[-1]
    assert graph.num_edges == len(pairs(graph)) + shape[-1]
    assert pairs(graph) == {(b, a) for a, b in pairs(graph)}


def test_it_repeats_and_leaves_the_random_generators_alone():
    x, before = smooth_field(300, (5, 5), noise=1), np.random.get_state()[1].copy()
    assert graphs.infer(x) == graphs.infer(torch.from_numpy(x))
    assert (np.random.get_state()[1] == before).all()


def test_bad_signals_are_refused():
    with pytest.raises(ValueError, match="Flatten images"):
        graphs.infer(np.zeros((5, 1, 4, 4)))
    with pytest.raises(ValueError, match="must be finite"):
        graphs.infer([[1, 2], [3, np.nan]])


@pytest.mark.parametrize(
    ("name", "least"), [("cifar10", 0.97), ("mnist", 0.9), ("fashion-mnist", 0.9)]
)
def test_real_images(name, least, real_data):
    real_data("cifar-10-batches-bin" if name == "cifar10" else name)
    x = data.load(name, download=False, train_limit=10_000, test_limit=10).train.x
    graph, truth, old = on_shuffled(x.flatten(2), graphs.grid(x.shape[2:]))
    varying = x.flatten(2).std(0).sum(0)[old] > 0
    findable = {(a, b) for a, b in pairs(truth) if varying[a] and varying[b]}
    assert min(precision_and_recall(pairs(graph), findable)) >= least
