"""The layer of a fixed graph, in the hands of someone who comes from PyTorch Geometric."""

import copy

import pytest
import torch
from torch.nn.utils.parametrizations import weight_norm
from torch.testing import assert_close

import sortweave
from sortweave import UserError, graphs, nn
from tests.helpers import LAYOUTS, with_gradients

pyg = pytest.importorskip("torch_geometric.data")


def cloud(nodes=12, spread=1.0):
    """No self-loops, and every edge in both directions, sorted by source as PyG sorts them."""
    pos = spread * torch.rand(nodes, 2)
    edges = graphs.knn(pos, 4).edge_index
    edges = edges[:, edges[0] != edges[1]]
    edge_index = torch.cat([edges, edges.flip(0)], 1).unique(dim=1)
    # Sorting by target swaps these two columns, so neither alone tells the order.
    edge_attr = torch.rand(nodes)[edge_index].T
    return pyg.Data(torch.randn(nodes, 4), edge_index, edge_attr, pos=pos)


def on(graph, **options):
    return nn.ReceptiveGraphConv(graph, 4, 6, edge_features=graphs.edge_features(graph), **options)


def through(layer, data):
    graph = graphs.Graph.from_pyg(data)
    return layer.with_graph(graph, graphs.edge_features(graph))(data.x.T[None])[0].T


@pytest.mark.parametrize("wrap", [lambda layer: layer, weight_norm])
def test_a_layer_trains_through_its_moves_to_other_graphs(wrap):
    first = graphs.Graph.from_pyg(cloud())
    teacher, layer, losses = on(first), wrap(on(first)), []
    optimizer = torch.optim.Adam(layer.parameters(), 0.03)
    for step in range(80):
        data = cloud(10 + step % 5)
        loss = (through(layer, data) - through(teacher, data).detach()).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    assert all(each.grad.any() for each in layer.parameters())
    assert losses[-1] < 0.05 * losses[0]


def test_a_move_leaves_the_layer_on_its_graph_and_a_deep_copy_trains_apart():
    layer, x, other = on(graphs.knn(torch.rand(9, 2), 3)), torch.randn(2, 4, 9), cloud()
    before, graph = layer(x), graphs.Graph.from_pyg(other)
    apart = copy.deepcopy(layer.with_graph(graph, graphs.edge_features(graph)))
    torch.nn.init.zeros_(apart.weight)
    assert torch.equal(layer(x), before)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_the_data_s_rows_go_with_their_edges(dtype):
    data = cloud()
    graph, rows = graphs.Graph.from_pyg(data), data.edge_attr.to(dtype)
    ids = graph.edge_ids(data.edge_index)
    layer = nn.ReceptiveGraphConv(graph, 4, 6, edge_features=rows)
    for found in [
        layer.edge_features,
        layer.with_graph(graph, rows).edge_features,
        layer.with_graph(graph, rows[ids.argsort()]).edge_features,  # sorted by hand
        nn.ReceptiveGraphConv(graph, 4, 6, init=rows).scheme,
    ]:
        assert torch.equal(found[ids], data.edge_attr)


@pytest.mark.parametrize("option", ["edge_features", "init"])
@pytest.mark.parametrize(
    "rows_of",
    [
        lambda data: data.edge_attr / 10,
        lambda data: data.edge_attr[:, :1],
        lambda data: data.pos[data.edge_index[0]] - data.pos[data.edge_index[1]],
    ],
)
def test_rows_in_an_unknown_order_are_refused_with_a_remedy_that_works(option, rows_of):
    data = cloud()
    with pytest.raises(UserError, match=r"data\.sort\(sort_by_row=False\)"):
        nn.ReceptiveGraphConv(graphs.Graph.from_pyg(data), 4, 6, **{option: rows_of(data)})
    data = data.sort(sort_by_row=False)
    layer = nn.ReceptiveGraphConv(graphs.Graph.from_pyg(data), 4, 6, **{option: rows_of(data)})
    assert torch.equal(layer.graph.edge_index, data.edge_index)
    assert torch.equal(layer.scheme if option == "init" else layer.edge_features, rows_of(data))


def test_features_that_learn_are_refused():
    graph = graphs.Graph.from_pyg(cloud().sort(sort_by_row=False))
    encoded = torch.nn.Linear(3, 3)(graphs.edge_features(graph))
    with pytest.raises(UserError, match=r"geometric\.ReceptiveConv"):
        nn.ReceptiveGraphConv(graph, 4, 6, edge_features=encoded)
    with pytest.raises(UserError, match=r"geometric\.ReceptiveConv"):
        on(graph).with_graph(graph, encoded)


@pytest.mark.parametrize("loops", [0, 5])
@pytest.mark.parametrize("groups", [1, 2])
def test_a_node_without_a_self_loop_still_has_its_own_term(backend, loops, groups):
    data = cloud()
    edges = torch.cat([data.edge_index, torch.arange(loops).expand(2, -1)], 1)
    graph = graphs.Graph(edges, 12, positions=data.pos)
    layer = on(graph, groups=groups, backend=backend)
    looped = layer.with_graph(graph.power(1), graphs.edge_features(graph.power(1)))
    assert layer.graph.num_edges == edges.shape[1]
    assert "own_term" not in looped.state_dict()
    x = LAYOUTS["channels_last"](torch.randn(2, 4, 3, 12)).requires_grad_()
    assert layer(x).movedim(1, -1).is_contiguous()
    assert_close(*(with_gradients(each(x), x, *layer.parameters()) for each in (layer, looped)))


def test_a_layer_that_was_saved_without_its_own_term_keeps_its_results(tmp_path):
    graph, x = graphs.Graph.from_pyg(cloud()), torch.randn(2, 4, 12)
    new, old = on(graph), on(graph)
    old.load_state_dict({key: t for key, t in new.state_dict().items() if key != "own_term"})
    edges_alone = nn.functional.receptive_graph_conv(x, graph, new.scheme, new.weight, new.bias)
    assert torch.equal(old(x), edges_alone)
    assert torch.equal(old.with_graph(graph, old.edge_features)(x), edges_alone)
    assert not torch.allclose(new(x), edges_alone)
    filled = on(graph)
    for saved in (old, new):
        sortweave.save(saved, tmp_path / "layer.safetensors")
        assert torch.equal(sortweave.load(tmp_path / "layer.safetensors", filled)(x), saved(x))


def test_batch_mates_change_nothing():
    one, larger = cloud(), cloud(40, spread=9)
    one.edge_weight, larger.edge_weight = torch.rand(one.num_edges), torch.rand(larger.num_edges)
    layer = on(graphs.Graph.from_pyg(one))
    together = through(layer, pyg.Batch.from_data_list([larger, one]))
    assert_close(together, torch.cat([through(layer, larger), through(layer, one)]))
