"""Fixed operators, and Yager's measures."""

import math

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from sortweave import nn
from sortweave.nn.functional import dispersion, operator, orness

NAMED = {
    "max": lambda x: x.amax(1),
    "min": lambda x: x.amin(1),
    "mean": lambda x: x.mean(1),
    "median": lambda x: x.quantile(0.5, dim=1),
}


@pytest.mark.parametrize("learn", [False, True])
@pytest.mark.parametrize("channels", [1, 4, 5])
def test_named_operators_are_what_they_say(channels, learn):
    layer = nn.OWA(channels, 4, init=list(NAMED), concat=False, learn_operators=learn)
    x = torch.randn(6, channels)
    assert_close(layer(x), torch.stack([reduce(x) for reduce in NAMED.values()], dim=1))
    assert layer.weight.requires_grad == learn


def test_measures_by_hand():
    operators = torch.tensor([[1.0, 0, 0], [0, 0, 1], [1, 1, 1], [0.5, 0.5, 0], [-1, -2, -3]])
    assert_close(orness(operators), torch.tensor([1, 0, 0.5, 0.75, 0.5]))
    assert_close(dispersion(operators), torch.tensor([1.0, 1, 3, 2, 3]).log())
    assert (orness(torch.ones(1)), dispersion(torch.ones(1))) == (0.5, 0)
    (gradient,) = torch.autograd.grad(dispersion(operators.requires_grad_()).sum(), operators)
    assert gradient.isfinite().all()


@pytest.mark.parametrize("size", [2, 7, 512])
@pytest.mark.parametrize("wanted", [0, 0.001, 0.2, 0.5, 0.51, 0.93, 1])
def test_an_operator_has_the_orness_asked_for(wanted, size):
    weights = operator(wanted, size)
    assert (orness(weights), weights.sum()) == pytest.approx((wanted, 1), abs=1e-6)


def test_soft_operators_are_the_most_dispersed_of_their_orness():
    # For three ranks, q solves (1 + q / 2) / (1 + q + q^2) = 0.8.
    q = (math.sqrt(73) - 3) / 16
    soft = operator("soft_max", 3)
    assert_close(soft, torch.tensor([1, q, q * q]) / (1 + q + q * q))
    assert_close(operator("soft_min", 3), soft.flip(0))
    for step in (-0.02, 0.02):  # which keeps the sum and the orness
        assert dispersion(soft + step * torch.tensor([1, -2, 1])) < dispersion(soft)


@pytest.mark.parametrize("convert", [list, np.array, torch.tensor])
def test_own_weights_are_normalised_and_come_back_on_reset(convert):
    layer = nn.OWA(3, 2, init=convert([[2.0, 1, 1], [0, 3, 1]]), init_scale=0.1)
    assert layer.weight.max().item() == pytest.approx(0.1)
    layer.weight.data.normal_()
    layer.reset_parameters()
    assert_close(layer.operators(), torch.tensor([[0.5, 0.25, 0.25], [0, 0.75, 0.25]]))
    assert_close(nn.OWA(3, 2, init=convert([1, 1, 0])).operators()[1], torch.tensor([0.5, 0.5, 0]))


def test_a_list_may_mix_names_ornesses_and_random_rows():
    operators = nn.OWA(50, 4, init=["min", 0.3, "random", "random"]).operators()
    assert_close(orness(operators[:2]), torch.tensor([0, 0.3]))
    assert operators[2:].min() > 0
    assert not torch.equal(operators[2], operators[3])


@pytest.mark.parametrize("start", ["max", "median"])
def test_a_start_with_zeros_can_still_learn(start):
    layer, x = nn.OWA(5, 1, init=start, concat=False), torch.randn(256, 5)
    optimizer = torch.optim.Adam(layer.parameters(), 0.05)
    for _ in range(300):
        optimizer.zero_grad()
        (layer(x)[:, 0] - x.amin(1)).square().mean().backward()
        optimizer.step()
    assert orness(layer.operators()) < 0.05


def test_the_fuzzy_layer_by_hand():
    layer = nn.OWA(2, 2, order="entropy", concat=False, init=["max", "min"], learn_operators=False)
    peaked, flat = [9.0, 0, 0], [1.0, 1, 1]
    assert layer(torch.tensor([[peaked, flat]])).tolist() == [[flat, peaked]]
    assert "learn_operators=False" in repr(layer)


@pytest.mark.parametrize(
    ("init", "message"),
    [
        ("softmax", "Did you mean 'soft_max'"),
        (1.5, "orness from 0 to 1; found 1.5"),
        (True, "must be a number"),
        (["max"], "each of the 2 operators; found 1"),
        ([0.2, 0.8], r"shape \(3,\) or \(2, 3\).*several ornesses"),
        ([1, -1, 1], "found a negative one"),
        ([[1, 1, 1], [0, 0, 0]], "found an operator of zeros"),
        ([1, math.nan, 1], "finite"),
    ],
)
def test_a_bad_start_is_named(init, message):
    with pytest.raises((ValueError, TypeError), match=message):
        nn.OWA(3, 2, init=init)
