"""Version 1 of a checked folder and of a file of marks. The fixture is never regenerated.

The folder was checked on 60 rows of three sensors. It was then updated with 250 more, a fourth
sensor, a value that differed and `marks.csv`. Its report is left out, for its size.
"""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from sortweave import UserError, daily
from tests.daily.folders import contents, faults, read
from tests.helpers import FIXTURES

STORED = FIXTURES / "daily_v1"


@pytest.fixture(autouse=True)
def _copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "copy"))


def test_its_tables_are_written_again_as_they_were():
    for name in ("cleaned.csv", "flags.csv", "faults.csv", "applied_marks.csv"):
        Path("out", name).unlink()
    daily.update("out")
    now, then = contents(), contents(STORED / "out")
    for name in ("cleaned.csv", "flags.csv", "applied_marks.csv", "conflicts.csv"):
        assert now[name] == then[name]
    kept = ["sensor", "start", "end", "flag", "decided_by"]
    pd.testing.assert_frame_equal(faults()[kept], faults(STORED / "out")[kept])


def test_it_takes_a_further_day_with_both_its_models():
    changes = daily.update("out", "next.csv", marks="marks.csv")
    assert changes.rows == 24
    assert changes.ongoing[["id", "sensor", "kind"]].to_numpy().tolist() == [[3, "b", "stuck"]]
    assert changes.alerts[["sensor", "kind"]].to_numpy().tolist() == [["d", "offset"]]
    assert contents()["applied_marks.csv"] == contents(STORED / "out")["applied_marks.csv"]
    assert read("cleaned.csv").a["2024-01-02"].isna().all()


def test_a_later_version_of_either_is_refused():
    Path("marks.csv").write_text(
        "sensor,start,end,verdict,version\na,2024-01-02,2024-01-02,sound,2"
    )
    with pytest.raises(UserError, match=r"marks up to version 1.*Upgrade"):
        daily.update("out", marks="marks.csv")
    history = json.loads(Path("out/history.json").read_text())
    Path("out/history.json").write_text(json.dumps(history | {"version": 2}))
    with pytest.raises(UserError, match=r"format version 2.*Upgrade"):
        daily.update("out")
