"""`sortweave fit` resumes, and its folder holds a whole old result or a whole new one."""

import errno
import json
from pathlib import Path

import pandas as pd
import pytest

from sortweave import _output
from sortweave._cli import _fit
from sortweave.training import Trainer
from tests.fitting.test_commands import TABLE, command

pytestmark = pytest.mark.usefixtures("no_drawing")

FIT = "fit table.csv --target label --set max_epochs=4 --out"


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("table.csv", index=False)


def contents(folder):
    return {file.name: file.read_bytes() for file in Path(folder).glob("[!.]*")}


def failing(patch, owner, name, error, after=0):
    real, calls = getattr(owner, name), iter(range(10**6))

    def call(*arguments):
        if next(calls) == after:
            raise error
        return real(*arguments)

    patch.setattr(owner, name, call)


@pytest.mark.slow
@pytest.mark.parametrize(("epochs_done", "epochs_left"), [(2, 2), (6, 0)])
def test_it_resumes_to_the_same_numbers(monkeypatch, epochs_done, epochs_left):
    monkeypatch.setattr("sortweave._estimator._base._MOST_OVERHEAD", float("inf"))
    command(f"{FIT} whole")
    with monkeypatch.context() as patch:
        failing(patch, Trainer, "_run_epoch", KeyboardInterrupt, epochs_done)
        assert "resumes" in command(f"{FIT} model", 130).stderr
    assert command(f"{FIT} model").stderr.count("Epoch") == epochs_left
    assert contents("model")["result.json"] == contents("whole")["result.json"]
    assert (
        command("predict model table.csv --probabilities").stdout
        == command("predict whole table.csv --probabilities").stdout
    )


def test_other_data_do_not_resume(monkeypatch):
    with monkeypatch.context() as patch:
        failing(patch, Trainer, "_run_epoch", KeyboardInterrupt, 2)
        command(f"{FIT} model", 130)
    TABLE.assign(b=TABLE.b[::-1].to_numpy()).to_csv("table.csv", index=False)
    assert command(f"{FIT} model").stderr.count("Epoch") == 4


def test_a_change_deep_in_a_large_table_does_not_resume(monkeypatch):
    large = pd.concat([TABLE] * 8, ignore_index=True)
    large.to_csv("table.csv", index=False)
    line = f"{FIT} model --set encoding=standard"
    with monkeypatch.context() as patch:
        failing(patch, Trainer, "_run_epoch", KeyboardInterrupt, 2)
        command(line, 130)
    large.loc[200, "b"] += 1
    large.to_csv("table.csv", index=False)
    assert command(line).stderr.count("Epoch") == 4


@pytest.mark.slow
def test_a_failed_overwrite_leaves_the_old_result(monkeypatch):
    command(f"{FIT} model")
    before, again = contents("model"), f"{FIT} model --overwrite --seed 1"
    command(f"{again} --set learning_rate=1e30", 3)
    assert contents("model") == before
    for owner, name, error, code in [
        (_output, "write_json", KeyboardInterrupt, 130),
        (_output, "write_json", OSError(errno.ENOSPC, "No space left on device"), 2),
    ]:
        with monkeypatch.context() as patch:
            failing(patch, owner, name, error)
            command(again, code)
        assert contents("model") == before
    command(again)
    assert json.loads(contents("model")["result.json"])["seed"] == 1


def test_the_slower_of_two_fits_is_refused(monkeypatch):
    read = _fit.read_work

    def slowly(*given):
        monkeypatch.setattr(_fit, "read_work", read)
        command(f"{FIT} model --seed 1")
        return read(*given)

    monkeypatch.setattr(_fit, "read_work", slowly)
    assert "already holds" in command(f"{FIT} model", 2).stderr
    assert json.loads(contents("model")["result.json"])["seed"] == 1


@pytest.mark.slow
def test_one_commands_result_replaces_anothers_whole():
    train = "train digits-graph --set data.train_limit=20 --set training.epochs=1 --out model"
    command(f"{FIT} model")
    Path("model/notes.txt").write_text("mine")
    command(f"{train} --overwrite")
    assert set(contents("model")) == {"model.safetensors", "result.json", "run.json", "notes.txt"}
    command(f"{FIT} model --overwrite")
    assert set(contents("model")) == {
        "model.safetensors",
        "result.json",
        "report.html",
        "importance.csv",
        "notes.txt",
    }


def test_a_death_among_the_last_moves_is_made_good(monkeypatch):
    command(f"{FIT} out")
    folder = _output.OutputFolder(Path("out"), ("a", "b", "result.json"))
    with folder.locked(), monkeypatch.context() as patch:
        patch.setattr(folder, "_move_in", lambda: None)
        folder.new_draft()
        folder.publish({"a": b"new", "b": b"new"})
    Path("out/.complete/a").replace("out/a")
    with folder.locked():
        assert contents("out") == {"a": b"new", "b": b"new"}
