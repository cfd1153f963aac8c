"""A user's mistake is one line and exit 2. Our own bug keeps its traceback and checkpoints."""

import shlex
from pathlib import Path

import pytest
import tomli_w
import torch
from typer.testing import CliRunner

from sortweave import UserError, studies
from sortweave._cli import app
from sortweave.training import Trainer
from tests.helpers import command, run_python
from tests.series.samples import waves, with_gaps
from tests.series.test_commands import QUICK
from tests.studies.helpers import TINY

pytestmark = pytest.mark.usefixtures("no_drawing")

RECIPE = {key: TINY[key] for key in ("data", "model", "training")}
BUILT_IN = {
    "function": "check",
    "table": "table.csv",
    "score": "recall",
    "seeds": 2,
    "variants": {"only": {"model": {"max_epochs": 2}}},
}


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sortweave._estimator._base._MOST_OVERHEAD", float("inf"))
    with_gaps(waves(120)).to_csv("table.csv")
    for name, tables in {"recipe": RECIPE, "study": TINY, "built_in": BUILT_IN}.items():
        Path(f"{name}.toml").write_text(tomli_w.dumps(tables))


def plant_bug(patch, kind=ValueError):
    """The second epoch of any training fails."""
    run_epoch = Trainer._run_epoch

    def with_bug(trainer, advance):
        if trainer.history:
            raise kind("shapes (3,) and (4,) do not match")
        run_epoch(trainer, advance)

    patch.setattr(Trainer, "_run_epoch", with_bug)


def crash(line):
    """The exception that a command ends with, which Python prints with its traceback."""
    run = CliRunner().invoke(app, shlex.split(line))
    assert run.exit_code == 1
    assert not isinstance(run.exception, SystemExit | UserError)
    return run.exception


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "kind"),
    [
        ("check table.csv --set max_epochs=2", ValueError),
        (f"impute table.csv {QUICK}", TypeError),
        (f"forecast table.csv --horizon 2 {QUICK}", ValueError),
        ("fit table.csv --target a --set max_epochs=2", RuntimeError),
        ("train recipe.toml", ValueError),
    ],
)
def test_a_bug_in_training_is_raised_and_the_same_command_then_resumes(monkeypatch, line, kind):
    with monkeypatch.context() as patch:
        plant_bug(patch, kind)
        assert type(crash(f"{line} --out out")) is kind
    assert "Resuming after epoch 1" in command(f"{line} --out out").stderr


@pytest.mark.slow
def test_the_process_prints_the_traceback_and_exits_with_1():
    program = (
        "from sortweave import _cli, training\n"
        "training.Trainer._run_epoch = lambda *_: int('a bug')\n"
        "_cli.main()"
    )
    run = run_python("-c", program, "train", "recipe.toml", "--quiet")
    assert run.returncode == 1
    assert "Traceback (most recent call last)" in run.stderr
    assert "_trainer.py" in run.stderr


@pytest.mark.parametrize("study", ["study.toml", "built_in.toml"])
def test_a_bug_in_a_studys_run_keeps_its_traceback(monkeypatch, study):
    line = f"study {study} --out out --workers 1"
    with monkeypatch.context() as patch:
        plant_bug(patch)
        error = crash(line)
    assert isinstance(error, studies.RunError)
    assert "Traceback (most recent call last)" in str(error)
    assert "_trainer.py" in str(error)
    assert bool(list(Path("out").rglob("checkpoint.safetensors"))) == (study == "study.toml")
    command(line)
    assert set(studies.report("out").runs.status) == {"finished"}


def test_a_failure_in_the_users_own_model_is_one_message_with_its_line():
    Path("failing_net.py").write_text(
        "import torch\n"
        "class Net(torch.nn.Linear):\n"
        "    def forward(self, x):\n"
        "        return super().forward(x if self.training else x.flatten(1))\n"
        "def make(classes):\n"
        "    return Net(64, classes)\n"
    )
    study = TINY | {"model": {"name": "failing_net:make"}, "variants": {"only": {}}}
    Path("own.toml").write_text(tomli_w.dumps(study))
    message = command("study own.toml --out out --workers 1", 2).stderr
    assert "failing_net.py, line 4" in message
    assert "Traceback" not in message


@pytest.mark.parametrize(
    ("flag", "cause"),
    [("--separator '\n'", "one character"), ("--set 'quantiles=[[1],[2,3]]'", "must be a number")],
)
def test_a_mistake_that_a_library_would_trip_over_is_still_the_users(flag, cause):
    assert cause in command(f"forecast table.csv --horizon 2 {flag}", 2).stderr


def test_running_out_of_memory_is_no_bug(monkeypatch):
    monkeypatch.setattr(Trainer, "_run_epoch", lambda *_: torch.empty(2**60, dtype=torch.uint8))
    assert "the memory ran out" in command("train recipe.toml --out run", 2).stderr
    assert "allocate memory" in command("study study.toml --out out --workers 1", 2).stderr
