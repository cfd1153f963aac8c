"""Models of a series in version 1 of their format give what they gave when they were stored."""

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
