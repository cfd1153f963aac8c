"""What surgery cannot keep exact, and mistakes."""

import pytest
import torch
from torch.nn import Conv2d, Sequential
from torch.nn.utils import parametrizations, prune

from sortweave import graphs, nn, surgery

X = torch.ones(1, 2, 6, 6)


def conv():
    return Conv2d(2, 2, 1)


class Residual(Conv2d):
    def forward(self, x):
        return x + super().forward(x)


class Centred(Conv2d):
    def _conv_forward(self, x, weight, bias):
        return super()._conv_forward(x, weight - weight.mean(), bias)


def tied(share):
    one, other = conv(), conv()
    other.weight = share(one.weight)
    return Sequential(one, other)


def with_own_forward():
    layer = conv()
    layer.forward = torch.nn.functional.relu
    return layer


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Residual(2, 2, 1), "'1': this Residual has its own forward"),
        (lambda: Centred(2, 2, 1), "'1': this Centred has its own _conv_forward"),
        (with_own_forward, "'1': this Conv2d has its own forward"),
        (lambda: tied(lambda weight: weight), "'1.0': its weight is tied to 1.1.weight"),
        (lambda: tied(torch.nn.Parameter), "'1.1': its weight is tied to 1.0.weight"),
        (lambda: parametrizations.weight_norm(conv(), dim=1), "'1': its weight is computed"),
        (lambda: prune.l1_unstructured(conv(), "weight", 1), "'1': its weight is computed"),
        (lambda: torch.nn.LazyConv2d(2, 1), "'1': it is lazy"),
    ],
)
def test_neither_operation_takes(make, words):
    model = Sequential(conv(), make())
    names = [name for name, module in model.named_modules() if isinstance(module, Conv2d)]
    with pytest.raises(ValueError, match=f"(?s)Nothing was changed.*{words}.*owa_places"):
        surgery.insert_owa(model, names, 1)
    with pytest.raises(ValueError, match=f"(?s){words}.*only=surgery.convertible_convs"):
        surgery.convert_convs(model, X)
    valid = surgery.convertible_convs(model, X)
    assert list(valid) == list(surgery.owa_places(model, X)) == ["0"]
    assert isinstance(surgery.convert_convs(model, X, only=valid)[0], nn.ReceptiveGraphConv)


def test_conversion_lists_every_obstacle_at_once():
    class Model(torch.nn.ModuleDict):
        def forward(self, x):
            x = self["hooked"](self["twice"](self["twice"](x)[..., :3]))
            return torch.conv_transpose2d(self["extra"](self["lent"](x)), self["lent"].weight)

    model = Model({name: conv() for name in ("twice", "unused", "lent", "hooked", "extra")})
    model["hooked"].register_forward_hook(lambda layer, x, y: 2 * y)
    model["extra"].register_buffer("scale", torch.ones(1))
    with pytest.raises(ValueError, match="Nothing was changed") as refusal:
        surgery.convert_convs(model, X)
    assert str(refusal.value).splitlines()[1:-1] == [
        "  'twice': it is called at two sizes, (6, 6) and (6, 3), and a graph has one",
        "  'unused': example_input does not reach it in evaluation mode",
        "  'lent': its weight is also used outside its own call",
        "  'hooked': it has hooks, which would be lost; add them after converting",
        "  'extra': it also holds scale, which would be lost",
    ]
    assert list(surgery.owa_places(model, X)) == ["twice", "hooked", "extra"]


MODEL = torch.nn.Sequential()
MODEL.add_module("layer1", torch.nn.Sequential(conv(), torch.nn.ReLU()))
MODEL.add_module("layer2", conv())
STRIDED = nn.ReceptiveGraphConv(graphs.window((6,), 2, stride=2), 2, 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: surgery.insert_owa(MODEL, "layr2", 1), "no module at 'layr2'.*are 'layer2'"),
        (lambda: surgery.insert_owa(MODEL, "layer1", 1), "a Sequential at .*are 'layer1.0'.$"),
        (lambda: surgery.convert_convs(MODEL, X, only="layer1.1"), "a ReLU at .*are 'layer1.0'"),
        (lambda: surgery.insert_owa(MODEL, MODEL.layer2, 1), "qualified name"),
        (lambda: surgery.insert_owa(Conv2d(2, 2, 1, groups=2), "", 1), r"grouped \(groups=2\)"),
        (lambda: surgery.insert_owa(MODEL, [], 1), "at least one"),
        (lambda: surgery.insert_owa(MODEL, "layer2", 0), "features must be at least 1"),
        (lambda: surgery.insert_owa(MODEL, "layer2", 1, order="summ"), "Did you mean 'sum'"),
        (lambda: surgery.insert_owa(surgery.insert_owa(conv(), "", 1), "", 1), "already"),
        (lambda: surgery.insert_owa(STRIDED, "", 1, order="total_variation"), "square graph"),
        (lambda: surgery.insert_owa(MODEL.state_dict(), "layer2", 1), "must be a torch.nn.Module"),
        (lambda: surgery.convert_convs(torch.nn.ReLU(), X), "found none in this ReLU"),
        (lambda: surgery.convert_convs(MODEL, X[:, :1]), "example_input must be .*channels"),
        (lambda: surgery.convert_convs(MODEL, X)(X.view(1, 2, 4, 9)), r"\(batch, 2, 6, 6\); found"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
