"""Which edits make a user's model another model."""

import importlib
import sys

import pytest

from sortweave.training._code import UserCode
from tests.helpers import run_python

HELPERS = """
SLOPE = 0.1

def slope():
    return SLOPE

def late():
    return 5
"""
MODELS = '''
import dataclasses, functools
import numpy as np
import torch
import own_helpers

CONFIG = {"hidden": 8, "names": {"a", "b", "c"}}
START = torch.ones(3)
MASK = np.zeros(2000)

@dataclasses.dataclass
class Options:
    depth: int = 2

OPTIONS = Options(depth=3)

class Base(torch.nn.Module):
    gain = 1.5

    @property
    def shift(self):
        return 0.25

class Net(Base):
    @torch.no_grad()
    def start(self):
        return START * 7

    def forward(self, x):
        from own_helpers import late
        return [x * own_helpers.slope() * late() for _ in MASK]

@functools.cache
def cached():
    return 11

def scaled(factor):
    def make(classes, bias=True):
        """A docstring."""
        return Net(CONFIG["hidden"], OPTIONS.depth, factor, cached(), "a" in {"a", "b", "c"})
    return make

make = functools.partial(scaled(4), classes=10)
'''


@pytest.fixture
def describe(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def describe(old="", new=""):
        for name, text in [("own_helpers", HELPERS), ("own_models", MODELS)]:
            (tmp_path / f"{name}.py").write_text(text.replace(old, new))
        importlib.invalidate_caches()
        try:
            return UserCode([importlib.import_module("own_models").make])
        finally:
            del sys.modules["own_helpers"], sys.modules["own_models"]

    return describe


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("SLOPE = 0.1", "SLOPE = 0.2"),
        ("return 5", "return 6"),
        ('"hidden": 8', '"hidden": 9'),
        ("ones(3)", "zeros(3)"),
        ("MASK = np.zeros(2000)", "MASK = np.eye(1, 2000, 1000)[0]"),
        ("depth=3", "depth=4"),
        ("gain = 1.5", "gain = 2.5"),
        ("0.25", "0.5"),
        ("* 7", "+ 7"),
        ("return 11", "return 12"),
        ("bias=True", "bias=False"),
        ("scaled(4)", "scaled(5)"),
        ("classes=10", "classes=2"),
    ],
)
def test_an_edit_to_anything_that_the_factory_reaches_is_noticed(describe, old, new):
    assert describe(old, new).text != describe().text


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("A docstring.", "Other words."),
        ("import torch\n", "import torch\n\n# A comment.\ndef another_factory(): ...\n"),
    ],
)
def test_other_edits_are_not(describe, old, new):
    assert describe(old, new).text == describe().text


def test_the_description_is_the_same_in_another_process(describe, tmp_path):
    code = describe()
    assert {module.__name__ for module in code.modules} == {"own_helpers", "own_models"}
    script = (
        "import own_models; from sortweave.training._code import UserCode; "
        "print(UserCode([own_models.make]).text)"
    )
    assert run_python("-c", script, cwd=tmp_path).stdout.strip() == code.text
