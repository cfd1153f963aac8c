"""Scores that can be trusted, and a warning beside those that cannot."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.fitting.test_commands import OURS, QUICK, TRAINED, command, predictions, problem
from tests.pages import Page

NOISE = np.random.default_rng(0).normal(size=(360, 4))
RUNS = np.arange(360) // 30
RUN_LABELS = np.array(list("abbabaababba"))[RUNS]


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table(x, label, **others):
    return pd.DataFrame(x, columns=list("abcd")).assign(label=label, **others)


def fitted(frame, options=""):
    frame.to_csv("table.csv", index=False)
    run = command(f"fit table.csv --target label --overwrite {QUICK} {options}")
    return run, json.loads(Path("model/result.json").read_text())


@pytest.mark.slow
def test_one_wild_cell_costs_nothing_and_is_named():
    labels = np.arange(360) % 2
    x = 4000 + 10 * NOISE + 100 * (labels[:, None] - 0.5)
    x[10, 1] = 700_000
    run, result = fitted(table(x, labels), "--set max_epochs=10 --folds 2")
    assert run.stderr.count("700000 in row 12, column 'b'") == 1
    assert [result["scores"][m]["accuracy"] for m in (OURS, "linear model", "MLP")] == [1, 1, 1]


@pytest.mark.slow
def test_a_wild_cell_in_overlapping_windows_is_named_once_by_its_row():
    x = NOISE.copy()
    x[100, 2] = 5e5
    run, _ = fitted(table(x, RUN_LABELS), "--window 10 --stride 2 --folds 2")
    for said in (run.stderr, command("predict model table.csv").stderr):
        assert said.count("wild reading") == 1
        assert re.search("Clipped 1 wild reading of table.csv.*in row 102, column 'c'", said)


def test_a_random_split_that_was_asked_for_has_its_caution():
    walks = table(NOISE.cumsum(0), RUN_LABELS)
    run, result = fitted(walks, "--split random")
    (caution,) = (each for each in result["cautions"] if "near copies" in each)
    assert caution in run.stdout
    assert caution in Page(Path("model/report.html")).text
    subjects = table(NOISE, RUN_LABELS, subject=RUNS)
    assert "share their 'subject'" in problem(subjects, split="random").cautions[0]
    assert problem(subjects, ignore=["subject"]).how == "group"


def test_only_rows_that_follow_one_another_are_split_by_time():
    walks = table(NOISE.cumsum(0), RUN_LABELS)
    assert problem(walks.assign(label=np.sin(np.arange(360) / 20))).how == "time"
    # Sorted by its target, or with labels that do not run, a table is sound.
    assert problem(table(NOISE + 5 * (RUNS[:, None] > 5), RUNS > 5)).how == "random"
    assert problem(table(NOISE, NOISE[:, 0]).sort_values("a")).how == "random"
    assert problem(walks.assign(label=NOISE[:, 0] > 0)).how == "random"


def test_by_group_every_class_is_tested_and_the_interval_counts_subjects():
    frame = table(NOISE / 10 + NOISE[RUNS], RUN_LABELS, subject=RUNS)
    for seed in range(8):
        assert set(problem(frame, group="subject", seed=seed).test.y) == {"a", "b"}
    run, result = fitted(frame, "--group subject")
    assert all(each["ci_high"] - each["ci_low"] > 0.5 for each in result["scores"].values())
    assert sum(group["size"] for group in result["groups"]) == result["test_rows"]
    assert "Accuracy % by subject" in run.stdout


@pytest.mark.slow
def test_a_rare_class_is_judged_by_balanced_accuracy():
    rare = np.arange(360) % 33 == 0
    frame = table(NOISE + rare[:, None], rare)
    _, result = fitted(frame, "--set class_weight=balanced")
    assert (result["metric"], "constant guess" in result["answer"]) == ("balanced_accuracy", False)
    assert "balanced accuracy" in result["answer"]
    assert fitted(frame)[1]["scores"] == result["scores"]
    weighted = fitted(frame.assign(label=rare * 1), "--set class_weight={1=33}")[1]
    assert weighted["scores"]["linear model"]["balanced_accuracy"] > 0.6


def test_other_units_are_noticed_by_new_models_and_by_stored_ones():
    fitted(table(NOISE, RUN_LABELS))
    table(NOISE + 273, RUN_LABELS).to_csv("kelvin.csv", index=False)
    table(NOISE + np.array([5, 0, 0, 0]), RUN_LABELS).to_csv("warm.csv", index=False)
    for model in ("model", TRAINED):
        assert "wholly unlike" in command(f"predict {model} kelvin.csv", 2).stderr
        going_on = command(f"predict {model} kelvin.csv --no-strict")
        assert going_on.stderr.count("outside the training range") == 1
    assert command("predict model table.csv").stderr == ""
    caution = fitted(table(NOISE, RUN_LABELS), "--test warm.csv")[1]["cautions"][0]
    assert "of warm.csv lie outside the training range" in caution


@pytest.mark.parametrize("options", [{}, {"group": "subject"}, {"split": "time"}])
def test_folds(options):
    frame = table(NOISE, np.array(list("aab"))[np.arange(360) % 3], subject=RUNS)
    found = problem(frame, folds=4, **options)
    tested = np.concatenate([fold.test for fold in found.folds])
    assert sorted(tested) == list(range(72 * ("split" in options), 360))
    for train, test in found.folds:
        assert (found.samples.y[test] == "b").mean() == pytest.approx(1 / 3)
        assert not set(train) & set(test)
        assert "group" not in options or not set(RUNS[train]) & set(RUNS[test])
        assert "split" not in options or train.max() < test.min()


@pytest.mark.slow
def test_marks_for_missing_give_what_empty_cells_give():
    gaps = table(NOISE.round(3), NOISE[:, 3].round(3)).mask(np.c_[NOISE, NOISE[:, 0]] > 1.8)
    _, expected = fitted(gaps)
    before = predictions("model table.csv")
    marked = gaps.fillna(-999).astype({"b": object})
    marked.loc[gaps.b.isna(), "b"] = "broken"
    assert fitted(marked, "--missing=-999 --missing broken")[1]["scores"] == expected["scores"]
    assert predictions("model table.csv").equals(before)
    found = problem(gaps.fillna(-999))  # with no option
    assert np.array_equal(found.samples.x, problem(gaps).samples.x, equal_nan=True)
    assert any("-999" in note and "--missing=none" in note for note in found.notes)
    assert set(problem(table(NOISE, RUNS % 2), missing=["0"]).samples.y) == {"0", "1"}


@pytest.mark.slow
def test_the_nodes_that_mattered_are_listed_and_drawn():
    frame = table(NOISE, NOISE[:, 2] > 0).rename(columns={"c": "=c"})
    run, _ = fitted(frame, "--set max_epochs=15")
    importance = pd.read_csv("model/importance.csv")
    assert (list(importance), importance.node[0]) == (
        ["node", "importance", "std", "stands_out"],
        "'=c",
    )
    assert importance.importance[0] > 5 * importance.importance[1:].abs().max()
    assert "relies most on '=c'" in run.stdout
    assert "Fall in probability" in Page(Path("model/report.html")).picture_texts()
