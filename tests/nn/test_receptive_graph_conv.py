import math

import pytest
import torch
from torch.testing import assert_close

from sortweave import graphs, nn
from tests.helpers import random_graph, with_gradients

PATH = graphs.Graph([[0, 1, 0, 1, 2, 1, 2], [0, 0, 1, 1, 1, 2, 2]], 3)


def test_a_path_worked_by_hand(backend, device):
    layer = nn.ReceptiveGraphConv(PATH, 1, 1, 1, bias=False, backend=backend, device=device)
    layer.weight.data.fill_(1)
    x = torch.tensor([[[1.0, 2, 3]]], device=device, requires_grad=True)
    y = layer(x)
    assert y.tolist() == [[[3, 6, 5]]]
    y.sum().backward()
    assert x.grad.tolist() == [[[2, 3, 2]]]
    assert layer.weight.grad.item() == 14
    assert layer.scheme.grad.flatten().tolist() == [1, 2, 1, 2, 3, 2, 3]


def test_a_batch_equals_a_loop_when_all_sizes_are_equal(backend):
    layer = nn.ReceptiveGraphConv(PATH, 3, 3, 3, init="uniform", backend=backend)
    x = torch.randn(3, 3, 3)
    assert_close(layer(x), torch.cat([layer(sample[None]) for sample in x]))


@pytest.mark.parametrize("learn_scheme", [True, False])
def test_an_isolated_node_outputs_the_bias(backend, learn_scheme):
    graph = graphs.Graph([[0, 1], [1, 0]], 3)
    layer = nn.ReceptiveGraphConv(graph, 2, 4, learn_scheme=learn_scheme, backend=backend)
    assert torch.equal(layer(torch.randn(5, 2, 3))[:, :, 2], layer.bias.expand(5, 4))


def test_no_edges_and_no_samples(backend):
    layer = nn.ReceptiveGraphConv(graphs.Graph([], 3), 2, 4, backend=backend)
    assert torch.equal(layer(torch.randn(1, 2, 3)), layer.bias[None, :, None].expand(1, 4, 3))
    assert nn.ReceptiveGraphConv(PATH, 2, 4, backend=backend)(torch.ones(0, 2, 3)).shape == (
        0,
        4,
        3,
    )


@pytest.mark.parametrize("learn_scheme", [True, False])
def test_a_nan_reaches_only_its_neighbors(backend, learn_scheme):
    layer = nn.ReceptiveGraphConv(PATH, 1, 1, learn_scheme=learn_scheme, backend=backend)
    x = torch.ones(2, 1, 3)
    x[0, 0, 0] = torch.nan
    assert layer(x).isnan()[:, 0].tolist() == [[True, True, False], [False, False, False]]


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("learn_scheme", [True, False])
@pytest.mark.parametrize(
    ("shape", "kernel", "options"),
    [
        ((7, 6), 3, {"padding": 1}),
        ((7, 6), 5, {"padding": 2, "stride": 2}),
        ((7, 9), (2, 3), {"stride": (1, 2), "dilation": (3, 2), "padding": (0, 1)}),
        ((2, 2), 5, {"padding": 2}),
        ((3, 3), 1, {"padding": 2}),
        ((5, 6), 4, {"padding": "same"}),
        ((5, 6), 3, {"padding": "valid"}),
        ((5, 4), 5, {"padding": 2, "padding_mode": "reflect"}),
        ((5, 4), 5, {"padding": 2, "padding_mode": "replicate"}),
        ((5, 4), 5, {"padding": 2, "padding_mode": "circular"}),
        ((9,), 3, {"stride": 3}),
        ((3, 4, 5), 3, {"padding": 1}),
    ],
)
def test_a_circulant_window_is_a_convolution(shape, kernel, options, learn_scheme, backend):
    conv = getattr(torch.nn, f"Conv{len(shape)}d")(3, 4, kernel, **options).double()
    graph = graphs.window(shape, kernel, **options)
    layer = nn.ReceptiveGraphConv(
        graph, 3, 4, init="circulant", learn_scheme=learn_scheme, backend=backend
    ).double()
    x = torch.randn(2, 3, *shape, dtype=torch.float64, requires_grad=True)
    shared = {"weight": conv.weight.flatten(2), "bias": conv.bias}
    y = torch.func.functional_call(layer, shared, x.flatten(2))
    inputs = x, conv.weight, conv.bias
    assert_close(with_gradients(y, *inputs), with_gradients(conv(x).flatten(2), *inputs))


@pytest.mark.parametrize("shape", [(6, 5), (2, 1)])
@pytest.mark.parametrize("by_power", [False, True])
def test_a_circulant_grid_is_a_diamond_shaped_convolution(shape, by_power):
    graph = graphs.grid(shape).power(2) if by_power else graphs.grid(shape, power=2)
    layer = nn.ReceptiveGraphConv(graph, 2, 3, init="circulant")
    distances = torch.arange(-2, 3).abs()
    kernel = torch.zeros(3, 2, 5, 5)
    kernel[:, :, distances[:, None] + distances <= 2] = layer.weight
    x = torch.randn(2, 2, *shape)
    assert_close(layer(x.flatten(2)), torch.conv2d(x, kernel, layer.bias, padding=2).flatten(2))


def test_a_complete_graph_is_a_linear_layer(backend):
    linear = torch.nn.Linear(5, 3, bias=False)
    graph = graphs.Graph.from_adjacency(torch.ones(5, 3))
    x = torch.randn(4, 5, requires_grad=True)
    y = nn.functional.receptive_graph_conv(
        x[:, None], graph, torch.eye(15), linear.weight.view(1, 1, 15), backend=backend
    )
    inputs = x, linear.weight
    assert_close(with_gradients(y[:, 0], *inputs), with_gradients(linear(x), *inputs))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_it_equals_a_relational_convolution_with_a_relation_for_each_edge(backend):
    from torch_geometric.nn import RGCNConv

    graph = random_graph(7, 7, 25)
    edges = graph.num_edges
    oracle = RGCNConv(3, 5, edges, num_bases=4, aggr="add", root_weight=False, bias=False)
    x = torch.randn(7, 3, requires_grad=True)
    y = nn.functional.receptive_graph_conv(
        x.T[None], graph, oracle.comp, oracle.weight.permute(2, 1, 0), backend=backend
    )
    inputs = x, oracle.comp, oracle.weight
    expected = oracle(x, graph.edge_index, torch.arange(edges))
    assert_close(with_gradients(y[0].T, *inputs), with_gradients(expected, *inputs))


def test_the_default_kernel_size():
    def size(graph, **options):
        return nn.ReceptiveGraphConv(graph, 1, 1, **options).kernel_size

    assert size(PATH) == 3
    assert size(graphs.grid((9, 9), power=4)) == 25
    assert size(graphs.grid((9, 9), power=4), init="circulant") == 41


@pytest.mark.parametrize("kernel_size", [1, 4, 30])
def test_one_hot_spreads_the_weights_evenly_within_each_target(kernel_size):
    graph = random_graph(40, 200, 2000)
    scheme = nn.ReceptiveGraphConv(graph, 1, 1, kernel_size).scheme.detach()
    assert set(scheme.unique().tolist()) <= {0, 1}
    assert (scheme.sum(1) == 1).all()
    picks = torch.zeros(200, kernel_size).index_add(0, graph.edge_index[1], scheme)
    assert (picks.amax(1) - picks.amin(1) <= 1).all()
    assert picks.sum(0).min() > 0.6 * picks.sum(0).mean()


def test_starting_values_keep_to_their_limits():
    graph = graphs.window((12, 12), 3)  # every target has 9 edges
    layer = nn.ReceptiveGraphConv(graph, 4, 300, 7, init="uniform")
    assert layer.scheme.abs().max().item() == pytest.approx(math.sqrt(6 / (9 + 7)), rel=0.02)
    assert layer.weight.abs().max().item() == pytest.approx(1 / 6, rel=0.02)
    assert layer.bias.abs().max().item() == pytest.approx(1 / 6, rel=0.02)


@pytest.mark.parametrize("init", ["one_hot", "uniform", "circulant"])
def test_every_start_gives_outputs_on_the_scale_of_a_convolution(init):
    x = torch.randn(8, 16, 12, 12)
    layer = nn.ReceptiveGraphConv(graphs.window((12, 12), 5), 16, 16, init=init)
    assert 0.8 < layer(x.flatten(2)).std() / torch.nn.Conv2d(16, 16, 5)(x).std() < 1.25


def test_repr_shows_what_was_chosen():
    assert repr(nn.ReceptiveGraphConv(PATH, 2, 4, learn_scheme=False, bias=False)) == (
        "ReceptiveGraphConv(Graph(num_nodes=3, num_edges=7), 2, 4, kernel_size=3, init='one_hot', "
        "learn_scheme=False, bias=False)"
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"init": "onehot"}, "found 'onehot'. Did you mean 'one_hot'"),
        ({"constraint": "both"}, "constraint must be one of None, 'positive'.*found 'both'"),
        ({"init": "circulant"}, "knows its offsets"),
        ({"graph": graphs.grid((4, 4)), "init": "circulant", "kernel_size": 3}, "has 5 weights"),
        ({"kernel_size": 0}, "at least 1; found 0"),
        ({"learn_scheme": "no"}, "true or false; found 'no'"),
        ({"graph": PATH.edge_index}, r"Graph\(edge_index, num_nodes\)"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        nn.ReceptiveGraphConv(**{"graph": PATH, "in_channels": 1, "out_channels": 1, **options})


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (torch.zeros(5, 1, 7), r"\(batch, 1, 6\); found \(5, 1, 7\)\.$"),
        (torch.zeros(5, 1, 2, 3), r"x.flatten\(2\)"),
        (torch.zeros(5, 6, 1), r"x.transpose\(1, 2\)"),
        (torch.zeros(5, 6), r"x.unsqueeze\(1\)"),
        (torch.zeros(5, 1, 6, dtype=torch.float64), "found torch.float64, torch.float32"),
        (torch.zeros(5, 1, 6, device="meta"), "device, cpu; found meta"),
    ],
)
def test_bad_input(x, message):
    with pytest.raises((ValueError, TypeError), match=message):
        nn.ReceptiveGraphConv(graphs.grid((2, 3)), 1, 2)(x)


def test_the_function_checks_its_parameters():
    x, convolve = torch.zeros(1, 1, 3), nn.functional.receptive_graph_conv
    with pytest.raises(ValueError, match=r"\(7, 2\); found \(6, 2\)"):
        convolve(x, PATH, torch.zeros(6, 2), torch.zeros(4, 1, 2))
    with pytest.raises(ValueError, match=r"\(4,\); found \(1,\)"):
        convolve(x, PATH, torch.zeros(7, 2), torch.zeros(4, 1, 2), torch.zeros(1))
