"""Studies of the user's own function, and of recipes that are not about accuracy."""

import random
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats
from typer.testing import CliRunner

from sortweave import studies
from sortweave._cli import app
from tests.helpers import FIXTURES
from tests.pages import Page
from tests.studies.helpers import TINY, run

STUDY = {"seeds": 5, "lower_is_better": True, "grid": {"width": [8, 16]}}
quick = pytest.mark.usefixtures("no_pictures")


def error_of(seed, width):
    noise = random.random() + np.random.rand() + torch.rand(())
    return {"val/rmse": 100 / width + noise, "seed": 1, "note": "text"}


def words(report):
    page = Page(report)
    return " ".join([*page.text, *page.picture_texts()]).lower()


def test_a_lower_score_can_be_better():
    results = run(STUDY, function=error_of, score="val/rmse", lower_is_better=True)
    narrow, wide = (runs["val/rmse"] for _, runs in results.runs.groupby("variant", sort=False))
    row = results.summary.iloc[1]
    assert (row.variant, row.reference, row.verdict) == ("width=16", "width=8", "better")
    assert row.p_value == pytest.approx(stats.mannwhitneyu(wide, narrow, alternative="less").pvalue)
    assert row.difference == pytest.approx(wide.mean() - narrow.mean())
    assert results.answer.startswith('In val/rmse (lower is better), "width=16" beats "width=8" by')
    assert results.runs.seed.is_unique
    assert "accuracy" not in words(results.report) + Path("out/runs.csv").read_text() + str(results)
    assert studies.report("out").answer == results.answer


@pytest.mark.slow
@quick
def test_workers_give_the_same_numbers():
    here, there = (
        run(STUDY, f"out{n}", function=error_of, score="val/rmse", seeds=2, workers=n)
        for n in (1, 2)
    )
    assert list(here.runs.score) == list(there.runs.score)


@quick
def test_finished_runs_are_reused_until_the_function_or_its_data_change():
    calls, counts, frame = [], {}, pd.DataFrame({"a": np.zeros(1000)})

    def function(seed, width):
        calls.append(seed)
        counts[width] = counts.get(width, 0) + 1
        return frame.a.sum() + width

    run(STUDY, function=function, seeds=2)
    run(STUDY, function=function, seeds=3, score="renamed", lower_is_better=True)
    assert len(calls) == 6
    assert studies.estimate(STUDY, out="out", function=function).runs.done.sum() == 6
    frame.loc[500, "a"] = 1
    assert list(run(STUDY, function=function, seeds=1).runs.score) == [9, 17]


@quick
@pytest.mark.parametrize("lower_is_better", [False, True])
@pytest.mark.parametrize("ending", ["raise", np.nan, np.inf, -np.inf, None])
def test_a_run_without_a_score_ranks_last(ending, lower_is_better):
    seen = []

    def function(seed, width):
        seen.append(width)
        if width == 16 and len(seen) % 4:
            return 1 / 0 if ending == "raise" else ending
        return (width + random.random()) * (-1 if lower_is_better else 1)

    results = run(STUDY, function=function, seeds=8, lower_is_better=lower_is_better)
    row = results.summary.iloc[1]
    assert (row.runs, row.diverged, row.verdict) == (8, 4, "no detectable difference")
    assert np.isnan([row.difference, row.ci_low]).all()
    assert '4 of "width=16". Each ranks last' in str(results)
    assert ("ZeroDivisionError" in results.report.read_text()) == (ending == "raise")


@quick
def test_a_failed_run_is_tried_again():
    def function(seed, width):
        return len(Path(f"{width}.txt").read_text())

    with pytest.raises(studies.RunError, match=r"Every run failed.*FileNotFoundError.*line \d+"):
        run(STUDY, function=function)
    Path("8.txt").write_text("one")
    assert list(run(STUDY, function=function).runs.status) == ["finished"] * 5 + ["failed"] * 5
    Path("8.txt").write_text("not read again")
    Path("16.txt").write_text("four")
    assert list(run(STUDY, function=function).runs.score) == [3] * 5 + [4] * 5


@pytest.mark.parametrize(
    ("function", "changes", "message"),
    [
        (lambda seed, width: None, {}, "must return a number.*It returned None"),
        (lambda seed, width: "0.5", {}, "must return a number.*It returned '0.5'"),
        (error_of, {}, "must name one of the function's numbers, 'val/rmse' and 'seed'"),
        (error_of, {"score": "rmse"}, "found 'rmse'"),
        (error_of, {"widht": 3}, "Did you mean 'width'"),
        (error_of, {"seed": 3}, "Use `seeds`"),
        (lambda width: 1, {}, "must take `seed`"),
    ],
)
def test_mistakes_in_a_function_stop_the_study_early(function, changes, message):
    with pytest.raises((ValueError, TypeError), match=message):
        run(STUDY | changes, function=function)
    assert len(list(Path("out").glob("runs/*"))) <= 4


@quick
def test_a_file_names_its_function_and_keys_apply_in_order():
    Path("own_training.py").write_text(
        "def train(seed, device, optimizer, depth):\n"
        "    return optimizer['rate'] + optimizer['decay'] + depth + (device == 'cpu') / 2\n"
    )
    Path("own.toml").write_text(
        'function = "own_training:train"\nseeds = 1\nlower_is_better = false\ndepth = 1\n'
        "optimizer = {rate = 10, decay = 100}\n"
        "[variants.plain]\n[variants.fast]\noptimizer.rate = 20\n"
    )
    for flags in ("--dry-run", "--set depth=2 --device cpu"):
        assert CliRunner().invoke(app, f"study own.toml --out out {flags}").exit_code == 0
    assert list(pd.read_csv("out/runs.csv").score) == [112.5, 122.5]


def test_a_study_of_a_regression_with_early_stopping():
    study = TINY | {"data.task": "regression", "data.validation": 0.1, "training.patience": 1}
    results = run(study, overrides={"training.epochs": 6, "training.learning_rate": 0.1})
    assert list(results.runs.score) == list(results.runs.test_rmse)
    assert results.runs.epochs.nunique() > 1
    assert "test rmse (lower is better)" in words(results.report)
    assert "accuracy" not in words(results.report)
    before = sorted(Path("out").glob("runs/*"))
    by_r2 = run(study, overrides={"training.epochs": 6, "training.learning_rate": 0.1}, score="r2")
    assert (list(by_r2.runs.score), sorted(Path("out").glob("runs/*"))) == (
        list(by_r2.runs.test_r2),
        before,
    )


@quick
def test_a_stored_study_of_a_function_opens():
    results = studies.report(
        shutil.copytree(FIXTURES / "v1" / "optional" / "function_study", "out")
    )
    assert list(results.runs.status) == ["finished", "failed"]
    assert 0.5 <= results.runs.error[0] == results.summary["mean"][0] < 0.6
