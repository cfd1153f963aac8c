"""Programs written against commit c1aea7b, and the folders that it wrote, keep working."""

import io
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from sortweave import studies
from sortweave.training import Trainer
from tests.helpers import FIXTURES, command
from tests.release import observed

STORED = FIXTURES / "third_release"
RELEASED = json.loads((STORED / "observed.json").read_text())
_SMALL = "--set max_epochs=2 --set maps=2"
_ONE_NETWORK = f"{_SMALL} --set members=1 --set blocks=1"
COMMANDS = {
    "check": "check table.csv --set max_epochs=2",
    "impute": f"impute table.csv {_ONE_NETWORK}",
    "forecast": f"forecast table.csv --horizon 2 --test-share 0.1 {_ONE_NETWORK}",
    "fit": f"fit table.csv --target d --ignore time {_SMALL} --set hidden=2",
}


@pytest.fixture(autouse=True)
def _copy(tmp_path, monkeypatch, no_drawing):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "copy"))


def test_arguments_keep_their_places_and_defaults():
    assert observed.broken_signatures(RELEASED["signatures"]) == []


def test_commands_keep_their_flags_and_defaults():
    assert observed.lost_flags(RELEASED["flags"]) == []


@pytest.mark.parametrize(
    ("folder", "table"),
    [("check", "faults.csv"), ("impute", "filled.csv"), ("forecast", "forecast.csv")],
)
def test_a_folders_model_repeats_its_table(folder, table):
    found = pd.read_csv(io.StringIO(command(f"predict {folder} table.csv").stdout))
    assert_frame_equal(found, pd.read_csv(STORED / folder / table), rtol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("name", COMMANDS)
def test_a_result_is_replaced_by_one_with_its_keys_and_columns(name):
    Path(name, "mine.txt").write_text("mine")
    command(f"{COMMANDS[name]} --quiet --out {name} --overwrite")
    old, new = (json.loads((root / name / "result.json").read_text()) for root in (STORED, Path()))
    assert old.keys() <= new.keys()
    assert Path(name, "mine.txt").read_text() == "mine"
    for file in (STORED / name).glob("*.csv"):
        columns = list(pd.read_csv(file))
        assert list(pd.read_csv(Path(name, file.name)))[: len(columns)] == columns


def test_update_says_in_one_line_how_to_bring_a_checked_folder_along():
    (line,) = command("update check table.csv", 2).stderr.splitlines()
    advice = line.split("`")[1].removeprefix("sortweave ").replace("YOUR_ARCHIVE", "table.csv")
    command(f"{advice} --set max_epochs=2 --quiet")
    assert "all there already" in command("update check table.csv").stdout


def test_an_interrupted_command_resumes_without_training_again(monkeypatch):
    pytest.importorskip("pandas", "3")  # the draft's digest has its times in pandas 3's unit
    monkeypatch.delattr(Trainer, "_run_epoch")
    command(f"{COMMANDS['impute']} --quiet --out interrupted")
    filled = pd.read_csv("interrupted/filled.csv")
    assert_frame_equal(filled, pd.read_csv(STORED / "impute" / "filled.csv"), rtol=1e-3)


def test_a_comparison_is_replaced_by_the_same_one():
    command("compare runs.csv --score accuracy --out comparison")
    summary = pd.read_csv("comparison/summary.csv")
    assert_frame_equal(summary, pd.read_csv(STORED / "comparison" / "summary.csv"))


def test_a_study_of_checks_reports_its_runs():
    scores = studies.report("study").runs.score
    assert list(scores) == pytest.approx(list(pd.read_csv(STORED / "study" / "runs.csv").score))
