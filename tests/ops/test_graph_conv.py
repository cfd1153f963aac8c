"""Every contraction order agrees with the reference, and none needs a matrix for each edge."""

from unittest.mock import patch

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from sortweave import graphs, nn
from sortweave._ops.graph_conv import _torch
from sortweave._ops.graph_conv._contractions import MixSignals, MixWeights
from sortweave.nn.functional import receptive_graph_conv
from tests.helpers import LargestTensor, random_graph, with_gradients


def forced(contraction):
    return patch.object(
        _torch, "_contraction", lambda x, _, __, weight: contraction(weight, len(x))
    )


def chosen(layer, batch):
    x = torch.empty(batch, layer.in_channels, layer.graph.num_nodes)
    return type(_torch._contraction(x, layer.graph._edges.on(x.device), layer.scheme, layer.weight))


def assert_backends_agree(x, graph, scheme, weight, tuned="torch"):
    wanted = [tensor for tensor in (x, scheme, weight) if tensor.requires_grad]
    found, reference = (
        with_gradients(receptive_graph_conv(x, graph, scheme, weight, backend=backend), *wanted)
        for backend in (tuned, "reference")
    )
    assert_close(found, reference)


sizes = st.integers(1, 6)
shapes = st.tuples(st.integers(0, 5), sizes, sizes, sizes)
graph_sizes = st.tuples(st.integers(1, 9), st.integers(1, 9), st.integers(0, 40))
tiles = st.sampled_from([1, 200, 2**20])


@pytest.mark.parametrize("contraction", [MixSignals, MixWeights])
@given(
    shape=shapes,
    graph_size=graph_sizes,
    needs=st.tuples(*[st.booleans()] * 3).filter(any),
    tile=tiles,
    seed=st.integers(0, 999),
)
def test_each_order_agrees_with_the_reference(contraction, shape, graph_size, needs, tile, seed):
    torch.manual_seed(seed)
    batch, p, q, k = shape
    graph = random_graph(*graph_size)
    x = torch.randn(graph.num_nodes, p, batch).permute(2, 1, 0)
    tensors = x, torch.randn(graph.num_edges, k), torch.randn(q, p, k)
    x, scheme, weight = (t.double().requires_grad_(n) for t, n in zip(tensors, needs, strict=True))
    with forced(contraction), patch.object(_torch, "_CPU_TILE", tile):
        assert_backends_agree(x, graph, scheme, weight)


@given(shape=shapes, graph_size=graph_sizes, tile=tiles, seed=st.integers(0, 999))
def test_frozen_one_hot_schemes_agree_with_the_reference(shape, graph_size, tile, seed):
    torch.manual_seed(seed)
    batch, p, q, k = shape
    graph = random_graph(*graph_size)
    layer = nn.ReceptiveGraphConv(graph, p, q, k, learn_scheme=False, dtype=torch.float64)
    x = torch.randn(batch, p, graph.num_nodes, dtype=torch.float64, requires_grad=True)
    with patch.object(_torch, "_CPU_TILE", tile):
        assert_backends_agree(x, graph, layer.scheme, layer.weight)


def test_the_order_follows_the_shape():
    layer = nn.ReceptiveGraphConv(graphs.window((12, 12), 5, padding=2), 64, 64)
    assert chosen(layer, batch=4) is MixSignals
    assert chosen(layer, batch=256) is MixWeights


@pytest.mark.parametrize("row", [[2.0, 0, 0], [1.0, -1, 0], [1.0, 1, 1], [0.0, 0, 0]])
def test_a_frozen_scheme_edited_through_data_is_read_again(row, backend):
    layer = nn.ReceptiveGraphConv(graphs.grid((5,)), 2, 3, learn_scheme=False, backend=backend)
    x = torch.randn(2, 2, 5)
    layer(x)
    layer.scheme.data[3] = torch.tensor(row)
    assert_backends_agree(x, layer.graph, layer.scheme, layer.weight, backend)


def test_first_and_second_derivatives(backend, device):
    graph = random_graph(5, 4, 12)
    inputs = [
        torch.randn(shape, dtype=torch.float64, device=device, requires_grad=True)
        for shape in [(2, 3, 5), (graph.num_edges, 3), (2, 3, 3), (2,)]
    ]

    def function(x, scheme, weight, bias):
        return receptive_graph_conv(x, graph, scheme, weight, bias, backend=backend)

    assert torch.autograd.gradcheck(function, inputs, nondet_tol=1e-12)
    assert torch.autograd.gradgradcheck(function, inputs, nondet_tol=1e-12)


@pytest.mark.parametrize("backend", ["reference", "torch", "numba"])
def test_no_matrix_is_built_for_each_edge(backend):
    targets = torch.arange(10_000).repeat_interleave(25)
    sources = (targets + 37 * torch.arange(25).repeat(10_000)) % 10_000
    graph = graphs.Graph(torch.stack([sources, targets]), 10_000)
    assert graph.num_edges == 250_000
    layer = nn.ReceptiveGraphConv(graph, 64, 64, 3, backend=backend)
    with LargestTensor() as largest:
        layer(torch.randn(1, 64, 10_000, requires_grad=True)).sum().backward()
    assert largest.bytes < (70e6 if backend == "reference" else 10e6)  # not 4.1e9


@pytest.mark.parametrize("backend", ["torch", "numba"])
def test_a_hub_inflates_no_table(backend):
    spokes = torch.arange(20_000)
    hub = torch.zeros_like(spokes)
    graph = graphs.Graph(torch.stack([torch.cat([spokes, hub]), torch.cat([hub, spokes])]), 20_000)
    layer = nn.ReceptiveGraphConv(graph, 16, 16, 4, backend=backend)
    with LargestTensor() as largest:
        layer(torch.randn(2, 16, 20_000)).sum().backward()
    assert largest.bytes < 5e6
    assert chosen(nn.ReceptiveGraphConv(graph, 16, 16, 4), batch=512) is MixSignals


@pytest.mark.parametrize("backend", ["torch", "numba"])
def test_channels_last_stays_channels_last(backend):
    x = torch.randn(2, 5, 3).mT.requires_grad_()
    layer = nn.ReceptiveGraphConv(graphs.grid((5,)), 3, 4, backend=backend)
    assert [tensor.mT.is_contiguous() for tensor in with_gradients(layer(x), x)] == [True, True]
