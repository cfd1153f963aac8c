"""Converted layers, held to PyTorch Geometric's own."""

import copy
import io
import warnings
from contextlib import contextmanager
from unittest import mock

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import Embedding, Linear, ReLU, Sequential, Tanh
from torch.nn.utils import prune
from torch.testing import assert_close

from sortweave._ops.receptive_conv import _kernels
from sortweave.geometric import convert
from tests.helpers import LargestTensor, assert_near, with_gradients

torch_geometric = pytest.importorskip("torch_geometric")
pyg = torch_geometric.nn
_converted = pytest.importorskip("sortweave.geometric._pyg._converted")

LAYERS = {
    "NNConv": lambda p=4, q=6, **options: pyg.NNConv(
        p, q, Sequential(Linear(2, 5), Tanh(), Linear(5, p * q)), **options
    ),
    "GMMConv": lambda p=4, q=6, **options: pyg.GMMConv(p, q, 2, 3, **options),
    "FeaStConv": lambda p=4, q=6, **options: pyg.FeaStConv(p, q, 3, **options),
    "RGCNConv": lambda p=4, q=6, **options: pyg.RGCNConv(p, q, 3, 2, **options),
}
each_kind = pytest.mark.parametrize("kind", LAYERS)


@pytest.fixture(autouse=True)
def _at_any_size(monkeypatch):
    """Small calls would otherwise run the original's code, and be compared with themselves."""
    monkeypatch.setattr(_converted.Call, "is_worth", lambda *_: True)
    monkeypatch.setattr(
        _kernels, "choose_kernel", lambda _, x, *__, **___: "numba" if x.is_cpu else "torch"
    )
    monkeypatch.setattr(_kernels, "_FEW_VALUES", 0)
    monkeypatch.setattr(_kernels, "_FEW_VALUES_ON_ACCELERATOR", 0)


@contextmanager
def without_messages(layer):
    """The original's code fails in here."""
    with mock.patch.object(type(layer), "message", side_effect=AssertionError("the original ran")):
        yield


def arguments(kind, nodes=9, edges=30, channels=4):
    of_edges = {"FeaStConv": [], "RGCNConv": [torch.randint(3, (edges,))]}
    rest = of_edges.get(kind, [torch.rand(edges, 2)])
    return [torch.randn(nodes, channels), torch.randint(nodes, (2, edges)), *rest]


def results(layer, inputs, device="cpu", dtype=torch.float64):
    """The output, and the gradients of the parameters and of every input that can have one."""
    leaves = {}

    def placed(value):
        if not isinstance(value, torch.Tensor):
            return tuple(map(placed, value)) if isinstance(value, tuple) else value
        if not value.is_floating_point():
            return value.to(device)
        return leaves.setdefault(value, value.detach().to(device, dtype).requires_grad_())

    y = layer.to(device, dtype)(*map(placed, inputs))
    return with_gradients(y, *leaves.values(), *layer.parameters())


def assert_converts_exactly(original, inputs, device, dtype=torch.float64):
    with torch.no_grad():
        for parameter in original.parameters():  # biases start at zero, and some widths near it
            parameter.add_(0.3 * parameter.sign() + 0.1 * torch.rand_like(parameter))
    ours = convert(copy.deepcopy(original))
    with without_messages(ours):
        found = results(ours, inputs, device, dtype)
    assert_near(found, results(original, inputs), dtype)


@st.composite
def calls(draw, *, may_lack_targets=True, same_widths=False, fewest_edges=0):
    """A layer's channels and shared options, and then `x`, `edge_index` and `size` for it."""
    torch.manual_seed(draw(st.integers(0, 999)))
    p, q = (draw(st.sampled_from([2, 4, 18])) for _ in range(2))
    sources, edges = draw(st.sampled_from([1, 5, 60])), draw(st.sampled_from([fewest_edges, 3, 55]))
    options = {"aggr": draw(st.sampled_from(["add", "sum", "mean"])), "bias": draw(st.booleans())}
    x, targets, channels, size = torch.randn(sources, p), sources, p, None
    form = draw(st.sampled_from(["one", "against", "pair", "sized"][: 3 + may_lack_targets]))
    if form == "against":
        options["flow"] = "target_to_source"
    elif form == "pair":
        targets, channels = 7, p if same_widths else (p, 3)
        x = (x, torch.randn(targets, p if same_widths else 3))
    elif form == "sized":
        targets, x, size = 7, (x, None), (sources, 7)
    edge_index = torch.stack([torch.randint(sources, (edges,)), torch.randint(targets, (edges,))])
    return (channels, q), options, x, edge_index, size


PRECISIONS = st.sampled_from([torch.float64, torch.float32])
EDGE_NETWORKS = [
    lambda outputs: Linear(2, outputs),
    lambda outputs: pyg.Linear(2, outputs, bias=False),
    lambda outputs: Sequential(Linear(2, 9), ReLU(), Linear(9, outputs)),
    lambda outputs: Sequential(Linear(2, 3), Sequential(Tanh(), Linear(3, outputs, bias=False))),
    lambda outputs: pyg.MLP([2, 4, 5, outputs], norm=None),
]


@given(calls(), st.sampled_from(EDGE_NETWORKS), st.booleans(), PRECISIONS)
def test_nn_conv(device, call, network, root_weight, dtype):
    (channels, q), options, x, edge_index, size = call
    p = channels if isinstance(channels, int) else channels[0]
    layer = pyg.NNConv(channels, q, network(p * q), root_weight=root_weight, **options)
    edge_attr = torch.randn(edge_index.shape[1], 2)
    assert_converts_exactly(layer, (x, edge_index, edge_attr, size), device, dtype)


@given(calls(), st.sampled_from([1, 3]), st.sampled_from([1, 9]), PRECISIONS)
def test_gmm_conv(device, call, dim, kernels, dtype):
    channels, options, x, edge_index, size = call
    # Without a root weight, the original runs only where the targets have no features.
    layer = pyg.GMMConv(*channels, dim, kernels, root_weight=size is None, **options)
    edge_attr = torch.rand(edge_index.shape[1], dim)
    assert_converts_exactly(layer, (x, edge_index, edge_attr, size), device, dtype)


@given(
    calls(may_lack_targets=False, same_widths=True, fewest_edges=1),
    st.sampled_from([1, 2, 9]),
    st.booleans(),
    PRECISIONS,
)
def test_feast_conv(device, call, heads, loops, dtype):
    channels, options, x, edge_index, _ = call
    layer = pyg.FeaStConv(*channels, heads, loops and not isinstance(x, tuple), **options)
    assert_converts_exactly(layer, (x, edge_index), device, dtype)


@given(
    calls(may_lack_targets=False, fewest_edges=1),
    st.sampled_from([(1, None, None), (5, None, None), (60, None, None), (60, None, 2)])
    | st.sampled_from([(5, 2, None), (60, 9, None), (2, 9, None), (60, 61, None)]),
    st.booleans(),
    PRECISIONS,
)
def test_rgcn_conv(device, call, sharing, root_weight, dtype):
    channels, options, x, edge_index, _ = call
    layer = pyg.RGCNConv(*channels, *sharing, root_weight=root_weight, **options)
    edge_type = torch.randint(sharing[0], edge_index.shape[1:])
    assert_converts_exactly(layer, (x, edge_index, edge_type), device, dtype)


def test_an_edge_network_keeps_its_embedding_its_norm_and_its_dropout():
    mlp = pyg.MLP([3, 8, 24], dropout=0.5)
    original = pyg.NNConv(4, 6, Sequential(Embedding(3, 3), mlp))
    ours, inputs = convert(copy.deepcopy(original)), arguments("RGCNConv")
    with without_messages(ours), torch.random.fork_rng(devices=[]):
        found = results(ours, inputs)
    assert_close(found, results(original, inputs))
    assert_close(ours.state_dict(), original.state_dict())  # with the norm's running statistics


def test_small_steps_between_large_coordinates_keep_their_digits():
    original, (x, edge_index) = LAYERS["FeaStConv"](), arguments("FeaStConv")
    ours, original = convert(copy.deepcopy(original)), original.double()
    assert_near(
        [ours(x + 1e5, edge_index)], [original((x + 1e5).double(), edge_index)], torch.float32
    )


def test_narrow_gaussians_far_from_zero_keep_their_digits():
    original, (x, edge_index, edge_attr) = LAYERS["GMMConv"](), arguments("GMMConv")
    original.mu.data, original.sigma.data = 100 + 0.01 * torch.rand(3, 2), torch.full((3, 2), 0.01)
    ours, inputs = convert(copy.deepcopy(original)), (x, edge_index, 100 + 0.01 * edge_attr)
    assert_near(
        results(ours, inputs, dtype=torch.float32), results(original, inputs), torch.float32
    )


@each_kind
def test_second_derivatives(kind, device):
    def penalty_gradients(layer):
        x, *rest = (each.to(device) for each in inputs)
        y = layer(x.requires_grad_(), *rest)
        (slope,) = torch.autograd.grad(y.tanh().sum(), x, create_graph=True)
        return torch.autograd.grad(slope.square().sum(), [x, *layer.parameters()])

    inputs = [each.double() if each.is_floating_point() else each for each in arguments(kind)]
    original = LAYERS[kind]().to(device).double()
    assert_close(penalty_gradients(convert(copy.deepcopy(original))), penalty_gradients(original))


@each_kind
@pytest.mark.parametrize("bias", [False, True])
def test_autocast_gives_the_original_s_type(kind, device, bias):
    original = LAYERS[kind](bias=bias).to(device)
    ours, inputs = convert(copy.deepcopy(original)), [each.to(device) for each in arguments(kind)]
    with torch.autocast(device, torch.bfloat16), without_messages(ours):
        found, expected = ours(*inputs), original(*inputs)
    assert_close(found, expected, atol=0.03 * expected.abs().max().item(), rtol=0)
    found.sum().backward()
    assert all(each.grad.isfinite().all() for each in ours.parameters())


@each_kind
def test_one_compilation_serves_every_size(kind, device):
    torch.compiler.reset()
    original = LAYERS[kind](aggr="mean")
    ours = convert(copy.deepcopy(original)).to(device)
    compiled = torch.compile(ours, backend="aot_eager", fullgraph=True, dynamic=True)
    with torch._dynamo.config.patch(error_on_recompile=True), without_messages(ours):
        for nodes, edges in [(9, 30), (31, 11), (200, 900)]:
            inputs = arguments(kind, nodes, edges)
            assert_near(results(compiled, inputs, device), results(original, inputs), torch.float64)


def test_no_matrix_is_made_for_each_edge(device):
    layer = convert(LAYERS["NNConv"](32, 32)).to(device)
    inputs = [each.to(device) for each in arguments("NNConv", 100, 2000, 32)]
    with LargestTensor() as largest:
        layer(*inputs).sum().backward()
    assert largest.bytes < 2000 * 32 * 32 * 4 / 10


class Network(torch.nn.Module):
    def __init__(self):
        super().__init__()
        shared = LAYERS["NNConv"](4, 4)
        self.convs = torch.nn.ModuleList([shared, shared])
        self.last = pyg.Sequential("x, edges, attr", [(LAYERS["GMMConv"](), "x, edges, attr -> x")])

    def forward(self, x, edge_index, edge_attr):
        for conv in self.convs:
            x = conv(x, edge_index, edge_attr).tanh()
        return self.last(x, edge_index, edge_attr)


def test_a_model_keeps_its_parameters_its_optimiser_and_its_checkpoints():
    original = Network().double()
    model, inputs = copy.deepcopy(original), arguments("NNConv")
    optimizers = [torch.optim.Adam(each.parameters(), 0.01) for each in (model, original)]
    before = list(model.parameters())
    with warnings.catch_warnings(action="error"):
        assert convert(convert(model)) is model
    assert all(a is b for a, b in zip(model.parameters(), before, strict=True))
    for each, optimizer in zip((model, original), optimizers, strict=True):
        with without_messages(model.convs[0]), without_messages(model.last[0]):
            for _ in range(3):
                optimizer.zero_grad()
                each(inputs[0].double(), inputs[1], inputs[2].double()).square().sum().backward()
                optimizer.step()
    assert list(model.state_dict()) == list(original.state_dict())
    assert_close(model.state_dict(), original.state_dict())


class OwnMessage(pyg.FeaStConv):
    def message(self, x_i, x_j):
        return 2 * super().message(x_i, x_j)


def test_what_cannot_be_converted_is_left_and_named():
    patched = LAYERS["GMMConv"]()
    patched.update = lambda inputs: inputs.relu()
    left = {
        "largest": (LAYERS["NNConv"](aggr="max"), "its aggr is 'max'"),
        "several": (LAYERS["GMMConv"](aggr=["sum", "mean"]), "its aggr is"),
        "own": (OwnMessage(4, 6), "it is a subclass of FeaStConv"),
        "separate": (LAYERS["GMMConv"](separate_gaussians=True), "with separate_gaussians"),
        "squashed": (pyg.NNConv(4, 6, Sequential(Linear(2, 24), Tanh())), "its edge network"),
        "dropped": (pyg.NNConv(4, 6, pyg.MLP([2, 24], dropout=[0.5])), "its edge network"),
        "patched": (patched, "it has its own update"),
    }
    model = torch.nn.ModuleDict({name: layer for name, (layer, _) in left.items()})
    model["fine"], kinds = LAYERS["RGCNConv"](), [type(layer) for layer, _ in left.values()]
    with pytest.warns(UserWarning, match="left these layers") as caught:
        convert(model)
    assert [type(layer) for layer, _ in left.values()] == kinds
    assert type(model["fine"]) is not pyg.RGCNConv
    for name, (layer, why) in left.items():
        assert f"{name!r} ({type(layer).__name__}), because {why}" in str(caught[0].message)
    with pytest.warns(UserWarning, match="changed nothing"):
        convert(pyg.GCNConv(4, 6))


@pytest.mark.filterwarnings("ignore:Sparse")
def test_calls_that_only_the_original_takes():
    x, edge_index, edge_attr = arguments("NNConv")
    adj_t = torch.sparse_coo_tensor(edge_index.flip(0), edge_attr, (9, 9, 2)).coalesce()
    edge_type = torch.randint(3, (30,))
    for original, inputs in [
        (LAYERS["NNConv"](), (x, adj_t)),
        (LAYERS["GMMConv"](), (x, adj_t)),
        (LAYERS["RGCNConv"](9), (None, edge_index, edge_type)),
        (LAYERS["RGCNConv"](9), (torch.randperm(9), edge_index, edge_type)),
        (LAYERS["FeaStConv"](), ((x, x.flip(0)), edge_index)),
        (pyg.RGCNConv(4, 6, 2, num_blocks=2), (x, edge_index, edge_type)),
    ]:
        assert torch.equal(convert(copy.deepcopy(original))(*inputs), original(*inputs))


@each_kind
def test_an_edge_index_object_and_short_indices(kind):
    layer, (x, edge_index, *rest) = LAYERS[kind](), arguments(kind)
    expected = layer(x, edge_index, *rest)
    with without_messages(convert(layer)):
        assert_close(layer(x, torch_geometric.EdgeIndex(edge_index), *rest), expected)
        assert_close(layer(x, edge_index.int(), *rest), expected)


@each_kind
def test_an_index_out_of_range_is_refused(kind):
    x, edge_index, *rest = arguments(kind)
    with pytest.raises(ValueError, match="one of the 9 nodes"):
        convert(LAYERS[kind]())(x, edge_index + 5, *rest)


def reloaded(layer):
    torch.save(layer, file := io.BytesIO())
    return torch.load(io.BytesIO(file.getvalue()), weights_only=False)


@pytest.mark.parametrize("kind", ["NNConv", "GMMConv", "FeaStConv"])
@pytest.mark.parametrize("copied", [copy.deepcopy, reloaded])
def test_an_explainer_s_masks_act_as_before(kind, copied):
    from torch_geometric.explain.algorithm.utils import clear_masks, set_masks

    original, inputs, mask = LAYERS[kind](), arguments(kind), torch.randn(30)
    ours, plain = copied(convert(copy.deepcopy(original))), original(*inputs)
    for each in (original, ours):
        set_masks(each, mask, inputs[1])
    assert torch.equal(ours(*inputs), original(*inputs))
    assert not torch.allclose(ours(*inputs), plain)
    clear_masks(ours)
    with without_messages(ours):
        assert_close(ours(*inputs), plain)


@pytest.mark.parametrize(
    "change",
    [
        lambda layer: layer.register_message_forward_hook(lambda _, __, out: 2 * out),
        lambda layer: layer.nn.register_forward_hook(lambda _, __, out: 2 * out),
        lambda layer: prune.l1_unstructured(layer.nn[2], "weight", 0.5),
        lambda layer: layer.nn.append(Tanh()),
        lambda layer: setattr(layer, "aggr_module", pyg.MaxAggregation()),
    ],
)
def test_changes_after_the_conversion_are_honoured(change):
    original, inputs = LAYERS["NNConv"](), arguments("NNConv")
    ours = convert(copy.deepcopy(original))
    change(original), change(ours)
    assert torch.equal(ours(*inputs), original(*inputs))


@pytest.mark.parametrize(
    ("kind", "make"),
    [
        ("NNConv", lambda: pyg.NNConv((4, -1), 6, pyg.Linear(-1, 24))),
        ("GMMConv", lambda: LAYERS["GMMConv"](-1)),
        ("FeaStConv", lambda: LAYERS["FeaStConv"](-1)),
    ],
)
def test_lazy_layers(kind, make):
    original, ours, (x, *rest) = make(), convert(make()), arguments(kind)
    original(x, *rest), ours(x, *rest)
    ours.load_state_dict(original.state_dict())
    with without_messages(ours):
        assert_close(ours(x, *rest), original(x, *rest))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_torchscript_gets_the_original():
    layer, inputs = convert(LAYERS["GMMConv"]()), arguments("GMMConv")
    assert_close(torch.jit.script(layer)(*inputs), layer(*inputs))


@pytest.mark.parametrize(
    ("kind", "nodes", "edges", "channels", "is_ours"),
    [(kind, 500, 8000, (64, 64), True) for kind in LAYERS]
    + [(kind, 9, 30, (4, 6), False) for kind in LAYERS]
    + [("NNConv", 9, 12, (256, 256), False), ("GMMConv", 2000, 8000, (1000, 16), False)],
)
def test_a_call_with_nothing_to_gain_stays_with_the_original(
    monkeypatch, kind, nodes, edges, channels, is_ours
):
    monkeypatch.undo()
    layer = convert(LAYERS[kind](*channels))
    with mock.patch.object(layer, "propagate", wraps=layer.propagate) as original_code:
        layer(*arguments(kind, nodes, edges, channels[0]))
    assert original_code.called != is_ours
