"""The layer that takes a new graph at each call."""

import copy

import pytest
import torch
from torch.nn import Identity, Linear, Sequential, Tanh
from torch.testing import assert_close

from sortweave import UserError, graphs, nn
from sortweave.geometric import ReceptiveConv
from tests.conftest import needs_cuda
from tests.helpers import assert_near, run_python, with_gradients


def layer_of(channels=(5, 6), **options):
    return ReceptiveConv(*channels, 3, Sequential(Linear(2, 3), Tanh()), **options)


def batch(nodes=20, edges=70, channels=5, device="cpu"):
    tensors = torch.randn(nodes, channels), torch.randint(nodes, (2, edges)), torch.randn(edges, 2)
    return [each.to(device) for each in tensors]


@pytest.mark.parametrize(("aggr", "expected"), [("sum", [44, 0, 150]), ("mean", [44 / 3, 0, 150])])
def test_unsorted_edges_repeats_loops_and_an_isolated_node(backend, device, aggr, expected):
    layer = ReceptiveConv(1, 1, 2, Identity(), aggr=aggr, backend=backend).to(device)
    layer.load_state_dict(
        {
            "weight": torch.tensor([[[1.0, 10]]]),
            "root.weight": torch.tensor([[100.0]]),
            "bias": torch.tensor([0.5]),
        }
    )
    x = torch.tensor([[2.0], [3], [5]], device=device)
    edge_index = torch.tensor([[1, 2, 0, 1], [0, 2, 0, 0]], device=device)
    edge_attr = torch.tensor([[1.0, 0], [0, 3], [4, 0], [1, 1]], device=device)
    assert_close(layer(x, edge_index, edge_attr), x.new_tensor(expected)[:, None] + 100 * x + 0.5)


def test_it_is_the_layer_of_a_fixed_graph(backend):
    graph, x = graphs.knn(torch.rand(20, 2), 4), torch.randn(20, 5)
    fixed = nn.ReceptiveGraphConv(graph, 5, 6, 3, init="uniform")
    layer = ReceptiveConv(5, 6, 3, Identity(), root_weight=False, backend=backend)
    layer.weight, layer.bias = fixed.weight, fixed.bias
    assert_close(layer(x, graph.edge_index, fixed.scheme), fixed(x.T[None])[0].T)


@pytest.mark.parametrize("aggr", ["sum", "mean"])
@pytest.mark.parametrize("nodes", [0, 4])
def test_no_edges_at_all(backend, device, aggr, nodes):
    layer = layer_of(aggr=aggr, backend=backend).to(device)
    x, edge_index, edge_attr = batch(4, 0, device=device)
    y = layer(x[:nodes], edge_index, edge_attr)
    assert_close(y, layer.root(x[:nodes]) + layer.bias)
    y.sum().backward()
    assert all(each.grad is not None for each in layer.parameters())  # as DDP needs


def test_a_bipartite_graph(backend):
    layer, (x, _, edge_attr) = layer_of([(5, 2), 6], backend=backend), batch()
    targets, edge_index = (
        torch.randn(30, 2),
        torch.stack([torch.arange(70) % 20, torch.arange(70) % 29]),
    )
    messages = torch.einsum(
        "ek,qpk,ep->eq", layer.scheme(edge_attr), layer.weight, x[edge_index[0]]
    )
    expected = torch.zeros(30, 6).index_add(0, edge_index[1], messages)
    assert_close(layer((x, None), edge_index, edge_attr, size=(20, 30)), expected)
    assert_close(layer((x, targets), edge_index, edge_attr), expected + layer.root(targets))


def test_forces_are_trained_through_second_derivatives(backend, device):
    layer = layer_of(aggr="mean", backend=backend).to(device).double()
    x, edge_index, _ = batch(6, 14, device=device)

    def forces(positions, weight):
        steps = positions[edge_index[0]] - positions[edge_index[1]]
        y = torch.func.functional_call(layer, {"weight": weight}, (x.double(), edge_index, steps))
        return torch.autograd.grad(y.tanh().sum(), positions, create_graph=True)[0]

    positions = torch.randn(6, 2, dtype=torch.float64, device=device, requires_grad=True)
    assert forces(positions, layer.weight).any()
    assert torch.autograd.gradcheck(forces, (positions, layer.weight), nondet_tol=1e-10)


@pytest.mark.parametrize("aggr", ["sum", "mean"])
def test_batch_mates_change_nothing(backend, aggr):
    layer, one, other = layer_of(aggr=aggr, backend=backend), batch(), batch(50, 400)
    x, edge_attr = torch.cat([one[0], 9 * other[0]]), torch.cat([one[2], 9 * other[2]])
    together = layer(x, torch.cat([one[1], other[1] + 20], 1), edge_attr)
    assert_close(together[:20], layer(*one))


def test_it_trains_with_its_edge_encoder_on_changing_graphs():
    teacher, student, encoder = layer_of(), layer_of(), Linear(2, 2)
    optimizer = torch.optim.Adam([*student.parameters(), *encoder.parameters()], 0.03)
    start, losses = encoder.weight.clone(), []
    for step in range(200):
        x, edge_index, edge_attr = batch(20 + step % 7, 60 + step % 11)
        error = student(x, edge_index, encoder(edge_attr)) - teacher(x, edge_index, edge_attr)
        optimizer.zero_grad()
        error.square().mean().backward()
        optimizer.step()
        losses.append(error.square().mean().item())
    assert losses[-1] < 0.05 * losses[0]
    assert not torch.allclose(encoder.weight, start, atol=0.05)


def test_autocast(backend, device):
    layer, inputs = layer_of(aggr="mean", backend=backend).to(device), batch(device=device)
    with torch.autocast(device, torch.bfloat16):
        y = layer(*inputs)
    assert y.dtype == torch.bfloat16
    found = [each.bfloat16() for each in with_gradients(y, *layer.parameters())]
    exact = [each.cpu().double() for each in with_gradients(layer(*inputs), *layer.parameters())]
    assert_near(found, exact, torch.bfloat16)


@pytest.mark.parametrize("name", ["auto", "torch"])
def test_one_compilation_serves_every_size(device, name):
    torch.compiler.reset()
    layer = layer_of(aggr="mean", backend=name).to(device)
    compiled = torch.compile(layer, backend="aot_eager", fullgraph=True, dynamic=True)
    with torch._dynamo.config.patch(error_on_recompile=True):
        for nodes, edges in [(20, 70), (31, 9), (400, 4000)]:
            inputs = batch(nodes, edges, device=device)
            wanted = [inputs[0].requires_grad_(), inputs[2].requires_grad_(), *layer.parameters()]
            found, expected = (with_gradients(each(*inputs), *wanted) for each in (compiled, layer))
            assert_close(found, expected, atol=1e-4, rtol=1e-4)


def test_transforms_and_export():
    layer, (x, *edges) = layer_of(aggr="mean", backend="numba"), batch()
    samples = torch.randn(3, 20, 5)
    mapped = torch.vmap(lambda x: layer(x, *edges))(samples)
    assert_close(mapped, torch.stack([layer(each, *edges) for each in samples]))
    _, tangent = torch.func.jvp(lambda x: layer(x, *edges), (x,), (samples[0],))
    assert_close(tangent, layer(samples[0], *edges) - layer.bias)
    nodes, count = torch.export.Dim("nodes"), torch.export.Dim("edges")
    program = torch.export.export(
        layer, (x, *edges), dynamic_shapes=({0: nodes}, {1: count}, {0: count})
    )
    other = batch(33, 50)
    assert_close(program.module()(*other), layer(*other))


@needs_cuda
def test_nothing_waits_for_the_device():
    layer, inputs = layer_of(aggr="mean", backend="torch").cuda(), batch(device="cuda")
    torch.cuda.set_sync_debug_mode("error")
    try:
        layer(*inputs).sum().backward()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert layer.weight.grad.any()


def test_resetting_draws_the_scheme_again_too():
    layer = layer_of()
    before = copy.deepcopy(layer.state_dict())
    layer.reset_parameters()
    same = [name for name, value in layer.state_dict().items() if value.equal(before[name])]
    assert same == ["bias"]


X, EDGES, ATTR = torch.ones(4, 5), torch.tensor([[0, 1, 2], [1, 2, 3]]), torch.ones(3, 2)


@pytest.mark.parametrize("aggr", ["sum", "mean"])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X, EDGES + 1, ATTR), "Each target .* 4 nodes.* found 4 in edge 2"),
        ((X, EDGES - 1, ATTR), "Each source .* found -1 in edge 0"),
        (((X, X[:2]), EDGES, ATTR), "Each target .* 2 nodes"),
        ((X, EDGES.T, ATTR), r"\(2, edges\); found \(3, 2\)"),
        ((X, EDGES.float(), ATTR), "int64 or int32"),
        ((X, torch.eye(4).to_sparse(), ATTR), "dense tensor"),
        ((X, EDGES, ATTR[:2]), r"\(3, 3\); found \(2, 3\)"),
        ((X, EDGES, None), "found None"),
        ((X.T, EDGES, ATTR), r"\(nodes, 5\); found \(5, 4\)"),
        ((X[None], EDGES, ATTR), "use nn.ReceptiveGraphConv"),
        ((X.double(), EDGES, ATTR), "the layer's type"),
        ((None, EDGES, ATTR), "must be a tensor"),
        ((X, EDGES, ATTR, (4, 9)), "size must be"),
    ],
)
def test_bad_calls_are_refused(aggr, arguments, message):
    with pytest.raises(UserError, match=message):
        layer_of(aggr=aggr, backend="numba")(*arguments)


def test_bad_options_are_refused():
    with pytest.raises(ValueError, match="aggr must be one of"):
        layer_of(aggr="max")
    with pytest.raises(TypeError, match="scheme must be a module"):
        ReceptiveConv(5, 6, 3, ATTR)


def test_it_imports_nothing_but_torch_and_its_kernels():
    code = (
        "import sys, torch; from sortweave import geometric;"
        "layer = geometric.ReceptiveConv(2, 2, 1, torch.nn.Identity());"
        "layer(torch.ones(2, 2), torch.tensor([[0], [1]]), torch.ones(1, 1));"
        "print(*sorted({'torch_geometric', 'pandas', 'scipy', 'sklearn'} & set(sys.modules)))"
    )
    run = run_python("-c", code)
    assert (run.returncode, run.stdout.strip()) == (0, ""), run.stderr
