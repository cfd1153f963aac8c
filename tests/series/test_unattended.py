"""What a series may do when nobody is watching."""

import numpy as np
import pandas as pd
import pytest

from sortweave import estimators
from sortweave._time import Clock, find_season
from sortweave.evaluation import evaluate
from tests.series.samples import backtest, forecaster, imputer, waves, with_gaps


def test_a_peak_follows_the_wall_clock_into_summer_time():
    times = pd.date_range("2024-03-10", "2024-03-30 23:00", freq="h", tz="Europe/Paris")
    peak = 10 + 30 * (times.hour == 8)
    series = pd.DataFrame(
        peak[:, None] + np.random.default_rng(0).normal(size=(len(times), 3)), times
    )
    ahead = forecaster(horizon=36).fit(series).predict(series)[0]
    assert [time.hour for time in ahead.index[ahead > 25]] == [8, 8]


def test_a_forecast_skips_the_closed_hours(tmp_path):
    series = waves(24 * 30).between_time("09:00", "16:00")
    with pytest.warns(UserWarning, match="taken as closed"):
        found = evaluate(forecaster(horizon=8), series, refit=True)
    estimators.save(found.estimator, tmp_path / "model")
    ahead = estimators.load(tmp_path / "model").predict(series)
    assert list(ahead.index) == list(pd.date_range("2024-01-31 09:00", periods=8, freq="h"))
    assert found.predictions.time.min() == series.index[int(0.8 * len(series))]
    assert found.scores.mae.iloc[0] < 2


def test_columns_in_different_units_do_not_stand_in_for_each_other():
    sun = (waves(200).a - 50).clip(0) * 60
    series = with_gaps(
        pd.DataFrame({"pressure": waves(200).b + 950, "air": sun / 50 - 9, "sun": sun})
    )
    with pytest.warns(UserWarning, match="'gust', so it stays empty"):
        bands = imputer().fit(series := series.assign(gust=np.nan)).transform_quantiles(series)
    for filled in bands.values():
        assert filled.gust.isna().all()
        assert filled.sun.min() >= 0 > filled.air.min()


@pytest.mark.parametrize("seed", range(5))
def test_slow_weather_is_no_season(seed):
    weather = pd.DataFrame(np.random.default_rng(seed).normal(size=(4_000, 1))).ewm(span=300).mean()
    hours = Clock.of(pd.date_range("2024-01-01", periods=4_000, freq="h"))
    assert find_season(weather.to_numpy(), hours) in (24, 168)


@pytest.mark.parametrize(("row", "reading"), [(-1, 5_000.0), (-140, 5_432.1)])
def test_one_wild_reading_is_named_and_moves_no_forecast(row, reading):
    series = waves(300)
    wild = series.copy()
    wild.iloc[row, 1] = reading
    expected = forecaster().fit(series).predict(series)
    with pytest.warns(
        estimators.ReadingWarning, match=f"{reading:g} at {series.index[row]}, column 'b'"
    ):
        found = forecaster().fit(wild).predict(wild)
    assert (found - expected).abs().max().max() < 1.5


@pytest.mark.parametrize("fitted_rows", [230, 240])
def test_a_new_level_is_followed(fitted_rows):
    series = (waves(240) - 50) / 5 + 38
    series.iloc[-10:] += 50
    model = forecaster(horizon=6).fit(series[:fitted_rows])
    assert (model.predict(series) - 88).abs().max().max() < 6


def test_dead_and_late_sensors_are_named_and_the_dead_follow_their_sources():
    series = (waves(240, 5) - 50) / 5 + np.linspace(30, 88, 240)[:, None]
    series.iloc[100:, 0] = series.iloc[:200, 1] = np.nan
    with pytest.warns(UserWarning, match="unscored"):
        found = evaluate(forecaster(), series, refit=True)
    with pytest.warns(UserWarning, match="stale"):
        low, median, high = found.estimator.predict_quantiles(series).values()
    notes = " ".join(found.notes)
    assert "No reading of 'a' in the last" in notes
    assert "leaves 'b' unscored" in notes
    assert (median.a - 88).abs().max() < 6
    assert ((high - low).a > 3 * (high - low).c).all()


@pytest.mark.parametrize("rise", [[5, 10, 16, 23, 31, 40], [6, 14], [-4, -9, -16]])
def test_a_real_rise_is_believed_and_disturbs_no_other_gauge(rise):
    calm = 40 + (waves(240, 5) - 50) / 30
    series = calm.copy()
    series.iloc[-len(rise) :, 2] += rise
    for fitted in (calm, series):
        ahead = forecaster().fit(fitted).predict(series)  # and no warning names a wild reading
        assert abs(ahead.c.iloc[0] - 40 - rise[-1]) < 5
        assert (ahead.drop(columns="c") - 40).abs().max().max() < 1.5


def test_a_backtest_believes_a_rise_no_sooner_than_a_forecast_could():
    series = 40 + (waves(240) - 50) / 30
    model, risen = forecaster().fit(series[:200]), series.copy()
    risen.iloc[220:, 0] += 300
    risen_once = risen.copy()
    risen_once.iloc[221:] = series.iloc[221:]
    with pytest.warns(estimators.ReadingWarning):
        one, other = (backtest(model, each, 221).point[0] for each in (risen, risen_once))
    assert np.allclose(one, other)
