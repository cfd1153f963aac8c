"""Only files that are provably ours are deleted or replaced, and ours tell nothing private."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

from sortweave import estimators, studies, training
from sortweave._cli import _graph  # noqa: F401 (before `no_drawing` can reach it)
from tests.helpers import FIXTURES, command
from tests.series.samples import forecaster, waves

pytestmark = pytest.mark.usefixtures("no_drawing")

FIT = "fit levels.csv --target a --set max_epochs=1 --set encoding=standard --out out"
IMPUTE = "impute levels.csv --set max_epochs=1 --set members=1 --out out"
TRAIN = "train digits-graph --set training.epochs=1 --set data.train_limit=20 --out out"
COMPARE = "compare runs.csv --score loss --out out"


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    waves().to_csv("levels.csv")
    pd.DataFrame({"variant": list("ab") * 3, "loss": range(6)}).to_csv("runs.csv")


def write(*names, text='{"mine": 1}'):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def snapshot():
    return {file: file.read_bytes() for file in Path("out").rglob("*") if file.is_file()}


@pytest.mark.parametrize("line", [FIT, f"{FIT} --overwrite", f"{TRAIN} --overwrite", COMPARE])
@pytest.mark.parametrize(
    "names",
    [
        [".draft/essay.txt", ".draft/essay.old"],
        [".draft/report.html"],
        [".complete/notes.obsolete", "notes"],
        [".draft/sortweave-draft", ".draft/essay.txt"],
        [".draft"],
        [".lock"],
        ["result.json", "summary.csv"],
    ],
)
def test_the_users_file_under_one_of_our_names_is_refused(line, names):
    write(*(f"out/{name}" for name in names))
    before = snapshot()
    assert "out" in command(line, 2).stderr
    assert snapshot().items() >= before.items()


def test_the_users_files_beside_a_result_stay():
    mine = ["out/run.json", "out/checkpoint.safetensors", "out/.report.html.old.partial"]
    write(*mine)
    command(FIT)
    command(f"{IMPUTE} --overwrite")
    assert not Path("out/importance.csv").exists()
    assert "did not write it" in command(f"{TRAIN} --overwrite", 2).stderr
    assert {Path(name).read_text() for name in mine} == {'{"mine": 1}'}


def test_a_file_of_ours_that_was_edited_is_the_users():
    command(FIT)
    write("out/importance.csv", text="with my remarks")
    assert "has been changed since" in command(f"{FIT} --overwrite", 2).stderr
    command(f"{IMPUTE} --overwrite")
    assert Path("out/importance.csv").read_text() == "with my remarks"


def test_an_input_is_known_under_another_name():
    """A hard link stands in for a file system that ignores letter case."""
    command(IMPUTE)
    os.link("out/filled.csv", "out/Filled.csv")
    line = IMPUTE.replace("levels.csv", "out/Filled.csv")
    assert "would replace out/Filled.csv itself" in command(f"{line} --overwrite", 2).stderr


@pytest.mark.parametrize("ending", ["png", "svg", "pdf"])
def test_a_graphs_picture_replaces_only_a_picture_of_ours(ending):

    write("ring.csv", text="from,to\na,b\n")
    write(f"mine.{ending}")
    assert "did not draw it" in command(f"graph ring.csv --out mine.{ending}", 2).stderr
    for _ in range(2):
        command(f"graph ring.csv --out ours.{ending}")


def assert_no_secret(*files):
    assert files
    assert [file.name for file in files if b"secret" in file.read_bytes()] == []


@pytest.mark.parametrize(
    "line",
    [
        "fit {0}/levels.csv --target a --test {0}/levels.csv",
        "check {0}/levels.csv",
        "impute {0}/levels.csv --set members=1",
        "forecast {0}/levels.csv --horizon 2 --set members=1",
    ],
)
def test_a_result_names_no_folder(line, tmp_path):
    text = "Levels of the river\n" + Path("levels.csv").read_text()  # a title gets a note
    write("secret/levels.csv", text=text)
    write("secret/links.csv", text="from,to,weight\na,b,1\nb,c,0\nc,d,1\n")
    folder = tmp_path / "secret"
    command(f"{line.format(folder)} --graph {folder}/links.csv --set max_epochs=1 --out out")
    assert "of levels.csv" in Path("out/result.json").read_text()
    assert_no_secret(*Path("out").iterdir())


def test_runs_and_studies_name_no_folder(tmp_path):
    (folder := tmp_path / "secret").mkdir()
    np.savez(folder / "x.npz", x=np.eye(40, 4), y=np.arange(40) % 2)
    waves().to_csv(folder / "levels.csv")
    recipe = {
        "data": {"name": str(folder / "x.npz")},
        "model": {"name": "mnist_net", "first": "dense", "units": 2, "hidden": 2},
        "training": {"epochs": 1},
    }
    training.fit(recipe, out="run", progress=False)
    quiet = {"seeds": 1, "workers": 1, "progress": False}
    studies.run(recipe | {"variants": {"one": {}}}, out="recipes", **quiet)
    calls = {"function": "check", "score": "recall", "table": str(folder / "levels.csv")}
    studies.run(calls | {"grid": {"model": {"max_epochs": [1]}}}, out="calls", **quiet)
    files = [f for each in ("run", "recipes", "calls") for f in Path(each).rglob("*.*")]
    assert_no_secret(*(file for file in files if file.is_file() and file.name != "recipe.toml"))


def test_a_series_model_holds_no_rows():
    series = waves()
    estimators.save(forecaster().fit(series), "new.safetensors")
    stored = estimators.load(FIXTURES / "third_release/forecast/model.safetensors")
    estimators.save(stored, "again.safetensors")
    for name in ("new.safetensors", "again.safetensors"):
        tensors = safetensors.numpy.load_file(name)
        assert "opening" not in tensors
        assert set(np.unique(tensors["opening_bits"])) <= {-1, 0, 1}
