"""Programs written against the first release, and what they stored, keep working."""

import json
import shutil
import sys

import numpy as np
import pytest

from sortweave import estimators, studies
from sortweave.data import hold_out
from tests.helpers import FIXTURES
from tests.release import observed

V1 = FIXTURES / "v1"
RELEASED = json.loads((V1 / "observed.json").read_text())


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_runs_keep_their_identities():
    assert observed.identities() == RELEASED["identities"]


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="the identity is of 3.11's bytecode")
def test_a_users_model_keeps_its_identity():
    assert observed.own_model_identity() == RELEASED["own_model_identity"]


def test_recipes_hold_out_the_same_samples():
    assert observed.recipe_splits() == RELEASED["recipe_splits"]


def test_a_seed_holds_out_the_same_rows():
    held = {
        "stratified": hold_out(40, 0.2, "random", 3, observed.CLASSES),
        "random": hold_out(40, 0.2, "random", 3),
        "time": hold_out(40, 0.15, "time", 3),
        "group": hold_out(40, 0.3, "group", 3, None, np.arange(40) % 7),
    }
    assert {how: rows.tolist() for how, (_, rows) in held.items()} == RELEASED["seeded_splits"]


def test_results_keep_their_keys_and_tables_their_columns():
    found = observed.result_keys()
    for name, keys in RELEASED["result_keys"].items():
        assert [key for key in found[name] if key in keys] == keys, name
        assert not name.endswith(".csv") or found[name][: len(keys)] == keys


def test_arguments_keep_their_places_and_defaults():
    assert observed.broken_signatures(RELEASED["signatures"]) == []


def test_commands_keep_their_flags_and_defaults():
    assert observed.lost_flags(RELEASED["flags"]) == []


def test_a_study_reuses_its_finished_run_and_resumes_its_half_finished_one(tmp_path):
    out = shutil.copytree(V1 / "half_study", tmp_path / "out")
    finished, half = sorted(out.glob("runs/*"))
    before = {file: file.read_bytes() for file in finished.iterdir()}
    results = studies.run(V1 / "half_study.toml", out=out, workers=1, device="cpu", progress=False)
    assert list(results.runs.status) == ["finished"] * 2
    assert {file: file.read_bytes() for file in before} == before
    history = json.loads((half / "result.json").read_text())["history"]
    unbroken = json.loads((V1 / "half_study.json").read_text())[half.name]
    assert [epoch["loss"] for epoch in history] == pytest.approx(unbroken, rel=1e-5)
    # An epoch's time is never the same twice, so this one was not trained again.
    stored = (V1 / "half_study" / "runs" / half.name / "checkpoint.safetensors").read_bytes()
    assert repr(history[0]["seconds"]).encode() in stored


def test_a_regressor_predicts_as_it_did():
    stored = json.loads((V1 / "optional" / "regressor.json").read_text())
    model = estimators.load(V1 / "optional" / "regressor.safetensors")
    np.testing.assert_allclose(model.predict(np.array(stored["x"], float)), stored["y"])
