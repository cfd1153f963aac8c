"""A person's marks overrule the model."""

from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from sortweave import UserError, daily, estimators
from tests.check.samples import weather
from tests.daily.folders import check, contents, faults, marks, read, saved
from tests.helpers import command

STUCK = "2024-01-05 05:00", "2024-01-07 03:00"


def test_marks_hold_through_updates_and_a_refit_and_can_be_withdrawn(series):
    before, (id,) = read("flags.csv"), faults().query("sensor == 'b' and flag == 4").index
    missed = "e", "2024-01-10 00:00", "2024-01-10 05:00"
    command(f"update out --marks {marks(('b', *STUCK, 'sound'))}")
    command(f"update out --marks {marks((*missed, 'faulty'))}")
    for flags in ("", saved(series[720:744]), "--refit"):
        command(f"update out {flags}")
        cleaned, listed = read("cleaned.csv"), faults().query("decided_by == 'mark'")
        assert cleaned.b[100:148].tolist() == series.b[100:148].tolist()
        assert cleaned.e[215:223].isna().tolist() == [False, *[True] * 6, False]
        assert listed[["sensor", "kind", "flag"]].values.tolist() == [
            ["e", "marked", 4],
            ["b", "stuck", 1],
        ]
        assert listed.index[-1] == id
    daily.update("out", marks=marks(("b", *STUCK, "unmarked"), (*missed, "unmarked")))
    assert read("flags.csv").b[100:148].tolist() == before.b[100:148].tolist()
    assert read("cleaned.csv").e[215:223].tolist() == series.e[215:223].tolist()
    assert faults().loc[id, ["flag", "decided_by"]].tolist() == [4, "model"]


def test_the_later_mark_wins_and_a_date_is_a_whole_day(series):
    day, hours = ("2024-01-20",) * 2, ("2024-01-20 03:00", "2024-01-20 04:00")
    file = marks(("*", *day, "faulty"), ("a", *hours, "sound"))
    daily.update("out", marks=file)
    failed = (read("flags.csv") == 4)["2024-01-19":"2024-01-21"]
    assert failed.sum().tolist() == [22, *[24] * 5]
    before = contents()
    daily.update("out", marks=file)
    assert contents() == before
    daily.update("out", marks=marks(("*", *day, "faulty")))
    assert (read("flags.csv").loc[day[0]] == 4).all(axis=None)


def test_a_mark_on_one_sensor_leaves_a_frozen_network_one_fault(series):
    series.iloc[730:760] = series.iloc[729].to_numpy()
    daily.update("out", series[720:792], marks=marks(("a", *series.index[[730, 759]], "faulty")))
    recent = faults().query("start >= '2024-01-31' and flag == 4")
    assert sorted(recent.sensor) == ["*", "a"]


def test_an_accepted_fault_that_goes_on_does_not_alert_again(series):
    series.iloc[725:, 2] = series.iloc[724, 2]
    (id,) = daily.update("out", series[720:744]).alerts.id
    accepted = marks(("c", *series.index[[725, 743]], "faulty"))
    changes = daily.update("out", series[744:768], marks=accepted)
    assert "c" not in set(changes.new.sensor)
    assert changes.ongoing[["sensor", "flag"]].to_numpy().tolist() == [["c", 4]]
    assert faults().loc[id, "decided_by"] == "mark"
    assert read("cleaned.csv").c[725:].isna().all()


def test_a_mark_that_ends_in_the_future_covers_new_rows(series):
    daily.update("out", marks=marks(("a", "2024-01-30", "2030-01-01", "faulty")))
    changes = daily.update("out", series[720:744])
    assert changes.ongoing[["sensor", "readings"]].to_numpy().tolist() == [["a", 48]]


def test_nothing_is_learned_from_what_is_marked_faulty():
    series = weather(rows=240, sensors=4)
    file = marks(("a", *series.index[[50, 149]], "faulty"))
    for folder, factor in (("one", 1.5), ("other", -0.2)):
        spoilt = series.copy()
        spoilt.iloc[50:150, 0] *= factor
        check(spoilt, folder, marks=file)
    scores = [
        estimators.load(f"{n}/model.safetensors").fault_scores(series) for n in ("one", "other")
    ]
    assert_frame_equal(*scores, check_exact=True)
    assert read("cleaned.csv", "one").a[50:150].isna().all()


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffSensor;Channel;Start;End;Verdict\r\n"
        "A;;13.01.2024 00:00;13.01.2024 05:00;Faulty\r\n;;;;\r\n",
        "Review of May\n\nverdict,end,start,sensor,who\n"
        "faulty,1/13/2024 5:00,1/13/2024 0:00,a,me\n",
        "sensor,start,end,verdict,version\na,2024-01-13,2024-01-13T05:59:59,faulty,1\n",
        "sensor,start,end,reason,verdict\nb,2024-01-01,2024-01-02,x,\n"
        "a,2024-01-13,13 Jan 2024 5:00,x,faulty\n",
    ],
)
def test_a_file_as_a_spreadsheet_saves_it(series, text):
    Path("marks.csv").write_bytes(text.encode())
    daily.update("out", marks="marks.csv")
    (marked,) = faults().query("decided_by == 'mark'").itertuples()
    assert (marked.sensor, marked.start, marked.end) == ("a", *series.index[[288, 293]])


def test_marks_that_are_given_as_rows_are_known_for_marks(series):
    file = marks(("b", *STUCK, "sound"))
    assert "Give it with --marks" in command(f"update out {file}", 2).stderr


def test_a_file_with_no_mark_yet_is_no_mistake(series):
    before = contents()
    daily.update("out", marks=marks())
    assert contents() == before


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (("z", *STUCK, "faulty"), "sensor must be one of 'a'.*found 'z' in line 3 of marks.csv"),
        (("a", "2023-01-01", "2023-02-01", "faulty"), "must cover a row.*line 3"),
        (("a", "2024-01-05 05:10", "2024-01-05 05:50", "sound"), "must cover a row.*line 3"),
        (("a", *STUCK[::-1], "sound"), "must cover a row.*line 3"),
        (("a", *STUCK, "bad"), "faulty, sound or unmarked; found 'bad' in line 3"),
        (("a", STUCK[0], "", "faulty"), "Expected a time such as.*line 3"),
        (("a", "soon", STUCK[1], "faulty"), "line 3 of marks.csv; found 'soon'"),
        (("a", "01/01/2024", "01/02/2024", "faulty"), "line 3.*the day or the month first"),
    ],
)
def test_a_mistaken_mark_is_refused_with_its_line(series, row, message):
    before = contents()
    with pytest.raises(UserError, match=message):
        daily.update("out", series[720:744], marks=marks(("b", *STUCK, "sound"), row))
    assert contents() == before


def test_marks_by_channel_in_a_zone_and_names_that_stay_text():
    series = weather(rows=120, sensors=3).tz_localize("Asia/Tokyo").rename(columns={"a": "=1+1"})
    given = {"sensor": "=1+1", "channel": "x", "start": series.index[24], "end": series.index[24]}
    check(
        pd.concat({"x": series, "y": -series}, axis=1),
        marks=pd.DataFrame([given]).assign(verdict="faulty"),
    )
    assert (
        Path("out/applied_marks.csv")
        .read_text()
        .splitlines()[1]
        .startswith("'=1+1,x,2024-01-02 00:00:00+09:00")
    )
    local = marks(
        ("'=1+1", "*", *["2024-01-02 01:00"] * 2, "faulty"),
        header="sensor,channel,start,end,verdict",
    )
    daily.update("out", marks=["out/applied_marks.csv", local])
    flags = read("flags.csv").query('sensor == "\'=1+1"')
    assert (flags[["x", "y"]][23:27] == 4).to_numpy().tolist() == [[0, 0], [1, 0], [1, 1], [0, 0]]
