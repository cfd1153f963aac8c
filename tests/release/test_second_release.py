"""Programs written against commit 202c05d, and what they stored, keep working."""

import io
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from tests.helpers import FIXTURES, command
from tests.release import observed

STORED = FIXTURES / "second_release"
RELEASED = json.loads((STORED / "observed.json").read_text())


@pytest.fixture(autouse=True)
def _tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("recording.csv", "wide.csv", "long.csv"):
        shutil.copy(STORED / name, name)


def test_arguments_keep_their_places_and_defaults():
    assert observed.broken_signatures(RELEASED["signatures"]) == []


def test_commands_keep_their_flags_and_defaults():
    assert observed.lost_flags(RELEASED["flags"]) == []


@pytest.mark.slow
@pytest.mark.parametrize("name", observed.COMMANDS)
def test_a_command_keeps_its_split_its_files_and_its_keys(name):
    found, released = observed.command_result(name), RELEASED["commands"][name]
    assert set(released["keys"]) <= set(found["keys"])
    assert set(released["files"]) <= set(found["files"])
    for file, columns in released["columns"].items():
        assert found["columns"][file][: len(columns)] == columns
    assert (found["counts"], found["parts"]) == (released["counts"], released["parts"])
    assert found["scores"] == pytest.approx(released["scores"], rel=1e-5)


def test_a_study_of_forecasts_shares_no_run_with_that_releases_method():
    found, released = observed.forecast_study_identity(), RELEASED["forecast_study_identity"]
    assert found.keys() == released.keys()
    assert not set(found.values()) & set(released.values())


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("forecaster", "wide.csv"),
        ("imputer", "long.csv"),
        ("windows", "recording.csv --probabilities"),
    ],
)
def test_a_stored_model_predicts_as_it_did(name, arguments):
    found = command(f"predict '{STORED / name}.safetensors' {arguments}").stdout
    assert_frame_equal(pd.read_csv(io.StringIO(found)), pd.read_csv(STORED / f"{name}.csv"))


def test_a_released_result_is_replaced_whole():
    Path("out").mkdir()
    shutil.copy(STORED / "forecaster_result.json", "out/result.json")
    shutil.copy(STORED / "forecaster.csv", "out/forecast.csv")
    Path("out/importance.csv").write_text("mine")
    command(f"{observed.COMMANDS['imputer']} --out out --overwrite")
    assert not Path("out/forecast.csv").exists()
    assert Path("out/importance.csv").read_text() == "mine"
