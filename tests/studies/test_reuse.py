"""Which runs are the same run, and which are trained again."""

import errno
import json
import os
import shutil

import pytest
import torch
from pydantic import create_model

from sortweave import data, studies, training
from sortweave.models import MNISTNet
from sortweave.studies._local import worker_devices
from sortweave.training import _recipe, _recipe_reader
from tests.helpers import FIXTURES
from tests.studies.helpers import TINY, numbers, run

pytestmark = pytest.mark.usefixtures("no_pictures")


def test_only_what_is_new_is_trained(trained):
    first = run().runs
    assert len(trained) == 4
    run(overrides={"training.threads": 2, "training.l2": 0, "model.dropout": 0.5})
    assert len(trained) == 4
    variants = {"renamed": TINY["variants"]["wide"], "new": {"model.units": 8}}
    second = run(TINY | {"variants": variants}, seeds=3).runs
    assert len(trained) == len(set(trained)) == 4 + 1 + 3
    assert list(second.seed[:2]) == list(first.seed[2:])
    assert run().runs.equals(first)
    assert len(trained) == 8


@pytest.mark.parametrize(
    "options",
    [
        {"overrides": {"training.epochs": 1}},
        {"overrides": {"model.dropout": 0.1}},
        {"data": data.load(scramble=True)},
    ],
)
def test_changed_settings_or_data_reuse_nothing(trained, options):
    before, after = run().runs, run(**options).runs
    assert len(trained) == 8
    assert len({*before.seed, *after.seed}) == 8


def test_an_edited_factory_reuses_nothing(trained):
    def scaled(factor):
        def make(classes, units):
            net = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(64, classes))
            net[1].weight.data *= factor * units
            return net

        return make

    study = TINY | {"model": {}, "seeds": 1}
    for factor, total in [(1, 2), (1, 2), (2, 4)]:
        run(study, model=scaled(factor))
        assert len(trained) == total
    run(study, model={"narrow": scaled(2), "wide": scaled(3)})
    assert len(trained) == 5


def test_a_new_key_with_a_default_changes_no_identity(trained, monkeypatch):
    run()
    table = create_model("Later", __base__=_recipe.TrainingTable, smoothing=(float, 0.0))
    recipe = create_model("Later", __base__=_recipe.Recipe, training=(table, table()))
    monkeypatch.setattr(_recipe_reader, "Recipe", recipe)
    build = MNISTNet.__init__

    def later(self, input_shape, classes, *, first, hidden, units, bias=True):
        build(self, input_shape, classes, first=first, hidden=hidden, units=units)

    monkeypatch.setattr(MNISTNet, "__init__", later)
    run()
    assert len(trained) == 4
    run(overrides={"training.smoothing": 0.1}, seeds=1)
    assert len(trained) == 6


def test_train_repeats_a_run_from_its_seed(tmp_path):
    overrides = {"training.threads": None, "training.epochs": 1, "data.train_limit": 128}
    study = {"recipe": "digits-owa", "seeds": 2, "variants": {"only": {}}}
    row = run(study, overrides=overrides).runs.iloc[1]
    stored = json.loads((tmp_path / "out" / row.folder / "result.json").read_text())
    for recipe, changes in [("digits-owa", overrides), (f"out/{row.folder}/recipe.toml", {})]:
        again = training.fit(recipe, overrides=changes, seed=row.seed)
        assert again.test_accuracy == row.test_accuracy
        assert again.history[-1]["loss"] == stored["history"][-1]["loss"]


@pytest.mark.parametrize(
    ("keep", "kept"), [({}, 2), ({"keep_models": 0}, 0), ({"keep_models": 5}, 4)]
)
def test_models_are_kept_as_asked(tmp_path, keep, kept):
    run(TINY | keep)
    assert len(list(tmp_path.glob("out/runs/*/model.safetensors"))) == kept


def test_the_disk_may_fill_at_any_write(tmp_path, monkeypatch, trained):
    study, flush, room = TINY | {"seeds": 1}, os.fsync, []

    def filling(descriptor):
        if not room:
            raise OSError(errno.ENOSPC, "No space left on device")
        room.pop()
        flush(descriptor)

    room += range(100)
    monkeypatch.setattr(os, "fsync", filling)
    run(study, "whole")
    for writes in range(100 - len(room)):
        out, room[:] = tmp_path / str(writes), range(writes)
        with pytest.raises(OSError, match="No space left"):
            run(study, out)
        left, room[:], trained[:] = 2 - len(list(out.glob("runs/*/layers.*"))), range(100), []
        run(study, out)
        assert len(trained) == left
        assert numbers(out) == numbers(tmp_path / "whole")
        assert not list(out.rglob("*.partial"))


def test_a_failing_variant_does_not_cost_the_others():
    class Failing(torch.nn.Linear):
        def forward(self, x):
            if self.training:
                raise KeyError("a bug")
            return super().forward(x.flatten(1))

    variants = {"bad": {}, "good": {"model": TINY["model"]}}
    with pytest.raises(studies.RunError, match=r"^bad, repeat 0 failed: .*a bug.*test_reuse.py"):
        run(TINY | {"model": {}, "variants": variants}, model=lambda: Failing(64, 10))
    assert list(studies.report("out").runs.variant) == ["good", "good"]


@pytest.mark.parametrize("name", ["result.json", "runs.csv", "study.json"])
def test_damaged_or_foreign_files_are_named_and_kept(tmp_path, name):
    path = tmp_path / "out" / name
    if name == "result.json":
        path = tmp_path / "out" / run().runs.folder[0] / name
    path.parent.mkdir(exist_ok=True)
    path.write_text("{")
    with pytest.raises(ValueError, match=rf"{name}.*(Delete the folder|another --out|delete it)"):
        run()
    assert path.read_text() == "{"


def test_a_dry_run_knows_what_is_done_and_the_seeds_to_come():
    run()
    planned = studies.estimate(TINY, out="out", seeds=3).runs
    assert list(planned.done) == [True, True, False] * 2
    assert list(planned.seed) == list(run(seeds=3).runs.seed)


def test_workers_follow_the_gpus_or_the_cores(monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 6)
    assert [len(worker_devices("cpu", None, threads)) for threads in (1, 2, 6, 9)] == [6, 3, 1, 1]
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("cuda"))
    monkeypatch.setattr(torch.accelerator, "device_count", lambda: 2)
    assert worker_devices("auto", None, 6) == ["cuda:0", "cuda:1"]
    assert worker_devices("cuda", 3, 6) == ["cuda:0", "cuda:1", "cuda:0"]
    assert worker_devices("cuda:1", None, 6) == ["cuda:1"]


def test_a_format_version_1_study_still_opens_and_grows(tmp_path, trained):
    shutil.copytree(FIXTURES / "v1" / "study", tmp_path / "out")
    stored = studies.report("out").runs
    assert list(stored.variant) == ["graph", "owa"]
    grown = run(FIXTURES / "v1" / "study.toml", seeds=2).runs
    assert len(trained) == 2
    assert grown[grown["repeat"] == 0].reset_index(drop=True).equals(stored)


def takes_any_key(classes, width=4, dropout=0.0, **others):
    layers = torch.nn.Linear(64, width), torch.nn.Dropout(dropout), torch.nn.Linear(width, classes)
    return torch.nn.Sequential(torch.nn.Flatten(), *layers)


@pytest.mark.parametrize("keys", [{"owa_features": 8}, {"width": 4}])
def test_two_variants_that_build_the_same_network_are_refused(keys, trained):
    study = {"seeds": 1, "data": {"standardize": "channel"}, "training.epochs": 1}
    variants = {"plain": {}, "other": {"model": keys}}
    with pytest.raises(ValueError, match="'plain' and 'other' build the same network"):
        run(study | {"variants": variants}, model=takes_any_key)
    assert trained == []
    for differing in ({"model.dropout": 0.1}, {"model": keys, "training.batch_size": 9}):
        studies.estimate(
            study | {"variants": {"plain": {}, "other": differing}}, model=takes_any_key
        )
