"""Codes for a missing reading are missing, and what only looks like one is a reading."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.base import clone

from sortweave import data, estimators
from sortweave.evaluation import evaluate
from tests.helpers import command
from tests.series.samples import forecaster, imputer, waves
from tests.series.test_commands import QUICK
from tests.series.test_files import printed

pytestmark = [
    pytest.mark.usefixtures("no_drawing"),
    pytest.mark.filterwarnings("ignore::UserWarning"),
]

TEMPERATURES = (waves(160) / 2 - 10).round(2)
RANDOM = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def with_runs(code, table=TEMPERATURES):
    table = table.copy()
    table.iloc[21:30, 0] = table.iloc[-3:, 1] = code
    return table


def read(table, **options):
    table.to_csv("t.csv")
    return data.read_series("t.csv", **options).to_numpy()


CODES = [-9999, -999.99, -7999, -32768, 9.97e36, 99.0, 999.9, 6999, -127, -88.8, 6553.5, 1234.5]


@pytest.mark.parametrize("code", CODES)
def test_a_code_is_missing_before_resampling(code):
    expected = with_runs(np.nan)
    with pytest.warns(UserWarning, match=r"\(12 cells\) for missing in 'a' and 'b'.*='none'"):
        assert np.array_equal(read(with_runs(code)), expected, equal_nan=True)
    means = read(with_runs(code), resample="2h")
    assert np.allclose(means, expected.resample("2h").mean(), equal_nan=True)
    assert np.allclose(read(with_runs(code), missing="none"), with_runs(code))


def test_codes_are_found_beside_others_and_where_little_else_is():
    table = with_runs(-9999).assign(
        dead=-9999, pump=np.arange(160) // 9 % 2.0, flow=RANDOM.lognormal(7, 1, 160).round(-1)
    )
    table.iloc[40:44, 0], table.iloc[50:54, 0], table.iloc[60, 0] = -7999, 99, 400
    table.iloc[7, 2], table.iloc[5:9, 5], table.iloc[5:9, 6] = -9999, 999, -99
    expected = table.mask(table.isin([-9999, -7999, 99, 999, -99]))
    assert np.array_equal(read(table), expected, equal_nan=True)


READINGS = {
    "a shop that closes": np.where(np.arange(160) % 40 < 9, 0, RANDOM.normal(900, 9, 160)),
    "a machine that idles": np.where(np.arange(160) % 40 < 9, 5, RANDOM.normal(900, 9, 160)),
    "fog": np.where(np.arange(160) % 40 < 9, 100, RANDOM.normal(50, 1, 160)),
    "rain": np.r_[np.zeros(150), 0.2, 0.2, 0.4, 12.2, 12.2, 12.2, 0.2, 0.2, 0, 0],
    "a switch": np.arange(160) // 9 % 2 * 1500,
    "signs": RANDOM.choice([-1, 0, 1], 160),
    "a flood past the scale": np.r_[RANDOM.normal(40, 1, 140), 90, 300, 650, 900, [999] * 16],
    "turbidity": np.r_[RANDOM.lognormal(0, 0.5, 152), 40, 70, 150, 300, 500, [2112] * 3],
    "visibility": RANDOM.uniform(200, 15_000, 160).clip(max=9999).round(),
    "a weak radio": RANDOM.normal(-90, 6, 160).clip(-99).round(),
    "frost": RANDOM.normal(1, 1, 160).clip(-1).round(1),
}


@pytest.mark.parametrize("kind", READINGS)
def test_what_rests_or_saturates_stays_a_reading(kind):
    table = TEMPERATURES.assign(other=READINGS[kind])
    assert np.allclose(read(table), table)


def test_each_sensor_of_a_long_table_is_judged_alone():
    table = with_runs(99).assign(d=TEMPERATURES.d.round() + 84)
    assert (table.d == 99).any()
    table.reset_index().melt("time", var_name="site").to_csv("t.csv", index=False)
    expected = with_runs(np.nan).assign(d=table.d)
    assert np.array_equal(data.read_series("t.csv"), expected, equal_nan=True)


def test_an_estimator_finds_codes_and_remembers_them():
    coded, gaps = with_runs(99), with_runs(np.nan)
    assert_frame_equal(imputer().fit_transform(coded), imputer().fit_transform(gaps))
    assert imputer(missing="none").fit_transform(coded).equals(coded)
    estimators.save(forecaster(window=6).fit(coded), "model.safetensors")
    model = estimators.load("model.safetensors")
    assert_frame_equal(model.predict(coded[-6:]), model.predict(gaps[-6:]))
    detector = estimators.ReceptiveGraphDetector(max_epochs=1)
    assert detector.fit_transform(coded).isna().to_numpy()[gaps.isna()].all()


def test_the_commands_empty_and_fill_codes():
    coded, gaps = with_runs(99), with_runs(np.nan).isna().to_numpy()
    coded.to_csv("t.csv")
    said = command("check t.csv --set max_epochs=1 --out c").stderr
    assert "give --missing=none" in said
    assert pd.read_csv("c/cleaned.csv", index_col=0).isna().to_numpy()[gaps].all()
    command(f"impute t.csv {QUICK} --out m")
    assert pd.read_csv("m/filled.csv", index_col=0).to_numpy().max() < 25
    coded[-4:].to_csv("new.csv")
    assert printed("predict m new.csv").b.max() < 25
    command(f"impute t.csv {QUICK} --missing none --out kept")
    assert (pd.read_csv("kept/filled.csv", index_col=0).to_numpy()[gaps] == 99).all()


def rows_with_codes():
    X = pd.DataFrame(np.random.default_rng(0).normal(15, 3, (200, 3)).round(2), columns=list("abc"))
    y = (X.a + 4).rename("y")
    gaps = X.mask(np.random.default_rng(1).random(X.shape) < 0.05)
    return gaps.fillna(99), y.mask(y.index % 25 == 0, -9999), gaps, y.index % 25 > 0


def test_a_regressor_leaves_out_coded_targets_and_takes_codes_for_gaps():
    X, y, gaps, known = rows_with_codes()
    model = estimators.ReceptiveGraphRegressor(max_epochs=2, encoding="standard", random_state=0)
    expected = clone(model).fit(gaps[known], y[known]).predict(gaps)
    estimators.save(model.fit(X, y), "model.safetensors")
    model = estimators.load("model.safetensors")
    assert np.allclose(model.predict(X), expected)
    assert np.allclose(model.predict(X[:20].replace(99, -32768)), expected[:20])
    assert model.set_params(missing="none").fit(X, y).predict(X).min() < 0
    found = evaluate(model.set_params(missing="auto"), X, y)
    assert found.estimator.predict(X).min() > 0
    assert "-9999 (8 cells)" in " ".join(found.notes)


def test_fit_takes_codes_for_missing_in_its_target_too():
    X, y, gaps, _ = rows_with_codes()
    X.assign(y=y).to_csv("t.csv", index=False)
    said = command("fit t.csv --target y --set max_epochs=2 --set encoding=standard --out m").stderr
    assert "Took -9999 (8 cells) for missing in 'y'" in said
    gaps.to_csv("gaps.csv", index=False)
    found = printed("predict m t.csv")
    assert_frame_equal(found, printed("predict m gaps.csv"))
    assert found.prediction.between(5, 35).all()
    X.assign(y=np.nan, Remarks="checked").to_csv("t.csv", index=False)
    assert "with a target in t.csv; found 0" in command("fit t.csv --target y --out n", 2).stderr
