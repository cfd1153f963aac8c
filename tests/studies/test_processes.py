"""Real commands, interrupted and killed."""

import os
import signal
import sys

import pytest

from sortweave import studies
from tests.studies.helpers import (
    TINY,
    complete,
    gated_study,
    held_at,
    is_gone,
    numbers,
    run,
    started,
    wait_for,
)

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform == "win32", reason="needs signals"),
    pytest.mark.usefixtures("no_pictures"),
]


@pytest.fixture
def held(tmp_path, no_pictures):
    """A command with two runs done, and each of its two workers held in an epoch of another."""
    study, gate = gated_study(tmp_path)
    run(study, "whole")
    gate.touch()
    with started("sortweave", "study", study, "--out", "out", "--workers", 2) as command:
        wait_for(lambda: len(held_at(gate)) == 2)
        assert len(complete(tmp_path / "out")) == 2
        yield command, study, gate


@pytest.mark.parametrize("how", ["ctrl-c", "kill"])
def test_the_same_command_does_what_is_left(tmp_path, held, trained, how):
    command, study, gate = held
    if how == "ctrl-c":
        os.killpg(command.pid, signal.SIGINT)
        _, errors = command.communicate(timeout=60)
        assert command.returncode == 130
        assert errors.splitlines()[-1].startswith("Interrupted.")
        assert "Traceback" not in errors
    else:
        command.kill()
    wait_for(lambda: all(map(is_gone, held_at(gate))), 20)
    assert len(list(tmp_path.glob("out/runs/*/checkpoint.safetensors"))) == 2
    gate.unlink()
    trained.clear()
    run(study)
    assert len(trained) == 2
    assert numbers(tmp_path / "out") == numbers(tmp_path / "whole")


def test_a_study_outlives_a_worker_a_second_command_a_report_and_an_edit(tmp_path, held):
    command, study, gate = held
    with pytest.raises(ValueError, match="Another study is writing to out"):
        run(study, seeds=5)
    partial = studies.report("out")
    assert list(partial.summary.runs) == [2, 0]
    assert "Only 2 of 4 runs are done" in str(partial)

    (module,) = tmp_path.glob("gated_*.py")
    module.write_text("raise SystemExit('the new worker must not import this')")
    os.kill(held_at(gate)[0], signal.SIGKILL)
    gate.unlink()
    results, progress = command.communicate(timeout=120)
    assert command.returncode == 0, progress
    assert "A worker died while training gated" in progress
    assert results.splitlines()[-1] == "Report: out/report.html"
    assert numbers(tmp_path / "out") == numbers(tmp_path / "whole")


def test_a_run_that_always_kills_its_worker_is_given_up():
    def make(classes):
        import torch

        net = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(64, classes))
        net.register_forward_hook(lambda net, *_: os._exit(9) if net.training else None)
        return net

    with pytest.raises(studies.RunError, match="wide, repeat 0 failed: its worker died 3 times"):
        run(
            TINY | {"model": {}, "variants": {"fine": {"model": TINY["model"]}, "wide": {}}},
            model=make,
            workers=2,
            seeds=1,
        )
    assert list(studies.report("out").runs.variant) == ["fine"]
