"""Surgery on grouped, transposed, linear, weight-normed and causal layers."""

import pytest
import torch
from torch.nn import Conv1d, Conv2d, ConvTranspose2d, Linear, Sequential
from torch.nn.utils import parametrizations
from torch.testing import assert_close

import sortweave
from sortweave import nn, surgery
from tests.helpers import with_gradients


class Causal(Conv1d):
    def forward(self, x, scale=1):
        return scale * super().forward(torch.nn.functional.pad(x, (4, 0)))


@pytest.mark.parametrize(
    "make",
    [
        lambda: Conv2d(4, 8, 3, padding=1, groups=4),
        lambda: Conv2d(4, 6, 2, stride=2, groups=2, bias=False),
        lambda: ConvTranspose2d(4, 3, 2, stride=2),
        lambda: ConvTranspose2d(4, 6, (3, 2), (2, 3), 1, (1, 2), groups=2, dilation=(2, 1)),
    ],
)
def test_conversion_keeps_outputs_and_gradients(make, tmp_path):
    model, x = Sequential(make()), torch.randn(2, 4, 5, 6, requires_grad=True)
    converted = surgery.convert_convs(model, x)
    assert isinstance(converted[0], nn.ReceptiveGraphConv)
    assert_close(with_gradients(converted(x), x), with_gradients(model(x), x))
    sortweave.save(converted, tmp_path / "model")
    assert_close(sortweave.load(tmp_path / "model", Sequential(make()))(x), model(x))


def test_a_transposed_convolution_that_is_told_its_size_is_left():
    class Model(Sequential):
        def forward(self, x):
            return self[1](self[0](x), output_size=x.shape[2:])

    model, x = Model(Conv2d(1, 1, 3, 2), ConvTranspose2d(1, 1, 3, 2)), torch.randn(1, 1, 8, 8)
    with pytest.warns(UserWarning, match="Left the transposed convolution '1'.*output_size"):
        assert_close(surgery.convert_convs(model, x)(x), model(x))


@pytest.mark.filterwarnings("ignore:.*weight_norm. is deprecated")
@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (lambda: Linear(3, 2), (3,)),
        (lambda: Linear(3, 2), (4, 5, 3)),
        (lambda: Causal(3, 2, 3, dilation=2), (4, 3, 9)),
        (lambda: parametrizations.weight_norm(Causal(3, 2, 5)), (4, 3, 9)),
        (lambda: parametrizations.weight_norm(Linear(3, 2), dim=None), (4, 3)),
        (lambda: torch.nn.utils.weight_norm(Conv1d(3, 2, 3)), (4, 3, 9)),
    ],
)
def test_insertion_keeps_outputs_then_learns_and_reloads(make, shape, tmp_path):
    model, x = Sequential(make()), torch.randn(shape)
    changed = surgery.insert_owa(model, "0", 2, per_position=True)
    assert list(surgery.owa_places(model, x)) == ["0"]
    assert_close(changed(x), model(x))
    optimizer = torch.optim.SGD(changed.parameters(), 0.1)
    for _ in range(2):
        optimizer.zero_grad()
        changed(x).square().mean().backward()
        optimizer.step()
    assert changed[0].owa.weight.grad.any()
    sortweave.save(changed, tmp_path / "model")
    assert_close(sortweave.load(tmp_path / "model", Sequential(make()))(x), changed(x))


def test_a_layer_s_other_arguments_pass_through():
    layer, x = Causal(3, 2, 5), torch.randn(1, 3, 9)
    assert_close(surgery.insert_owa(layer, "", 1)(x, scale=3), layer(x, 3))


def test_in_a_transformer_the_inserted_layer_is_really_called():
    block, x = (
        torch.nn.TransformerEncoderLayer(4, 2, 8, batch_first=True).eval(),
        torch.randn(2, 5, 4),
    )
    assert list(surgery.owa_places(block, x)) == ["linear1", "linear2"]
    with torch.no_grad():
        assert_close(surgery.insert_owa(block, "linear2", 2)(x), block(x))
    with pytest.raises(ValueError, match="without calling it"):
        surgery.insert_owa(block, "self_attn.out_proj", 2)


def test_linear_layers_beside_convolutions_are_listed_on_request():
    model, x = Sequential(Conv1d(3, 2, 1), Linear(4, 1)), torch.ones(1, 3, 4)
    assert list(surgery.owa_places(model, x)) == ["0"]
    assert list(surgery.owa_places(model, x, linear=True)) == ["0", "1"]
