"""What is real is kept, however unusual."""

import numpy as np
import pandas as pd
import pytest

from tests.check.samples import assert_kept, checked, rain, timed, weather

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_rain_with_a_drought_and_a_local_burst():
    series = rain()
    series.iloc[300:700] = 0
    series.iloc[900:903, 2] = [12, 41, 9]
    flags, _ = checked(series)
    assert_kept(flags)
    assert (flags == 3).to_numpy()[series > 0].mean() < 0.05


@pytest.mark.parametrize("dry_from", [0, 600])
def test_a_gauge_that_misses_its_neighbours_storms_is_suspect(dry_from):
    series = rain()
    series.iloc[dry_from:, 4] = 0
    flags, faults = checked(series)
    assert_kept(flags.drop(columns="e"))
    assert (flags.e[dry_from:] == 3).mean() > 0.7
    assert faults.loc[0, ["sensor", "kind", "flag"]].tolist() == ["e", "stuck", 3]
    assert not faults.reason.str.contains(r"\de[+-]").any()
    assert not faults["size"].abs().between(1e-12, 1e-3).any()


def test_columns_with_few_values_beside_temperatures():
    series, random = weather(), np.random.default_rng(1)
    series["pump"] = (np.cumsum(random.random(720) < 0.05) % 2).astype(float)
    series["visits"] = random.poisson(0.5, 720)
    series["coarse"] = (series.a / 3).round()
    flags, _ = checked(series)
    assert_kept(flags[["visits", "coarse"]])
    assert set(flags.pump) == {2}


@pytest.mark.parametrize("jitter", [0, 0.01])
def test_water_that_rests_at_zero(jitter):
    random, days = np.random.default_rng(0), np.arange(730)[:, None]
    free = (
        5 + 10 * np.cos(days / 365 * 2 * np.pi) + np.arange(6) / 2 + random.normal(0, 0.3, (730, 6))
    )
    series = timed(np.maximum(free, random.normal(0, jitter, free.shape)).round(2), "D")
    assert_kept(checked(series)[0], 0.03)


def test_soil_that_rests_under_snow_at_one_site():
    series = weather(mean=2)
    series.iloc[300:500, 1] = 0.2
    assert (checked(series)[0] == 4).sum().sum() == 0


@pytest.mark.parametrize("digits", [0, 2])
def test_a_shop_that_closes_for_two_weeks(digits):
    random = np.random.default_rng(0)
    week = 1_000 + 100 * np.sin(np.arange(365) / 7 * 2 * np.pi)[:, None]
    series = timed((week + random.normal(0, 20, (365, 5))).round(digits), "D")
    series.iloc[200:214, 2] = 0
    series.iloc[358] = 0
    assert_kept(checked(series)[0])


@pytest.mark.parametrize("peak", [5, 30])
@pytest.mark.parametrize(("width", "swell"), [(0.4, 1), (2, 1), (6, 1), (3, 0)])
def test_a_flood_that_travels_is_not_even_suspect(peak, width, swell):
    random, rows = np.random.default_rng(0), np.arange(800)[:, None]
    flood = peak * np.exp(-(((rows - 400 - 2 * np.arange(8)) / width) ** 2) / 2)
    series = timed(10 + swell * np.sin(rows / 30) + flood + random.normal(0, 0.1, (800, 8)))
    flags, _ = checked(series)
    assert_kept(flags, 0.005)
    assert set(flags.to_numpy()[flood > 0.5]) == {1}


def test_a_flood_that_peaks_far_higher_at_one_gauge_stays():
    series = weather(sensors=5) / 20
    series.iloc[400:406] += np.array([2, 3, 4, 3, 2, 1])[:, None]
    series.iloc[402, 0] += 5
    assert (checked(series)[0] == 4).sum().sum() == 0


def test_a_record_flood_at_one_gauge_is_suspect_and_stays():
    series = weather()
    series.iloc[400:460, 0] += 90 * np.r_[0.3, 0.8, 0.9 ** np.arange(58)]
    flags, _ = checked(series)
    assert_kept(flags)
    assert set(flags.a[400:415]) == {3}


def test_a_north_wind_is_no_fault_and_a_turned_vane_is():
    random = np.random.default_rng(0)
    shared = 40 * np.sin(np.arange(720) / 15)[:, None] + random.normal(0, 8, (720, 1))
    series = timed((shared + random.normal(0, 2, (720, 5))).round() % 360)
    series.iloc[300:360, 2] = (series.iloc[300:360, 2] + 90) % 360
    flags, faults = checked(series)
    assert_kept(flags.drop(columns="c"), 0.005)
    assert list(np.flatnonzero(flags.c == 4)) == list(range(300, 360))
    assert faults["size"][0] == pytest.approx(90, abs=5)


def test_a_counters_reset_is_one_event_and_a_wild_total_fails_alone():
    series = (weather() / 10).cumsum().round(2) + 5_000
    series.iloc[244:, 1] -= series.iloc[244, 1]
    series.iloc[500, 3] = 0
    series.iloc[600, 4] *= 10
    flags, faults = checked(series)
    assert np.argwhere(flags == 4).tolist() == [[500, 3], [600, 4]]
    assert faults[["sensor", "flag", "readings"]].to_numpy().tolist()[2:] == [["b", 3, 1]]


def test_totals_that_reset_each_day_have_no_fault_at_midnight():
    series = rain().groupby(lambda time: time.date()).cumsum().round(1)
    flags, _ = checked(series)
    assert_kept(flags)
    assert (flags[flags.index.hour == 0] == 3).to_numpy().mean() < 0.02


def test_sensors_that_never_overlap_are_checked_alone():
    series = weather(900, 3)
    series = series.where(np.arange(900)[:, None] // 300 == np.arange(3))
    flags, faults = checked(series)
    assert_kept(flags, 0.005)
    assert list(faults.kind[faults.flag == 9]) == ["silent", "silent"]


def test_a_logger_that_reports_less_often_is_not_frozen():
    series = pd.concat({"temp": weather(), "rh": 3 * weather(seed=1)}, axis=1)
    slow = series.columns.get_level_values(1) == "c"
    series.loc[:, slow] = series.iloc[np.arange(720) // 12 * 12, slow].to_numpy()
    assert (checked(series)[0] == 4).sum().sum() == 0


def test_a_gust_that_every_sensor_sees_at_once():
    series = weather()
    series.iloc[300] += np.linspace(45, 55, 6)
    assert_kept(checked(series)[0])
    series.iloc[300] = 70  # but no gust gives all of them one reading
    assert (checked(series)[0].iloc[300] == 4).all()


def test_a_shop_with_hourly_counts_that_closes():
    series = timed(np.random.default_rng(0).poisson(4 * weather(sensors=4)).astype(float))
    series.iloc[200:300, 2] = 0
    assert (checked(series)[0] == 4).sum().sum() == 0


def test_a_sudden_fog_at_every_sensor():
    series = (2 * weather() + 40).round(1)
    series.iloc[300:340] = 100
    assert_kept(checked(series.add_suffix("_RH"))[0], most_suspect=0.07)
