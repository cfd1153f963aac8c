"""Finding faults: the detector, its evaluation and `sortweave check`."""

import io
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from sklearn.base import clone
from sklearn.metrics import average_precision_score
from sklearn.pipeline import make_pipeline

from sortweave import estimators
from sortweave._check._planting import FAULT_KINDS, with_planted_faults
from sortweave.evaluation import evaluate
from tests.fitting.test_commands import command
from tests.pages import Page
from tests.series.samples import imputer


def network(rows=1_200, sensors=6, seed=0):
    """Shared weather and a daily cycle, which each sensor reads in its own scale."""
    random = np.random.default_rng(seed)
    shared = lfilter([0.4], [1, -0.9], random.normal(size=rows)) + np.sin(
        np.arange(rows) / 24 * 2 * np.pi
    )
    values = (
        20 + (3 + np.arange(sensors) / 5) * shared[:, None] + random.normal(0, 0.2, (rows, sensors))
    )
    times = pd.date_range("2024-01-01", periods=rows, freq="h", name="time")
    return pd.DataFrame(values.round(3), times, list("abcdefgh"[:sensors]))


def detector(**options):
    return estimators.ReceptiveGraphDetector(**{"max_epochs": 3, "random_state": 0} | options)


def broken():
    series = network()
    series.iloc[100, 0] += 9
    series.iloc[200:240, 1] = series.iloc[200, 1]
    series.iloc[350:420, 2] += 3
    series.iloc[500:580, 3] *= 1.5
    series.iloc[700:800, 4] += np.linspace(0, 5, 100)
    series.iloc[900:980, 5] += np.random.default_rng(1).normal(0, 2, 80)
    return series


@pytest.fixture(scope="module")
def model():
    return detector().fit(broken())


def test_each_kind_is_one_fault_with_its_place_and_size(model):
    faults, times = model.faults(broken()).sort_values("sensor"), network().index
    assert list(zip(faults.sensor, faults.kind, strict=True)) == list(
        zip("abcdef", FAULT_KINDS, strict=True)
    )
    assert np.allclose(times.get_indexer(faults.start), [100, 200, 350, 500, 710, 900], atol=9)
    assert np.allclose(times.get_indexer(faults.end), [100, 239, 419, 579, 799, 979], atol=2)
    assert np.allclose(faults["size"].iloc[[0, 2, 3, 4, 5]], [9, 3, 10, 5, 2], rtol=0.2)


def test_transform_empties_what_fails_and_nothing_else(model):
    series = broken()[::-1].iloc[:, ::-1]
    series.iloc[5, 2] = np.nan
    kept = series.copy()
    cleaned, scores = model.transform(series), model.fault_scores(series)
    assert series.equals(kept)
    assert cleaned.equals(series.where(cleaned.notna()))
    flags, faults = model.flags(series), model.faults(series)
    assert cleaned.isna().equals(flags >= 4)
    assert cleaned.isna().sum().sum() == 1 + faults.readings[faults.flag == 4].sum()
    assert dict(zip(faults.sensor, faults.flag, strict=True)) == dict(
        zip("abcdef", [4, 4, 4, 4, 3, 3], strict=True)
    )
    assert (scores >= 10).equals(flags == 4)
    assert scores.isna().equals(series.isna())
    assert scores.c["2024-01-16"].min() > 3 > scores.d["2024-01-16"].max()


def test_a_sound_network_and_a_storm_that_all_share_are_no_faults():
    series = network(seed=1)
    series.iloc[600:630] += np.hanning(30)[:, None] * 12 * (3 + np.arange(6) / 5)
    assert (detector().fit(series).flags(series) != 1).to_numpy().mean() < 0.002


@pytest.mark.parametrize("sensors", [3, 6])
def test_a_fault_of_weeks_is_not_learned_and_no_neighbour_is_blamed(sensors):
    series = network(sensors=sensors)
    series.iloc[300:600, 1] += 4
    flags = detector().fit(series).flags(series)
    assert (flags.b[300:600] == 4).mean() > 0.97
    assert (flags.drop(columns="b") != 1).to_numpy().mean() < 0.005


def test_fewer_false_alarms_need_no_new_fit(model):
    series = network(seed=2) + np.random.default_rng(0).laplace(0, 0.1, (1_200, 6))
    strict, loose = (
        pickle.loads(pickle.dumps(model)).set_params(false_alarms=s) for s in (1e-4, 0.1)
    )
    assert len(strict.faults(series)) < len(loose.faults(series))


@pytest.mark.slow
def test_it_clones_saves_takes_arrays_and_leads_a_pipeline(model, tmp_path):
    estimators.save(model, tmp_path / "model")
    expected = model.fault_scores(broken())
    assert estimators.load(tmp_path / "model").fault_scores(broken()).equals(expected)
    assert clone(model).fit(broken()).fault_scores(broken()).equals(expected)
    channels = np.stack([broken(), network(seed=1)], 1)
    assert set(detector().fit(channels).faults(channels).nlargest(6, "score").channel) == {"0"}
    filled = make_pipeline(detector(), imputer()).fit_transform(broken())
    assert abs(filled - network()).a.max() < 3


@pytest.mark.parametrize(
    ("series", "note"),
    [
        (network(sensors=1), "No other sensor explains 'a'"),
        (network(sensors=2), "either may be the faulty one"),
        (pd.DataFrame(np.random.default_rng(0).normal(20, 1, (600, 4))), "own past only"),
        (network().assign(f=1.0), "'f' are absent or never vary"),
    ],
)
def test_what_could_not_be_checked_is_said(series, note):
    series = series.copy()
    series.iloc[50, 0] += 40
    with pytest.warns(UserWarning, match=note):
        model = detector().fit(series)
    assert model.faults(series).iloc[0][["start", "kind"]].tolist() == [series.index[50], "spike"]


@pytest.mark.parametrize(
    ("series", "options", "message"),
    [
        (network(20), {}, "at least 30 rows"),
        (network() * 0, {}, "empty or constant"),
        (network(), {"false_alarms": 0}, "false_alarms"),
    ],
)
def test_a_check_is_refused_with_its_cause(series, options, message):
    for call in (detector(**options).fit, lambda x: evaluate(detector(**options), x)):
        with pytest.raises(ValueError, match=message):
            call(series)


def test_planted_faults_have_their_share_their_places_and_their_sizes():
    sound = network(4_000).to_numpy()
    planted, faults = with_planted_faults(sound, 0.15, np.random.default_rng(0))
    touched = np.zeros(sound.shape, bool)
    for column, start, stop, kind, size in faults:
        touched[start:stop, column] = True
        if kind in ("spike", "offset", "gain"):
            moved = np.abs(planted - sound)[start:stop, column].mean()
            assert moved == pytest.approx(size * sound[:, column].std())
    assert {fault.kind for fault in faults} == set(FAULT_KINDS)
    assert touched.mean() == pytest.approx(0.15, abs=0.01)
    assert np.array_equal(planted[~touched], sound[~touched])


def test_the_verdict_is_on_planted_faults_beside_the_baselines():
    found = evaluate(detector(), network(), baselines={"chance": lambda series: series * 0})
    scores, rows = found.scores.average_precision, found.predictions
    notebook = found._repr_html_()  # its frame runs no script, so it is spared their megabytes
    assert ("Where and when" in notebook, "&lt;script" in notebook) == (True, False)
    assert list(scores.index[1:5]) == [
        "Hampel filter",
        "neighbours' median",
        "regression on neighbours",
        "PCA",
    ]
    for name in scores.index:
        assert scores[name] == pytest.approx(average_precision_score(rows.truth, rows[name]))
    assert scores.iloc[0] > 0.9 > 0.1 > scores["chance"]
    assert "that were planted" in str(found)
    assert found.to_dict()["smallest_found"]["offset"] == 0.5


def test_own_marks_are_scored_and_never_learned():
    marks = (broken() != network()).astype(int)
    right, wrong = (evaluate(detector(), broken(), test=(broken(), m)) for m in (marks, 1 - marks))
    assert right.scores.average_precision.iloc[0] > 0.95
    assert right.predictions["graph network"].equals(wrong.predictions["graph network"])
    with pytest.raises(ValueError, match="1 for a faulty reading"):
        evaluate(detector(), broken(), test=(broken(), 2 * marks))


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["wide", "long"])
def test_the_command_writes_the_faults_and_keeps_every_other_cell(
    layout, tmp_path, monkeypatch, request
):
    monkeypatch.chdir(tmp_path)
    table = broken().rename(columns={"c": "<b>c"}).reset_index()
    if layout == "long":
        request.getfixturevalue("no_drawing")
        table = table.melt("time", var_name="site")
    table.assign(remark="001").to_csv(
        "t.csv", sep=";", decimal=",", float_format="%.4f", index=False
    )
    before = Path("t.csv").read_bytes()
    said = command("check t.csv --ignore remark --set max_epochs=3 --out m").stdout
    assert said.startswith("6 faults.")
    assert "It lay 3 above its estimate" in said
    assert Path("t.csv").read_bytes() == before
    given, cleaned = (
        pd.read_csv("t.csv", sep=";", dtype=str),
        pd.read_csv("m/cleaned.csv", dtype=str),
    )
    faults = pd.read_csv("m/faults.csv")
    assert cleaned.equals(given.where(cleaned.notna()))
    flags, failed = pd.read_csv("m/flags.csv", dtype=str), faults.readings[faults.flag == 4].sum()
    assert (flags == "4").equals(cleaned.isna())
    assert flags[["time", "remark"]].equals(given[["time", "remark"]])
    assert (
        cleaned.isna().sum().sum()
        == failed
        == json.loads(Path("m/result.json").read_text())["faulty_readings"]
    )
    assert pd.read_csv(io.StringIO(command("predict m t.csv").stdout)).equals(faults)
    report = Path("m/report.html").read_text()
    assert not {"b", "img"} & Page(Path("m/report.html")).tags
    assert report.index("6 faults.") < report.index("The gravest") < report.index("planted")
    command("impute m/cleaned.csv --ignore remark --set max_epochs=1 --set maps=4 --out f")
    assert len(pd.read_csv("f/filled_cells.csv")) == failed
