"""Resampling gives the same steps wherever a file starts, on the wall clock."""

from pathlib import Path

import numpy as np
import pytest

from sortweave import data
from sortweave._time import Timeline
from tests.helpers import command
from tests.series.samples import waves
from tests.series.test_commands import QUICK

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def resampled(table, rule, **options):
    table.to_csv("t.csv")
    return data.read_series("t.csv", resample=rule, **options)


@pytest.mark.parametrize("rule", ["7D", "2D", "36h", "W", "2W-MON", "2MS", "ME", "QE", "B", "SMS"])
def test_the_steps_do_not_depend_on_the_first_row(rule):
    table = waves(400, 1, freq="D")
    whole = resampled(table, rule)
    for start in (1, 9, 40):
        later = resampled(table[start:], rule)
        assert later.index[0] <= table.index[start] < later.index[1]
        assert later[1:].equals(whole[1 - len(later) :])


@pytest.mark.parametrize(
    ("rule", "same"), [("ME", "MS"), ("QE", "QS"), ("YE", "YS"), ("QE-NOV", "QS-DEC")]
)
def test_months_quarters_and_years_are_whole_and_named_by_their_start(rule, same):
    table = waves(800, 1, start="2023-05-09", freq="D")
    found, expected = resampled(table, rule), table.resample(same).mean()
    assert list(found.index) == list(expected.index)
    assert np.allclose(found, expected)


@pytest.mark.parametrize("start", ["2024-03-28 01:30", "2024-10-24 01:30"])
@pytest.mark.parametrize(
    "zone", ["Asia/Singapore", "Asia/Kathmandu", "Europe/London", "Europe/Paris"]
)
@pytest.mark.parametrize("hours", [1, 2, 6, 24])
def test_steps_follow_the_wall_clock(start, zone, hours):
    table = waves(300, 1, start=start, freq="30min", tz=zone)
    found = resampled(table, f"{hours}h", timezone=zone)
    wall = table.index.tz_localize(None)
    step = table.index - (wall - wall.floor("h")) if hours == 1 else wall.floor(f"{hours}h")
    assert np.allclose(found, table.groupby(step).mean())
    assert not found.index.minute.any()
    assert np.allclose(resampled(table, f"{hours}h"), found)  # by the offsets in the cells
    timeline = Timeline.of(found.index)
    assert list(timeline.times()) == list(found.index)


@pytest.mark.usefixtures("no_drawing")
def test_a_model_takes_a_file_that_starts_on_another_day():
    (table := waves(700, freq="D")).to_csv("t.csv")
    command(f"forecast t.csv --resample 7D --horizon 2 {QUICK} --set blend=false --out m")
    table[3:].to_csv("later.csv")
    found = command("predict m later.csv").stdout
    assert found[:99] == Path("m/forecast.csv").read_text()[:99]
