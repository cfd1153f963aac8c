"""A long study: its time limit, its keys for CUDA, and the work that its runs share."""

import json
import time
from pathlib import Path

import pytest
import torch

from sortweave import data, studies
from sortweave.studies import _job, _reader, _run
from sortweave.studies._reader import read_study
from sortweave.training import Trainer, _prepared
from sortweave.training import _run as training_run
from tests.helpers import command
from tests.studies.helpers import TINY, numbers, run

pytestmark = pytest.mark.usefixtures("no_pictures")

TOY = (
    "study owa-headline --device cpu --workers 1 --seeds 5 --set data.name=digits "
    "--set data.train_limit=300 --set data.test_limit=100 --set model.width=0.06 "
    "--set training.epochs=2 --set training.batch_size=10 --set training.threads=1"
)


@pytest.fixture
def epochs(monkeypatch):
    """The epochs trained so far. By the clock, each takes an hour."""
    trained, now, train = [], time.time, Trainer._train

    def counted(self, epoch, after_step):
        trained.append(epoch)
        return train(self, epoch, after_step)

    monkeypatch.setattr(Trainer, "_train", counted)
    monkeypatch.setattr(time, "time", lambda: now() + 3_600 * len(trained))
    return trained


@pytest.mark.slow
def test_the_headline_stops_at_its_time_limit_and_resumes(epochs):
    stopped = command(f"{TOY} --out out --time-limit 16.5h")
    assert len(epochs) == 17  # eight runs, and half of the ninth
    assert "Stopped at the time limit, with 2 runs left" in stopped.stderr
    assert "The runs so far could reliably find only a gain of at least" in stopped.stdout
    summary = studies.report("out").summary
    assert dict(zip(summary.variant, summary.runs, strict=True)) == {"plain": 4, "sum": 4}

    resumed = command(f"{TOY} --out out --time-limit 3.5h")
    assert epochs[17:] == [1, 0, 1]
    assert "Stopped" not in resumed.stderr
    assert not list(Path("out").glob("runs/*/checkpoint.safetensors"))
    command(f"{TOY} --out whole")
    assert numbers(Path("out")) == numbers(Path("whole"))


@pytest.mark.slow
def test_workers_stop_at_the_time_limit_too():
    endless = TINY | {"training": TINY["training"] | {"epochs": 10**9}}
    results = run(endless, workers=2, time_limit=5)
    assert results.answer == "No run has finished yet."
    assert len(list(Path("out").glob("runs/*/checkpoint.safetensors"))) == 2


@pytest.mark.parametrize("limit", ["15", "0m", "-1h", "soon"])
def test_a_time_limit_needs_its_unit(limit):
    assert "such as 15m" in command(f"{TOY} --time-limit={limit}", code=2).stderr


def test_the_control_is_an_extra():
    def names(**options):
        return [variant.name for variant in read_study("owa-headline", **options).variants]

    assert names() == ["plain", "sum"]
    assert names(variants=["unsorted"]) == ["plain", "sum", "unsorted"]


def test_the_keys_for_cuda_apply_there_only_and_can_be_changed():
    def table(**options):
        return read_study("owa-headline", **options).variants[0].recipe.training

    assert table() == _reader.check_recipe(_reader.read_tables("cifar10-owa")[0], "").training
    fast = table(on_cuda=True)
    assert fast.precision == "bfloat16"
    assert (fast.compile, fast.channels_last, fast.cudnn_benchmark) == (True, True, True)
    assert not table(on_cuda=True, overrides={"training.compile": False}).compile


def test_the_report_names_the_keys_for_cuda_and_pools_no_runs_without_them(monkeypatch, trained):
    study = TINY | {"seeds": 1, "cuda": {"training": {"precision": "bfloat16"}}}
    assert "CUDA" not in str(run(study, device="cpu"))
    monkeypatch.setattr(_run, "is_cuda", lambda *_: True)
    results = run(study, device="cpu")
    assert len(set(trained)) == 4
    assert 'On CUDA, this study trains with training.precision = "bfloat16".' in str(results)
    assert "On CUDA, this study trains with" in studies.report("out").report.read_text()


def test_runs_share_what_comes_from_their_data(monkeypatch):
    calls = []

    def counting(owner, name):
        function = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given: calls.append(name) or function(*given))

    counting(_prepared.Scaling, "of")
    counting(_prepared, "build_graph")
    counting(_prepared, "digest")
    counting(training_run, "save")
    study = TINY | {"graph": {"kind": "covariance", "k": 3}}
    run(study, overrides={"data.standardize": "channel"})
    assert sorted(calls) == ["build_graph", "digest", "of", "save", "save"]  # one model a variant


@pytest.mark.slow
def test_a_worker_is_sent_its_data_once_and_trains_on_them_as_this_process_does(monkeypatch):
    sent, packed = [], _job.Job.packed_data
    monkeypatch.setattr(_job.Job, "packed_data", lambda job: sent.append(job) or packed(job))
    images = data.Dataset.from_arrays(torch.randint(256, (50, 1, 4, 4)) / 255, torch.arange(50) % 2)
    options = {"data": images, "seeds": 3, "overrides": {"data.standardize": "channel"}}
    run(workers=2, **options)
    assert len(sent) == 2
    run(out="here", **options)
    assert numbers(Path("out")) == numbers(Path("here"))


def test_a_published_curve_is_printed_beside_ours():
    overrides = {"data.name": "digits", "data.train_limit": 30, "model.maps": 2, "model.hidden": 8}
    overrides |= {"training.epochs": 5, "training.frozen_epochs": 0}
    results = run("scheme-constraints", seeds=1, variants=["none"], overrides=overrides)
    (result,) = Path("out").glob("runs/*/result.json")
    errors = [100 * (1 - e["test_accuracy"]) for e in json.loads(result.read_text())["history"]]
    rows = [line.split() for line in str(studies.report("out")).splitlines()]
    assert ["none", "ours", *(f"{e:.2f}" for e in (errors[0], errors[4], min(errors)))] in rows
    assert ["published", "†", "5.09", "2.33", "1.59", "1.36", "1.41", "1.22"] in rows
    assert "among epochs 1 to 100." in str(results)
    assert "Test error by epoch" in results.report.read_text()
