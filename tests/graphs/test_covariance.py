import tracemalloc

import numpy as np
import pytest

from sortweave import data, graphs
from sortweave.graphs import _covariance
from tests.helpers import sources_by_target


@pytest.fixture(params=[2**22, 50], ids=["whole", "blocks"])
def _blocks(request, monkeypatch):
    monkeypatch.setattr(_covariance, "_BLOCK_VALUES", request.param)


def signals_and_matrix(absolute):
    random = np.random.default_rng(0)
    signals = random.normal(size=(30, 3, 20)) + 1e6 * random.normal(size=(3, 20))
    matrix = np.mean([np.cov(signals[:, channel].T) for channel in range(3)], axis=0)
    return signals, np.abs(matrix) if absolute else matrix


@pytest.mark.usefixtures("_blocks")
@pytest.mark.parametrize("absolute", [False, True])
@pytest.mark.parametrize("k", [1, 4, 20, 99])
def test_k_keeps_each_nodes_largest_entries(k, absolute):
    signals, matrix = signals_and_matrix(absolute)
    np.fill_diagonal(matrix, np.inf)
    expected = np.sort(np.argsort(-matrix, axis=1)[:, :k]).tolist()
    assert sources_by_target(graphs.covariance(signals, k=k, absolute=absolute)) == expected


@pytest.mark.usefixtures("_blocks")
@pytest.mark.parametrize("absolute", [False, True])
@pytest.mark.parametrize(("density", "edges"), [(0.01, 20), (0.29, 116), (0.3025, 120), (1, 400)])
def test_density_keeps_the_largest_entries_overall(density, edges, absolute):
    signals, matrix = signals_and_matrix(absolute)
    np.fill_diagonal(matrix, np.inf)
    expected = graphs.Graph.from_adjacency(matrix >= np.sort(matrix.ravel())[-edges])
    assert graphs.covariance(signals, density=density, absolute=absolute) == expected
    assert expected.num_edges == edges


@pytest.mark.parametrize("options", [{"k": 2}, {"k": 3}, {"density": 1}])
def test_opposed_columns_are_neighbors_and_a_constant_one_stands_alone(options):
    signals = np.array([[1, 2, 3, 4], [4, 2, 3, 1], [0.1] * 4]).T
    assert np.corrcoef(signals.T[:2])[0, 1] == pytest.approx(-0.8)
    assert sources_by_target(graphs.covariance(signals, **options)) == [[0, 1], [0, 1], [2]]
    assert sources_by_target(graphs.covariance(np.ones((4, 2)), **options)) == [[0], [1]]


@pytest.mark.usefixtures("_blocks")
def test_ties_go_to_the_lower_index():
    signals = np.tile([[1], [-1]], 10)
    assert sources_by_target(graphs.covariance(signals, k=2))[:3] == [[0, 1], [0, 1], [0, 2]]
    assert sources_by_target(graphs.covariance(signals, density=0.14))[0] == [0, 1, 2]


def test_the_signals_are_left_unchanged():
    signals = np.arange(12.0).reshape(4, 3)
    graphs.covariance(signals, k=2)
    assert signals.ravel().tolist() == list(range(12))


@pytest.mark.slow
@pytest.mark.parametrize(("options", "edges"), [({"k": 5}, 100_000), ({"density": 2e-4}, 80_000)])
def test_20000_nodes_need_no_full_matrix(options, edges):
    signals = np.random.default_rng(0).normal(size=(8, 20_000))
    tracemalloc.start()
    try:
        assert graphs.covariance(signals, **options).num_edges == edges
        assert tracemalloc.get_traced_memory()[1] < 250e6  # the full matrix has 3.2e9 bytes
    finally:
        tracemalloc.stop()


def test_three_percent_of_mnist(real_data):
    real_data("mnist")
    graph = graphs.covariance(data.load("mnist").train.x.flatten(2), density=0.03)
    degrees = graph.edge_index[1].bincount()
    assert ((degrees == 1).sum(), degrees.max()) == (403, 113)


@pytest.mark.parametrize(
    ("signals", "options", "message"),
    [
        (np.eye(3), {}, "exactly one of k and density"),
        (np.eye(3), {"k": 2, "density": 0.5}, "found k=2 and density=0.5"),
        (np.eye(3), {"density": 3}, "at most 1; found 3"),
        (np.ones((1, 3)), {"k": 2}, r"at least 2 samples; found \(1, 3\)"),
        (np.ones((5, 1, 3, 3)), {"k": 2}, "Flatten images"),
        ([[0, 1], [np.inf, 2]], {"k": 2}, r"found inf at index \(1, 0\)"),
    ],
)
def test_bad_input(signals, options, message):
    with pytest.raises(ValueError, match=message):
        graphs.covariance(signals, **options)


@pytest.mark.usefixtures("_blocks")
def test_the_weights_are_the_covariances():
    signals = np.random.default_rng(0).normal(size=(40, 2, 6)).cumsum(2)
    signals[:, :, 3] = 7
    graph = graphs.covariance(signals, k=3, weighted=True)
    expected = np.mean([np.cov(channel.T) for channel in signals.swapaxes(0, 1)], 0)
    assert graph == graphs.covariance(signals, k=3)
    np.testing.assert_allclose(graph.weights, expected[tuple(graph.edge_index)], atol=1e-12)
