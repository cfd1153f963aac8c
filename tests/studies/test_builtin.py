"""The built-in studies."""

import re
import shutil
from pathlib import Path

import pytest
import torch

import sortweave
from sortweave import data, studies
from sortweave.studies import _plan
from sortweave.studies._reader import read_study
from sortweave.studies._run import too_few_seeds
from tests.series.samples import waves

NAMES = [name for name in studies.study_names() if name not in ("forecast-layers", "check-owa")]


def noise(shape):
    return data.Dataset.from_arrays(torch.rand(10, *shape), torch.arange(10) % 2)


def tiny(name):
    epochs = {"training.epochs": 1, "training.threads": 1}
    if name == "quickstart":
        return None, {"data.train_limit": 20, "data.test_limit": 10}
    if name == "owa-resnet":
        return noise((3, 8, 8)), epochs
    if name.startswith("owa"):
        return noise((3, 32, 32)), epochs | {"model.width": 0.03}
    if name.startswith("deep"):
        images = torch.rand(40, 3, 7, 7).unfold(2, 2, 1).unfold(3, 2, 1).mean((4, 5))
        return data.Dataset.from_arrays(images, torch.arange(40) % 2), epochs
    shape = (3, 32, 32) if "cifar" in name else (1, 12, 12)
    return noise(shape), epochs | {"training.frozen_epochs": 1, "model.maps": 2}


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_a_tiny_version_completes(name, request):
    # The others draw the same pictures.
    if re.match("owa-(positions|features|orders|times|resnet)|grid|cifar|deep-(abl|off)", name):
        request.getfixturevalue("no_pictures")
    samples, overrides = tiny(name)
    results = studies.run(
        name, out="out", scale="small", seeds=1, data=samples, overrides=overrides, workers=1
    )
    assert list(results.runs.variant) == [variant.name for variant in read_study(name).variants]
    assert set(results.runs.status) == {"finished"}
    assert set(results.summary.published_settings.dropna()) <= {"different"}
    assert results.answer.split(":")[0] in results.report.read_text()


@pytest.mark.parametrize("scale", ["full", "small"])
@pytest.mark.parametrize("name", NAMES)
def test_each_has_enough_seeds_and_only_the_full_scale_is_as_published(name, scale):
    study = read_study(name, scale=scale)
    assert too_few_seeds(study) is None
    for variant in study.variants:
        if variant.published:
            assert (variant.recipe == variant.published_recipe) == (scale == "full")


@pytest.mark.parametrize(
    ("name", "variant", "options", "accuracy"),
    [
        ("owa-positions-cifar10", "sum-4", (4, 16, "sum"), 92.55),
        ("owa-positions-cifar100", "variation-3", (3, 16, "total_variation"), 69.91),
        ("owa-features-cifar100", "8-at-4", (4, 8, "sum"), 69.91),
        ("owa-orders-cifar10", "unsorted", (3, 32, "none"), 92.43),
        ("owa-orders-cifar100", "sum", (3, 16, "sum"), 69.97),
    ],
)
def test_published_figures_sit_beside_their_settings(name, variant, options, accuracy):
    plain, found = read_study(name, variants=[variant]).variants
    assert "owa_position" not in plain.recipe.model.options
    keys = ("owa_position", "owa_features", "owa_order")
    assert tuple(found.recipe.model.options[key] for key in keys) == options
    assert found.published.accuracy == accuracy
    assert found.recipe.data.name == name.rpartition("-")[2]


@pytest.mark.slow
def test_a_dry_run_needs_no_data_and_writes_nothing(tmp_path, capsys):
    estimate = studies.estimate("grid-powers", out="out", scale="small", variants=["known-1"])
    assert list(estimate.runs.variant) == ["conv"] * 6 + ["known-1"] * 6
    assert estimate.runs.seed.isna().all()
    assert estimate.seconds > 0
    assert "12 of 12 runs left" in str(estimate)
    assert "Downloading" not in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_the_forecast_study_runs_on_any_table_and_follows_its_content(no_pictures):
    with pytest.raises(ValueError, match=r"los_speed\.csv.*--set table=FILE.*T-GCN"):
        studies.run("forecast-layers", out="out")
    assert too_few_seeds(read_study("forecast-layers", scale="small")) is None

    def scores(table):
        table.to_csv("table.csv")
        overrides = {"table": "table.csv", "graph": None, "horizon": 2, "model.max_epochs": 1}
        results = studies.run("forecast-layers", out="out", seeds=1, overrides=overrides, workers=1)
        assert set(results.runs.status) == {"finished"}
        return results.runs.score

    first = scores(waves(80))
    assert first.nunique() == 6
    assert list(scores(10 * waves(80))) == pytest.approx(list(10 * first), rel=0.2)  # other seeds


@pytest.mark.slow
def test_the_study_of_the_detector_runs_on_any_table(no_pictures):
    waves(200, 6).to_csv("table.csv")
    overrides = {"table": "table.csv", "model.max_epochs": 1}
    results = studies.run("check-owa", out="out", seeds=1, overrides=overrides, workers=1)
    assert list(results.runs.status) == ["finished"] * 6
    assert results.runs.score.nunique() == 6


def test_runs_of_a_built_in_function_are_not_pooled_across_an_upgrade(no_pictures, monkeypatch):
    waves(80).to_csv("table.csv")
    overrides = {"table": "table.csv", "graph": None, "horizon": 2, "model.max_epochs": 1}

    def seeds(count):
        options = {"overrides": overrides, "variants": ["no-graph"], "workers": 1}
        return set(studies.run("forecast-layers", out="out", seeds=count, **options).runs.seed)

    before = seeds(1)
    assert seeds(1) == before
    source = shutil.copytree(
        Path(sortweave.__file__).parent, "upgraded", ignore=shutil.ignore_patterns("__pycache__")
    )
    with Path(source, "training", "_trainer.py").open("a") as file:
        file.write("CHANGED = True\n")
    monkeypatch.setattr(sortweave, "__file__", f"{source}/__init__.py")
    monkeypatch.setattr(_plan, "method_digest", _plan.method_digest.__wrapped__)
    after = seeds(2)
    assert len(after) == 2 * len(before)
    assert not before & after
    assert set(studies.report("out").runs.seed) == after
