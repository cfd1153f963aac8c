import json
import signal
import subprocess
import sys

import pytest
from typer.testing import CliRunner

import sortweave
from sortweave import training
from sortweave._cli import app
from sortweave._cli._options import parse_setting
from tests.helpers import FIXTURES, assert_same_weights, run_python

TINY = str(FIXTURES / "v1" / "recipe.toml")
OWN_MODEL = """
import torch
from sortweave import nn

SCALE = 1

class Scaled(torch.nn.Flatten):
    def forward(self, x):
        return SCALE * super().forward(x)

def make(input_shape, classes, graph, maps=4):
    return torch.nn.Sequential(
        torch.nn.Flatten(2),
        nn.ReceptiveGraphConv(graph, input_shape[0], maps),
        nn.OWA(maps, 2),
        Scaled(),
        torch.nn.Linear((maps + 2) * graph.num_targets, classes),
    )
"""


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def command(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def test_results_go_to_standard_output_and_progress_to_standard_error(tmp_path):
    run = command("train", TINY, "--seed", "4", "--set", "data.validation=0.1")
    result = json.loads((tmp_path / "runs/recipe-seed4/result.json").read_text())
    assert run.exit_code == 0
    assert f"Test accuracy: {result['test_accuracy']:.2%}" in run.stdout
    assert "Validation accuracy" in run.stdout
    assert "Epoch 2/2" in run.stderr
    assert "Epoch" not in run.stdout
    assert command("train", TINY, "--quiet").stderr == ""


def test_the_best_epoch_is_printed_only_if_every_epoch_was_tested(tmp_path):
    assert "Best epoch" not in command("train", TINY, "--out", "once").stdout
    run = command("train", TINY, "--out", "each", "--set", "training.test_every_epoch=true")
    history = json.loads((tmp_path / "each/result.json").read_text())["history"]
    best = max(history, key=lambda epoch: epoch["test_accuracy"])
    assert f"test samples: {best['test_accuracy']:.2%} in epoch {best['epoch']}" in run.stdout


def test_recipes_are_listed_and_printed():
    listed = [line.split()[0] for line in command("recipes").stdout.splitlines()]
    assert listed == training.recipe_names()
    assert {"digits-graph", "digits-owa"} < set(listed)
    assert command("recipes", "digits-owa").stdout == training.recipe_text("digits-owa")


@pytest.mark.slow
def test_a_users_factory_is_found_and_an_edit_to_it_is_noticed(tmp_path):
    (tmp_path / "mine.py").write_text(OWN_MODEL)
    settings = ["model.name=mine:make", "model.maps=3", "training.l2="]
    arguments = ["-P", "-m", "sortweave", "train", TINY, *(f"--set={s}" for s in settings)]
    assert run_python(*arguments).returncode == 0
    (tmp_path / "mine.py").write_text(f"{OWN_MODEL}\nSCALE = 2\n")
    edited = run_python(*arguments)
    assert edited.returncode == 2
    assert "the model's code" in edited.stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["train", "digit-graph"], "Did you mean 'digits-graph'"),
        (["recipes", "digit-owa"], "Did you mean 'digits-owa'"),
        (["train", TINY, "--set", "epochs"], "KEY=VALUE"),
        (["train", TINY, "--set", "training.epoch=1"], "Unknown key training.epoch"),
        (["train", TINY, "--device", "cuda:99"], "found 'cuda:99'"),
        (["train", TINY, "--quiet", "--out", TINY], "Expected a folder"),
        (["train", TINY, "--quiet", "--out", f"{TINY}/below"], "Not a directory"),
        (["train", "mnist-graph", "--set", "data.download=false"], "train-images-idx3-ubyte.gz"),
    ],
)
def test_a_mistake_exits_with_2_and_one_message(arguments, words):
    run = command(*arguments)
    assert run.exit_code == 2
    (message,) = run.stderr.splitlines()
    assert message.startswith("Error: ")
    assert words in message
    assert not run.stdout


def test_divergence_exits_with_3():
    run = command("train", TINY, "--set", "training.learning_rate=1e30")
    assert run.exit_code == 3
    assert "Training diverged" in run.stderr


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_a_run_survives_ctrl_c_and_a_kill():
    arguments = ["-m", "sortweave", "train", TINY, "--set", "training.epochs=150", "--out"]
    for stop, code in [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)]:
        with subprocess.Popen(
            [sys.executable, *arguments, "stopped"],
            stderr=subprocess.PIPE,
            text=True,
            # A shell's background jobs inherit an ignored SIGINT.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            next(line for line in process.stderr if line.startswith("Epoch"))
            process.send_signal(stop)
            assert "Traceback" not in process.stderr.read()
        assert process.returncode == code
    assert "Resuming after epoch" in run_python(*arguments, "stopped").stderr
    run_python(*arguments, "whole", check=True)
    assert_same_weights(*(sortweave.load(f"{f}/model.safetensors") for f in ("stopped", "whole")))


@pytest.mark.parametrize(
    ("text", "value"),
    [("5", 5), ("1e-3", 1e-3), ("True", True), ("[1, 2]", [1, 2]), ("a=b", "a=b"), ("", None)],
)
def test_set_values(text, value):
    assert parse_setting(f"key={text}") == ("key", value)


def test_help_does_not_wait_for_torch():
    run = run_python("-X", "importtime", "-m", "sortweave", "train", "--help")
    assert "--overwrite" in run.stdout
    assert " typer" in run.stderr
    assert " torch" not in run.stderr


def test_the_help_lists_the_jobs_first_and_no_type_beside_a_switch():
    pages = [CliRunner().invoke(app, [*words, "--help"]).stdout for words in ([], ["check"])]
    assert pages[0].index("forecast  ") < pages[0].index("train  ")
    assert "--overwrite" in pages[1]
    assert "<bool>" not in "".join(pages)
