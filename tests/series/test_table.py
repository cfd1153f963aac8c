"""Series as people save them."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from sortweave import data
from sortweave._io import Options
from sortweave._notes import held_notes
from sortweave._tables import SeriesColumns, read_series_table
from tests.series.samples import waves


@pytest.fixture
def read(tmp_path):
    def series(table, index=False, **columns):
        table.to_csv(path := Path(tmp_path, "table.csv"), index=index)
        with held_notes() as notes:
            found = read_series_table(path, SeriesColumns(**columns), Options())
        return SimpleNamespace(**vars(found), notes=list(notes))

    return series


@pytest.mark.parametrize(
    ("step", "forms"),
    [
        ("h", {"When": "%Y/%m/%d %H:%M"}),
        ("h", {"Day": "%d.%m.%Y", "Clock": "%H:%M"}),
        ("h", {"stamp": "%m/%d/%Y %I:%M %p"}),
        ("h", {"YEAR": "%Y", "month": "%m", "day": "%d", "hour": "%H"}),
        ("h", {"time": "%Y%m%d%H"}),
        ("D", {"Date": "%Y%m%d"}),
        ("D", {"on": "%d %b %Y"}),
        ("W-MON", {"year": "%G", "week": "%V"}),
        ("W-MON", {"week": "%G-W%V"}),
        ("MS", {"month": "%Y-%m"}),
        ("MS", {"Month": "%b %Y"}),
        ("MS", {"month": "%Y%m"}),
        ("MS", {"date": "%d/%m/%Y"}),
        ("MS", {"date": "%m/%d/%Y"}),
    ],
)
def test_times_in_any_form(read, step, forms):
    table = waves(70, freq=step)
    frame = read(table.assign(**{k: table.index.strftime(form) for k, form in forms.items()})).frame
    assert list(frame.index) == list(table.index)
    assert list(frame) == list("abcd")


@pytest.mark.parametrize("start", ["2024-03-30", "2024-10-26"])
@pytest.mark.parametrize("form", ["offsets", "local", "newest first", "long"])
def test_both_changes_of_summer_time(read, start, form):
    table = waves(70, start=start, freq="30min", tz="Europe/Paris")
    local = table.tz_localize(None).reset_index()
    saved = {
        "offsets": table.reset_index(),
        "local": local,
        "newest first": local[::-1],
        "long": local.melt("time", var_name="name"),
    }
    frame = read(saved[form], timezone=None if form == "offsets" else "Europe/Paris").frame
    assert list(frame.sort_index().index) == list(table.index)
    assert np.array_equal(frame.sort_index(), table)


def test_a_saved_index_counts_the_rows_and_shows_their_gaps(read):
    table = waves(20).reset_index(drop=True).drop([4, 5])
    assert list(read(table, index=True).frame.index) == list(table.index)


def test_sensors_in_a_long_table_keep_their_names(read):
    table = waves(20).set_axis(["001", "002", "Hall", "NA"], axis=1).reset_index()
    long = table.melt("time", var_name="sensor_id").assign(other=1.5)
    long.loc[45, "sensor_id"] = "hall "
    assert list(read(long, values=["value"]).frame) == ["001", "002", "Hall", "NA"]
    assert list(read(long).frame)[4] == ("other", "001")


def test_a_value_that_may_mean_missing_is_named(read):
    table = waves(50).reset_index(drop=True)
    table.iloc[3:6, 1] = 0
    assert "0 stands in 3 cells" in read(table).notes[-1]
    table = table.astype(object).assign(holiday=0)
    table.iloc[9, 0] = "ERR"
    frame = read(table, missing=["0.0", "ERR"], known=["holiday"]).frame
    assert list(frame.isna().sum()) == [1, 3, 0, 0, 0]


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["2024-01-01", "2024-01-02", "soon", "2024-01-04"], "'soon' in row 4"),
        (["2024-01-01", "", "2024-01-03", "2024-01-04"], "a time .* row 3"),
        (["01/02/2024", "02/01/2024", "01/01/2024", "02/02/2024"], "day or the month first"),
        (["08:00", "09:00", "10:00", "11:00"], "times of day alone"),
    ],
)
def test_unclear_times_are_refused(read, times, message):
    with pytest.raises(ValueError, match=message):
        read(pd.DataFrame({"when": times, "a": [1.5, 2, 3, 1]}))


def test_typed_times_keep_their_zone_at_midnight(tmp_path):
    (table := waves(30, tz="Asia/Tokyo")).to_parquet(tmp_path / "table.parquet")
    frame = read_series_table(tmp_path / "table.parquet", SeriesColumns(), Options()).frame
    assert list(frame.index) == list(table.index)


@pytest.mark.parametrize("step", ["D", "MS"])
def test_days_and_months_with_changing_offsets_stay_whole(read, step):
    table = waves(200, freq=step, tz="Europe/Paris")
    found = read(table.reset_index())
    assert list(found.frame.index.tz_localize(None)) == list(table.index.tz_localize(None))
    assert "give the `timezone`" in found.notes[0]
    zoned = read(table.reset_index(), timezone="Europe/Paris")
    assert (list(zoned.frame.index), zoned.notes) == (list(table.index), [])


def test_python_reads_a_series_as_the_commands_do(tmp_path):
    table = waves(30)
    long = table.reset_index().melt("time", var_name="site").assign(by=list("xyz" * 40))[::-1]
    long.loc[0, "value"], table.iloc[0, 0] = -999, np.nan
    long.to_csv(path := tmp_path / "long.csv", index=False, sep=";", decimal=",")
    with pytest.warns(UserWarning, match="long table|Took 1 cell") as notes:
        found = data.read_series(str(path), ignore="by", missing=-999)
    assert {each.filename for each in notes} == {__file__}
    assert np.array_equal(found[list("abcd")], table, equal_nan=True)
    assert list(found.index) == list(table.index)
    with pytest.raises(ValueError, match="no sensor, `ignore` it"):
        data.read_series(path, sensor="site")
