"""What is surely wrong fails, and each cause is one fault."""

import numpy as np
import pandas as pd
import pytest

from sortweave._check import _detector, _neighbors, _signals
from sortweave._check._disagreements import Errors, offset_test
from sortweave._check._habits import Habits
from tests.check.samples import checked, detector, timed, weather

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def failed_rows(flags):
    return {name: list(np.flatnonzero(own == 4)) for name, own in flags.items() if any(own == 4)}


@pytest.mark.parametrize("value", ["the last row", 0])
def test_a_frozen_network_fails_and_is_one_fault(value):
    series = weather()
    series.iloc[300:324] = 0 if value == 0 else series.iloc[299].to_numpy()
    flags, faults = checked(series)
    assert failed_rows(flags) == {name: list(range(300, 324)) for name in series}
    assert faults[["sensor", "kind", "readings"]].to_numpy().tolist() == [["*", "stuck", 144]]


def test_coarse_sensors_that_freeze_on_a_warm_afternoon_fail():
    series = weather(noise=0.3).round()
    first = series.mean(axis=1).to_numpy().argsort()[-12]
    series.iloc[first : first + 24] = series.iloc[first].to_numpy()
    assert (checked(series)[0][first + 1 : first + 24] == 4).all(axis=None)


def test_a_day_of_codes_is_missing_and_one_silent_fault():
    series = weather()
    series.iloc[300:324] = -9999
    model = detector().fit(series)
    assert model.flags(series).eq(9).equals(series.eq(-9999))
    assert model.transform(series).equals(series.mask(series == -9999))
    (fault,) = model.faults(series).itertuples()
    assert (fault.sensor, fault.kind, fault.flag, fault.readings) == ("*", "silent", 9, 144)
    assert fault.reason == "Every sensor sent no reading for 1 day."


def test_a_logger_that_froze_or_fell_silent_is_one_fault_for_all_its_channels():
    series = pd.concat({"temp": weather(), "rh": 3 * weather(seed=1)}, axis=1)
    b, e = (np.flatnonzero(series.columns.get_level_values(1) == name) for name in "be")
    series.iloc[100:130, b] = series.iloc[99, b].to_numpy()
    series.iloc[600:, e] = np.nan
    series.iloc[400:420, :6] = series.iloc[399, :6].to_numpy()
    _, faults = checked(series)
    assert faults.sort_values("id")[
        ["sensor", "channel", "kind", "readings"]
    ].to_numpy().tolist() == [
        ["b", "*", "stuck", 60],
        ["*", "temp", "stuck", 120],
        ["e", "*", "silent", 240],
    ]


@pytest.mark.parametrize("following", [0, 5, 60, 300])
def test_an_offset_fails_where_it_is_however_many_rows_follow(following):
    series, rows = weather(), range(620 - following, 720 - following)
    series.iloc[rows, 2] += 20 * 0.2
    flags, faults = checked(series)
    assert failed_rows(flags) == {"c": list(rows)}
    assert (flags == 3).sum().sum() <= 4
    assert faults[["sensor", "kind"]].to_numpy().tolist() == [["c", "offset"]]


@pytest.mark.parametrize("share", [0.3, 0.6, 0.8])
def test_the_part_in_other_units_fails_even_if_it_is_the_larger(share):
    series, rows = weather(), int(share * 720)
    series.iloc[:rows, 3] = series.iloc[:rows, 3] * 1.8 + 32
    flags, _ = checked(series)
    assert failed_rows(flags) == {"d": list(range(rows))}
    assert (flags == 3).to_numpy().mean() < 0.01


def test_a_network_that_changes_its_unit_all_at_once_is_suspect():
    series = weather()
    model = detector().fit(series[:696])
    series[696:] = series[696:] * 1.8 + 32
    assert (model.flags(series)[696:] == 3).all(axis=None)


def test_an_offset_in_nearly_half_of_a_short_record_fails():
    series = weather(240, 4)
    series.iloc[80:180, 2] += 20 * 0.2
    assert failed_rows(checked(series)[0]) == {"c": list(range(80, 180))}


@pytest.mark.parametrize("rows", [range(100, 190), range(290, 375), range(340, 500)])
def test_an_offset_beside_or_across_a_flood_fails_and_the_flood_passes(rows):
    since = (np.arange(600)[:, None] - 380 - 2 * np.arange(5)).clip(0)
    flood = 3 * np.exp(-since / 14) * (1 - np.exp(-since / 2)) * np.linspace(1, 1.4, 5)
    series = (weather(600, 5) / 50 + flood).round(3)
    series.iloc[rows, 1] += 0.35
    flags, _ = checked(series)
    assert failed_rows(flags) == {"b": list(rows)}
    assert not (flags == 3).to_numpy()[flood > 0.1].any()
    assert (flags == 3).sum().sum() <= 4


@pytest.mark.parametrize("again", [range(90, 92), range(100, 130)])
def test_an_offset_that_ends_within_a_flood_fails_no_further(again):
    rows, off = np.arange(150), [*range(50), *again]
    errors, explained = 5.0 * np.isin(rows, off), (rows >= 40) & (rows < 90)
    found = Errors(rows, errors, 0 * errors, errors, errors > 0, explained)
    habits = Habits(low=0, high=1, resolution=0.01, error=0.1, calm_error_jump=1)
    ((steps, _, _),) = offset_test(found, habits)
    assert list(steps) == off


def test_a_humidity_in_whole_numbers_that_drops_to_zero_fails():
    series = (4 * weather(noise=0.4)).round()
    series.iloc[300:360, 4] = 0
    assert failed_rows(checked(series)[0]) == {"e": list(range(300, 360))}


@pytest.mark.parametrize(("start", "lag", "state"), [(960, 1, "late"), (480, -1, "early")])
def test_a_wrong_clock_is_listed_as_one_stretch(start, lag, state):
    random, hours = np.random.default_rng(0), np.arange(1_440)
    sun = np.sin((hours % 24 - 6) / 12 * np.pi).clip(0) * random.uniform(0.4, 1, 60).repeat(24)
    power = sun[:, None] * np.arange(4, 9) * random.normal(1, 0.03, (1_440, 5))
    power[start:, 1] = np.roll(power[:, 1], lag)[start:]
    flags, faults = checked(series := timed(power.round(2)))
    assert (flags.b[start:] == 3)[series.b[start:] > 0].mean() > 0.85
    assert (flags == 4).sum().sum() == 0
    assert faults.sensor[0] == "b"
    assert abs(faults.start[0] - series.index[start]) <= pd.Timedelta("1D")
    assert f"its clock may be {state}" in faults.reason[0]


@pytest.mark.parametrize("level", [0, 0.01, 0.5, 0.99, 1])
def test_a_stuck_sensor_is_found_wherever_in_its_range_it_sticks(level):
    series = weather()
    first = series.b[:600].to_numpy().argsort()[int(level * 599)]
    series.iloc[first : first + 40, 1] = series.iloc[first, 1]
    flags, _ = checked(series)
    assert (flags.b[first + 1 : first + 40] >= (4 if 0 < level < 1 else 3)).mean() > 0.9


def test_a_sensor_that_lies_flat_for_days_fails_though_it_never_repeats():
    series = weather()
    series.iloc[200:320, 4] = 14 + np.random.default_rng(0).normal(0, 0.05, 120)
    flags, faults = checked(series)
    assert set(failed_rows(flags)) == {"e"}
    assert np.allclose(np.array(failed_rows(flags)["e"])[[0, -1]], [200, 319], atol=2)
    assert faults.kind[0] == "stuck"


@pytest.mark.parametrize("sensors", [1, 6])
def test_wild_values_fail_even_if_every_sensor_has_them(sensors):
    series = weather(sensors=sensors)
    series.iloc[100] *= 10
    series.iloc[400:410] += 500
    assert failed_rows(checked(series)[0]) == {name: [100, *range(400, 410)] for name in series}


def test_what_no_test_could_check_is_no_pass():
    series = weather().assign(constant=3.0, absent=np.nan)
    flags, _ = checked(series)
    assert (set(flags.constant), set(flags.absent), set(flags.a)) == ({2}, {9}, {1})


def test_false_alarms_govern_what_is_suspect_and_not_what_fails():
    series = weather() + np.random.default_rng(0).laplace(0, 0.2, (720, 6))
    series.iloc[50, 0] *= 10
    model = detector().fit(series)
    strict, loose = (model.set_params(false_alarms=each).flags(series) for each in (1e-4, 0.1))
    assert (strict == 3).sum().sum() < (loose == 3).sum().sum()
    assert failed_rows(strict) == failed_rows(loose) == {"a": [50]}


def test_a_long_record_is_fitted_on_a_sample_and_scored_in_pieces(monkeypatch):
    series = weather(7_000, 4)
    series.iloc[2_300:2_400, 1] += 5
    monkeypatch.setattr(_signals, "_MOST_SAMPLE_CELLS", 1)
    model = detector().fit(series)
    whole = model.fault_scores(series)
    monkeypatch.setattr(_neighbors, "_PIECE_CELLS", 1)
    assert np.allclose(model.fault_scores(series), whole, atol=1e-3)
    assert failed_rows(model.flags(series)) == {"b": list(range(2_300, 2_400))}
    recent = model.fault_scores(series[-_neighbors.REACH - 24 :])
    assert np.allclose(recent[-24:], whole[-24:], atol=1e-3)


def test_a_record_past_the_limit_is_refused_at_once(monkeypatch):
    monkeypatch.setattr(_detector, "_MOST_CELLS", 4_000)
    with pytest.raises(ValueError, match=r"at most 4,000 cells; found 4,320.*resample"):
        detector().fit(weather())
