"""`sortweave forecast`, `impute` and `predict`, as a user meets them."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from sortweave import data, estimators
from sortweave._impute._hiding import readings_to_hide
from sortweave.checkpoints import read_tensors
from sortweave.evaluation import evaluate
from sortweave.training import Trainer
from tests.fitting.test_commands import command
from tests.fitting.test_folder import contents, failing
from tests.series.samples import forecaster, imputer, waves, with_gaps

pytestmark = pytest.mark.usefixtures("no_drawing")

GAPS = with_gaps(waves(120))
QUICK = "--set members=1 --set max_epochs=2 --set maps=8 --set blocks=1"
FORECAST, IMPUTE = f"forecast table.csv --horizon 3 {QUICK}", f"impute table.csv {QUICK}"


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    GAPS.to_csv("table.csv")


def text_of(file):
    return pd.read_csv(file, dtype=str, keep_default_na=False)


def result(folder):
    return json.loads(Path(folder, "result.json").read_text())


def test_a_forecast_uses_all_rows_and_predict_repeats_it():
    run = command(f"{FORECAST} --out model")
    written = pd.read_csv("model/forecast.csv", index_col=0, parse_dates=True)
    assert list(written) == [f"{name}{q}" for q in ("", "_q0.1", "_q0.9") for name in "abcd"]
    expected = forecaster().fit(GAPS).predict(GAPS)
    assert list(written.index) == list(expected.index)
    assert np.allclose(written[list("abcd")], expected)
    assert command("predict model table.csv").stdout == Path("model/forecast.csv").read_text()
    scores = result("model")["scores"]
    last = GAPS.ffill().to_numpy()[95:117, None] - np.stack(
        [GAPS[t : t + 3] for t in range(96, 118)]
    )
    assert scores["last value"]["mae"] == pytest.approx(np.nanmean(abs(last)))
    assert {"season earlier", "ridge regression", "boosted trees"} < scores.keys()
    assert "80% band held" in run.stdout
    assert "Epoch" in run.stderr


def test_the_backtest_s_forecasts_are_written_and_give_its_scores():
    command(f"{FORECAST} --out model")
    written = pd.read_csv("model/backtest.csv", parse_dates=["origin", "time"])
    assert list(written)[:6] == ["origin", "time", "step", "sensor", "truth", "graph network"]
    assert (written.time - written.origin == pd.to_timedelta(written.step, "h")).all()
    assert list(written.truth) == [
        GAPS.at[*cell] for cell in zip(written.time, written.sensor, strict=True)
    ]
    for model, scores in result("model")["scores"].items():
        assert (written[model] - written.truth).abs().mean() == pytest.approx(
            scores["mae"], abs=5e-4
        )
    held = written.truth.between(written["graph network_q0.1"], written["graph network_q0.9"])
    assert held.mean() == pytest.approx(result("model")["band"]["coverage"])


@pytest.mark.slow
@pytest.mark.parametrize(("line", "model"), [(FORECAST, forecaster()), (IMPUTE, imputer())])
def test_python_gives_the_command_s_verdict(line, model):
    printed = command(f"{line} --out model").stdout
    evaluation = evaluate(model, data.read_series("table.csv"))
    assert printed.startswith(str(evaluation))
    assert evaluation.to_dict()["scores"] == result("model")["scores"]


def test_the_tested_rows_change_nothing_that_the_backtest_learned():
    changed = GAPS.copy()
    changed.iloc[96:] = -9 * GAPS.to_numpy()[96:, ::-1]
    stored = []
    for table in (GAPS, changed):
        estimators.save(evaluate(forecaster(neighbors=2), table).estimator, "tested")
        stored.append(read_tensors(Path("tested"), "series estimator", ""))
    (tensors, content), (other_tensors, other_content) = stored
    assert content == other_content
    assert {"scale.center", "graph.edge_index", "blend", "offsets"} < tensors.keys()
    for name, tensor in tensors.items():
        assert np.array_equal(tensor, other_tensors[name], equal_nan=True), name


def test_the_verdict_says_when_a_baseline_wins():
    waves(24).iloc[np.arange(120) % 24].set_axis(GAPS.index).to_csv("table.csv")
    run = command(f"{FORECAST} --set blend=false --out model")
    assert "A baseline wins: the season" in run.stdout


def test_a_long_table_gives_the_wide_one_s_forecast():
    command(f"{FORECAST} --out wide")
    GAPS.reset_index().melt("time", var_name="station").dropna().to_csv("table.csv", index=False)
    command(f"{FORECAST} --out long")
    long, wide = text_of("long/forecast.csv"), text_of("wide/forecast.csv")
    assert list(long) == ["time", "station", "value", "value_q0.1", "value_q0.9"]
    assert list(long.value) == list(wide[list("abcd")].to_numpy().ravel())


def test_channels_and_covariates():
    table = waves(123).set_axis(["x_flow", "x_speed", "Flow y", "y_speed"], axis=1)
    table.iloc[120:] = np.nan
    table.assign(holiday=np.arange(123) % 2).to_csv("table.csv")
    flags = "--channels flow,speed --known holiday --past speed --missing 0 --quantiles .25"
    assert "2 sensors, 120 rows" in command(f"{FORECAST} {flags} --out model").stderr
    assert list(text_of("model/forecast.csv")) == [
        "time",
        "x_flow",
        "Flow y",
        "x_flow_q0.25",
        "Flow y_q0.25",
    ]
    assert command("predict model table.csv").stdout == Path("model/forecast.csv").read_text()
    table[:121].assign(holiday=0).to_csv("table.csv")
    assert "found 1 row after the last reading" in command(f"{FORECAST} {flags} --out b", 2).stderr


def test_a_filled_table_keeps_every_other_cell_as_it_was_written():
    table = GAPS.map("{:.3f}".format).replace("nan", "-999").assign(note="007")[::-1]
    table.index = table.index.strftime("%d/%m/%Y %H:%M")
    table.to_csv("table.csv")
    command(f"{IMPUTE} --missing=-999 --ignore note --out model")
    before, after = text_of("table.csv"), text_of("model/filled.csv")
    assert_frame_equal(after.mask(before == "-999", "-999"), before)
    assert np.abs(after[list("abcd")].astype(float).to_numpy() - waves(120)[::-1]).max().max() < 6
    cells = pd.read_csv("model/filled_cells.csv", parse_dates=["time"]).set_index(
        ["time", "sensor"]
    )
    assert set(cells.index) == set(GAPS.isna().stack().loc[lambda gap: gap].index)
    assert list(result("model")["scores"])[1:] == [
        "linear interpolation",
        "neighbours' mean",
        "regression on other sensors",
    ]
    assert command("predict model table.csv").stdout == Path("model/filled.csv").read_text()


def test_hidden_readings_are_not_trained_on():
    hidden = readings_to_hide(GAPS.to_numpy(), 0)
    assert hidden.sum() > 20
    command(f"{IMPUTE} --out model")
    found = estimators.load("model/model.safetensors").transform(GAPS)
    assert_frame_equal(found, imputer().fit(GAPS.mask(hidden)).transform(GAPS), check_exact=True)


@pytest.mark.parametrize(("flag", "times"), [("", 115), ("--add-rows", 120)])
@pytest.mark.parametrize("long", [False, True])
def test_absent_rows(long, flag, times):
    table = waves(120).assign(a=GAPS.a).drop(GAPS.index[50:55]).reset_index()
    (table.melt("time", var_name="id").dropna() if long else table).to_csv("table.csv", index=False)
    command(f"{IMPUTE} {flag} --out model")
    filled = pd.read_csv("model/filled.csv", parse_dates=["time"])
    filled = (
        filled.pivot(index="time", columns="id", values="value")
        if long
        else filled.set_index("time")
    )
    assert filled.shape == (times, 4)
    assert filled.notna().all().all()
    assert np.array_equal(filled.b[table.time], table.b)


def test_a_table_without_names_or_times_stays_so():
    table = waves(120)
    table.iloc[30] = np.nan
    table.to_csv("table.csv", index=False, header=False, sep=";", decimal=",")
    command(f"{IMPUTE} --out model")
    filled = pd.read_csv("model/filled.csv", header=None).to_numpy()
    assert np.array_equal(np.delete(filled, 30, 0), table.dropna())
    assert not np.isnan(filled).any()


def test_predict_asks_where_a_table_without_times_starts():
    GAPS.to_csv("table.csv", index=False)
    GAPS[7:].assign(other=1).to_csv("later.csv", index=False)
    command(f"{FORECAST} --out model")
    assert "--start" in command("predict model later.csv").stderr
    run = command("predict model later.csv --start 7")
    assert list(pd.read_csv(io.StringIO(run.stdout)).row) == [120, 121, 122]
    assert "--start" not in run.stderr
    assert "Passed over 'other'" in run.stderr
    GAPS.drop(columns="c").to_csv("later.csv", index=False)
    assert "Found nothing for 'c'" in command("predict model later.csv").stderr


def test_predict_takes_a_model_from_python():
    estimators.save(model := imputer().fit(GAPS), "model")
    filled = pd.read_csv(io.StringIO(command("predict model table.csv").stdout), index_col=0)
    assert np.allclose(filled, model.transform(GAPS))


@pytest.mark.slow
@pytest.mark.parametrize(("line", "epochs"), [(FORECAST, 1), (FORECAST, 3), (IMPUTE, 1)])
def test_it_resumes_to_the_same_files(monkeypatch, line, epochs):
    monkeypatch.setattr("sortweave._estimator._base._MOST_OVERHEAD", float("inf"))
    total = command(f"{line} --out whole").stderr.count("Epoch")
    with monkeypatch.context() as patch:
        failing(patch, Trainer, "_run_epoch", KeyboardInterrupt, epochs)
        command(f"{line} --out model", 130)
    assert command(f"{line} --out model").stderr.count("Epoch") == total - epochs
    for name in contents("whole").keys() - {"model.safetensors"}:
        assert contents("model")[name] == contents("whole")[name]


def test_one_result_replaces_another_whole():
    command(f"{FORECAST} --out model")
    assert "--overwrite" in command(f"{IMPUTE} --out model", 2).stderr
    command(f"{IMPUTE} --out model --overwrite")
    assert "forecast.csv" not in contents("model")


@pytest.mark.parametrize(
    ("table", "flags", "message"),
    [
        (GAPS[:18], "", "needs at least 19 rows"),
        (pd.concat([GAPS, GAPS[9:10] + 1]), "", "09:00:00 is repeated"),
        (pd.concat([GAPS, GAPS + 1]), "", "--sensor"),
        (GAPS.assign(e="x"), "", "--ignore"),
        (GAPS, "--time when", "'when'"),
        (GAPS, "--timezone Paris", "Europe/Paris"),
        (GAPS, "--quantiles 10,90", "between 0 and 1"),
        (GAPS, "--season 1", "at least 2 rows"),
        (GAPS, "--set width=3", "'width'"),
        (GAPS * np.nan, "", "only missing"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing(table, flags, message):
    table.to_csv("table.csv")
    assert message in command(f"{FORECAST} {flags} --out model", 2).stderr
    assert not Path("model").exists() or not contents("model")
