import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil
import tomli_w

from sortweave import studies

TINY = {
    "seeds": 2,
    "data": {"train_limit": 60, "test_limit": 100},
    "model": {"name": "mnist_net", "first": "dense", "hidden": 8},
    "training": {"epochs": 2, "batch_size": 30, "learning_rate": 0.01, "threads": 1},
    "variants": {"narrow": {"model": {"units": 4}}, "wide": {"model": {"units": 16}}},
}

# While the file `gate` exists, a gated run waits in its second epoch, and says who runs it.
GATED_MODEL = """
import os, pathlib, time
import torch

class Net(torch.nn.Sequential):
    steps = 0

    def forward(self, x):
        self.steps += self.training
        if self.steps == 3 and self.gate and pathlib.Path(self.gate).exists():
            pathlib.Path(f"{self.gate}-{os.getpid()}").touch()
            while pathlib.Path(self.gate).exists():
                time.sleep(0.05)
        return super().forward(x)

def make(classes, gate=""):
    net = Net(torch.nn.Flatten(), torch.nn.Dropout(0.2), torch.nn.Linear(64, classes))
    net.gate = gate
    return net
"""


def gated_study(folder):
    """A study file whose model is the user's own, and the path of its gate."""
    gate = folder / "gate"
    name = f"gated_{abs(hash(folder))}"  # this process keeps the modules of earlier tests
    (folder / f"{name}.py").write_text(GATED_MODEL)
    variants = {"free": {}, "gated": {"model": {"gate": str(gate)}}}
    study = TINY | {"model": {"name": f"{name}:make"}, "variants": variants}
    (folder / "study.toml").write_text(tomli_w.dumps(study))
    return folder / "study.toml", gate


def run(study=TINY, out="out", **options):
    return studies.run(study, out=out, **{"workers": 1, "progress": False, **options})


def numbers(out):
    """Every loss and accuracy of every run, to the last bit."""
    results = {p.parent.name: json.loads(p.read_text()) for p in out.glob("runs/*/result.json")}
    return {
        name: (result["seed"], result["test_accuracy"], [e["loss"] for e in result["history"]])
        for name, result in results.items()
    }


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return found


def held_at(gate):
    """The processes that have reached the gate."""
    return [int(path.name.rpartition("-")[2]) for path in gate.parent.glob(f"{gate.name}-*")]


def complete(out):
    return list(out.glob("runs/*/layers.safetensors"))


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@contextmanager
def started(module, *arguments, output=subprocess.PIPE, **options):
    """A command in a process group of its own, as a terminal starts it."""
    process = subprocess.Popen(
        [sys.executable, "-m", module, *map(str, arguments)],
        stdout=output,
        stderr=output,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
        **options,
    )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
