import warnings

import pytest
import torch
from torch.testing import assert_close

from sortweave import graphs, nn


def make_layer(**options):
    return nn.ReceptiveGraphConv(graphs.grid((3, 3)), 2, 2, **options)


def step(layer, optimizer):
    optimizer.zero_grad(set_to_none=False)
    layer(torch.randn(4, 2, 9)).square().sum().backward()
    optimizer.step()


@pytest.mark.parametrize(
    ("constraint", "expected"),
    [
        (None, [[3, -1], [-2, -2], [0, 0]]),
        ("positive", [[3, 0], [0, 0], [0, 0]]),
        ("normalized", [[0.75, -0.25], [-0.5, -0.5], [0.5, 0.5]]),
        ("simplex", [[1, 0], [0.5, 0.5], [0.5, 0.5]]),
    ],
)
def test_projections_worked_by_hand(constraint, expected):
    graph = graphs.grid((3,), power=0)
    layer = nn.ReceptiveGraphConv(graph, 1, 1, 2, constraint=constraint)
    layer.scheme.data = torch.tensor([[3.0, -1], [-2, -2], [0, 0]])
    nn.constrain_(torch.nn.Sequential(layer))
    assert layer.scheme.tolist() == expected


def test_constraints_hold_from_the_start():
    scheme = make_layer(init="uniform", constraint="simplex").scheme
    assert scheme.min() == 0
    assert_close(scheme.sum(1), torch.ones(len(scheme)))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
def test_an_attached_constraint_lets_a_one_hot_scheme_learn_without_warnings(dtype):
    layer = make_layer(constraint="simplex", dtype=dtype)
    start = layer.scheme.detach().clone()
    optimizer = torch.optim.Adam(layer.parameters(), 0.05)
    handle = nn.attach_constraints(layer, optimizer)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for _ in range(20):
            layer(torch.randn(4, 2, 9, dtype=dtype)).square().sum().backward()
            optimizer.step()
    assert (layer.scheme - start).abs().max() > 0.1
    assert layer.scheme.min() == 0
    handle.remove()
    optimizer.step()
    assert layer.scheme.min() < 0


def test_a_frozen_scheme_stays_still_under_an_optimizer_that_holds_it():
    layer = make_layer(init="uniform", constraint="normalized")
    optimizer = torch.optim.AdamW(layer.parameters(), 0.1)
    nn.attach_constraints(layer, optimizer)
    step(layer, optimizer)
    nn.freeze_schemes(layer)
    scheme, weight = layer.scheme.clone(), layer.weight.clone()
    for _ in range(3):
        step(layer, optimizer)
    assert torch.equal(layer.scheme, scheme)
    assert not torch.equal(layer.weight, weight)


def test_scheme_parameters_lists_each_scheme_once():
    first, tied, frozen = make_layer(), make_layer(), make_layer(learn_scheme=False)
    tied.scheme = first.scheme
    found = nn.scheme_parameters(torch.nn.Sequential(first, torch.nn.ReLU(), tied, frozen))
    assert list(map(id, found)) == [id(first.scheme), id(frozen.scheme)]
    with pytest.raises(TypeError, match="Module; found generator"):
        nn.scheme_parameters(first.parameters())


def test_layers_share_a_scheme_only_if_they_are_alike():
    def layer(shape=(3, 4), **options):
        return nn.ReceptiveGraphConv(graphs.grid(shape), 2, 2, **options)

    others = [layer((4, 3)), layer(kernel_size=2), layer(constraint="simplex")]
    model = torch.nn.Sequential(layer(), layer(), *others, layer(learn_scheme=False))
    first = model[0].scheme
    nn.share_schemes(model)
    assert [each.scheme is first for each in model] == [True, True, False, False, False, False]
    assert len(nn.scheme_parameters(model)) == 5
