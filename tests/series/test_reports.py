"""The reports of `sortweave forecast` and `impute`."""

from pathlib import Path

import numpy as np
import pytest

from tests.helpers import command
from tests.pages import Page
from tests.series.test_commands import FORECAST, GAPS, IMPUTE, result, text_of


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "table", "pictures"), [(FORECAST, "forecast", 11), (IMPUTE, "filled", 8)]
)
def test_the_report_has_its_pictures_and_names_stay_text(
    line, table, pictures, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    GAPS.assign(e=np.nan, f=1).rename(columns={"a": "<b>$x^$", "b": "=1+1"}).to_csv("table.csv")
    command(f"{line} --out model")
    page = Page(Path("model/report.html"))
    assert result("model")["answer"] in page.text
    assert "b" not in page.tags
    assert len(page.links) >= pictures
    assert "<b>$x^$" in page.picture_texts()
    assert "No reading of 'e'" in "".join(page.text)
    assert "'=1+1" in text_of(f"model/{table}.csv")
    if table == "forecast":
        assert "'=1+1" in set(text_of("model/backtest.csv").sensor)
