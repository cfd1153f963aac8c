"""A command reads its file once, makes one `Series`, and can be given its own output."""

import os
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from sortweave import UserError, data
from sortweave._io import InputFile, Options, open_table
from sortweave._series import Series, UserTable
from sortweave.evaluation import evaluate
from sortweave.training import Trainer
from tests.helpers import command
from tests.series.samples import forecaster, imputer, waves, with_gaps
from tests.series.test_commands import QUICK, text_of

pytestmark = pytest.mark.usefixtures("no_drawing")

GAPS = with_gaps(waves(120))
COMMANDS = {
    "check": "check {} --set max_epochs=1",
    "impute": f"impute {{}} {QUICK}",
    "forecast": f"forecast {{}} --horizon 3 {QUICK}",
}

# An audit hook sees every opening, whichever library makes it. It cannot be removed again.
_WATCHERS = []
sys.addaudithook(
    lambda event, details: event == "open" and [count(details[0]) for count in _WATCHERS]
)


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    GAPS.to_csv("table.csv")


@pytest.fixture
def counts(monkeypatch):
    """How often the table is opened, a frame is parsed, and a `Series` is made of one."""
    found = Counter()

    def count_opening(path):
        if isinstance(path, str | os.PathLike) and Path(path).name == "table.csv":
            found["opened"] += 1

    for kind in (Series, UserTable):

        def of(*given, kind=kind, real=kind.of):
            found[kind.__name__] += 1
            return real(*given)

        monkeypatch.setattr(kind, "of", of)
    _WATCHERS.append(count_opening)
    yield found
    _WATCHERS.remove(count_opening)


ONCE = {"opened": 1, "UserTable": 1, "Series": 1}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("check", ""),
        ("check", "--resample 2h"),
        ("impute", "--graph-control"),
        ("forecast", "--graph-control"),
    ],
)
def test_a_command_opens_its_file_once_and_makes_one_series(counts, name, flags):
    command(f"{COMMANDS[name].format('table.csv')} {flags} --out model")
    assert counts == ONCE
    counts.clear()
    command("predict model table.csv")
    assert counts == ONCE


def test_fit_opens_its_file_once(counts):
    command("fit table.csv --target a --set max_epochs=1 --out model")
    assert counts == {"opened": 1}


@pytest.mark.parametrize("model", [forecaster(), imputer()])
def test_an_evaluation_makes_one_series(counts, model):
    evaluate(model, GAPS, refit=True)
    assert counts == {"UserTable": 1, "Series": 1}


@pytest.mark.slow
@pytest.mark.parametrize(("name", "file"), [("check", "cleaned.csv"), ("impute", "filled.csv")])
@pytest.mark.parametrize("rewritten", [waves(140)[20:], waves(50), None])
def test_a_table_that_a_logger_rewrites_meanwhile_keeps_the_rows_that_were_read(
    monkeypatch, name, file, rewritten
):
    before, fit = text_of("table.csv"), Trainer.fit

    def rewrite_and_fit(*given):
        Path("table.csv").unlink(missing_ok=True)
        if rewritten is not None:
            rewritten.to_csv("table.csv")
        fit(*given)

    monkeypatch.setattr(Trainer, "fit", rewrite_and_fit)
    command(f"{COMMANDS[name].format('table.csv')} --out model")
    written = text_of(f"model/{file}")
    assert list(written.time) == list(before.time)
    both = (written != "") & (before != "")
    assert both.to_numpy().mean() > 0.8
    assert_frame_equal(written[both], before[both])


def test_a_file_too_large_to_keep_is_refused_if_it_changes():
    file = open_table(InputFile(Path("table.csv"), kept_bytes=100), Options())
    assert len(file.whole()) == 120
    waves(50).to_csv("table.csv")
    with pytest.raises(UserError, match="changed while it was being read"):
        file.whole()


def _titled(path):
    Path(path).write_text(f"Logger 7\nExported today\n{GAPS.to_csv()}")


FIRST_FILES = {
    "--header-row 3": _titled,
    "--separator ';'": lambda path: GAPS.to_csv(path, sep=";"),
    "--separator ';' --decimal ,": lambda path: GAPS.to_csv(path, sep=";", decimal=","),
    "--encoding utf-16 --separator tab": lambda path: GAPS.to_csv(
        path, sep="\t", encoding="utf-16"
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("flags", FIRST_FILES)
def test_a_chain_of_commands_takes_the_first_files_flags(flags):
    FIRST_FILES[flags]("first.csv")
    command(f"{COMMANDS['check'].format('first.csv')} {flags} --out checked")
    command(f"{COMMANDS['impute'].format('checked/cleaned.csv')} {flags} --out filled")
    command(f"{COMMANDS['forecast'].format('checked/cleaned.csv')} {flags} --out next")
    filled = pd.read_csv("filled/filled.csv", index_col=0, parse_dates=True)
    assert (list(filled), list(filled.index)) == (list(GAPS), list(GAPS.index))
    assert np.nanmedian(np.abs(filled - GAPS)) == 0
    forecast = pd.read_csv("next/forecast.csv", index_col=0, parse_dates=True)
    assert (list(forecast)[:4], list(forecast.index)) == (list(GAPS), list(waves(123).index[-3:]))


def test_python_reads_our_output_with_the_first_files_options():
    _titled("first.csv")
    command(f"{COMMANDS['check'].format('first.csv')} --header-row 3 --out checked")
    found = data.read_series("checked/cleaned.csv", header_row=3, separator=";")
    assert (list(found), list(found.index)) == (list(GAPS), list(GAPS.index))


def test_a_row_of_readings_is_refused_as_the_header():
    with pytest.raises(UserError, match=r"Expected names in row 3.*Leave `header_row` out"):
        data.read_series("table.csv", header_row=3)
