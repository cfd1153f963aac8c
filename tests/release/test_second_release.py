"""Programs written against commit 202c05d, and what they stored, keep working."""

import io
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from tests.helpers import FIXTURES, command, run_python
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


@pytest.mark.parametrize("name", observed.COMMANDS)
def test_a_command_keeps_its_split_its_files_and_its_keys(name):
    found, released = observed.command_result(name), RELEASED["commands"][name]
    assert set(released["keys"]) <= set(found["keys"])
    assert set(released["files"]) <= set(found["files"])
    for file, columns in released["columns"].items():
        assert found["columns"][file][: len(columns)] == columns
    assert (found["counts"], found["parts"]) == (released["counts"], released["parts"])
    assert found["scores"] == pytest.approx(released["scores"], rel=1e-5)


def test_a_study_of_forecasts_keeps_its_runs():
    assert observed.forecast_study_identity() == RELEASED["forecast_study_identity"]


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


def test_pickled_estimators_open_in_a_new_process():
    program = f"""
import pickle
models = pickle.load(open({str(STORED / "estimators.pickle")!r}, "rb"))
import numpy, pandas
from sortweave import estimators
series = pandas.read_csv("long.csv", parse_dates=["time"]).pivot(index="time", columns="station")
series = series.value.asfreq("h")
stored = estimators.load({str(STORED / "imputer.safetensors")!r})
assert numpy.array_equal(models["imputer"].transform(series), stored.transform(series))
series = pandas.read_csv("wide.csv", index_col=0)
series.index = pandas.to_datetime(series.index, utc=True)
forecast = models["forecaster"].predict(series[:120], series[120:])
expected = pandas.read_csv({str(STORED / "forecaster.csv")!r})
assert numpy.allclose(forecast, expected[["a", "b", "c"]])
assert len(models["windows"].predict(numpy.zeros((3, 2, 4, 2)))) == 3
assert all(model.get_params() for model in models.values())
"""
    run = run_python("-c", program)
    assert run.returncode == 0, run.stderr


def test_a_released_result_is_replaced_whole():
    Path("out").mkdir()
    shutil.copy(STORED / "forecaster_result.json", "out/result.json")
    shutil.copy(STORED / "forecaster.csv", "out/forecast.csv")
    Path("out/importance.csv").write_text("mine")
    command(f"{observed.COMMANDS['imputer']} --out out --overwrite")
    assert not Path("out/forecast.csv").exists()
    assert Path("out/importance.csv").read_text() == "mine"
