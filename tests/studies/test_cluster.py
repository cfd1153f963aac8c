"""A real Dask scheduler and two workers, on loopback, that share no folder with the command."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest

from sortweave import data
from tests.studies.helpers import (
    TINY,
    complete,
    gated_study,
    held_at,
    numbers,
    run,
    started,
    wait_for,
)

distributed = pytest.importorskip("distributed")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform == "win32", reason="needs signals"),
    pytest.mark.usefixtures("no_pictures"),
]


@pytest.fixture
def cluster(tmp_path_factory):
    home = tmp_path_factory.mktemp("cluster")
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(home)}

    def address():
        text = (home / "scheduler.json").read_text() if (home / "scheduler.json").exists() else ""
        return text.endswith("}") and json.loads(text)["address"]

    with ExitStack() as stack:

        def dask(*arguments):
            options = {"cwd": home, "env": environment, "output": subprocess.DEVNULL}
            return stack.enter_context(started("dask", *arguments, *loopback, **options))

        scheduler = dask("scheduler", "--port", 0, "--scheduler-file", "scheduler.json")
        wait_for(address)
        for _ in range(2):
            dask("worker", address(), "--nthreads", 2, "--no-nanny")
        client = stack.enter_context(distributed.Client(address(), set_as_default=False))
        client.wait_for_workers(2, timeout=120)
        yield client, scheduler


def test_a_worker_is_killed_midway_and_the_numbers_are_the_local_ones(tmp_path, cluster, capsys):
    study, gate = gated_study(tmp_path)
    digits = data.load().train
    np.savez("own.npz", x=digits.x, y=digits.y)
    options = {"overrides": {"data.name": "own.npz"}, "seeds": 3}
    run(study, "local", **options)
    gate.touch()
    options |= {"workers": None, "cluster": cluster[0].scheduler.address, "progress": True}
    with ThreadPoolExecutor(1) as executor:
        running = executor.submit(run, study, **options)
        try:
            wait_for(lambda: running.done() or len(held_at(gate)) == 2)
            assert len(complete(tmp_path / "out")) == 2
            os.kill(held_at(gate)[0], signal.SIGKILL)
        finally:
            gate.unlink()
        assert len(running.result(timeout=120).runs) == 6
    assert "A worker died" in capsys.readouterr().err
    assert numbers(tmp_path / "out") == numbers(tmp_path / "local")
    assert len(list(tmp_path.glob("out/runs/*/model.safetensors"))) == 2

    def function(seed, divisor):  # on the same cluster, which is slow to start
        return np.random.rand() / divisor

    study = {"seeds": 2, "lower_is_better": True, "grid": {"divisor": [1, 0]}}
    here = run(study, "here", function=function).runs
    there = run(study, "there", function=function, workers=None, cluster=options["cluster"]).runs
    assert list(there.status) == ["finished", "finished", "failed", "failed"]
    assert there.score.equals(here.score)


def test_runs_stop_with_their_command_and_a_lost_scheduler_is_named(tmp_path, cluster):
    client, scheduler = cluster
    study, gate = gated_study(tmp_path)
    gate.touch()

    def executing():
        return sum(client.run(lambda dask_worker: dask_worker.state.executing_count).values())

    endless = ["--set", "training.epochs=1000000", "--cluster", client.scheduler.address]
    with started("sortweave", "study", study, *endless) as command:
        wait_for(lambda: held_at(gate))
        gate.unlink()
        assert executing() == 2
        command.kill()
        wait_for(lambda: not executing(), 60)
    with started("sortweave", "study", study, *endless) as command:
        wait_for(executing)
        client.close()
        scheduler.kill()
        _, errors = command.communicate(timeout=120)
    assert command.returncode == 2
    assert "Lost the Dask scheduler" in errors.splitlines()[-1]


def test_a_wrong_address_is_named():
    with pytest.raises(ValueError, match="Expected a Dask scheduler at nothing:"):
        run(TINY, workers=None, cluster="nothing://127.0.0.1:1")
