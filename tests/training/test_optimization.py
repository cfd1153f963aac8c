import math

import pytest
import torch

from sortweave import graphs, models
from sortweave.training._average import WeightAverage
from sortweave.training._optimization import build_optimizer, rate_and_momentum, regularized
from sortweave.training._recipe_reader import read_recipe


def table(recipe, **overrides):
    return read_recipe(recipe, {f"training.{k}": v for k, v in overrides.items()})[0].training


def test_one_cycle_has_the_papers_landmarks():
    def at(step):
        return rate_and_momentum(table("cifar10-owa"), step, 48)

    assert at(0) == pytest.approx((4e-4, 0.95))
    assert at(108)[0] == pytest.approx(4e-4 + 9.6e-3 * (1 - math.sqrt(0.5)) / 2)
    assert at(432) == pytest.approx((1e-2, 0.85))
    assert at(936) == pytest.approx(((1e-2 + 4e-8) / 2, 0.9))
    assert rate_and_momentum(table("cifar10-owa"), 30 * 10**6 - 1, 10**6) == pytest.approx(
        (4e-8, 0.95), rel=1e-6
    )


def test_one_cycle_survives_a_run_of_one_step():
    assert rate_and_momentum(table("cifar10-owa", epochs=1), 0, 1) == pytest.approx((1e-2, 0.85))


def test_the_graph_papers_rates_drop_at_the_right_step():
    mnist, cifar = table("mnist-graph"), table("cifar10-graph")
    assert rate_and_momentum(mnist, 100 * 469 - 1, 469) == (1e-3, 0.9)
    assert rate_and_momentum(mnist, 100 * 469, 469) == pytest.approx((1e-4, 0.9))
    assert rate_and_momentum(cifar, 350 * 390 - 1, 390) == (0.1, 0)
    assert rate_and_momentum(cifar, 350 * 390, 390) == pytest.approx((0.01, 0))


def test_weight_decay_falls_where_each_recipe_says():
    def decayed(model, recipe):
        groups = build_optimizer(model, table(recipe)).param_groups
        decay = {p: group["weight_decay"] for group in groups for p in group["params"]}
        return {name: decay[p] for name, p in model.named_parameters() if decay[p]}

    cifar, vgg = models.CIFARNet(maps=4), models.VGG13(width=0.05, owa_position=3)
    assert decayed(cifar, "cifar10-graph") == {"hidden1.weight": 0.004, "hidden2.weight": 0.004}
    assert decayed(vgg, "cifar10-owa") == dict.fromkeys(dict(vgg.named_parameters()), 0.01)
    assert "first.scheme" not in decayed(cifar, "cifar10-owa")
    assert isinstance(build_optimizer(cifar, table("cifar10-graph")), torch.optim.SGD)


def test_a_pattern_that_matches_nothing_is_refused():
    model = models.MNISTNet((1, 3), graph=graphs.grid((3,)))
    with pytest.raises(ValueError, match=r"found 'frist.weight'. Did you mean 'first.weight'"):
        regularized(model, table("mnist-graph", regularize=["frist.weight"]))


def test_batch_norms_statistics_are_averaged_with_the_weights():
    norm = torch.nn.BatchNorm1d(1)
    average = WeightAverage(norm, 0.5)
    norm.running_mean.fill_(4)
    average.update(100)
    with average.applied():
        assert norm.running_mean.item() == 2
    assert norm.running_mean.item() == 4
