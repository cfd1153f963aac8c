"""`sortweave fit`: a model, its baselines and its folder."""

import math
import warnings
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Any

import numpy as np

import sortweave
from sortweave._checks import check_choice
from sortweave._files import write_json
from sortweave._fitting._breakdown import Breakdown, breakdowns
from sortweave._fitting._evaluation import evaluate
from sortweave._fitting._folds import describe
from sortweave._fitting._importance import Importance
from sortweave._fitting._problem import Problem, read_problem
from sortweave._fitting._report import report
from sortweave._fitting._request import Request
from sortweave._fitting._scores import Scores
from sortweave._output import OutputFolder
from sortweave._reports import to_csv
from sortweave._tasks import CLASSIFICATION
from sortweave._wording import counted, quoted
from sortweave.checkpoints import digest
from sortweave.estimators import (
    Estimator,
    ReadingWarning,
    ReceptiveGraphClassifier,
    ReceptiveGraphRegressor,
    write_estimator,
)
from sortweave.training import FunctionCode

MODEL = "model.safetensors"
# The last two are those of `sortweave train`, which must not mix with these.
FILES = (MODEL, "result.json", "report.html", "run.json", "checkpoint.safetensors")
RESULT_VERSION = 1
_SET_BY_OPTIONS = ("graph", "channels", "random_state", "validation_split", "verbose", "device")


def fit(
    request: Request,
    out: Path,
    overwrite: bool,
    device: str,
    say: Callable[[str], None],
    progress: bool,
) -> str:
    """Returns what to print. Notes on the files go to `say`, with or without progress."""
    folder = OutputFolder(out, (*FILES, "importance.csv"))
    folder.check_free(overwrite)  # before the slow part, and again under the lock
    problem = read_problem(request)
    estimator = _estimator(request, problem).set_params(device=device, verbose=progress)
    summary = _summary(problem)
    for line in [*problem.notes, summary]:
        say(line)
    tested = problem.tested if request.test else None  # else the samples, which count once
    data = (problem.samples, tested, problem.folds, problem.columns.model_dump())
    with folder.drafting(identity(estimator, *data), overwrite), warnings.catch_warnings():
        warnings.simplefilter("ignore", ReadingWarning)  # the notes have them, with the file's rows
        steps = say if progress else lambda _: None
        estimator, scores, falls = evaluate(problem, estimator, folder.draft, steps)
        parts, importance = breakdowns(scores, request.group), Importance(problem, falls)
        cautions = [*problem.cautions, *scores.cautions()]
        estimator.set_params(verbose=False)
        write_estimator(estimator, folder.draft / MODEL, problem.columns.model_dump())
        result = _result(problem, estimator, scores, parts, cautions)
        write_json(folder.draft / "result.json", RESULT_VERSION, result)
        page = report(problem, estimator, summary, scores, cautions, parts.values(), importance)
        folder.publish({"report.html": page, "importance.csv": to_csv(importance.table())})
    tables = [scores.table().text(), *(each.text() for each in parts.values())]
    lines = ["\n\n".join(tables), "", scores.answer(), *cautions, *importance.headline()]
    return "\n".join([*lines, f"Model: {out / MODEL}", f"Report: {out / 'report.html'}"])


def _estimator(request: Request, problem: Problem) -> Estimator:
    estimator = (
        ReceptiveGraphClassifier() if problem.task == CLASSIFICATION else ReceptiveGraphRegressor()
    )
    check_settings(estimator, request.settings, _SET_BY_OPTIONS)
    split = "time" if request.holding_out == "time" else "random"
    estimator.set_params(
        **request.settings,
        channels=problem.columns.channels,
        validation_split=split,
        random_state=request.seed,
    )
    estimator._check_options(request.cuts)
    if request.graph:
        estimator.graph = problem.nodes.graph(request.graph, estimator.neighbors)
    else:
        problem.notes.append(
            "With no --graph or --coordinates, the graph comes from the training rows."
        )
    return estimator


def check_settings(estimator: Any, keys: Iterable[str], set_by_options: Collection[str]) -> None:
    free = [key for key in estimator.get_params() if key not in set_by_options]
    for key in keys:
        check_choice("Each key of --set", key, free)


def identity(estimator: Any, *data: Any) -> str:
    """Of all that decides what is trained, so that only the same command resumes a draft."""
    settings = estimator.get_params() | {"verbose": None, "device": None}
    return digest({}, FunctionCode([*data, settings]).text)


def _summary(problem: Problem) -> str:
    columns, samples, request = problem.columns, problem.samples, problem.request
    goal = f"Regression of {quoted(columns.targets)}"
    if problem.task == CLASSIFICATION:
        goal = f"Classification of {quoted(columns.targets)} into {len(set(samples.y))} classes"
    source = counted(len(columns.node_names), "node")
    if columns.channels > 1:
        source += f" of {columns.channels} channels"
    if request.cuts:
        source += f" over {'' if request.window else 'up to '}{samples.x.shape[2]:,} rows"
    how = f"from {request.test}" if request.test else describe(samples, request, problem.folds)
    if request.folds:
        split = f"{counted(len(samples), samples.noun)} in {request.folds} folds"
    else:
        train, test = map(len, problem.folds[0])
        split = f"{train:,} training {samples.noun}s, and {counted(test, f'test {samples.noun}')}"
    return f"{goal}, from {source}: {split} ({how})."


def _result(
    problem: Problem,
    estimator: Estimator,
    scores: Scores,
    parts: dict[str, Breakdown],
    cautions: list[str],
) -> dict[str, Any]:
    return {
        "task": problem.task,
        "seed": problem.request.seed,
        "samples": f"{scores.noun}s",
        "training_rows": round(np.mean([len(fold.train) for fold in problem.folds])),
        "test_rows": len(scores.truth),
        "encoding": estimator.encoding_,
        "metric": scores.metric.name,
        "scores": {
            model: {
                key: None if math.isnan(value) else float(value)
                for key, value in scores.of(model).items()
            }
            for model in scores.predictions
        },
        **{key: each.record() for key, each in parts.items()},
        "importance": "importance.csv",
        "answer": scores.answer(),
        "cautions": cautions,
        "notes": problem.notes,
        "sortweave": sortweave.__version__,
    }
