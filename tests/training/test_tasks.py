"""Regression, early stopping, splits, the user's own loss and metric, and lazy data."""

import json
import random

import numpy as np
import pytest
import torch
from sklearn import metrics

import sortweave
from sortweave import data, training
from sortweave.data import _batches
from tests.helpers import assert_same_weights
from tests.training.test_folder import interrupt

X = np.random.default_rng(0).normal(size=(200, 4)).astype("float32")
Y = 5000 + 300 * X[:, 0]
RECIPE = {"training": {"epochs": 8, "batch_size": 20, "learning_rate": 0.05}}


def linear(outputs):
    return torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(4, outputs))


def fit(y=Y, **options):
    options = {"model": linear, "progress": False, **options}
    return training.fit(RECIPE, **{"data": data.Dataset.from_arrays(X, y), **options})


@pytest.mark.parametrize("y", [Y, np.stack([Y, X[:, 1] / 1000], 1)], ids=["one", "two"])
@pytest.mark.parametrize("loss", [None, "mae", "huber"])
def test_a_regression_learns_in_any_unit_and_its_file_answers_in_that_unit(y, loss, tmp_path):
    result = fit(y, out=tmp_path, overrides={"training.loss": loss})
    x, truth = data.Dataset.from_arrays(X, y).test
    predicted = sortweave.load(tmp_path / "model.safetensors", linear(y[0].size))(x).detach()
    assert predicted.shape == truth.shape
    assert metrics.r2_score(truth, predicted, multioutput="raw_values").min() > 0.99
    assert (result.metric, result.test_accuracy) == ("rmse", None)
    assert result.test_score == pytest.approx(
        (predicted - truth).square().mean().sqrt().item(), rel=1e-3
    )
    assert "accuracy" not in (tmp_path / "result.json").read_text()


def test_the_task_follows_the_targets_unless_it_is_given():
    counts = np.arange(200.0) % 7
    assert data.Dataset.from_arrays(X, counts).labels == tuple(range(7))
    assert data.Dataset.from_arrays(X, counts, task="regression").train.y.dtype == torch.float32
    digits = data.load("digits", task="regression")
    assert torch.equal(digits.test.y, data.load("digits").test.y.float())
    with pytest.raises(ValueError, match=r"whose task is 'classification'; found 'regression'"):
        fit(overrides={"data.task": "classification"})


def test_a_split_by_time_holds_out_the_latest(tmp_path):
    times = np.random.default_rng(0).permutation(200)
    dates = (np.datetime64("2024-01-01") + times).astype(str)
    np.savez(tmp_path / "series.npz", x=X, y=times + 0.5, times=dates)
    found = data.load(tmp_path / "series.npz", split="time", validation=0.25, train_limit=50)
    assert found.test.y.tolist() == [time + 0.5 for time in range(160, 200)]
    assert found.validation.y.tolist() == [time + 0.5 for time in range(120, 160)]
    assert (found.train.size, found.train.y.max() < 120) == (50, True)


def test_a_split_by_group_parts_no_group(tmp_path):
    groups = np.arange(200) % 10
    np.savez(tmp_path / "subjects.npz", x=X, y=groups + 0.5, groups=groups)
    found = data.load(tmp_path / "subjects.npz", split="group", validation=0.25)
    members = [set(split.y.tolist()) for split in found.splits.values()]
    assert [len(each) for each in members] == [6, 2, 2]
    assert len(set.union(*members)) == 10


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"split": "group"}, "needs `groups`"),
        ({"split": "random", "times": range(200)}, "times are for a split by time"),
        ({"groups": [1, 2]}, r"groups must have shape \(200,\)"),
        ({"times": [*range(199), np.nan]}, "no gaps; found one at index 199"),
        ({"times": ["3/1/2024"] * 200}, "written as 2024-01-31"),
    ],
)
def test_mistakes_in_a_split(options, message):
    with pytest.raises(ValueError, match=message):
        data.Dataset.from_arrays(X, Y, **options)


def test_early_stopping_keeps_the_best_epoch_also_after_a_kill(tmp_path, monkeypatch):
    noise = data.Dataset.from_arrays(X, np.random.default_rng(1).normal(size=200))
    overrides = {"training.epochs": 50, "training.patience": 3, "data.validation": 0.3}
    options = {"data": noise, "model": linear, "overrides": overrides}
    whole = training.fit(RECIPE, **options)
    losses = [epoch["validation_loss"] for epoch in whole.history]
    assert len(losses) == np.argmin(losses) + 4 < 50
    x, y = data.load(noise, validation=0.3).validation
    assert (whole.model(x) - y).square().mean().sqrt().item() == pytest.approx(
        whole.validation_score
    )
    interrupt(monkeypatch, RECIPE, 6 * len(losses) - 1, out=tmp_path, **options)
    for _ in ("resumed", "read back"):
        again = training.fit(RECIPE, out=tmp_path, **options)
        assert_same_weights(again.model, whole.model)
        assert again.test_score == whole.test_score


def likelihood(outputs, y):
    return torch.nn.functional.gaussian_nll_loss(outputs[:, 0], y, outputs[:, 1].exp())


def worst_error(outputs, y):
    return (outputs[:, 0] - y).abs().max()


def test_an_own_loss_and_metric_may_take_outputs_of_any_shape(tmp_path):
    options = {"y": X[:, 0], "model": lambda: linear(2), "out": tmp_path, "metric": worst_error}
    result = fit(loss=likelihood, **options)
    x, y = data.Dataset.from_arrays(X, X[:, 0]).test
    assert result.test_score == pytest.approx(worst_error(result.model(x), y).item())
    assert result.history[-1]["loss"] < 0  # which no squared error is
    assert (
        json.loads((tmp_path / "result.json").read_text())["test_worst_error"] == result.test_score
    )


def test_an_edited_loss_is_another_run(tmp_path):
    def with_power(power):
        return fit(out=tmp_path, loss=lambda outputs, y: ((outputs - y).abs() ** power).mean())

    with_power(1)
    with_power(1)
    with pytest.raises(ValueError, match="the code of the loss or the metric differs"):
        with_power(2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"overrides": {"training.patience": 2}}, "needs a validation split"),
        ({"overrides": {"training.loss": "cross_entropy"}}, "For regression, .*mse, mae, huber"),
        ({"overrides": {"training.metric": "rsme"}}, "Did you mean 'rmse'"),
        ({"loss": lambda outputs, y: outputs - y}, r"one number, such as a mean; found shape"),
        ({"metric": lambda outputs, y: None}, "must take a split's outputs .* return one number"),
        ({"model": lambda: linear(2), "loss": likelihood}, "need your own metric too"),
        ({"model": lambda: linear(3)}, r"the targets' shape = \(2,\); found \(2, 3\)"),
    ],
)
def test_mistakes_show_before_training(options, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        fit(out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


class Samples(torch.utils.data.Dataset):
    def __init__(self, noise=0.0):
        self.noise = noise

    def __len__(self):
        return len(X)

    def __getitem__(self, index):
        jitter = random.random() + np.random.rand() + torch.rand(())
        return torch.tensor(X[index])[None] + self.noise * jitter, Y[index]


def test_a_torch_data_set_trains_as_its_arrays_do_a_batch_at_a_time(monkeypatch):
    sizes, read = [], _batches.LazyInputs.read
    monkeypatch.setattr(
        _batches.LazyInputs,
        "read",
        lambda self, seed: sizes.append(self.shape[0]) or read(self, seed),
    )
    assert_same_weights(fit(data=Samples()).model, fit().model)
    assert max(sizes) == 20


def test_a_data_set_that_augments_at_random_resumes_to_the_same_weights(tmp_path, monkeypatch):
    options = {"data": Samples(0.1), "model": linear, "overrides": {"data.standardize": "node"}}
    interrupt(monkeypatch, RECIPE, 20, out=tmp_path, **options)
    assert_same_weights(fit(out=tmp_path, **options).model, fit(**options).model)
    with pytest.raises(ValueError, match="the data differ"):
        fit(out=tmp_path, **options | {"data": Samples(0.2)})


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (torch.utils.data.DataLoader(Samples()), "pass its .dataset"),
        ([{"x": 1}], r"return \(x, y\)"),
        ([(X[0], 0), (X[1, :2], 1)], "at index 1. Pad or crop"),
        ([(X[0], 0), (X[1] * np.nan, 1)], "Sample 1 of train"),
    ],
)
def test_mistakes_in_a_torch_data_set(source, message):
    with pytest.raises((TypeError, ValueError), match=message):
        data.Dataset.from_torch(source)
