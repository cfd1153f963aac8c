"""The plain tests give ioos_qc's flags for the same thresholds, and users can set those."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from sortweave import estimators
from sortweave._check._column import Column
from sortweave._check._grades import Cause, Grades
from sortweave._check._plain import flat_line_test, range_test, spike_test
from sortweave._quantities import Level
from sortweave._series import running_median
from tests.check.samples import detector, weather
from tests.helpers import command

OWN = {"a": {"range": (10, 21), "spike": (0.5, 2), "flat_line": (2, 4)}}


@pytest.fixture(scope="module")
def qartod():
    return pytest.importorskip("ioos_qc.qartod")


@pytest.fixture(params=range(3))
def readings(request):
    random = np.random.default_rng(request.param)
    values = random.standard_t(2, 300).repeat(
        random.choice([1, 2, 4, 9], 300, p=[0.7, 0.1, 0.1, 0.1])
    )
    return values.round(1)


def flags_of(readings, scores):
    grades = Grades.of(readings[:, None])
    grades.checked[:] = True
    grades.add(0, np.arange(len(readings)), scores, Cause.NONE)
    return grades.flags(0.005)[:, 0]


def test_range(qartod, readings):
    readings[::17] = np.nan
    expected = qartod.gross_range_test(readings, fail_span=(-4, 5), suspect_span=(-2, 1.5))
    assert set(expected) == {1, 3, 4, 9}
    assert list(flags_of(readings, range_test(readings, (-2, 1.5), (-4, 5)))) == list(expected)


def test_spike(qartod, readings):
    readings[::17] = np.nan
    expected = np.array(qartod.spike_test(readings, 1, 3, method="differential"))
    assert set(expected) == {1, 2, 3, 4, 9}
    found = flags_of(readings, spike_test(readings, 1, 3, Level()))
    assert list(found) == list(np.where(expected == 2, 1, expected))


def test_flat_line(qartod, readings):
    """ioos_qc flags a run from the row that reaches a threshold on. Ours is its last row's flag."""
    seconds = np.arange(len(readings)).astype("datetime64[s]")
    expected = np.array(qartod.flat_line_test(readings, seconds, 3, 8, tolerance=0.01))
    column = Column(0, readings, Level(), None)
    lasts = column.runs[:, 1] - 1
    assert set(expected[lasts]) == {1, 3, 4}
    assert list(flags_of(readings[lasts], flat_line_test(column, 3, 8))) == list(expected[lasts])


@pytest.mark.parametrize("width", [5, 21, 321])
@pytest.mark.parametrize("missing", [0, 0.02, 0.6])
def test_the_running_median_is_that_of_pandas(width, missing):
    random = np.random.default_rng(0)
    x = random.normal(size=(700, 3)).astype(np.float32)
    x[random.random(x.shape) < missing] = np.nan
    expected = pd.DataFrame(x).rolling(width, width // 3, center=True).median().where(x == x)
    found = running_median(torch.from_numpy(x), width)
    assert np.allclose(found, expected, atol=1e-6, equal_nan=True)


def test_a_users_thresholds_hold_as_given_and_are_stored(qartod, tmp_path):
    series = weather()
    series.iloc[100:105, 0], series.iloc[200:203, 0] = 15.0, 16.0
    model = detector(thresholds=OWN, limits={"a": (None, 22)}).fit(series)
    estimators.save(model, tmp_path / "model")
    model = estimators.load(tmp_path / "model")
    assert model.thresholds == OWN
    flags, readings = model.flags(series), series.a.to_numpy()
    spikes = np.array(qartod.spike_test(readings, 0.5, 2, method="differential"))
    ranges = np.array(qartod.gross_range_test(readings, (-99, 22), (10, 21)))
    expected = np.maximum(np.where(spikes == 2, 1, spikes), ranges)
    expected[101:105], expected[201:203] = 4, 3
    assert (flags.a >= expected).all()
    assert (flags.a == expected).mean() > 0.97
    assert set(flags.b) == {1}


@pytest.mark.parametrize(
    ("thresholds", "message"),
    [
        ({"a": (1, 2)}, "must be a dict such as"),
        ({"z": {"spike": (1, 2)}}, "must be a column or a channel"),
        ({"a": {"spikes": (1, 2)}}, "Each test in"),
        ({"a": {"spike": 2}}, "must be two numbers"),
        ({"a": {"spike": (2, 1)}}, "then a larger one"),
        ({"a": {"range": (2, 1)}}, "then the highest"),
    ],
)
def test_bad_thresholds_are_refused(thresholds, message):
    with pytest.raises((TypeError, ValueError), match=message):
        detector(thresholds=thresholds).fit(weather())


def test_the_command_takes_thresholds_and_carries_flag_columns(tmp_path, monkeypatch, no_drawing):
    monkeypatch.chdir(tmp_path)
    series = weather(400, 4)
    series.assign(a_flag=np.where(series.a > 20, 4, 1)).to_csv("t.csv")
    command("check t.csv --threshold b.range=:19 --set max_epochs=1 --out m")
    flags = pd.read_csv("m/flags.csv")
    assert list(flags.b == 3) == list(series.b > 19)
    assert flags[["time", "a_flag"]].equals(pd.read_csv("t.csv")[["time", "a_flag"]])
    given = pd.read_csv("t.csv", index_col=0, parse_dates=True)
    assert (
        estimators.load("m/model.safetensors")
        .flags(given)
        .equals(flags.set_index(given.index).drop(columns="time"))
    )
    assert Path("m/cleaned.csv").read_text() == Path("t.csv").read_text()
