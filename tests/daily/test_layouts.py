"""In any layout, adding rows in parts gives the files of one check of them all."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sortweave import daily, estimators
from tests.check.samples import rain, weather
from tests.daily.folders import check, contents, faults, marks, read, saved

TEMPERATURES = weather(rows=768, sensors=4)
TEMPERATURES.iloc[730, 1] = 99.5
CHANNELS = pd.concat({"temp": TEMPERATURES, "rain": rain(768).iloc[:, :4]}, axis=1)
CHANNELS = CHANNELS.rename_axis(columns=["parameter", "site"])
LONG = CHANNELS.stack("site", future_stack=True).reset_index()
TWO_KEYS = LONG.melt(["time", "site"]).sort_values("time", kind="stable").assign(qc="ok")
HALF_HOURS = pd.concat([LONG, LONG.assign(time=LONG.time + pd.Timedelta("31min"))])
WIDE = TEMPERATURES.reset_index()
LAYOUTS = {
    "long": (LONG, {}, {}),
    "by site": (LONG.sort_values("site", kind="stable"), {}, {}),
    "two keys": (TWO_KEYS, {}, {}),
    "resampled": (HALF_HOURS.sort_values("time", kind="stable"), {}, {"resample": "1h"}),
    "german": (WIDE, {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y %H:%M"}, {}),
    "no header": (WIDE, {"header": False}, {}),
    "counted": (WIDE.assign(entry_id=np.arange(768), note="=1+1"), {}, {}),
    "switched": (WIDE.assign(pump=np.where(WIDE.index % 24 < 9, "ON", "OFF")), {}, {}),
    "zoned": (WIDE.assign(time=WIDE.time.dt.tz_localize("+02:00")), {}, {}),
    "late stamps": (WIDE.assign(time=WIDE.time + pd.to_timedelta(WIDE.index % 7, "s")), {}, {}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_parts_give_the_whole(layout):
    table, saving, reading = LAYOUTS[layout]
    hours = (table.time - table.time.min()) / pd.Timedelta("1h")
    check(saved(table[hours < 700.2], "archive.csv", index=False, **saving), **reading)
    for start, stop in [(700.2, 720.2), (715, 767), (767, 769)]:
        part = table[(hours >= start) & (hours < stop)]
        assert not len(daily.update("out", saved(part, index=False, **saving)).conflicts)
    ordered = table.sort_values("time", kind="stable")
    check(saved(ordered, "all.csv", index=False, **saving), "whole", **reading)
    assert contents()["cleaned.csv"] == contents("whole")["cleaned.csv"]
    assert faults().query("flag == 4").start.size == faults("whole").query("flag == 4").start.size
    Path("out/flags.csv").rename("extended.csv")
    daily.update("out")
    assert contents()["flags.csv"] == Path("extended.csv").read_bytes()


def test_a_file_that_a_spreadsheet_saved_is_written_as_the_first_was(series):
    new = series[720:744].rename(columns=str.upper).rename_axis("Zeit").iloc[:, ::-1]
    daily.update("out", saved(new, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M"))
    assert contents()["cleaned.csv"].endswith(series[720:744].to_csv(header=False).encode())


def test_thousands_and_a_last_separator_do_not_reach_the_tables(series):
    Path("new.csv").write_text('time,a,b,\n2024-01-31 00:00:00,"1,015.5",15.25,\n')
    daily.update("out", "new.csv", marks=marks(("a", "2024-01-31", "2024-01-31", "Sound.")))
    assert contents()["cleaned.csv"].endswith(b"\n2024-01-31 00:00:00,1015.5,15.25,,,,\n")


def test_a_folder_of_days_that_overlap(series):
    Path("incoming").mkdir()
    for day, start in enumerate((700, 720, 730)):
        saved(series[start : start + 30], f"incoming/{day}.csv")
    Path("incoming/dead.csv").touch()
    saved(series[:0], "incoming/dying.csv")
    assert daily.update("out", "incoming").rows == 40
    assert read("cleaned.csv")[720:].equals(series[720:760])


def test_a_file_for_each_site_and_a_new_site():
    for folder, rows, copy in (("old", slice(700), ""), ("new", slice(700, None), " (1)")):
        Path(folder).mkdir()
        for site in "abc" if folder == "old" else "abd":
            saved(CHANNELS.xs(site, axis=1, level="site")[rows], f"{folder}/{site}{copy}.csv")
    check("old")
    changes = daily.update("out", "new")
    assert changes.alerts.query("kind == 'silent'").sensor.tolist() == ["c"]
    assert read("flags.csv").query("file == 'd'").temp.tolist() == [1] * 68


def test_a_new_gauge_is_summed_as_the_others_are():
    old = (HALF_HOURS.time < "2024-01-29").to_numpy()
    check(HALF_HOURS[old & (HALF_HOURS.site != "d")], resample="1h")
    daily.update("out", HALF_HOURS[~old])
    caught = read("cleaned.csv").query("site == 'd'").rain.sum()
    assert caught == pytest.approx(2 * CHANNELS.rain.d["2024-01-29":].sum())
    assert caught > 0


@pytest.mark.parametrize("start", ["2024-05-02", "2024-05-13"])
def test_a_day_that_could_be_a_month_is_read_as_the_first_table_was(start):
    times = pd.date_range(start, "2024-06-01 23:00", freq="h", name="time")
    table, spelled = TEMPERATURES[: len(times)].set_axis(times), {"date_format": "%d/%m/%Y %H:%M"}
    check(saved(table[:-24], "archive.csv", **spelled))
    assert daily.update("out", saved(table[-24:], **spelled)).last_time == times[-1]


def test_the_hour_that_comes_twice_may_come_in_two_files():
    times = pd.date_range(end="2024-10-27 05:00", periods=100, freq="h", tz="Europe/Paris")
    table = TEMPERATURES[:100].set_axis(times.tz_localize(None).rename("time"))
    check(saved(table[:-6], "archive.csv"), timezone="Europe/Paris")
    for rows in (table[-6:-4], table[-4:], table[-4:], table[-6:-4]):
        assert not len(daily.update("out", saved(rows)).conflicts)
    assert read("cleaned.csv").equals(table)


def test_single_precision_keeps_its_digits(series):
    series[720:744].astype("float32").to_parquet("new.parquet")
    daily.update("out", "new.parquet")
    assert read("cleaned.csv")[720:].equals(series[720:744])


def test_a_frame_with_channels_across_the_end_of_summer_time():
    times = pd.date_range("2024-09-28", periods=768, freq="h", tz="Europe/Paris")
    table = CHANNELS.set_axis(times)
    check(table[:690])
    daily.update("out", table[690:])
    published = daily.readings("out", estimators.ReceptiveGraphImputer(max_epochs=1)).query(
        "sensor == 'a' and channel == 'temp'"
    )
    assert published.time.tolist() == times.tolist()
    assert published.raw.tolist() == TEMPERATURES.a.tolist()
