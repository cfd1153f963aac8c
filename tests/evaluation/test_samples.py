"""`evaluate` for a classifier or a regressor."""

import html
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import r2_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC

from sortweave.estimators import ReceptiveGraphClassifier, ReceptiveGraphRegressor
from sortweave.evaluation import evaluate
from tests.helpers import command
from tests.pages import Page

NOISE = np.random.default_rng(0).normal(size=(90, 4)).round(3)
X = pd.DataFrame(NOISE, [f"r{n}" for n in range(90)], list("abcd"))
Y = pd.Series(np.where(X.a > 0, "up", "down"), X.index, name="label")
BUILT_IN = ["constant guess", "linear model", "MLP", "boosted trees", "random forest"]
QUICK = dict.fromkeys(BUILT_IN[2:])


def classifier(**options):
    return ReceptiveGraphClassifier(max_epochs=2, **options)


class Returns(BaseEstimator):
    def __init__(self, function):
        self.function = function

    def fit(self, X, y):
        return self

    def predict(self, X):
        return self.function(len(X))


@pytest.mark.slow
@pytest.mark.usefixtures("no_drawing")
@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("--split time --folds 2", {"split": "time", "folds": 2}),
        ("--group site --test-share 0.4", {"groups": np.arange(90) // 10, "test_share": 0.4}),
    ],
)
def test_it_gives_the_command_s_scores(tmp_path, monkeypatch, flags, options):
    monkeypatch.chdir(tmp_path)
    groups = {"site": options["groups"]} if "groups" in options else {}
    X.assign(label=Y, **groups).to_csv("table.csv", index=False)
    command(f"fit table.csv --target label --set max_epochs=2 --seed 4 {flags} --out out")
    result = json.loads(Path("out/result.json").read_text())
    evaluation = evaluate(classifier(random_state=4), X, Y, **options)
    assert list(evaluation.scores.index) == ["graph network", *BUILT_IN]
    expected = pd.DataFrame(result["scores"]).T.astype(float)
    assert np.allclose(evaluation.scores, expected[evaluation.scores.columns], equal_nan=True)
    assert evaluation.answer == result["answer"]


def test_predictions_are_held_out_labelled_and_give_the_scores():
    model = classifier()
    evaluation = evaluate(model, X, Y, folds=3, baselines=QUICK)
    found = evaluation.predictions
    assert list(found) == ["fold", "truth", "graph network", *BUILT_IN[:2]]
    assert found.truth.sort_index().equals(Y.sort_index().astype(found.truth.dtype))
    for name, score in evaluation.scores.accuracy.items():
        assert (found[name] == found.truth).mean() == pytest.approx(score)
    last = found[found.fold == 3]
    assert list(evaluation.estimator.predict(X.loc[last.index])) == list(last["graph network"])
    assert not hasattr(model, "network_")
    assert model.random_state is None
    assert pickle.loads(pickle.dumps(evaluation)).answer == evaluation.answer


def test_a_user_s_baselines_read_the_user_s_own_x():
    by_name = make_pipeline(make_column_transformer(("passthrough", ["a"])), LogisticRegression())
    own = {"on a": by_name, "linear model": LinearSVC(), "ups": Returns(lambda n: ["up"] * n)}
    scores = evaluate(classifier(), X, Y, baselines=QUICK | own).scores
    assert list(scores.index) == ["graph network", "constant guess", "linear model", "on a", "ups"]
    assert (scores.roc_auc["on a"], scores.roc_auc["linear model"] > 0.9) == (1, True)
    assert np.isnan(scores.roc_auc["ups"])
    assert not hasattr(by_name[-1], "coef_")


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda n: 1 / 0, "ZeroDivisionError: division by zero"),
        (lambda n: ["up"] * (n - 1), "labels of shape (30,); found (29,)"),
        (lambda n: [0.3] * n, "labels 'down' and 'up'; found 0.3"),
    ],
)
def test_a_baseline_that_fails_is_named_and_the_others_are_scored(function, cause):
    with pytest.warns(UserWarning, match="'mine' failed"):
        found = evaluate(classifier(), X, Y, folds=3, baselines=QUICK | {"mine": Returns(function)})
    (caution,) = found.cautions
    assert cause in caution
    assert list(found.scores.index) == ["graph network", *BUILT_IN[:2]]
    assert caution in str(found)


def test_several_amounts_with_a_test_set_of_their_own():
    y = pd.DataFrame({"sum": X.a + X.b, "gap": X.c - X.d})
    own = {
        "ridge": Ridge(),
        "one": Returns(np.ones),
        "none": Returns(lambda n: np.full((n, 2), np.nan)),
    }
    model, cubes = ReceptiveGraphRegressor(max_epochs=2), X[60:].to_numpy()
    with pytest.warns(UserWarning, match="'(one|none)' failed"):
        evaluation = evaluate(model, X[:60], y[:60], test=(X[60:], y[60:]), baselines=QUICK | own)
    found = evaluation.predictions.pivot(columns="target")
    assert np.allclose(
        found.truth[["sum", "gap"]].loc[X.index[60:]], cubes[:, [0, 2]] + cubes[:, [1, 3]] * [1, -1]
    )
    assert evaluation.scores.r2["ridge"] == pytest.approx(r2_score(found.truth, found.ridge))
    assert evaluation.answer.startswith("A baseline wins")
    assert len(evaluation.cautions) == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    "inputs",
    [
        NOISE.reshape(90, 2, 2),
        torch.tensor(NOISE),
        NOISE.tolist(),
        NOISE.reshape(90, 1, 2, 2),
        [np.tile(row, (1, 3 + n % 2, 1)) for n, row in enumerate(NOISE)],
    ],
    ids=["channels", "tensor", "list", "trials", "unequal trials"],
)
@pytest.mark.parametrize("labels", [NOISE[:, 0] > 0, (NOISE[:, 0] > 0) + 5])
@pytest.mark.usefixtures("no_drawing")
def test_it_takes_what_fit_takes(inputs, labels, tmp_path):
    first = FunctionTransformer(lambda x: [np.ravel(each)[:1] for each in x])
    own = {"first": make_pipeline(first, LinearSVC(C=100))}
    evaluation = evaluate(
        classifier(), inputs, labels, baselines=QUICK | own, groups=np.arange(90) % 9
    )
    assert evaluation.scores.accuracy["first"] > 0.9
    assert list(evaluation.predictions.truth) == list(labels[evaluation.predictions.index])
    assert len(evaluation.estimator.predict(inputs)) == 90
    assert json.loads(json.dumps(evaluation.to_dict()))["groups"][0]["size"] == 10
    evaluation.write_html(tmp_path / "report.html")


def test_the_report_is_one_page_in_a_file_and_in_a_notebook(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame, own = X.assign(subject=np.arange(90) // 9), {"<i>mine": LinearSVC()}
    evaluation = evaluate(classifier(), frame, (Y == "up") * 1, baselines=QUICK | own)
    assert not list(tmp_path.iterdir())
    assert "Split by group in 'subject'" in evaluation.answer
    assert "--" not in str(evaluation)
    evaluation.write_html("new/report.html")
    page = Page(Path("new/report.html"))
    assert {evaluation.answer, "<i>mine"} < set(page.text)
    assert "i" not in page.tags
    assert html.escape(Path("new/report.html").read_text("utf-8")) in evaluation._repr_html_()


@pytest.mark.usefixtures("no_drawing")
def test_without_any_baseline_there_is_no_verdict(tmp_path):
    evaluation = evaluate(classifier(), X, Y, folds=2, baselines=dict.fromkeys(BUILT_IN))
    assert "No verdict" in str(evaluation)
    evaluation.write_html(tmp_path / "report.html")


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (LinearSVC(), {}, "must be a ReceptiveGraphClassifier.*found a LinearSVC.*baselines="),
        (ReceptiveGraphClassifier, {}, "the class ReceptiveGraphClassifier, without the brackets"),
        (classifier(), {"y": None}, "needs `y`"),
        (classifier(), {"y": Y[1:]}, "each of the 90 samples"),
        (classifier(), {"y": Y.mask(X.b > 1)}, "y must have no gaps"),
        (classifier(), {"y": X.a}, "continuous"),
        (classifier(), {"split": "group"}, "split='group' needs `groups`"),
        (classifier(), {"split": "time", "groups": Y}, "the split is by group"),
        (classifier(), {"split": "tim"}, "Did you mean 'time'"),
        (classifier(), {"folds": 3, "groups": np.arange(90) % 2}, "Use folds=2 or fewer"),
        (classifier(), {"folds": 3, "test_share": 0.1}, "`folds` or `test_share`; found both"),
        (classifier(), {"test_share": 20}, "between 0 and 1"),
        (classifier(), {"test": X}, r"test must be \(X, y\)"),
        (classifier(), {"baselines": [LinearSVC()]}, "a dict from names to models"),
        (classifier(), {"baselines": {"svm": LinearSVC}}, "'svm' must be an estimator"),
        (classifier(), {"baselines": {"mlp": None}}, "leaves out a built-in baseline"),
        (classifier(), {"baselines": {"truth": LinearSVC()}}, "may not be called 'truth'"),
        (classifier(maps=0), {}, "maps must be at least 1"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(model, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        evaluate(model, X, **{"y": Y} | options)
