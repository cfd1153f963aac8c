"""Totals and rain, whose sound readings repeat and jump as no level's do."""

import numpy as np
import pytest

from tests.check.samples import assert_kept, checked, rain, timed, weather

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def rises(sensors):
    return np.random.default_rng(0).gamma(8, 0.3, (720, sensors))


def totals(each_step):
    return timed((5_000 + each_step.cumsum(0)).round(1))


def pump(on, off):
    """The share of each hour in which it runs."""
    spells = np.random.default_rng(0).uniform(0.6, 1.4, 800) * np.tile([off, on], 400)
    return (np.arange(800) % 2).repeat((6 * spells).astype(int))[: 6 * 720].reshape(-1, 6).mean(1)


@pytest.mark.parametrize(("catches_up", "flag"), [(False, 3), (True, 4)])
def test_a_meter_that_stands_still_is_suspect_and_fails_if_it_catches_up(catches_up, flag):
    used = rises(3)
    used[140, 1] += catches_up * used[100:140, 1].sum()
    used[100:140, 1] = 0
    flags, faults = checked(totals(used))
    assert set(flags.b[100:140]) == {flag}
    assert_kept(flags.drop(flags.index[100:140]), 0.005)
    assert faults.loc[0, ["sensor", "kind", "readings"]].tolist() == ["b", "stuck", 40]


def test_meters_that_all_stand_still_are_one_fault_and_their_weekends_none():
    used = rises(4) * (np.arange(720) // 24 % 5 < 4)[:, None]
    used[240:330] = 0
    _, faults = checked(totals(used))
    stuck = faults[faults.kind == "stuck"]
    assert stuck[["sensor", "flag", "readings"]].to_numpy().tolist() == [["*", 3, 4 * 114]]


@pytest.mark.parametrize(("on", "off", "others"), [(4, 7, 0), (2, 22, 3)])
def test_a_meter_that_follows_a_pump_passes(on, off, others):
    used = weather(sensors=1 + others).to_numpy() / 40
    used[:, 0] += 7.5 * pump(on, off)
    flags, _ = checked(totals(used))
    assert_kept(flags, 0.005)


def test_a_pumps_meter_that_stands_still_for_longer_than_the_pump_does_is_suspect():
    used = 7.5 * pump(4, 9)[:, None]
    used[300:360] = 0
    flags, _ = checked(totals(used))
    assert set(flags.a[300:360]) == {3}
    assert_kept(flags, 0.11)


@pytest.mark.parametrize(("amounts", "gauges"), [([0.2], 6), ([0.2], 1), ([0.1, 0.3, 0.2, 0.4], 6)])
def test_a_gauge_that_drips_through_dry_hours_is_suspect(amounts, gauges):
    series = rain(720).iloc[:, :gauges]
    series.iloc[300:360] = 0
    series.iloc[310:350, 0] = np.resize(amounts, 40)
    flags, _ = checked(series)
    assert set(flags.a[311:350]) == {3}
    assert_kept(flags.drop(flags.index[310:350]), 0.005)


def test_a_shared_storm_or_drizzle_passes_and_a_cloudburst_at_one_gauge_is_listed_first():
    series = rain(720)
    series.iloc[80:120] = series.iloc[500:, 1] = 0
    series.iloc[100, 0] = 250
    series.iloc[200:220] = 0.2
    series.iloc[400:405] = np.outer([18, 42, 15, 5, 1], [0.6, 1.4, 1, 0.7, 1.2, 0.9]).round(1)
    flags, faults = checked(series)
    assert set(flags.iloc[np.r_[200:220, 400:405]].to_numpy().flat) == {1}
    assert faults[["sensor", "flag"]].to_numpy().tolist() == [["a", 3], ["b", 3]]
