"""Scores are scikit-learn's, and the verdict claims no more than they show."""

import numpy as np
import pytest
from sklearn import metrics

from sortweave._quantities import Quantities
from sortweave._supervised._predicted import Predicted
from sortweave._supervised._scoring import AmountScoring, ClassScoring
from sortweave._verdict import OURS, SampleUnits, Scores, SerialUnits, SeriesScoring

NOISE = np.random.default_rng(0).normal(size=(360, 4))


def of_classes(truth, predictions, ranks=None):
    units, folds = SampleUnits(len(truth), "row"), np.zeros(len(truth))
    scoring = ClassScoring(truth, units, classes=np.unique(truth), folds=folds, balanced=False)
    return Scores(scoring, {name: Predicted(each, ranks) for name, each in predictions.items()})


def wrong_in(rows, truth):
    return np.where(np.isin(np.arange(len(truth)), rows), 1 - truth, truth)


@pytest.mark.parametrize(
    ("ours", "theirs", "answer"),
    [
        (
            range(160),
            range(100, 261),
            "Level with the best baseline, the MLP: the graph network has accuracy 84.0% against "
            "83.9%, a gap that 1,000 test rows cannot tell from chance.",
        ),
        (range(161), range(100, 260), "Level with the best baseline, the MLP: the graph network"),
        (range(9), range(9), "Level with the best baseline, the MLP: both have accuracy 99.1%."),
        ([], range(240), "The graph network is ahead of the best baseline, the MLP: accuracy 100"),
        (range(240), [], "A baseline wins: the MLP has accuracy 100.0% against 76.0%."),
    ],
)
def test_the_verdict_opens_with_what_the_gap_shows(ours, theirs, answer):
    truth = np.arange(1_000) % 2
    predictions = {OURS: wrong_in(ours, truth), "guess": 0 * truth, "MLP": wrong_in(theirs, truth)}
    assert of_classes(truth, predictions).answer().startswith(answer)


def test_without_an_interval_there_is_no_verdict_and_a_reason():
    truth = NOISE[:36].reshape(12, 12, 1, 1)
    scoring = SeriesScoring(
        truth, [""], SerialUnits("12 origins", 12), Quantities.levels(truth.shape[-2:])
    )
    scores = Scores(scoring, {OURS: truth + 1, "last value": truth + 2})
    assert scores.answer().startswith("No verdict: the graph network has MAE 1.000 against 2.000")
    assert scores.answer().endswith("from only 12 origins.")
    assert scores.record()["last value"]["gap_low"] is None
    constant = AmountScoring(np.ones((9, 1)), SampleUnits(9, "row"))
    guesses = dict.fromkeys([OURS, "MLP"], Predicted(NOISE[:9, :1]))
    assert "never varies" in Scores(constant, guesses).answer()


def test_scores_are_scikit_learns():
    truth = np.array(list("aaaaaaabbb") * 10)
    guess, near = np.full(100, "a"), np.where(np.arange(100) < 50, "b", truth)
    scores = of_classes(truth, {OURS: guess, "MLP": near})
    balanced = metrics.balanced_accuracy_score(truth, near)
    assert scores.figures["MLP"]["balanced_accuracy"] == pytest.approx(balanced)
    assert "balanced accuracy a baseline is higher" in scores.cautions()[0]
    amounts, predicted = NOISE[:, :2], NOISE[:, :2] + NOISE[:, 2:] / 3
    scoring = AmountScoring(amounts, SampleUnits(360, "row"))
    r2 = metrics.r2_score(amounts, predicted)
    assert scoring.figures(Predicted(predicted))["r2"] == pytest.approx(r2)
    assert scoring.terms(Predicted(predicted)).mean() == pytest.approx(r2)


@pytest.mark.parametrize("classes", [2, 3])
def test_ranking_scores_are_scikit_learns(classes):
    labels, chances = np.array(list("abc")[:classes], object), np.exp(NOISE[:, :classes])
    chances /= chances.sum(1, keepdims=True)
    truth = labels[(NOISE[:, :classes] + NOISE[::-1, :classes] - [1, 0, 0][:classes]).argmax(1)]
    predicted = labels[chances.argmax(1)]
    found = of_classes(truth, {OURS: predicted}, chances).figures[OURS]
    judged = [0] if classes == 2 else [0, 1, 2]  # of two, the rarer
    each = (truth[:, None] == labels)[:, judged], chances[:, judged]
    assert [found["f1"], found["roc_auc"], found["average_precision"]] == pytest.approx(
        [
            metrics.f1_score(truth, predicted, labels=labels[judged], average="macro"),
            metrics.roc_auc_score(*each),
            metrics.average_precision_score(*each),
        ]
    )
