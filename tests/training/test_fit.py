import copy

import pytest
import torch
from torch.testing import assert_close

import sortweave
from sortweave import data, training
from tests.helpers import assert_same_weights

SHORT = {"training.epochs": 2, "training.frozen_epochs": 0, "data.train_limit": 100}


class Recorder(torch.nn.Module):
    def __init__(self, classes, hidden=4, dropout=0.0):
        super().__init__()
        self.layers = torch.nn.Sequential(
            torch.nn.Linear(64, hidden), torch.nn.Dropout(dropout), torch.nn.Linear(hidden, classes)
        )
        self.batches = []

    def forward(self, x):
        if self.training:
            self.batches.append(x)
        return self.layers(x.flatten(1))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["digits-graph", "digits-owa"])
def test_both_layers_learn_the_digits_and_the_saved_model_scores_the_same(name, tmp_path):
    result = training.fit(name, out=tmp_path, device="cpu")
    assert result.test_accuracy >= 0.97
    x, y = data.load("digits").test
    correct = sortweave.load(tmp_path / "model.safetensors")(x).argmax(1) == y
    assert correct.sum().item() / len(y) == result.test_accuracy


@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
def test_the_trainer_equals_a_loop_written_out(optimizer):
    """Whole-set batches with L2, weight decay, a rate drop and TensorFlow's moving average."""
    digits = data.load(train_limit=50)
    model = Recorder(10).double()
    twin = copy.deepcopy(model)
    settings = {"epochs": 6, "optimizer": optimizer, "learning_rate": 0.1, "milestones": [4]}
    settings |= {"l2": 0.01, "weight_decay": 0.2, "regularize": ["*.0.weight"]}
    training.fit({"training": {**settings, "average_decay": 0.3}}, model=model, data=digits)

    first, *others = parameters = list(twin.parameters())
    groups = [{"params": [first], "weight_decay": 0.2}, {"params": others, "weight_decay": 0}]
    plain = {"adam": torch.optim.AdamW, "sgd": torch.optim.SGD}[optimizer](groups, lr=0.1)
    schedule = torch.optim.lr_scheduler.MultiStepLR(plain, [4])
    average = [p.detach().clone() for p in parameters]
    for t in range(1, 7):
        plain.zero_grad()
        loss = torch.nn.functional.cross_entropy(twin(digits.train.x.double()), digits.train.y)
        (loss + 0.01 * first.square().sum()).backward()
        plain.step()
        schedule.step()
        decay = min(0.3, (1 + t) / (10 + t))
        average = [decay * a + (1 - decay) * p for a, p in zip(average, parameters, strict=True)]
    assert_close([p.cpu() for p in model.parameters()], average, atol=1e-5, rtol=0)


def test_the_same_seed_gives_the_same_weights_and_spares_the_callers_state(device):
    overrides = {**SHORT, "model.owa_order": "random", "augment.pad": 1}
    state = torch.get_rng_state()
    one, again, other = (
        training.fit("digits-owa", overrides=overrides, seed=seed, device=device).model
        for seed in (1, 1, 2)
    )
    assert_same_weights(one, again)
    assert not torch.equal(one.output.weight, other.output.weight)
    assert torch.equal(torch.get_rng_state(), state)
    assert not torch.are_deterministic_algorithms_enabled()


def test_a_seed_means_the_same_batches_whatever_the_model():
    recipe = {"augment": {"pad": 2, "brightness": 0.1}, "training": {"batch_size": 64}}
    small, large = (
        training.fit(recipe, overrides=SHORT, model=factory).model.batches
        for factory in (Recorder, lambda classes: Recorder(classes, 50, dropout=0.5))
    )
    assert [len(batch) for batch in small] == [64, 36, 64, 36]
    assert_close(small, large, rtol=0, atol=0)
    assert not torch.equal(small[0], small[2])


def test_a_partial_last_batch_can_be_dropped():
    recipe = {"training": {"batch_size": 64, "drop_last": True}}
    batches = training.fit(recipe, overrides=SHORT, model=Recorder).model.batches
    assert [len(batch) for batch in batches] == [64, 64]


def test_the_frozen_phase_holds_the_scheme_and_constraints_are_kept():
    overrides = {**SHORT, "model.constraint": "simplex"}
    before = training.fit("digits-graph", overrides=overrides).model.first
    result = training.fit("digits-graph", overrides={**overrides, "training.frozen_epochs": 1})
    after = result.model.first
    assert torch.equal(after.scheme, before.scheme)
    assert not torch.equal(after.weight, before.weight)
    assert after.scheme.min() == 0
    assert len(after.scheme.unique()) > 2
    assert [epoch["frozen"] for epoch in result.history] == [False, False, True]


def test_scoring_every_epoch_does_not_change_the_run():
    overrides = {**SHORT, "model.owa_order": "random", "data.validation": 0.1}
    plain = training.fit("digits-owa", overrides=overrides)
    watched = training.fit("digits-owa", overrides={**overrides, "training.test_every_epoch": True})
    assert_same_weights(plain.model, watched.model)
    assert plain.history[0]["test_accuracy"] is None
    assert watched.history[0]["test_accuracy"] > 0
    assert plain.validation_accuracy == plain.history[-1]["validation_accuracy"] > 0


@pytest.mark.slow
@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
@pytest.mark.parametrize("name", ["digits-graph", "digits-owa"])
def test_mixed_precision_follows_full_precision(name, precision, device):
    full, mixed = (
        training.fit(name, overrides={**SHORT, "training.precision": each}, device=device)
        for each in ("float32", precision)
    )
    assert mixed.history[-1]["loss"] != full.history[-1]["loss"]
    assert mixed.history[-1]["loss"] == pytest.approx(full.history[-1]["loss"], rel=0.15)
    assert mixed.model.output.weight.dtype == torch.float32


@pytest.mark.parametrize(("per", "axes"), [("channel", (0, 2, 3)), ("node", (0,))])
def test_a_users_model_takes_its_scaling_from_the_training_rows_into_its_file(tmp_path, per, axes):
    recipe = {"data": {"standardize": per, "validation": 0.5}, "training": {"epochs": 1}}
    model = training.fit(recipe, model=Recorder, out=tmp_path, device="cpu").model
    std, mean = torch.std_mean(torch.cat(model.batches), axes, correction=0)
    assert mean.abs().max() < 1e-5
    assert_close(std[std > 0], torch.ones_like(std[std > 0]))
    fresh, x = Recorder(10), torch.rand(3, 1, 8, 8)
    for _ in range(2):
        sortweave.load(tmp_path / "model.safetensors", fresh)
        assert torch.equal(fresh(x), model(x))
    with pytest.raises(ValueError, match=r"\(batch, 1, .*found \(3, 8, 8\)"):
        fresh(x[:, 0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": Recorder(3)}, r"\(2, 10\); found \(2, 3\)"),
        ({"model": torch.nn.Linear(5, 10)}, r"batch of shape \(2, 1, 8, 8\)"),
        ({"model": lambda: 1 / 0}, r"ZeroDivisionError.*test_fit\.py, line"),
        ({"model": lambda: None}, "Module; found NoneType"),
        ({"model": torch.nn.Flatten()}, "parameters to train"),
        ({"data": (1, 2)}, "Dataset; found tuple"),
        ({"device": "gpu"}, "one of auto, cpu.*found 'gpu'"),
        ({"seed": -1}, "at least 0; found -1"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        training.fit({}, **{"model": Recorder, **options})
