"""Stored files with the optional parts of format version 1 still give their outputs."""

import pytest
import torch
from safetensors.torch import load_file

import sortweave
from sortweave import estimators
from tests.helpers import FIXTURES

FOLDER = FIXTURES / "v1" / "optional"


@pytest.fixture
def expected():
    return load_file(FOLDER / "outputs.safetensors")


def test_a_deep_network(expected):
    model = sortweave.load(FOLDER / "deep.safetensors")
    torch.testing.assert_close(model(expected["x"]), expected["deep"])


def test_a_deep_estimator(expected):
    model = estimators.load(FOLDER / "deep_estimator.safetensors")
    torch.testing.assert_close(
        torch.tensor(model.predict(expected["x"].flatten(1))), expected["deep_estimator"]
    )


def test_a_model_after_surgery(expected):
    plain = torch.nn.Sequential(torch.nn.Conv2d(1, 2, 2), torch.nn.Conv2d(2, 1, 2))
    model = sortweave.load(FOLDER / "surgery.safetensors", plain)
    torch.testing.assert_close(model(expected["x"]), expected["surgery"])


def test_a_model_answers_in_its_targets_units():
    model = sortweave.load(
        FIXTURES / "v1" / "optional" / "rescaled.safetensors", torch.nn.Linear(2, 1)
    )
    assert model(torch.ones(1, 2)).tolist() == [130]
