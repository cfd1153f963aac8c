"""Extra axes, groups, a scheme's start, up-sampling and pruning."""

import copy

import pytest
import torch
from torch.nn import functional as F
from torch.testing import assert_close

import sortweave
from sortweave import graphs, models, nn
from tests.helpers import LAYOUTS, TRITON_DEVICE, needs_triton, with_gradients

WEIGHTED = graphs.Graph([[2, 0, 1, 0], [1, 2, 0, 0]], 3, weights=[2, 3, 5, 7], names=list("abc"))


@pytest.mark.slow
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("extra", "channels", "groups"),
    [((5,), (3, 4), 1), ((2, 3), (6, 9), 3), ((), (80, 80), 80), ((2,), (66, 4), 2)],
)
@pytest.mark.parametrize(
    "backend", ["reference", "torch", "numba", pytest.param("triton", marks=needs_triton)]
)
def test_extra_axes_and_groups_equal_a_convolution(backend, extra, channels, groups, layout):
    if backend == "triton" and (layout != "contiguous" or channels[0] > 6):
        pytest.skip("the interpreter is slow, and sees the same folded blocks")
    device = TRITON_DEVICE if backend == "triton" else "cpu"
    window = graphs.window((11,), 3, stride=2, padding=1)
    options = {"init": "circulant", "groups": groups, "backend": backend, "device": device}
    layer = nn.ReceptiveGraphConv(window, *channels, **options)
    x = LAYOUTS[layout](torch.randn(3, channels[0], *extra, 11, device=device)).requires_grad_()
    ones, convolve = (1,) * len(extra), [F.conv1d, F.conv2d, F.conv3d][len(extra)]
    weight = layer.weight.view(*layer.weight.shape[:2], *ones, 3)
    expected = convolve(x, weight, layer.bias, (*ones, 2), (*(0,) * len(extra), 1), 1, groups)
    y, inputs = layer(x), (x, layer.weight, layer.bias)
    assert y.is_contiguous() or layout == "channels_last"
    assert_close(
        with_gradients(y, *inputs), with_gradients(expected, *inputs), atol=1e-4, rtol=1e-4
    )
    plain = copy.deepcopy(layer)
    plain.backend = "reference"
    found, exact = (with_gradients(each(x), each.scheme)[1] for each in (layer, plain))
    assert_close(found, exact, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("mode", ["max", "mean", "owa"])
def test_pooling_with_an_extra_axis_pools_each_of_its_steps(mode):
    clusters, x = graphs.coarsen(graphs.grid((3, 3)))[0].clusters, torch.randn(2, 4, 4, 9)
    pool = nn.GraphPool(clusters, mode, channels=4, init="random")
    assert_close(pool(x), torch.stack([pool(step) for step in x.unbind(2)], 2))


def test_unpooling_a_grid_is_up_sampling_by_the_nearest_pixel():
    unpool = nn.GraphUnpool(graphs.coarsen(graphs.grid((4, 6)))[0].clusters)
    x = torch.randn(2, 3, 2, 3, requires_grad=True)
    expected = F.interpolate(x, scale_factor=2).flatten(2)
    assert_close(with_gradients(unpool(x.flatten(2)), x), with_gradients(expected, x))


def test_a_reversed_graph_gives_the_adjoint_under_an_aligned_start_too():
    strided = graphs.coarsen(graphs.knn(torch.rand(40, 2), 6))[0].strided
    down, up = (
        nn.ReceptiveGraphConv(g, 1, 1, 5, init="aligned", bias=False)
        for g in (strided, strided.reverse())
    )
    up.weight.data = down.weight.data
    up.scheme.data[up.graph.edge_ids(strided.edge_index.flip(0))] = down.scheme.data
    x, y = torch.randn(1, 1, 40), torch.randn(1, 1, strided.num_targets)
    assert_close((down(x) * y).sum(), (x * up(y)).sum())


def test_a_scheme_starts_from_the_weights_or_from_a_tensor():
    scheme = nn.ReceptiveGraphConv(WEIGHTED, 1, 1, 2, init="weights").scheme
    assert scheme.sum(1).tolist() == [7, 5, 2, 3]
    assert scheme.count_nonzero(1).tolist() == [1] * 4
    start = torch.randn(4, 3)
    layer = nn.ReceptiveGraphConv(WEIGHTED, 1, 1, init=start)
    expected = start.clone()
    start.zero_()
    layer.reset_parameters()
    assert torch.equal(layer.scheme, expected)


def test_pruning_equals_emptying_the_shortest_vectors(tmp_path):
    def build():
        grid = graphs.grid((4, 4))
        model = torch.nn.Sequential(
            *(nn.ReceptiveGraphConv(grid, 2, 2, init="uniform") for _ in range(3))
        )
        nn.share_schemes(model[:2])
        return model

    model, x = build(), torch.randn(3, 2, 16)
    pruned = nn.prune_edges(model, 0.25)
    assert [layer.graph.num_edges for layer in (*model, *pruned)] == [64] * 3 + [16] * 3
    assert pruned[0].scheme is pruned[1].scheme
    for scheme in nn.scheme_parameters(model):
        scheme.data[scheme.norm(dim=1).argsort()[:48]] = 0
    assert_close(pruned(x), model(x))
    sortweave.save(pruned, tmp_path / "pruned")
    assert torch.equal(sortweave.load(tmp_path / "pruned", build())(x), pruned(x))


def test_a_pruned_built_in_network_is_rebuilt(tmp_path):
    network = models.MNISTNet((1, 4, 4), 2, graph=graphs.grid((4, 4)), maps=2, hidden=3).eval()
    sortweave.save(pruned := nn.prune_edges(network, 0.5), tmp_path / "pruned")
    x = torch.randn(2, 1, 4, 4)
    assert torch.equal(sortweave.load(tmp_path / "pruned")(x), pruned(x))


def test_the_penalty_finds_the_edges_that_a_task_needs():
    layer = nn.ReceptiveGraphConv(graphs.Graph.from_adjacency(torch.ones(8, 8)), 1, 1, 2)
    optimizer = torch.optim.Adam(layer.parameters(), 0.03)
    for _ in range(300):
        x = torch.randn(32, 1, 8)
        optimizer.zero_grad()
        (F.mse_loss(layer(x), x.roll(1, 2)) + 0.3 * nn.edge_penalty(layer)).backward()
        optimizer.step()
    assert nn.prune_edges(layer, 1 / 8).graph == graphs.Graph([[7, *range(7)], range(8)], 8)


def test_the_scheme_as_a_table():
    model = torch.nn.Sequential(
        nn.ReceptiveGraphConv(
            WEIGHTED, 1, 1, init=torch.tensor([[1.0, 0], [2, -3], [4, 5], [7, 6]])
        )
    )
    table = nn.scheme_table(model)
    assert list(table) == ["layer", "source", "target", "dominant", "weight_0", "weight_1"]
    assert table.to_numpy().tolist()[1:3] == [["0", "b", "a", 1, 2, -3], ["0", "c", "b", 1, 4, 5]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nn.ReceptiveGraphConv(WEIGHTED, 6, 4, groups=3), "must divide.*that does is 2"),
        (
            lambda: nn.ReceptiveGraphConv(WEIGHTED, 1, 1, 3, init=torch.ones(4, 2)),
            r"\(4, 3\); found",
        ),
        (lambda: nn.ReceptiveGraphConv(WEIGHTED, 1, 1, init=torch.ones(4)), r"\(4, K\); found"),
        (lambda: nn.ReceptiveGraphConv(WEIGHTED, 1, 1, init=torch.ones(4, 1) / 0), "finite"),
        (lambda: nn.ReceptiveGraphConv(graphs.grid((3,)), 1, 1, init="weights"), "with weights"),
        (
            lambda: nn.ReceptiveGraphConv(WEIGHTED, 1, 1)(torch.ones(2, 1, 3, 9)),
            r"movedim\(2, -1\)",
        ),
        (lambda: nn.GraphUnpool(graphs.grid((3,))), "exactly one cluster"),
        (lambda: nn.prune_edges(nn.ReceptiveGraphConv(WEIGHTED, 1, 1), 50), "at most 1"),
        (lambda: nn.prune_edges(torch.nn.ReLU(), 0.5), "none in this ReLU"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
