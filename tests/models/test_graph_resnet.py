"""The deep residual graph network."""

import sys

import networkx as nx
import numpy as np
import pytest
import torch
from torch_geometric.nn import ChebConv

import sortweave
from sortweave import graphs, nn
from sortweave.graphs import _coarsen
from sortweave.models import GraphResNet
from tests.graphs.lattices import shuffled, smooth_field

GRID = graphs.grid((8, 12))
SCATTERED = graphs.knn(np.random.default_rng(0).random((96, 2)), 5)
TREE = graphs.Graph.from_networkx(nx.random_labeled_tree(96, seed=0))


def network(graph=GRID, shape=(2, 8, 12), **options):
    return GraphResNet(shape, 3, graph=graph, **{"widths": (3, 4)} | options)


def as_cnn(model, shape, **options):
    cnn = network(None, shape, layer="conv", **options)
    state = model.state_dict()
    cnn.load_state_dict({name: state[name].view_as(t) for name, t in cnn.state_dict().items()})
    return cnn


@pytest.mark.parametrize("pool", ["max", "mean", "owa", "stride"])
def test_on_a_grid_it_is_the_cnn(pool):
    model = network(graphs.grid((7, 10)), (2, 7, 10), pool=pool)
    x = torch.randn(4, 2, 7, 10)
    torch.testing.assert_close(model(x), as_cnn(model, (2, 7, 10), pool=pool)(x))


def test_from_shuffled_signals_it_is_the_cnn_on_a_turned_image():
    images = torch.tensor(smooth_field(600, (8, 8))).float().view(300, 2, 8, 8)
    x = images.flatten(2)[..., shuffled(graphs.grid((8, 8)))[1]]
    model = GraphResNet.from_signals(x, 3, widths=(3, 4)).eval()
    cnn, found = as_cnn(model, (2, 8, 8)).eval(), model(x[:5])
    turned = [each.rot90(n, (2, 3)) for each in (images[:5], images[:5].mT) for n in range(4)]
    assert sum(torch.allclose(cnn(each), found, atol=1e-6) for each in turned) == 1


def test_a_residual_layer_adds_its_input():
    x = torch.randn(4, 2, 8, 12)
    for residual in (True, False):
        stage = network(residual=residual).stages[0]
        torch.nn.init.zeros_(stage.block1.norm.weight)
        first = stage.block0(x.flatten(2))
        assert torch.equal(stage.block1(first), first * residual)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("graph", "options"),
    [
        (SCATTERED, {"learn_scheme": True, "owa_features": 2, "pool": "owa"}),
        (SCATTERED, {"pool": "stride", "neighborhood": "edges", "depth": 3}),
        (TREE, {"pool": "stride", "kernel_size": (2, 3)}),
        (GRID, {"layer": "chebyshev"}),
    ],
)
def test_a_saved_network_does_not_depend_on_how_graphs_are_coarsened(
    graph, options, tmp_path, monkeypatch
):
    model, x = network(graph, **options).double(), torch.randn(4, 2, 8, 12).double()
    model(x).square().sum().backward()
    assert all(p.grad.abs().sum() > 0 for p in model.parameters() if p.requires_grad)
    sortweave.save(model, tmp_path / "model")
    monkeypatch.delattr(_coarsen, "_level")
    loaded = sortweave.load(tmp_path / "model")
    assert torch.equal(loaded(x), model.eval()(x))
    assert len(nn.scheme_parameters(loaded)) == len(nn.scheme_parameters(model))


def test_a_stage_has_one_scheme_unless_told_otherwise():
    assert len(nn.scheme_parameters(network(depth=3))) == 2
    assert len(nn.scheme_parameters(network(depth=3, share_scheme=False))) == 6


def test_owa_layers_follow_the_edges_of_all_stages_but_the_last():
    first, last = network(owa_features=2).stages
    assert (first.owa.order, first.owa.graph) == ("total_variation", first.block0.layer.graph)
    assert not hasattr(last, "owa")


def test_a_hierarchy_of_the_users_own():
    rows = graphs.Graph([range(96), [node // 12 for node in range(96)]], 96, num_targets=8)
    whole = graphs.Graph([range(8), [0] * 8], 8, num_targets=1)
    model = network([GRID, rows, graphs.grid((8,)), whole])
    assert model.output.in_features == 4
    assert model(torch.randn(2, 2, 8, 12)).shape == (2, 3)
    with pytest.raises(ValueError, match=r"graph\[2\] must have a source for each of the 8"):
        network([GRID, rows, GRID, rows])


def test_one_sample_trains_where_one_node_is_left():
    model = network(graphs.grid((2,)), (1, 2))
    assert model(torch.randn(1, 1, 2)).isfinite().all()


def test_the_chebyshev_layer_gives_pytorch_geometrics_numbers():
    layer = network(SCATTERED, layer="chebyshev", neighborhood="edges").stages[0].block0.layer
    theirs, x = ChebConv(2, 3, 3, bias=False), torch.randn(4, 2, 96)
    theirs.load_state_dict(layer.conv.state_dict())
    torch.testing.assert_close(layer(x), theirs(x.mT, SCATTERED.edge_index).mT)


def test_without_pytorch_geometric(monkeypatch):
    monkeypatch.setitem(sys.modules, "sortweave.models._chebyshev", None)
    with pytest.raises(ValueError, match="pip install torch-geometric"):
        network(layer="chebyshev")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"graph": None}, "kind = 'infer'"),
        ({"graph": graphs.grid((5,))}, "need a graph of 96 nodes"),
        ({"graph": [GRID]}, "two graphs for each of the 2 widths"),
        ({"graph": np.eye(96)}, "Graph.from_adjacency"),
        ({"widths": 16}, "a list such as"),
        ({"kernel_size": [9]}, "one for each of the 2 widths"),
        ({"pool": "avg"}, "pool must be one of"),
        ({"layer": "conv", "shape": (2, 96)}, "needs images"),
    ],
)
def test_refusals(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        network(**options)
