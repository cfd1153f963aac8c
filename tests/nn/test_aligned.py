"""Schemes in which a weight means one direction."""

import itertools

import networkx as nx
import numpy as np
import pytest
import torch

from sortweave import graphs, nn
from tests.graphs.lattices import shuffled


def aligned(graph, kernel_size=None, **options):
    return nn.ReceptiveGraphConv(graph, 1, 1, kernel_size, init="aligned", bias=False, **options)


LATTICES = {
    "chain": graphs.grid((9,)),
    "grid": graphs.grid((5, 8)),
    "strip": graphs.grid((2, 11)),
    "grid squared": graphs.grid((7, 9), power=2),
    "3 x 3": graphs.window((6, 7), 3, padding=1),
    "5 x 5": graphs.window((12, 12), 5, padding=2),
    "volume": graphs.grid((3, 4, 5)),
    "ring": graphs.window((7,), 3, padding=1, padding_mode="circular"),
    "torus": graphs.window((7, 8), 3, padding=1, padding_mode="circular"),
}


@pytest.mark.parametrize("name", LATTICES)
def test_shuffled_edges_alone_give_the_circulant_scheme_with_its_weights_renamed(name):
    lattice = LATTICES[name]
    graph, old = shuffled(lattice)
    sources, targets = old[graph.edge_index]
    scheme = aligned(graph).scheme[np.lexsort((sources, targets))]
    circulant = nn.ReceptiveGraphConv(lattice, 1, 1, init="circulant").scheme
    assert sorted(scheme.T.tolist()) == sorted(circulant.T.tolist())


def test_it_is_a_convolution_up_to_rotation_and_reflection():
    graph, old = shuffled(graphs.window((6, 9), 3, padding=1))
    layer, x = aligned(graph), torch.randn(2, 1, 6, 9)
    found, kernel = layer(x.flatten(2)[..., old]), layer.weight.view(1, 1, 3, 3)
    kernels = [k.rot90(n, (2, 3)) for k, n in itertools.product([kernel, kernel.mT], range(4))]
    convolved = [torch.conv2d(x, each, padding=1).flatten(2)[..., old] for each in kernels]
    assert sum(torch.allclose(found, each, atol=1e-5) for each in convolved) == 1


def test_given_positions_fix_the_orientation_too():
    lattice = graphs.grid((4, 6), power=2)
    plain = graphs.Graph(
        lattice.edge_index, 24, positions=lattice.positions * torch.tensor([0.3, 7])
    )
    circulant = nn.ReceptiveGraphConv(lattice, 1, 1, init="circulant").scheme
    assert torch.equal(aligned(plain).scheme, circulant)
    assert torch.equal(aligned(lattice).scheme, circulant)


def test_between_scattered_nodes_each_weight_reads_one_offset():
    points = np.random.default_rng(0).random((400, 2))
    graph, inner = graphs.knn(points, 12), (abs(points - 0.5) < 0.35).all(1)
    scheme, (sources, targets) = aligned(graph, 9).scheme.detach().numpy(), graph.edge_index.numpy()
    read = np.zeros((400, 9, 2))
    np.add.at(read, targets, scheme[:, :, None] * (points[sources] - points[targets])[:, None])
    offsets = read[inner].mean(0)
    assert np.linalg.norm(read[inner] - offsets) < 0.4 * np.linalg.norm(read[inner])
    assert len({(x > 0, y > 0) for x, y in offsets if np.hypot(x, y) > 0.02}) == 4


@pytest.mark.parametrize("kernel_size", [1, 2, 5, 20])
def test_any_kernel_size_uses_every_edge(kernel_size):
    for graph in (graphs.grid((5, 5), power=2), graphs.Graph.from_networkx(nx.star_graph(6))):
        scheme = aligned(graph, kernel_size, constraint="simplex").scheme
        assert torch.equal(scheme.max(1).values, torch.ones(graph.num_edges))


def test_a_graph_that_is_not_square_needs_positions():
    with pytest.raises(ValueError, match="without positions needs a square graph"):
        aligned(graphs.Graph([[0, 1], [0, 0]], 2, num_targets=1))
