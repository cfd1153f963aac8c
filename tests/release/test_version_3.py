"""Version 3 of the five estimators. The fixture is never regenerated.

Its table has two levels, an amount, a counter, a direction and a state in words, with gaps, a spike
and -9999 for missing. Beside each model is what `predict` gave for that table when it was stored.
"""

import io
import json

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from safetensors import safe_open

from sortweave import estimators
from tests.helpers import FIXTURES, command

STORED = FIXTURES / "v3"
SERIES_MODELS = ["detector", "imputer", "forecaster"]


@pytest.mark.parametrize("name", [*SERIES_MODELS, "classifier", "regressor"])
def test_a_model_repeats_its_table(name):
    model = STORED / f"{name}.safetensors"
    with safe_open(model, "pt") as file:
        assert json.loads(file.metadata()["sortweave"])["version"] == 3
    flags = "--probabilities" if name == "classifier" else ""
    found = command(f"predict '{model}' '{STORED / 'table.csv'}' {flags}").stdout
    expected = pd.read_csv(STORED / f"{name}.csv")
    assert_frame_equal(pd.read_csv(io.StringIO(found)), expected, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("name", SERIES_MODELS)
def test_a_model_knows_what_its_columns_measure(name):
    assert estimators.load(STORED / f"{name}.safetensors").quantities_ == {
        "air": "level",
        "soil": "level",
        "rain": "amount",
        "meter": "counter",
        "wind_dir": "direction",
        "pump": "state",
    }
