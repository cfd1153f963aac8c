"""Stored models of a series give what they gave when they were stored."""

import io

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from tests.fitting.test_commands import command
from tests.helpers import FIXTURES

STORED = FIXTURES / "v1" / "series"


@pytest.mark.parametrize("name", ["forecast", "filled"])
def test_a_stored_model_repeats_its_table(name):
    found = command(f"predict '{STORED / name}.safetensors' '{STORED / 'table.csv'}'").stdout
    assert_frame_equal(pd.read_csv(io.StringIO(found)), pd.read_csv(STORED / f"{name}.csv"))


@pytest.mark.parametrize("name", ["forecaster", "imputer", "detector"])
def test_a_model_of_version_2_repeats_its_table(name):
    stored = FIXTURES / "series_v2"
    found = command(f"predict '{stored / name}.safetensors' '{stored / 'table.csv'}'").stdout
    expected = pd.read_csv(stored / f"{name}.csv")
    assert_frame_equal(pd.read_csv(io.StringIO(found)), expected, atol=0.011 * (name == "detector"))
