"""Time columns as agencies and loggers write them: each is read rightly, or says how to be."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sortweave import data
from sortweave._time import Timeline
from tests.series.samples import waves

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(times, forms, order=1):
    columns = {
        name: times.strftime(form) if isinstance(form, str) else form
        for name, form in forms.items()
    }
    table = pd.DataFrame(columns).assign(a=np.sin(np.arange(len(times))).round(3))
    table[::order].to_csv("t.csv", index=False)
    return table.a


def advised(error):
    """The arguments that a refusal offers: one dict for each format that it names."""
    text = str(error)
    others = dict(re.findall(r"\b(time|resample)='([^']+)'", text))
    return [
        others | {"time_format": each} for each in re.findall(r"time_format='([^']+)'", text)
    ] or [others]


def read_as_advised(**options):
    with pytest.raises(ValueError, match=r"(time|resample)=") as refusal:
        Timeline.of(data.read_series("t.csv", **options).index)
    return data.read_series("t.csv", **options | advised(refusal.value)[0])


def hours(start="2022-02-27", periods=120, freq="h", **options):
    return pd.date_range(start, periods=periods, freq=freq, **options)


DAYS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%y", "%Y%m%d", "%d-%b-%Y", "%B %d, %Y", "%Y|%j"]
DAYS += ["%Y|%m|%d", "%d|%m|%Y", "%y|%m|%d", "%a %d %b %y"]
CLOCKS = [" %H:%M", "|%H:%M:%S", "|%H%M", "|%H|%M", " %I:%M %p", "T%H.%M"]


@pytest.mark.slow
@settings(max_examples=80)
@given(
    day=st.sampled_from(DAYS),
    clock=st.sampled_from(CLOCKS),
    step=st.sampled_from(["30min", "6h", "D"]),
    start=st.integers(0, 20_000),
    order=st.sampled_from([1, -1]),
    bare=st.booleans(),
)
def test_any_layout_reads_back_or_is_refused_with_advice_that_works(
    *, day, clock, step, start, order, bare
):
    times = hours(pd.Timestamp("1969-01-01") + pd.Timedelta(days=start), 100, step)
    forms = (day if step == "D" else day + clock).split("|")
    cells = [times.strftime(form) for form in forms]
    if bare:  # as numbers, without their leading zeros
        cells = [
            each.astype(int) if each.str.isdigit().all() and "y" not in form else each
            for each, form in zip(cells, forms, strict=True)
        ]
    values = write(times, dict(zip("pqrst", cells, strict=False)), order)
    try:
        found = [data.read_series("t.csv")]
    except ValueError as error:
        found = [data.read_series("t.csv", **each) for each in advised(error)]
    assert any(
        list(each.index) == list(times) and np.array_equal(each, values.to_frame())
        for each in found
    )


@pytest.mark.parametrize("name", ["Year", "Jahr"])
def test_falling_years_are_the_time(name):
    write(years := hours("1980", 40, "YS"), {name: "%Y"}, order=-1)
    found = data.read_series("t.csv")
    assert (list(found), list(found.index)) == (["a"], list(years.year))


def test_a_buoy_s_file_is_refused_with_its_flags():
    times = hours("2023-12-30 00:50")
    write(times, {"#YY": "%Y", "MM": "%m", "DD": "%d", "hh": "%H", "mm": "%M"}, order=-1)
    found = read_as_advised()
    assert (list(found), list(found.index)) == (["a"], list(times))


def test_parts_of_a_date_beside_the_date_are_no_sensors():
    write(hours(), {"time": "%F %T", "hour": "%H", "month": "%m"})
    with pytest.warns(UserWarning, match="Left out 'hour' and 'month': parts of a date"):
        assert list(data.read_series("t.csv")) == ["a"]


@pytest.mark.parametrize(
    ("name", "form"), [("Month", "%b-%y"), ("when", "%b-%y"), ("date", "%Y.%m")]
)
def test_months_with_short_years_are_refused_with_their_format(name, form):
    write(months := hours("2019", 48, "MS"), {name: form})
    assert list(read_as_advised().index) == list(months)


def test_two_digit_years_do_not_lie_in_the_far_future():
    write(months := hours("1965", 260, "MS"), {"date": "%m/%d/%y"})
    assert list(data.read_series("t.csv").index) == list(months)
    assert list(data.read_series("t.csv", time_format="%m/%d/%y").index) == list(months)


def test_a_format_that_scrambles_the_rows_is_refused():
    write(times := hours("2024-01-01", 24 * 11), {"time": "%d/%m/%Y %H:%M"})
    assert list(read_as_advised(time_format="%m/%d/%Y %H:%M").index) == list(times)


@pytest.mark.parametrize(
    ("form", "options"),
    [
        ("{:02}:00:00", {}),
        ("{}", {"time": "Date,Time"}),
        ("{}00", {"time": "Date,Time", "time_format": "%d/%m/%Y %H%M"}),
    ],
)
def test_the_24th_hour_is_the_next_midnight(form, options):
    starts = hours("2022-03-01")
    write(starts, {"Date": "%d/%m/%Y", "Time": list(map(form.format, starts.hour + 1))})
    assert list(data.read_series("t.csv", **options).index) == list(starts + pd.Timedelta("1h"))


@pytest.mark.parametrize(("start", "zone"), [("2022-02-01", None), ("2022-10-29", "Europe/London")])
def test_a_day_and_a_number_within_it(start, zone):
    times = hours(start, 240, "30min", tz=zone)
    periods = pd.Series(times.date).groupby(times.date).cumcount() + 1
    write(times, {"DATE": times.strftime("%d-%b-%Y").str.upper(), "PERIOD": periods})
    assert list(read_as_advised(timezone=zone).index) == list(times)


@pytest.mark.parametrize(
    ("form", "zone"),
    [
        ("%m/%d/%Y %I:%M:%S %p %z", "Etc/GMT+5"),
        ("%a %b %d %Y %H:%M:%S GMT%z (Central European Time)", "Europe/Paris"),
        ("%Y-%m-%d %H:%M %Z", "Europe/Paris"),
    ],
)
def test_an_offset_is_kept(form, zone):
    write(times := hours("2023-03-24", tz=zone), {"time": form})
    found = data.read_series("t.csv").index
    assert list(found) == list(times)
    assert found[-1].utcoffset() == times[-1].utcoffset()


def test_letters_that_name_several_zones_need_the_zone():
    write(times := hours(tz="America/Chicago"), {"time": "%Y-%m-%d %H:%M %Z"})
    with pytest.raises(ValueError, match=r"CST.*timezone="):
        data.read_series("t.csv")
    assert list(data.read_series("t.csv", timezone="America/Chicago").index) == list(times)


@pytest.mark.parametrize(
    ("form", "end"),
    [("%d.%m.%Y %H:%M", " - %d.%m.%Y %H:%M"), ("%F %R", " - %R"), ("%FT%R", "/%FT%R")],
)
def test_a_range_counts_by_its_start(form, end):
    times = hours("2023-06-14")
    write(times, {"MTU": times.strftime(form) + (times + pd.Timedelta("1h")).strftime(end)})
    assert list(data.read_series("t.csv").index) == list(times)


def test_a_turned_table_is_called_so():
    waves(30, freq="D").rename(index=lambda day: f"{day.month}/{day.day}/21").T.to_csv(
        "t.csv", index_label="place"
    )
    with pytest.raises(ValueError, match="the table is turned"):
        data.read_series("t.csv")


@pytest.mark.parametrize("step", ["1ms", "100ms", "3906250ns", "1us"])
def test_short_steps_stay_exact(step):
    times = hours("2024-05-01 12:00:01", 6_010, step)
    write(times[:6_000], {"time": times[:6_000].astype(str)})
    assert list(Timeline.of(data.read_series("t.csv").index).times(0, 6_010)) == list(times)


@pytest.mark.parametrize(
    "late", [np.arange(200) % 5 * -16 + 64, np.random.default_rng(0).integers(0, 65, 200)]
)
def test_hours_that_are_a_little_off_are_whole_hours(late):
    times = hours(periods=203)
    assert list(Timeline.of(times[:200] + pd.to_timedelta(late, "s")).times(0, 203)) == list(times)


def test_days_stay_at_midnight_into_summer_time():
    days = hours("2024-01-01", 100, "D", tz="Europe/Paris")
    assert list(Timeline.of(days[:85]).times(0, 100)) == list(days)


def test_centuries_of_days_are_read():
    days = pd.date_range("1600-01-01", "2000-01-01", unit="s")
    assert Timeline.of(days).times()[[0, -1]].tolist() == [days[0], days[-1]]


@pytest.mark.parametrize(
    "extra", ["2024-03-30 05:23:10", "2024-03-31 02:00:00", "2024-03-30 05:00:00"]
)
def test_an_empty_row_off_the_steps_is_passed_over(extra):
    table = waves(70, start="2024-03-30", tz="Europe/Paris")
    lines = table.tz_localize(None).to_csv().splitlines()
    Path("t.csv").write_text("\n".join([*lines[:7], f"{extra},,,,", *lines[7:]]))
    with pytest.warns(UserWarning, match="Passed over 1 row with no reading.*row 8"):
        found = data.read_series("t.csv", timezone="Europe/Paris")
    assert list(found.index) == list(table.index)
    assert np.array_equal(found, table)


def test_irregular_readings_are_refused_with_a_step_to_average_them_into():
    minutes = np.random.default_rng(0).integers(480, 720, 300).cumsum()
    values = write(
        times := pd.Timestamp("2024-01-01") + pd.to_timedelta(minutes, "s"), {"time": "%F %T"}
    )
    found, expected = read_as_advised(), values.set_axis(times).resample("10min").mean()
    assert list(found.index) == list(expected.index)
    assert np.allclose(found.a, expected, equal_nan=True)


def test_a_long_table_s_sensors_are_averaged_apart():
    table = waves(60, freq="10min")
    long = table.reset_index().melt("time", var_name="site")
    long.assign(time=long.time + pd.to_timedelta(long.index // 60, "s")).to_csv(
        "t.csv", index=False
    )
    found = data.read_series("t.csv", sensor="site", resample="1h")
    assert np.allclose(found, table.resample("1h").mean())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time_format": "dd/mm/yyyy"}, "codes of Python's strptime"),
        ({"time_format": "%Y %Q"}, "codes of Python's strptime"),
        ({"time_format": "%d.%m.%Y"}, r"'2022-02-27 00:00' in row 2.*time_format='%Y-%m-%d %H:%M'"),
        ({"resample": "often"}, "such as 30s"),
        ({"resample": "1ms"}, "Give a longer step"),
    ],
)
def test_a_bad_format_or_step_is_refused(options, message):
    write(hours(), {"time": "%F %R"})
    with pytest.raises(ValueError, match=message):
        data.read_series("t.csv", **options)


def read_or_follow_advice():
    try:
        return [data.read_series("t.csv")]
    except ValueError as error:
        return [data.read_series("t.csv", **each) for each in advised(error)]


def counted(times, origin, unit):
    return np.round((times - pd.Timestamp(origin)) / pd.Timedelta(unit), 7).map("{:.16g}".format)


DAILY, WEEKLY, MONTHLY = (hours("2023-01-02", 70, step) for step in ("D", "W-MON", "MS"))
AS_NUMBERS = {
    "short days": (DAILY, {"date": "%y%m%d"}),
    "short days within a month": (DAILY[:20], {"date": "%y%m%d"}),
    "short days, day first": (DAILY, {"date": DAILY.strftime("%d%m%y").astype(int)}),
    "short days without a name": (DAILY, {"Tag": "%y%m%d"}),
    "short days like weeks": (hours("2020-01-01", 70, "D"), {"date": "%y%m%d"}),
    "short days like serial ones": (hours("2005-01-01", 70, "D"), {"date": "%y%m%d"}),
    "short minutes like Unix times": (hours(), {"time": "%y%m%d%H%M"}),
    "short months": (MONTHLY, {"month": "%y%m"}),
    "short weeks": (WEEKLY, {"week": WEEKLY.strftime("%G%V").str[2:]}),
    "serial hours without a name": (hours(), {"zeit": counted(hours(), "1899-12-30", "1D")}),
    "days of the year": (DAILY, {"date": "%Y%j"}),
    "weeks": (WEEKLY, {"week": "%G%V"}),
    "weeks under another name": (WEEKLY, {"kw": "%G%V"}),
    "twelve weeks": (WEEKLY[:12], {"Week": "%G%V"}),
    "weeks without a name": (WEEKLY, {"period": "%G%V"}),
    "short years": (DAILY, {"year": "%y", "month": "%m", "day": "%d"}),
    "Unix seconds": (hours(), {"ts": counted(hours(), "1970", "1s")}),
    "Unix seconds without a name": (hours(), {"zeit": counted(hours(), "1970", "1s")}),
    "Unix milliseconds": (hours(), {"created_at": counted(hours(), "1970", "1ms")}),
    "serial hours": (hours(), {"time": counted(hours(), "1899-12-30", "1D")}),
    "serial days": (DAILY, {"Date": counted(DAILY, "1899-12-30", "1D")}),
    "serial months": (MONTHLY, {"Monat": counted(MONTHLY, "1899-12-30", "1D")}),
}


@pytest.mark.parametrize("kind", AS_NUMBERS)
def test_dates_as_numbers_are_times_or_get_advice_that_works(kind):
    times, forms = AS_NUMBERS[kind]
    write(times, forms)
    found = read_or_follow_advice()[0]
    assert (list(found), list(found.index.tz_localize(None))) == (["a"], list(times))


@pytest.mark.parametrize(("name", "first"), [("step", 45_000), ("time", 100_000), ("epoch", 1)])
def test_numbers_that_count_steps_stay_steps(name, first):
    write(hours(), {name: first + np.arange(120)})
    assert data.read_series("t.csv").index[0] == first
    write(hours(), {"ts": 1_700_000_000 + np.arange(120)})
    assert data.read_series("t.csv", time_format="steps").index[0] == 1_700_000_000


@pytest.mark.parametrize(("letters", "zone"), [("PST", "Asia/Manila"), ("CDT", "America/Havana")])
def test_the_given_zone_wins_over_letters_that_do_not_fit_it(letters, zone):
    write(times := hours("2023-06-01", tz=zone), {"time": f"%F %R {letters}"})
    assert list(data.read_series("t.csv", timezone=zone).index) == list(times)


@pytest.mark.parametrize("apart", [False, True])
def test_a_range_without_spaces_is_no_offset(apart):
    times = hours()
    ranges = times.strftime("%R") + (times + pd.Timedelta("1h")).strftime("-%R")
    write(times, {"Date": "%F", "Slot": ranges} if apart else {"t": times.strftime("%F ") + ranges})
    assert list(data.read_series("t.csv").index) == list(times)


@pytest.mark.parametrize("start", ["2023-05-01", "2023-12-30", "2024-02-27"])
@pytest.mark.parametrize("form", ["%b %d %H:%M", "%d.%m. %H:%M"])
def test_times_without_a_year_get_advice_that_works(start, form):
    write(times := hours(start), {"time": form})
    with pytest.raises(ValueError, match="lack a year") as refusal:
        data.read_series("t.csv")
    advice = advised(refusal.value)[0]["time_format"]
    found = data.read_series("t.csv", time_format=advice).index
    assert list(found.strftime("%m%d%H")) == list(times.strftime("%m%d%H"))
    own = re.sub(r"\d{4}", start[:4], advice)
    assert list(data.read_series("t.csv", time_format=own).index) == list(times)
