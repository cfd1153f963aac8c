import shutil
import warnings

import pytest

from sortweave._check import _job
from sortweave._reports import _pictures
from tests.check.samples import weather
from tests.daily.folders import check


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch, no_drawing):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(_job, "_MOST_COPIES", 1)  # the test on planted faults takes the longest


@pytest.fixture(scope="session")
def _checked(tmp_path_factory):
    series, folder = weather(rows=2_400), tmp_path_factory.mktemp("daily") / "out"
    series.iloc[100:148, 1] = series.iloc[100, 1]
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings(action="ignore"):
        patch.setattr(_pictures, "drawing", lambda *_: b"<svg/>")
        series[:720].to_csv(archive := folder.with_name("archive.csv"))
        check(archive, folder)
    return series, folder


@pytest.fixture
def series(_checked, _elsewhere):
    """A hundred days of six sensors. The first thirty are checked in `out`, and in those `b` is
    stuck from row 101 to 147."""
    shutil.copytree(_checked[1], "out")
    return _checked[0].copy()
