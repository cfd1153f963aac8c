"""Resuming, and never losing or mixing up results."""

import json
import shutil

import pytest
import torch
from filelock import FileLock

import sortweave
from sortweave import data, training
from sortweave.training._trainer import Trainer
from tests.helpers import FIXTURES, assert_same_weights

TINY = FIXTURES / "v1" / "recipe.toml"


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.name != ".lock"}


def interrupt(monkeypatch, recipe, at_step, **options):
    take_step = Trainer._step

    def step(self, loss, number):
        if number == at_step:
            raise KeyboardInterrupt
        take_step(self, loss, number)

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "_step", step)
        with pytest.raises(KeyboardInterrupt):
            training.fit(recipe, **options)


@pytest.mark.slow
@pytest.mark.parametrize("at_step", [1, 3, 7])
@pytest.mark.parametrize(
    ("recipe", "overrides"),
    [
        ("digits-graph", {"model.constraint": "simplex", "training.average_decay": 0.9}),
        ("digits-graph", {"training.optimizer": "sgd", "training.momentum": 0.9}),
        ("digits-graph", {"training.optimizer": "sgd", "training.precision": "float16"}),
        ("digits-owa", {"model.owa_order": "random", "augment.pad": 1, "model.width": 0.1}),
        ("digits-owa", {"training.channels_last": True, "model.width": 0.1}),
    ],
)
def test_a_resumed_run_ends_with_the_same_weights(
    recipe, overrides, at_step, tmp_path, monkeypatch, capsys, device
):
    overrides = overrides | {"training.epochs": 2, "training.frozen_epochs": 2}
    overrides |= {"data.train_limit": 40, "data.test_limit": 20, "training.batch_size": 20}
    options = {"overrides": overrides, "device": device}
    whole = training.fit(recipe, **options)
    interrupt(monkeypatch, recipe, at_step, out=tmp_path, **options)
    capsys.readouterr()
    resumed = training.fit(recipe, out=tmp_path, **options)
    assert capsys.readouterr().err.count("Epoch") == 4 - at_step // 2
    assert_same_weights(resumed.model, whole.model)
    assert [e["loss"] for e in resumed.history] == [e["loss"] for e in whole.history]
    assert set(contents(tmp_path)) == {"run.json", "result.json", "model.safetensors"}


def test_a_finished_run_is_read_back_untouched(tmp_path):
    first = training.fit(TINY, out=tmp_path)
    before = contents(tmp_path)
    again = training.fit(TINY, out=tmp_path, overrides={"description": "", "model.units": 500})
    assert contents(tmp_path) == before
    assert again.history == first.history
    assert_same_weights(again.model, first.model)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seed": 1}, "seed is 0 there and 1 here"),
        ({"overrides": {"training.epochs": 9}}, "training.epochs is 1 there and 9 here"),
        ({"overrides": {"model.units": 9}}, "model.units is 500 there and 9 here"),
        ({"data": data.load(scramble=True)}, "the data differ"),
    ],
)
def test_another_run_is_replaced_only_when_asked(tmp_path, options, message):
    training.fit(TINY, out=tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(ValueError, match=f"holds another run: {message}.*--overwrite"):
        training.fit(TINY, out=tmp_path, **options)
    assert contents(tmp_path) == before
    training.fit(TINY, out=tmp_path, overwrite=True, **options)
    assert contents(tmp_path)["model.safetensors"] != before["model.safetensors"]
    assert contents(tmp_path)["notes.txt"] == b"mine"


def test_a_changed_model_is_another_run(tmp_path):
    def fit(activation):
        def make():
            return torch.nn.Sequential(torch.nn.Flatten(), activation, torch.nn.Linear(64, 10))

        training.fit({"training": {"epochs": 1}}, out=tmp_path, model=make)

    fit(torch.nn.ReLU())
    fit(torch.nn.ReLU())
    with pytest.raises(ValueError, match="the model's code"):
        fit(torch.nn.Tanh())


def test_a_mistake_with_overwrite_loses_nothing(tmp_path):
    training.fit(TINY, out=tmp_path)
    before = contents(tmp_path)
    with pytest.raises(ValueError, match="found 'typo'"):
        training.fit(TINY, out=tmp_path, overwrite=True, overrides={"model.init": "typo"})
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["result.json", "model.safetensors", "run.json"])
def test_files_from_elsewhere_are_not_overwritten(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(ValueError, match=f"{name} is in the way"):
        training.fit(TINY, out=tmp_path)
    assert contents(tmp_path) == {name: b"{}"}


def test_a_folder_in_use_is_refused(tmp_path):
    with FileLock(tmp_path / ".lock"), pytest.raises(ValueError, match="Another run is writing"):
        training.fit(TINY, out=tmp_path, overwrite=True)


def test_a_damaged_checkpoint_is_named(tmp_path, monkeypatch):
    interrupt(monkeypatch, TINY, 3, out=tmp_path)
    checkpoint = tmp_path / "checkpoint.safetensors"
    checkpoint.write_bytes(checkpoint.read_bytes()[:-9])
    with pytest.raises(ValueError, match=r"checkpoint\.safetensors; found .*cut short.*Delete it"):
        training.fit(TINY, out=tmp_path)


def test_divergence_stops_the_run_and_is_recorded(tmp_path):
    overrides = {"training.optimizer": "sgd", "training.learning_rate": 1e30}
    with pytest.raises(training.DivergedError, match=r"the loss is (nan|inf) at step 2 of epoch 1"):
        training.fit(TINY, out=tmp_path, overrides=overrides)
    result = json.loads((tmp_path / "result.json").read_text())
    assert (result["status"], result["test_accuracy"]) == ("diverged", None)
    assert not (tmp_path / "model.safetensors").exists()


def test_divergence_in_the_very_last_step_is_noticed():
    overrides = {"training.learning_rate": 1e30, "training.batch_size": 999}
    with pytest.raises(training.DivergedError, match="outputs are not finite"):
        training.fit(TINY, overrides={**overrides, "training.frozen_epochs": 0})


@pytest.mark.parametrize(("folder", "epochs_left"), [("finished", 0), ("interrupted", 1)])
def test_format_version_1_folders_still_open(tmp_path, capsys, folder, epochs_left):
    shutil.copytree(FIXTURES / "v1" / folder, tmp_path, dirs_exist_ok=True)
    result = training.fit(TINY, out=tmp_path, device="cpu")
    assert capsys.readouterr().err.count("Epoch") == epochs_left
    stored = sortweave.load(FIXTURES / "v1" / "finished" / "model.safetensors")
    torch.testing.assert_close(result.model.state_dict(), stored.state_dict(), atol=1e-5, rtol=0)


def test_an_overwrite_that_fails_leaves_the_old_result_whole(tmp_path, monkeypatch):
    training.fit(TINY, out=tmp_path)
    before = contents(tmp_path)
    wild = {"training.optimizer": "sgd", "training.learning_rate": 1e30}
    with pytest.raises(training.DivergedError):
        training.fit(TINY, out=tmp_path, overwrite=True, overrides=wild)
    assert contents(tmp_path) == before
    interrupt(monkeypatch, TINY, 3, out=tmp_path, overwrite=True, seed=1)
    assert {name: (tmp_path / name).read_bytes() for name in before} == before
    assert_same_weights(
        training.fit(TINY, out=tmp_path, seed=1).model, training.fit(TINY, seed=1).model
    )
    assert contents(tmp_path).keys() == before.keys()
    assert json.loads((tmp_path / "result.json").read_text())["seed"] == 1
