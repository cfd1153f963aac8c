"""From `check`, through the report and the keyboard alone, to `update --marks`."""

from pathlib import Path

import pandas as pd
import pytest

from sortweave._check import _job
from tests.check.samples import weather
from tests.helpers import command

STUCK, MISSED = "<img src=x onerror=alert(1)></script>", "=1+1"


def emptied():
    """The rows that cleaned.csv leaves empty, by heading."""
    empty = pd.read_csv("out/cleaned.csv").isna()
    return {name: list(empty.index[empty[name]]) for name in empty if empty[name].any()}


@pytest.mark.slow
@pytest.mark.usefixtures("no_drawing")
def test_marks_that_are_saved_from_the_report_reach_the_cleaned_table(tab, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(_job, "_MOST_COPIES", 1)
    series = weather(480).rename(columns={"b": STUCK, "a": MISSED})
    series.iloc[100:148, 1] = series.iloc[100, 1]
    series.to_csv("readings.csv")
    command("check readings.csv --set max_epochs=2 --out out")
    stuck = list(range(101, 148))
    assert emptied() == {STUCK: stuck}

    def update():
        Path("marks.csv").write_text(saved := tab.save(), encoding="utf-8")
        assert "sortweave update FOLDER --marks marks.csv" in tab.text("#status")
        command("update out --marks marks.csv")
        return saved

    tab.open(report := Path("out/report.html"))
    assert tab.text("#title").endswith(f"{STUCK}: stuck")
    assert tab.page.locator('img[src="x"]').count() == 0
    assert str(tmp_path) not in report.read_text(encoding="utf-8")
    tab.press("r", "g", "Home")
    tab.type_stretch("2024-01-11 02:00", "2024-01-11 05:00")
    tab.press("Enter")
    tab.page.reload()
    tab.wait()
    assert tab.text("#tally") == "2 marks, 2 not saved"
    assert update().splitlines()[1:] == [
        f"{STUCK},,2024-01-05 05:00:00,2024-01-07 03:00:00,sound,",
        "'=1+1,,2024-01-11 02:00:00,2024-01-11 05:00:00,faulty,",
    ]
    assert emptied() == {"'=1+1": [242, 243, 244, 245]}

    # The new report shows both as decided, and holds neither to be saved again.
    tab.open(report)
    assert tab.texts("#marks li") == []
    assert tab.text("#title").endswith("=1+1: marked")
    assert [each for each in tab.texts("#faults em") if each] == ["accepted", "rejected"]
    tab.press(*"j" * len(tab.texts("#faults li")), "w")
    update()
    assert emptied() == {"'=1+1": [242, 243, 244, 245], STUCK: stuck}

    # A mark that ends in the future is withdrawn to its end.
    Path("marks.csv").write_text("sensor,start,end,verdict\nf,2024-01-15,2030-01-01,faulty\n")
    command("update out --marks marks.csv")
    tab.open(report)
    tab.press("w")
    assert update().splitlines()[1:] == ["f,,2024-01-15 00:00:00,2030-01-01,unmarked,"]
