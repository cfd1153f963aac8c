"""New rows, day by day."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from sortweave import UserError, daily, estimators
from tests.check.samples import rain, weather
from tests.daily.folders import check, contents, faults, marks, read, saved
from tests.helpers import command


def model():
    return estimators.load("out/model.safetensors")


def test_day_by_day_gives_the_flags_of_the_whole(series):
    series.iloc[750:790, 2] = series.iloc[749, 2]
    series.iloc[767, 4] *= 10  # the last row of its day
    for start in range(720, 816, 24):
        changes = daily.update("out", saved(series[start : start + 24]))
        assert changes.rows == 24
    whole = series[:816]
    assert_frame_equal(read("flags.csv"), model().flags(whole), check_freq=False)
    assert_frame_equal(read("cleaned.csv"), model().transform(whole), check_freq=False)
    assert read("flags.csv").iloc[767, 4] == 4
    assert sorted(faults().start) == sorted(model().faults(whole).start)
    assert json.loads(Path("out/result.json").read_text())["faults"] == len(faults())


def test_a_fault_keeps_its_id_and_alerts_once(series):
    series.iloc[725:780, 2] = series.iloc[724, 2]
    first = command(f"update out {saved(series[720:744])} --alert", 4).stdout
    (id,) = faults().query("sensor == 'c' and flag == 4").index
    assert first.startswith("1 new failure.")
    assert f"New:\n  #{id} c: stuck, fail, since 2024-01-31 05:00:00" in first
    second = command(f"update out {saved(series[744:768])} --alert").stdout
    assert f"Going on:\n  #{id} c: stuck" in second
    assert faults().loc[id, ["readings", "ongoing"]].tolist() == [43, True]
    assert (
        f"Ended:\n  #{id} c: stuck"
        in command(f"update out {saved(series[768:792])} --alert").stdout
    )
    assert faults().loc[id, ["readings", "ongoing"]].tolist() == [55, False]
    assert f"#{id} " not in command(f"update out {saved(series[792:816])}").stdout


@pytest.mark.parametrize("fault", [lambda x: x + 12, lambda x: 0 * x])
def test_a_fault_goes_on_when_its_start_is_out_of_sight(series, fault):
    series.iloc[800:, 3] = fault(series.iloc[800:, 3])
    for start, stop in [(720, 1_300), (1_300, 1_900), (1_900, 2_376), (2_376, 2_400)]:
        changes = daily.update("out", series[start:stop])
    assert (read("flags.csv").d[800:] == 4).all()
    (fault,) = changes.ongoing.query("sensor == 'd'").itertuples()
    assert (fault.readings, len(changes.alerts)) == (1_600, 0)


@pytest.mark.parametrize("frozen_rows", [60, 600])
def test_a_dry_gauge_does_not_stay_frozen_after_the_thaw(frozen_rows):
    table = pd.concat({"temp": weather(2_000), "rain": rain(2_000)}, axis=1)
    table.iloc[600:, 6] = 0
    table.iloc[1_310 - frozen_rows : 1_310] = table.iloc[1_309 - frozen_rows].to_numpy()
    check(table[:600])
    for rows in (slice(600, 1_800), slice(1_800, None)):  # the freeze's last rows are still open
        daily.update("out", table[rows])
    flags = read("flags.csv").query("sensor == 'a'").rain
    assert (flags[1_310 - frozen_rows : 1_310] == 4).all()
    assert (flags[1_310:] < 4).all()


def test_a_sensor_that_has_long_been_stuck_misleads_no_other():
    series = weather(rows=2_400, sensors=2)
    series.iloc[800:, 0] = 0
    check(series[:720])
    for start, stop in [(720, 1_900), (1_900, 2_400)]:
        daily.update("out", series[start:stop])
    assert_frame_equal(read("flags.csv"), model().flags(series), check_freq=False)


def test_a_fault_that_comes_back_alerts_again(series):
    series.iloc[722:762, 2], series.iloc[770:, 2] = series.iloc[721, 2], series.iloc[769, 2]
    days = [daily.update("out", series[start : start + 24]) for start in range(720, 816, 24)]
    assert [len(each.alerts) for each in days] == [1, 0, 1, 0]


def test_settled_rows_stay_as_they_are(series):
    daily.update("out", series[720:1_400])
    before = contents()
    daily.update("out", series[1_400:1_500] + 30)
    for name in ("cleaned.csv", "flags.csv"):
        assert contents()[name].splitlines()[:901] == before[name].splitlines()[:901]
    assert len(read("cleaned.csv")) == 1_500


def test_a_file_sent_twice_changes_nothing(series):
    series.iloc[725:744, 2] = series.iloc[724, 2]
    command(f"update out {saved(series[700:744])} --alert", 4)
    before = contents()
    assert "all there already" in command("update out new.csv --alert").stdout
    assert contents() == before


def test_late_rows_find_their_place(series):
    series.iloc[730, 0] *= 10
    daily.update("out", series[744:1_400].assign(f=np.nan))
    assert "added or replaced in 24 earlier steps" in str(daily.update("out", series[720:744]))
    daily.update("out", series[744:1_400][["f"]])
    assert_frame_equal(read("cleaned.csv"), model().transform(series[:1_400]), check_freq=False)
    assert "silent" not in set(faults().kind)


def test_rows_before_the_first_and_in_any_order(series):
    early = series[:48].set_axis(series.index[:48] - pd.Timedelta(days=2))
    daily.update("out", pd.concat([series[720:744], early])[::-1])
    assert list(read("cleaned.csv").index) == [*early.index, *series.index[:744]]
    assert faults().query("sensor == 'b' and flag == 4").start.tolist() == [series.index[101]]


def test_a_value_that_differs_is_listed_and_may_replace_the_stored(series):
    other, stored = series[10:12].copy(), series.iloc[10, 0]
    other.iloc[0, 0] = 17.25
    assert "1 value unlike the stored" in command(f"update out {saved(other)}").stdout
    assert read("cleaned.csv").iloc[10, 0] == stored
    before = contents()
    assert "unlike" in command("update out new.csv").stdout
    assert contents() == before
    command("update out new.csv --replace")
    assert read("cleaned.csv").iloc[10, 0] == 17.25
    listed = read("conflicts.csv")[["column", "kept", "other"]].to_numpy().tolist()
    assert listed == [["a", 17.25, stored]]
    saved(series[10:12], "first.csv")
    assert "two values of 'a'" in command("update out new.csv first.csv --replace", 2).stderr


def test_a_code_for_missing_gives_way_to_a_reading(series):
    daily.update("out", series[720:744].assign(a=-9999))
    assert (read("flags.csv").a[720:] == 9).all()
    assert read("cleaned.csv").a[720:].isna().all()
    assert not len(daily.update("out", series[720:744]).conflicts)
    assert read("cleaned.csv").a[720:].tolist() == series.a[720:744].tolist()


def test_an_absent_sensor_is_silent(series):
    for start in (720, 744):
        changes = daily.update("out", saved(series[start : start + 24].drop(columns="c")))
        assert len(changes.alerts) == (start == 720)
    assert changes.ongoing[["sensor", "kind", "readings"]].values.tolist() == [["c", "silent", 48]]
    assert (read("flags.csv").c[720:] == 9).all()
    assert "silent" in set(daily.update("out", series[768:792]).ended.kind)


def test_a_new_sensor_gets_the_plain_tests_and_later_its_neighbors(series):
    series["g"] = (series.a + series.b.index.hour % 2 / 10).round(2)
    series.iloc[740, 6] *= 10
    series.iloc[1_250:1_300, 6] += 12
    first = contents()["model.safetensors"]
    assert "New to the model: 'g'" in str(daily.update("out", series[720:768]))
    flags = read("flags.csv").g
    assert (flags[:720] == 9).all()
    assert flags[720:].value_counts().to_dict() == {1: 47, 4: 1}
    assert "neighbours' test checks 'g'" in str(daily.update("out", series[768:1_200]))
    changes = daily.update("out", series[1_200:1_344])
    assert changes.alerts[["sensor", "kind", "readings"]].values.tolist() == [["g", "offset", 50]]
    assert contents()["model.safetensors"] == first
    daily.update("out", refit=True)
    assert list(model().feature_names_in_) == list("abcdefg")
    assert changes.alerts.id.item() in faults().query("sensor == 'g'").index
    assert "new_sensors.safetensors" not in contents()


def test_a_mark_retires_a_silent_sensor(series):
    daily.update("out", series[720:744].drop(columns="c"))
    retired = marks(("c", "2024-01-31", "2100-01-01", "faulty"))
    changes = daily.update("out", series[744:768].drop(columns="c"), marks=retired)
    assert "'c'" not in str(changes)
    assert "silent" not in set(faults().kind)


def test_rows_after_a_long_gap_need_an_option(series):
    far = saved(series[2_000:2_002])
    assert "give --allow-gap" in command(f"update out {far}", 2).stderr
    command(f"update out {far} --allow-gap")
    assert len(read("cleaned.csv")) == 722


def test_a_feed_that_has_died_alerts(series):
    assert "No row has come for over 36h" in command("update out --max-age 36h", 4).stdout
    command("update out --max-age 99999d")


def test_a_row_that_is_stamped_late_is_that_of_its_step(series):
    daily.update("out", series[720:744].shift(freq="3min"))
    assert daily.update("out", series[720:768]).rows == 24


def test_a_stale_model_is_said_to_be(series):
    assert not daily.update("out", series[720:900]).stale
    noisy = series[900:1_100] + np.random.default_rng(0).normal(0, 2, (200, 6)).round(2)
    assert "--refit" in command(f"update out {saved(noisy)}").stdout
    assert "grown stale" in Path("out/report.html").read_text()
    command("update out --refit")
    assert not daily.update("out").stale
    assert "grown stale" not in Path("out/report.html").read_text()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda new: new.add_prefix("other "), "Expected some of 'a'"),
        (lambda new: new.reset_index(drop=True), "times are dates.*found numbers|need times"),
        (lambda new: new.tz_localize("UTC"), "found dates with a zone"),
        (lambda new: new.shift(freq="30min"), "between two steps"),
        (lambda new: new.rename({new.index[5]: pd.Timestamp("2024-12-31")}), "Correct that time"),
        (lambda new: new.rename_axis(columns="site").stack().rename("a"), "another layout"),
    ],
)
def test_rows_that_do_not_belong_are_refused(series, spoil, message):
    before = contents()
    with pytest.raises(UserError, match=message):
        daily.update("out", saved(spoil(series[720:744])))
    assert contents() == before
