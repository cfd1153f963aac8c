"""Quantities in files: resampling, the flags, and what a stored model remembers."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sortweave import data
from tests.helpers import command
from tests.quantities import samples
from tests.series.samples import imputer
from tests.series.test_commands import QUICK

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

MAKERS = {
    "t": samples.temperature,
    "r": samples.rain,
    "d": samples.north_wind,
    "m": samples.meter,
    "p": samples.pump,
}


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def network():
    """Written as a long table, whose rows are in no order."""
    random = np.random.default_rng(0)
    parts = {name: samples.frame(f(random, 600, 3), "20min") for name, f in MAKERS.items()}
    table = pd.concat(parts, axis=1, names=[None, "site"])
    table.stack("site", future_stack=True).sample(frac=1, random_state=0).to_csv("long.csv")
    return table


def test_each_quantity_is_resampled_in_its_own_way(network):
    with pytest.warns(UserWarning, match="the sum of 'r'; the mean direction of 'd'"):
        found = data.read_series("long.csv", resample="1h").sort_index(axis=1)
    assert np.allclose(found.t, network.t.resample("h").mean())
    assert np.allclose(found.r, network.r.resample("h").sum())
    assert np.allclose(found.m, network.m.resample("h").last())
    assert np.allclose(found.p, network.p.resample("h").median())
    vectors = np.exp(1j * np.radians(network.d.to_numpy())).reshape(-1, 3, 3).sum(1)
    assert np.allclose(np.exp(1j * np.radians(found.d)), vectors / np.abs(vectors))
    assert ((found.d >= 0) & (found.d < 360)).all().all()


def test_a_frame_carries_what_it_was_read_as(network):
    frame = data.read_series(
        "long.csv", resample="6h", quantities={"t": "amount"}, limits={"r": (0, 500)}
    )
    assert np.allclose(frame.t.a, network.t.a.resample("6h").sum())
    model = imputer().fit(frame)
    kinds = ["amount", "amount", "direction", "counter", "state"]
    assert model.quantities_ == dict(zip(MAKERS, kinds, strict=True))
    assert model.limits_["r"] == (0, 500)


def test_the_last_value_of_a_daily_total_is_the_days_amount():
    totals = samples.frame(samples.daily_rain(np.random.default_rng(0), 24 * 40, 3))
    totals.to_csv("wide.csv")
    days = data.read_series("wide.csv", resample="1D")
    assert np.allclose(days, totals.resample("D").max())
    assert set(imputer().fit(days).quantities_.values()) == {"amount"}


def test_a_long_tables_only_heading_names_its_readings(network):
    (network.t + 70).stack(future_stack=True).rename("rh").to_csv("rh.csv")
    assert set(imputer().fit(data.read_series("rh.csv")).limits_.values()) == {(0, 100)}
    frame = data.read_series("rh.csv", quantities={"rh": "amount"})
    assert set(imputer().fit(frame).quantities_.values()) == {"amount"}


@pytest.mark.usefixtures("network", "no_drawing")
def test_a_command_lists_the_quantities_and_predict_resamples_by_them():
    flags = f"--resample 1h --limits t=-40:60 --quantity p=level {QUICK}"
    run = command(f"forecast long.csv --horizon 2 {flags} --out run")
    for text in (run.stderr, Path("run/report.html").read_text()):
        assert "level, from -40 to 60" in text
        assert "direction, from 0 to 360" in text
    assert json.loads(Path("run/result.json").read_text())["quantities"]["p"] == "level"
    again = pd.read_csv(io.StringIO(command("predict run long.csv").stdout))
    pd.testing.assert_frame_equal(again, pd.read_csv("run/forecast.csv"))
    rows = pd.read_csv("long.csv")
    rows[rows.time >= "2024-01-08 07"].to_csv("few.csv", index=False)
    later = pd.read_csv(io.StringIO(command("predict run few.csv").stdout))
    assert (np.minimum(later.d, 360 - later.d) < 45).all()


@pytest.mark.usefixtures("network")
@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--quantity r", "Write --quantity as in rain=amount"),
        ("--quantity rain=amount", "Each name in --quantity must be a column"),
        ("--quantity r=sum", "Each kind in --quantity"),
        ("--limits t=0-9", "Write --limits as in rh=0:100"),
    ],
)
def test_a_wrong_flag_is_refused(flag, message):
    assert message in command(f"impute long.csv {flag}", 2).stderr


@pytest.mark.usefixtures("no_drawing")
def test_rounding_makes_no_large_counter_fall():
    random = np.random.default_rng(0)
    totals = samples.frame((samples.rain(random, 300, 3) * 12_345.67).cumsum(0).round(2))
    samples.with_stretches_hidden(totals, random).to_csv("totals.csv")
    command(f"impute totals.csv {QUICK} --out run")
    assert pd.read_csv("run/filled.csv", index_col=0).diff().min().min() == 0
