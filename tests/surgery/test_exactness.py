"""Surgery keeps what a model computes, and all else about it."""

import copy
import pickle

import pytest
import torch
from hypothesis import assume, given
from hypothesis import strategies as st
from torch.nn import BatchNorm2d, Conv1d, Conv2d, Conv3d, ReLU, Sequential
from torch.nn.utils import prune
from torch.testing import assert_close

import sortweave
from sortweave import graphs, models, nn, surgery
from tests.helpers import assert_same_weights, with_gradients

X = torch.randn(4, 3, 8, 8, generator=torch.Generator().manual_seed(0))


class Residual(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = Conv2d(3, 4, 3, stride=2, padding=1)
        self.block = Sequential(Conv2d(4, 4, 3, padding=1, bias=False), BatchNorm2d(4), ReLU())
        self.again = self.block[0]
        self.head = torch.nn.Linear(4, 2)

    def forward(self, x, gain=1):
        x = self.stem(input=x.type_as(self.stem.weight)).relu()
        return gain * self.head((self.again(x) + self.block(x)).mean((2, 3)))


def insert(model):
    return surgery.insert_owa(model, ["stem", "again"], 2, order="total_variation")


def convert(model):
    return surgery.convert_convs(model, X.to(model.head.weight))


OPERATIONS = {
    "insert": insert,
    "convert": convert,
    "insert, convert": lambda model: convert(insert(model)),
    "convert, insert": lambda model: insert(convert(model)),
}


@pytest.fixture(params=OPERATIONS)
def operate(request):
    return OPERATIONS[request.param]


@pytest.mark.parametrize("training", [False, True])
def test_the_copy_is_the_same_but_for_its_new_weights(operate, training, device):
    model = Residual().to(device, torch.float64).train(training)
    model.block[1].eval().requires_grad_(False)
    model.stem.bias.requires_grad_(False)
    before, x = copy.deepcopy(model), X.to(device)
    changed = operate(model)
    assert_same_weights(model, before)
    assert repr(model) == repr(before)
    assert_close(changed(x), model(x), atol=1e-12, rtol=0)
    assert changed.again is changed.block[0]
    assert {(p.dtype, p.device.type) for p in changed.parameters()} == {(torch.float64, device)}
    assert [n for n, m in changed.named_modules() if m.training] == [
        name for name, _ in changed.named_modules() if training and name != "block.1"
    ]
    frozen = [name for name, p in changed.named_parameters() if not p.requires_grad]
    assert frozen == ["stem.bias", "block.1.weight", "block.1.bias"]
    for key, value in model.state_dict().items():
        kept = changed.state_dict()[key]
        assert torch.equal(kept, value) or key in ("stem.weight", "block.0.weight", "again.weight")
        assert kept.data_ptr() != value.data_ptr()


def test_it_learns_and_can_be_saved_and_rebuilt(operate, tmp_path):
    model = operate(Residual())
    start, optimizer = copy.deepcopy(model), torch.optim.SGD(model.parameters(), 0.5)
    for _ in range(2):
        optimizer.zero_grad()
        model(X).sin().sum().backward()
        optimizer.step()
    for (name, now), then in zip(model.named_parameters(), start.parameters(), strict=True):
        assert not torch.equal(now, then), name

    sortweave.save(model.eval(), tmp_path / "model.safetensors")
    by_state = operate(Residual()).eval()
    by_state.load_state_dict(model.state_dict())
    twins = [by_state, copy.deepcopy(model), pickle.loads(pickle.dumps(model))]
    for fresh in (Residual(), operate(Residual())):
        assert sortweave.load(tmp_path / "model.safetensors", fresh) is fresh
        twins.append(fresh)
    for twin in twins:
        assert torch.equal(twin(X), model(X))

    misfit = Residual()
    misfit.head = torch.nn.Linear(4, 3)
    before = repr(misfit)
    with pytest.raises(ValueError, match=r"head\.weight"):
        sortweave.load(tmp_path / "model.safetensors", misfit)
    assert repr(misfit) == before


def test_both_orders_give_the_same_model():
    one, other = convert(insert(Residual())), insert(convert(Residual()))
    other.load_state_dict(one.state_dict())
    assert repr(one) == repr(other)


@pytest.mark.parametrize(
    ("network", "place"),
    [
        (lambda: models.VGG13((3, 8, 8), width=0.05, owa_position=2), "features.conv3"),
        (lambda: models.CIFARNet((3, 8, 8), support="conv", maps=2), "second"),
        (lambda: models.MNISTNet((3, 8, 8), first="conv", maps=2), "first"),
    ],
)
def test_a_built_in_network_is_rebuilt_from_the_file_alone(network, place, tmp_path):
    original = network().eval()
    model = surgery.convert_convs(surgery.insert_owa(original, place, 3, order="max"), X)
    assert_close(model(X), original(X))
    model.get_submodule(place).weight.data.normal_()
    sortweave.save(model, tmp_path / "model.safetensors")
    assert torch.equal(sortweave.load(tmp_path / "model.safetensors")(X), model(X))


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@given(data=st.data(), mode=st.sampled_from(["zeros", "reflect", "replicate", "circular"]))
def test_any_convolution_converts(data, mode):
    def pair(low, high):
        return st.tuples(*[st.integers(low, high)] * 2)

    kernel, dilation, sides = (data.draw(pair(1, most)) for most in (4, 2, 8))
    padding = data.draw(pair(0, 3) | st.sampled_from(["same", "valid"]))
    stride = 1 if padding == "same" else data.draw(pair(1, 3))
    conv = Conv2d(2, 3, kernel, stride, padding, dilation, 1, data.draw(st.booleans()), mode)
    x = torch.randn(2, 2, *sides, requires_grad=True)
    try:
        expected = with_gradients(conv(x), x, conv.weight)
    except RuntimeError:
        assume(False)
    layer = surgery.convert_convs(conv, x)
    y, of_x, of_weight = with_gradients(layer(x), x, layer.weight)
    assert_close((y, of_x, of_weight.view_as(conv.weight)), expected, atol=1e-4, rtol=1e-4)
    assert_close(layer(x[0]), conv(x[0]))
    assert isinstance(layer, nn.ReceptiveGraphConv)
    assert layer.scheme.requires_grad


@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (lambda: Conv1d(3, 2, 3, padding=1, padding_mode="circular"), (3, 3, 9)),
        (lambda: Conv2d(3, 2, (1, 3), dilation=2), (3, 3, 9)),  # one image, with no batch axis
        (lambda: Conv3d(3, 2, 2), (2, 3, 4, 4, 4)),
        (lambda: nn.ReceptiveGraphConv(graphs.grid((3, 3)), 3, 2), (2, 3, 9)),
    ],
)
def test_owa_goes_before_every_kind_of_convolution(make, shape):
    model, x = Sequential(make()), torch.randn(shape)
    changed = surgery.insert_owa(model, "0", 5, order="total_variation", init="soft_min")
    assert_close(changed(x), model(x))
    assert changed[0].owa.graph is getattr(changed[0], "graph", None)
    assert_close(nn.functional.orness(changed[0].owa.weight), torch.full((5,), 0.2))
    assert surgery.owa_places(model, x) == {"0": shape}


def test_the_averages_reach_the_new_columns():
    layer = surgery.insert_owa(Conv1d(2, 1, 1, bias=False), "", 1, init="max")
    layer.weight.data = torch.tensor([[[0.0], [0], [1]]])
    assert_close(layer(torch.tensor([[[1.0, 2], [5, 0]]])), torch.tensor([[[5.0, 0]]]))


@pytest.mark.parametrize("example", [X, (X, 2), {"x": X, "gain": 2}], ids=type)
def test_places_are_listed_without_a_trace(example):
    model = Residual()
    before, state = copy.deepcopy(model), torch.get_rng_state()
    expected = {"stem": (4, 3, 8, 8), "block.0": (4, 4, 4, 4)}
    assert (
        surgery.owa_places(model, example) == surgery.convertible_convs(model, example) == expected
    )
    assert type(surgery.convert_convs(model, example, only="again").stem) is Conv2d
    assert torch.equal(torch.get_rng_state(), state)
    assert_same_weights(model, before)


def test_channels_last_and_pruning_elsewhere_are_kept():
    model = Residual().eval().to(memory_format=torch.channels_last)
    prune.l1_unstructured(model.head, "weight", 0.5)
    changed = insert(model)
    assert changed.stem.weight.is_contiguous(memory_format=torch.channels_last)
    assert_close(changed(X), model(X))
