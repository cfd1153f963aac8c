"""A wild reading must not be averaged into its step."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sortweave import daily
from tests.check.samples import detector, rain, timed, weather
from tests.helpers import command

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch, no_drawing):
    monkeypatch.chdir(tmp_path)


def cleaned():
    return pd.read_csv("out/cleaned.csv", index_col=0, parse_dates=True)


def test_failing_readings_are_left_out_of_their_steps_in_new_files_too():
    sound = timed(weather(1_212, 4).to_numpy(), "10min")
    sound.iloc[700] += [45, 50, 55, 60]  # a gust that all see
    series = sound.copy()
    series.iloc[301, 0], series.iloc[800, 2] = 85, 2
    series.iloc[500:503, 1] += 500
    series.iloc[900:906, 3] += 300  # all of one step
    series.iloc[1_204, 0] = 85
    series[:1_200].to_csv("first.csv")
    series[1_200:].to_csv("next.csv")
    expected = series.where(series == sound).resample("1h").mean()

    command("check first.csv --resample 1h --limits c=3: --set max_epochs=1 --out out")
    pd.testing.assert_frame_equal(
        cleaned(), expected[:200], check_freq=False, check_index_type=False
    )
    assert "Left out 5 readings that failed" in Path("out/report.html").read_text()
    assert pd.read_csv("out/flags.csv").d[150] == 4

    # Two hours are too few to tell what a spike is, so the model must know.
    assert "85 in 'a' at 2024-01-09 08:40" in command("predict out next.csv").stderr
    daily.update("out", "next.csv")
    assert np.allclose(cleaned()[200:], expected[200:])


def test_a_sum_that_would_lack_a_failed_reading_is_empty_and_a_cloudburst_stays():
    series = timed(rain(1_200).to_numpy()[:, :3], "10min")
    series.iloc[301, 0], series.iloc[601, 1] = -3, 90
    daily.check(series, "out", detector=detector(), resample="1h")
    expected = series.resample("1h").sum()
    expected.iloc[50, 0] = np.nan
    assert np.allclose(cleaned(), expected, equal_nan=True)
