"""Layers that hold a graph, through a module's ordinary life."""

import copy
import pickle

import pytest
import torch
from torch.testing import assert_close

from sortweave import graphs, nn
from tests.helpers import assert_same_weights, run_python, with_gradients

RING = graphs.Graph([range(6), [1, 2, 3, 4, 5, 0]], 6)
OTHER_RING = graphs.Graph([range(6), [2, 3, 4, 5, 0, 1]], 6)
GRID = graphs.grid((2, 3))
LAYERS = {
    "owa": lambda graph, **kw: nn.OWA(4, 3, order="total_variation", graph=graph, **kw),
    "learned": lambda graph, **kw: nn.ReceptiveGraphConv(graph, 4, 3, init="uniform", **kw),
    "frozen": lambda graph, **kw: nn.ReceptiveGraphConv(graph, 4, 3, learn_scheme=False, **kw),
}


@pytest.fixture(params=LAYERS)
def make(request):
    return LAYERS[request.param]


def test_seeded_steps_repeat_in_deterministic_mode(make, backend, device, monkeypatch):
    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", ":4096:8")

    def train():
        torch.manual_seed(3)
        model = torch.nn.Sequential(torch.nn.Conv1d(2, 4, 1), make(GRID, backend=backend)).to(
            device
        )
        optimizer = torch.optim.Adam(model.parameters())
        for _ in range(3):
            model(torch.randn(64, 2, 6, device=device)).square().sum().backward()
            optimizer.step()
        return model

    torch.use_deterministic_algorithms(True)
    try:
        assert_same_weights(train(), train())
    finally:
        torch.use_deterministic_algorithms(False)


def test_copies_compute_the_same(make):
    layer, x = make(GRID), torch.randn(2, 4, 6)
    y = layer(x)
    for twin in (copy.deepcopy(layer), pickle.loads(pickle.dumps(layer))):
        assert torch.equal(twin(x), y)
    assert_close(layer.double()(x.double()).float(), y)


def test_autocast_forward_and_backward(make, backend, device):
    layer = make(GRID, backend=backend, device=device)
    x = torch.randn(8, 4, 6, device=device, requires_grad=True)
    exact = with_gradients(layer(x), x, layer.weight)
    with torch.autocast(device, torch.bfloat16):
        y = layer(x)
    assert y.dtype == (torch.float32 if isinstance(layer, nn.OWA) else torch.bfloat16)
    assert_close(with_gradients(y, x, layer.weight), exact, atol=0.1, rtol=0.05, check_dtype=False)


def test_training_after_a_first_call_in_inference_mode(make, backend):
    layer = make(graphs.grid((2, 3)), backend=backend)
    x = torch.randn(2, 4, 6, requires_grad=True)
    with torch.inference_mode():
        expected = layer(x)
    y = layer(x)
    y.sum().backward()
    assert torch.equal(y, expected)
    assert layer.weight.grad.any()


def test_the_output_may_be_changed_in_place(make, backend):
    layer, x = make(GRID, backend=backend), torch.randn(1, 4, 6, requires_grad=True)
    assert_close(with_gradients(layer(x).relu_(), x), with_gradients(layer(x).relu(), x))


def test_a_layer_built_without_memory_can_be_filled_later(make):
    with torch.device("meta"):
        layer = make(graphs.grid((2, 3)))
    layer.to_empty(device="cpu")
    torch.manual_seed(1)
    layer.reset_parameters()
    torch.manual_seed(1)
    assert_same_weights(layer, make(GRID))


def test_loading_brings_the_saved_graph_and_spares_other_layers(make):
    saved, loading, bystander = make(OTHER_RING), make(RING), make(RING)
    x = torch.randn(16, 4, 6)
    loading(x)
    before = bystander(x)
    loading.load_state_dict(saved.state_dict())
    assert loading.graph == OTHER_RING
    assert torch.equal(loading(x), saved(x))
    assert torch.equal(bystander.edge_index, RING.edge_index)
    assert torch.equal(bystander(x), before)


@pytest.mark.parametrize(
    ("edge_index", "message"),
    [
        (RING.edge_index + 1, "from 0 to 5; found 6"),
        (RING.edge_index - 1, "from 0 to 5; found -1"),
        (RING.edge_index.flip(1), "sorted by target"),
        (RING.edge_index[:, :4], r"\(2, 6\); found \(2, 4\)"),
    ],
)
def test_bad_saved_edges_are_refused_before_anything_changes(make, edge_index, message):
    layer = make(RING)
    before = copy.deepcopy(layer)
    with pytest.raises(ValueError, match=message):
        layer.load_state_dict({**make(RING).state_dict(), "edge_index": edge_index})
    assert_same_weights(layer, before)


def test_edges_changed_behind_the_layers_back_are_refused(make):
    layer, x = make(RING), torch.randn(2, 4, 6)
    layer(x)
    with pytest.raises(ValueError, match="edge_index buffer must hold the edges"):
        torch.func.functional_call(layer, make(OTHER_RING).state_dict(), x)
    _, buffers = torch.func.stack_module_state([make(RING), make(OTHER_RING)])
    with pytest.raises(ValueError, match="edge_index buffer must hold the edges"):
        torch.vmap(lambda state: torch.func.functional_call(layer, state, x))(buffers)
    layer(x)
    layer.edge_index.copy_(OTHER_RING.edge_index)
    with pytest.raises(ValueError, match="use load_state_dict"):
        layer(x)


def test_to_empty_keeps_the_edges(make):
    assert torch.equal(make(GRID, device="meta").to_empty(device="cpu").edge_index, GRID.edge_index)


def test_state_dict_keys():
    assert list(nn.OWA(2, 1).state_dict()) == ["weight"]
    assert list(nn.OWA(2, 1, graph=RING).state_dict()) == ["weight", "edge_index"]
    layer = nn.ReceptiveGraphConv(RING, 1, 1, learn_scheme=False)
    assert list(layer.state_dict()) == ["weight", "scheme", "bias", "edge_index"]


def test_importing_the_layers_loads_no_other_package():
    result = run_python(
        "-c",
        "import sys, torch; before = set(sys.modules); import sortweave.nn;"
        "new = {name.partition('.')[0] for name in set(sys.modules) - before};"
        "print(*new - set(sys.stdlib_module_names) - {'numpy'})",
    )
    assert result.stdout.split() == ["sortweave"]
