"""Fitting the network and the baselines in each fold, and what they make of its test samples."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from sortweave._fitting._baselines import BASELINES, Training
from sortweave._fitting._features import baseline_input
from sortweave._fitting._folds import Fold, one_fold, units_of
from sortweave._fitting._problem import Problem
from sortweave._fitting._samples import Samples
from sortweave._fitting._scores import OURS, Scores
from sortweave._tasks import CLASSIFICATION
from sortweave.estimators import Estimator, fit_resumably, node_importance
from sortweave.graphs import Array

_TUNING_FRACTION = 0.2


class Evaluation(NamedTuple):
    estimator: Estimator  # the one that was scored; after cross-validation, one fitted on all
    scores: Scores
    importance: Array  # (repeats in all folds, nodes)


def evaluate(
    problem: Problem, unfitted: Estimator, draft: Path, say: Callable[[str], None]
) -> Evaluation:
    labels = np.array([], object)
    if problem.task == CLASSIFICATION:
        labels = np.array(sorted({*problem.samples.y, *problem.tested.y}), object)
    outputs, falls, folds = defaultdict(list), [], len(problem.folds)
    for number, (train, test) in enumerate(problem.splits(), 1):
        if folds > 1:
            say(f"Fold {number} of {folds}.")
        estimator = _fitted(unfitted, problem, train, draft / f"network-{number}")
        x = problem.columns.frame(test.x)
        outputs[OURS].append(_outputs(estimator, x, labels))
        say("Shuffling each node's readings, to see which matter.")
        falls.append(node_importance(estimator, x, test.y, problem.request.seed, folds))
        training = _for_baselines(problem, train, estimator, draft / f"mlp-{number}")
        x = baseline_input(test.x)
        for name, baseline in BASELINES.items():
            say(f"Fitting the {name}.")
            outputs[name].append(_outputs(baseline(training), x, labels))
    if folds > 1:
        say(f"Fitting the network to keep, on all {problem.samples.noun}s.")
        estimator = _fitted(unfitted, problem, problem.samples, draft / "network")
    joined = {name: np.concatenate(parts) for name, parts in outputs.items()}
    scores = _scores(problem, joined, labels, getattr(unfitted, "class_weight", None) is not None)
    return Evaluation(estimator, scores, np.concatenate(falls))


def _fitted(unfitted: Estimator, problem: Problem, samples: Samples, checkpoint: Path) -> Estimator:
    estimator, samples = clone(unfitted), _as_fitted(samples)
    estimator._node_names = problem.columns.node_names if problem.nodes.named else None
    x = problem.columns.frame(samples.x)
    return fit_resumably(estimator, checkpoint, x, samples.y, samples.groups)


def _as_fitted(samples: Samples) -> Samples:
    """One target is no column, and one group cannot be held out from itself."""
    y = samples.y[:, 0] if samples.y.shape[1:] == (1,) else samples.y
    several = samples.groups is not None and len(set(samples.groups)) > 1
    return replace(samples, y=y, groups=samples.groups if several else None)


def _for_baselines(
    problem: Problem, train: Samples, estimator: Estimator, checkpoint: Path
) -> Training:
    fitted = _as_fitted(train)
    tuning = one_fold(replace(train, groups=fitted.groups), problem.request, _TUNING_FRACTION)
    if not len(tuning.train):  # every window overlaps a held-out one
        tuning = Fold(*[np.arange(len(train))] * 2)
    options = estimator.get_params() | {"encoding": estimator.encoding_}
    x = baseline_input(train.x)
    return Training(x, fitted.y, fitted.groups, tuning, options, train.x.ndim == 4, checkpoint)


def _outputs(model: Any, x: Any, labels: Array) -> Array:
    """The amounts, or a probability for each label, which is 0 for one that it never saw."""
    if not len(labels):
        return model.predict(x).reshape(len(x), -1)
    probabilities = np.zeros((len(x), len(labels)))
    probabilities[:, pd.Index(labels).get_indexer(model.classes_)] = model.predict_proba(x)
    return probabilities


def _scores(problem: Problem, outputs: dict[str, Array], labels: Array, balanced: bool) -> Scores:
    rows = np.concatenate([fold.test for fold in problem.folds])
    folds = np.arange(len(problem.folds)).repeat([len(fold.test) for fold in problem.folds])
    tested = replace(problem.tested, x=problem.tested.x[..., :0])[rows]
    if problem.request.holding_out == "time":
        units = units_of(tested, problem.request)
    elif units := units_of(problem.tested, problem.request):
        units = units._replace(numbers=units.numbers[rows])
    predictions = {
        m: labels[each.argmax(1)] if len(labels) else each for m, each in outputs.items()
    }
    return Scores(
        problem.task,
        tested.y,
        predictions,
        probabilities=outputs if len(labels) else {},
        labels=labels,
        balanced=balanced,
        noun=tested.noun,
        units=units,
        folds=folds,
        groups=tested.groups,
    )
