"""`sortweave fit` and `predict` on recordings over time."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sortweave import estimators
from sortweave._supervised import _output
from sortweave._supervised._features import baseline_input
from sortweave._tables import _cutting
from tests.fitting.test_commands import QUICK, command, predictions, problem
from tests.helpers import FIXTURES

LENGTHS = 10 + np.arange(24) % 5
TRIAL = np.arange(24).repeat(LENGTHS)
NAMES = ["wrist_x", "wrist_y", "elbow_x", "elbow_y"]
VALUES = np.random.default_rng(0).normal(size=(len(TRIAL), 4)).round(3)
RECORDING = pd.DataFrame(VALUES, columns=NAMES).assign(
    trial=TRIAL % 6,
    subject=[f"s{n}" for n in TRIAL // 6],
    label=np.array(["up", "down"])[TRIAL % 2],
)
STEPS = RECORDING.groupby(TRIAL).cumcount()
TRIALS = {"trial": "trial", "group": "subject", "channels": "x,y"}


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    RECORDING.to_csv("table.csv", index=False)


def test_trials_of_unequal_length_with_channels():
    found = problem(**TRIALS)
    assert found.samples.x.shape == (24, 2, 14, 2)
    assert (found.columns.node_names, list(found.samples.y[:2])) == (
        ["wrist", "elbow"],
        ["up", "down"],
    )
    assert_array_equal(found.samples.x[1, 1, :11], VALUES[10:21, [1, 3]])
    assert np.isnan(found.samples.x[1, :, 11:]).all()


@pytest.mark.parametrize(
    "table",
    [
        RECORDING.assign(step=STEPS),
        RECORDING.assign(frame=np.arange(len(TRIAL))).sample(frac=1, random_state=0),
        RECORDING.assign(time=np.arange(len(TRIAL)) / 50)[::-1],
        RECORDING.assign(t=STEPS).sort_values("t", kind="stable"),
        RECORDING.assign(label=RECORDING.label.where(STEPS == 0)),
        RECORDING.rename(columns={"wrist_y": "Y Wrist", "elbow_x": "elbow.X"}),
    ],
)
def test_the_same_trials_as_people_save_them(table):
    expected, found = problem(**TRIALS).samples, problem(table, **TRIALS).samples
    assert_array_equal(found.x, expected.x)
    assert_array_equal(found.y, expected.y)


def test_a_number_that_comes_back_is_another_trial():
    found = problem(RECORDING.drop(columns="subject"), trial="trial")
    assert len(found.samples) == 24
    assert any("come back" in note for note in found.notes)


def numbered(rows=600, run=100):
    """Each reading is its own row's number."""
    steps = np.arange(rows)
    return pd.DataFrame({"a": steps + 0.5, "b": -steps, "label": steps // run % 2})[
        ["b", "a", "label"]
    ]


@pytest.mark.parametrize("run", [25, 300])
@pytest.mark.parametrize("split", ["random", "time"])
@pytest.mark.parametrize("folds", [None, 3])
def test_no_row_is_in_both_a_training_and_a_test_window(run, split, folds):
    table = numbered(run=run if split == "random" else 25)
    found = problem(table, window=12, stride=2, split=split, folds=folds)
    for train, test in read_splits(found):
        assert not set(train.x[..., 1].ravel()) & set(test.x[..., 1].ravel())
        assert len(train) > 40
        assert split == "random" or train.x.max() < test.x[..., 1].min()
    assert bool(found.cautions) == (run == 300 and split == "random")


def read_splits(found):
    return [(found.samples[fold.train], found.samples[fold.test]) for fold in found.folds]


def test_a_window_has_one_label_or_its_last_rows_amount_and_spans_no_pause():
    found = problem(numbered(), window=40)
    assert found.samples.x[:5, 0, 0, 1].tolist() == [0.5, 40.5, 120.5, 160.5, 200.5]
    assert "Left out 3 of 15 windows whose label changes or is missing." in found.notes
    clock = np.arange(600) + 100 * (np.arange(600) >= 50)
    found = problem(numbered().assign(time=clock), ["a"], window=40)
    assert found.samples.y[:3, 0].tolist() == [39.5, 89.5, 129.5]


def test_predict_cuts_as_fit_did_and_names_the_rows(monkeypatch):
    options = "--trial trial --group subject --channels x,y --window 8 --stride 3 --folds 2"
    printed = command(f"fit table.csv --target label {options} {QUICK}").stdout
    assert re.search(r"by fold.*\n1 .*\n2 .*by subject.*\ns0 .*\ns3 ", printed, re.S)
    model = estimators.load("model/model.safetensors")
    assert model.graph_.names == ("wrist", "elbow")
    monkeypatch.setattr(_output, "_PART_CELLS", 300)
    found = predictions("model table.csv --probabilities")
    assert list(found)[:5] == ["subject", "trial", "first_row", "last_row", "prediction"]
    assert list(found.first_row[:4]) == ["2", "12", "15", "23"]
    spans = found[["first_row", "last_row"]].astype(int).to_numpy() - 2  # the header is row 1
    windows = np.stack([VALUES[first : last + 1] for first, last in spans]).reshape(-1, 8, 2, 2)
    expected = model.predict_proba(windows.transpose(0, 3, 1, 2))
    assert_allclose(found.iloc[:, 5:].astype(float), expected, atol=1e-6)
    assert len(found) == json.loads(Path("model/result.json").read_text())["test_rows"]

    RECORDING[NAMES][:20].to_csv("bare.csv", index=False)
    assert list(predictions("model bare.csv").last_row) == ["9", "12", "15", "18", "21"]
    RECORDING[NAMES][:5].to_csv("short.csv", index=False)
    assert "longer than the recording" in command("predict model short.csv", 2).stderr


def test_amounts_for_trials_from_a_file_with_a_row_for_each():
    RECORDING[NAMES].assign(trial=TRIAL).to_csv("table.csv", index=False)
    pd.DataFrame({"trial": range(24), "force": np.sqrt(range(24))})[::-1].to_csv(
        "y.csv", index=False
    )
    run = command(f"fit table.csv --labels y.csv --trial trial {QUICK}")
    assert (
        "Regression of 'force', from 4 nodes over up to 14 rows: 19 training trials" in run.stderr
    )
    assert list(predictions("model table.csv").trial) == list(map(str, range(24)))
    RECORDING[NAMES].to_csv("bare.csv", index=False)
    assert "The model takes trials" in command("predict model bare.csv", 2).stderr


def test_features_pass_over_padding():
    x = np.array([1.0, -1, 3, 1, np.nan, np.nan]).reshape(1, 1, 6, 1)
    sizes = np.log([2**0.5, 1, 8 / 3])
    assert_allclose(baseline_input(x)[0], [1, -1, 3, 1, -1, 3, 1, *sizes, 4 / 3, 2])


@pytest.mark.parametrize(
    ("table", "arguments", "message"),
    [
        (
            RECORDING,
            "--window 999 --split random",
            "longer than the recording.*286 rows.*shorter",
        ),
        (
            RECORDING,
            "--window 15 --trial trial --group subject",
            "longest of 24 recordings.*14 rows",
        ),
        (
            RECORDING.assign(label=RECORDING.label.mask(RECORDING.index == 14, "up")),
            "--trial trial --group subject",
            "'trial' 1 changes from 'down' to 'up' in row 16.*--window",
        ),
        (
            RECORDING,
            "--group subject --folds 5",
            "at least 5 groups; found 4 in 'subject'.*--folds 4",
        ),
        (
            RECORDING.drop(columns="elbow_y"),
            "--trial trial --group subject --channels x,y",
            "no 'y' for 'elbow'. Add such columns",
        ),
        (RECORDING, "--trial trial --group subject --channels x", "found 'wrist_y'"),
        (RECORDING, "--stride 3", "needs --window"),
        (RECORDING, "--folds 1", "--folds must be at least 2"),
        (RECORDING, "--folds 2 --test table.csv", "found both"),
        (RECORDING, "--window 30 --split random", "only 9 windows whose label changes"),
        (RECORDING.assign(trial=range(286)), "--trial trial --group subject", "several rows"),
        (RECORDING, "--trial trial --group subject --set network=deep", "one network"),
    ],
)
def test_a_mistake_gets_its_cause_and_its_remedy(table, arguments, message):
    table.to_csv("table.csv", index=False)
    (line,) = command(f"fit table.csv --target label {arguments} {QUICK}", 2).stderr.splitlines()
    assert re.search(message, line), line
    assert not Path("model").exists()


def test_too_many_windows_are_refused(monkeypatch):
    monkeypatch.setattr(_cutting, "MOST_VALUES", 1000)
    with pytest.raises(ValueError, match=r"up to 1,000 readings.*longer --stride"):
        problem(numbered(), window=20, stride=1)


@pytest.mark.parametrize("name", ["windows", "bins"])
def test_a_format_version_2_model_still_predicts(name):
    stored = FIXTURES / "v2"
    found = predictions(f"{stored / name}.safetensors {stored / 'table.csv'} --probabilities")
    expected = pd.read_csv(stored / f"{name}.csv", dtype=str)
    assert found.iloc[:, :-2].equals(expected.iloc[:, :-2])
    assert_allclose(found.iloc[:, -2:].astype(float), expected.iloc[:, -2:].astype(float), 1e-5)
