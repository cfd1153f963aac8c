"""A scheme that is computed from features of each edge."""

import numpy as np
import pandas as pd
import pytest
import torch
from torch.testing import assert_close

import sortweave
from sortweave import graphs, nn, plots

GRAPH = graphs.knn(torch.rand(12, 2, generator=torch.Generator().manual_seed(0)), 5)


def computed(graph=GRAPH, **options):
    return nn.ReceptiveGraphConv(graph, 3, 4, edge_features=graphs.edge_features(graph), **options)


def test_the_scheme_is_the_formula_s():
    graph = graphs.Graph([[0, 1, 2, 1], [0, 0, 0, 1]], 3)
    features = [[9.0], [0.0], [np.log(3)], [9.0]]
    layer = nn.ReceptiveGraphConv(graph, 1, 1, 3, edge_features=features)
    layer.scheme_map.data = torch.tensor([[1.0], [-1.0]])
    expected = [[1, 0, 0], [0, 0.25, 0.75], [0, 0.75, 0.25], [1, 0, 0]]
    assert_close(layer.scheme, torch.tensor(expected))


def test_it_equals_a_free_layer_with_that_scheme(backend):
    layer, x = computed(backend=backend), torch.randn(2, 3, 12)
    free = nn.ReceptiveGraphConv(GRAPH, 3, 4, init=layer.scheme.detach(), backend="reference")
    free.weight, free.bias = layer.weight, layer.bias
    assert_close(layer(x), free(x))
    (found,) = torch.autograd.grad(layer(x).square().sum(), layer.scheme_map)
    (by_scheme,) = torch.autograd.grad(free(x).square().sum(), free.scheme)
    assert_close(found, torch.autograd.grad(layer.scheme, layer.scheme_map, by_scheme)[0])


def test_no_parameter_grows_with_the_edges():
    small, large = computed(), computed(graphs.knn(torch.rand(200, 2), 9))
    assert [p.shape for p in small.parameters()] == [p.shape for p in large.parameters()]
    assert nn.scheme_parameters(small) == [small.scheme_map]


def test_a_layer_moves_to_another_graph():
    layer, order, x = computed(), torch.randperm(12), torch.randn(2, 3, 12)
    renumbered = graphs.knn(GRAPH.positions[order], 5)
    moved = layer.with_graph(renumbered, graphs.edge_features(renumbered))
    assert_close(moved(x[..., order]), layer(x)[..., order])
    with pytest.raises(ValueError, match="Give the same features"):
        layer.with_graph(renumbered, torch.ones(renumbered.num_edges, 1))
    with pytest.raises(ValueError, match="Only a scheme that is computed"):
        nn.ReceptiveGraphConv(GRAPH, 3, 4).with_graph(GRAPH, graphs.edge_features(GRAPH))


def test_it_is_saved_with_its_features_and_shown(tmp_path):
    layer, x = computed(), torch.randn(2, 3, 12)
    sortweave.save(layer, tmp_path / "layer.safetensors")
    other = nn.ReceptiveGraphConv(GRAPH, 3, 4, edge_features=torch.zeros(GRAPH.num_edges, 3))
    sortweave.load(tmp_path / "layer.safetensors", other)
    assert torch.equal(other(x), layer(x))
    assert len(nn.scheme_table(layer)) == GRAPH.num_edges
    assert plots.schemes(layer).axes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"edge_features": torch.ones(59, 2)}, r"\(60, D\); found \(59, 2\)"),
        ({"edge_features": torch.ones(60)}, r"found \(60,\)"),
        ({"edge_features": torch.full((60, 1), torch.nan)}, "finite"),
        ({"edge_features": torch.ones(60, 1), "constraint": "simplex"}, "for a free scheme"),
        ({"edge_features": torch.ones(60, 1), "init": "uniform"}, "for a free scheme"),
    ],
)
def test_bad_features_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        nn.ReceptiveGraphConv(GRAPH, 3, 4, **options)


def test_a_bare_graph_has_no_features():
    with pytest.raises(ValueError, match="positions, weights or a series"):
        graphs.edge_features(graphs.Graph([[0], [1]], 2))


def test_features_of_a_series_show_who_leads_whatever_its_units():
    walk = np.random.default_rng(0).normal(size=401).cumsum()
    series = pd.DataFrame({"up": walk[1:], "down": walk[:-1]})
    graph = graphs.Graph([[0, 1], [1, 0]], 2, names=["up", "down"])
    features = graphs.edge_features(graph, series)
    against, along = features[:, 3]  # the source's last change with the target's surprise
    assert along > 5 * abs(against)
    assert_close(graphs.edge_features(graph, series[["down", "up"]] * [1e3, 2] + 1e6), features)
