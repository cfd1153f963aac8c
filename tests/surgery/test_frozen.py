"""Before a frozen layer, the new inputs learn and nothing else does."""

import copy
import pickle

import pytest
import torch
from torch.nn import Conv1d, Conv2d, Linear, Sequential
from torch.nn.utils.parametrizations import weight_norm
from torch.testing import assert_close

import sortweave
from sortweave import graphs, nn, surgery

IMAGES = (5, 3, 6, 6)
LAYERS = {
    "conv": (lambda: Conv2d(3, 4, 3, 2, 1, padding_mode="reflect"), IMAGES),
    "lone sample": (lambda: Conv1d(3, 4, 3), (3, 8)),
    "linear": (lambda: Linear(3, 4), (5, 2, 3)),
    "weight norm": (lambda: weight_norm(Conv2d(3, 4, 3)), IMAGES),
    "graph": (lambda: nn.ReceptiveGraphConv(graphs.grid((6,)), 3, 4), (5, 3, 6)),
    "converted": (lambda: surgery.convert_convs(Conv2d(3, 4, 3), torch.ones(IMAGES)), IMAGES),
}


def trained(model, x):
    optimizer = torch.optim.AdamW(model.parameters(), 0.05, weight_decay=0.5)
    for _ in range(3):
        optimizer.zero_grad()
        model(x).sin().sum().backward()
        optimizer.step()
    return model


def frozen_conv():
    torch.manual_seed(1)
    return Sequential(Conv2d(3, 4, 3)).requires_grad_(False)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", LAYERS)
def test_only_the_new_inputs_and_the_operators_learn(name):
    make, shape = LAYERS[name]
    layer, x = make().requires_grad_(False), torch.randn(shape)
    changed = surgery.insert_owa(layer, "", 2)
    assert_close(changed(x), layer(x))
    before, after = copy.deepcopy(changed.state_dict()), trained(changed, x).state_dict()
    moved = {key for key in before if not torch.equal(before[key], after[key])}
    assert moved == {"owa_weight", "owa.weight"}
    if name != "weight norm":  # the same as with those values in the layer's own weight
        whole = surgery.insert_owa(make(), "", 2)
        whole.load_state_dict(after)
        assert_close(whole(x), changed(x))
        assert_close(pickle.loads(pickle.dumps(changed))(x), changed(x))


def test_it_is_converted_saved_and_loaded(tmp_path):
    x = torch.randn(IMAGES)
    model = trained(surgery.insert_owa(frozen_conv(), "0", 2), x)
    converted = surgery.convert_convs(model, x)
    for each in (model, converted):
        sortweave.save(each, tmp_path / "model")
        loaded = sortweave.load(tmp_path / "model", Sequential(Conv2d(3, 4, 3)))
        assert_close(loaded(x), model(x))
        assert (loaded[0].weight.requires_grad, loaded[0].owa_weight.requires_grad) == (False, True)


def test_a_state_without_the_new_weight_loads(tmp_path):
    x = torch.randn(IMAGES)
    stored = trained(surgery.insert_owa(Sequential(Conv2d(3, 4, 3)), "0", 2), x)
    sortweave.save(stored, tmp_path / "model")
    model, other = (trained(surgery.insert_owa(frozen_conv(), "0", 2), x) for _ in range(2))
    model.load_state_dict(stored.state_dict())
    for each in (model, sortweave.load(tmp_path / "model", other)):
        assert_close(each(x), stored(x))


def test_a_frozen_layer_with_its_own_forward_is_refused():
    class Causal(Conv1d):
        def forward(self, x):
            return super().forward(torch.nn.functional.pad(x, (2, 0)))

    with pytest.raises(ValueError, match="could not learn; unfreeze it first"):
        surgery.insert_owa(Causal(3, 4, 3).requires_grad_(False), "", 2)
