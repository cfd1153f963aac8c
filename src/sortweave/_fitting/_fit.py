"""`sortweave fit`: a model, its baselines and its folder."""

import math
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Any

import sortweave
from sortweave._checks import check_choice
from sortweave._files import write_json
from sortweave._fitting._baselines import BASELINES
from sortweave._fitting._problem import Problem, read_problem
from sortweave._fitting._report import report
from sortweave._fitting._request import Request
from sortweave._fitting._scores import OURS, Scores
from sortweave._output import OutputFolder
from sortweave._tasks import CLASSIFICATION
from sortweave._wording import counted, quoted
from sortweave.checkpoints import digest
from sortweave.estimators import (
    Estimator,
    ReceptiveGraphClassifier,
    ReceptiveGraphRegressor,
    fit_resumably,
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
    folder = OutputFolder(out, FILES)
    folder.check_free(overwrite)  # before the slow part, and again under the lock
    problem = read_problem(request)
    estimator = _estimator(request, problem).set_params(device=device, verbose=progress)
    summary = _summary(problem)
    for line in [*problem.notes, summary]:
        say(line)
    with folder.drafting(identity(estimator, problem.data), overwrite):
        x, truth = problem.arrays(problem.data.test)
        predictions = {
            OURS: _fitted(estimator, problem, folder.draft).predict(problem.columns.frame(x))
        }
        for name, baseline in BASELINES.items():
            if progress:
                say(f"Fitting the {name}.")
            predictions[name] = baseline(problem, estimator.get_params(), folder.draft).predict(x)
        scores, columns = Scores(problem.data.task, truth, predictions), problem.columns
        write_estimator(
            estimator.set_params(verbose=False), folder.draft / MODEL, columns.model_dump()
        )
        write_json(folder.draft / "result.json", RESULT_VERSION, _result(request, problem, scores))
        page = report(request.table.name, problem, estimator, scores, summary)
        folder.publish({"report.html": page})
    lines = [scores.table().text(), "", scores.answer(), *scores.cautions()]
    return "\n".join([*lines, f"Model: {out / MODEL}", f"Report: {out / 'report.html'}"])


def _estimator(request: Request, problem: Problem) -> Estimator:
    estimator = (
        ReceptiveGraphClassifier()
        if problem.data.task == CLASSIFICATION
        else ReceptiveGraphRegressor()
    )
    check_settings(estimator, request.settings, _SET_BY_OPTIONS)
    split = "time" if request.holding_out == "time" else "random"
    estimator.set_params(
        **request.settings,
        channels=problem.columns.channels,
        validation_split=split,
        random_state=request.seed,
    )
    estimator._check_options()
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


def _fitted(estimator: Estimator, problem: Problem, draft: Path) -> Estimator:
    (x, y), groups = problem.arrays(problem.data.train), problem.data.groups
    if groups is not None and len(set(groups)) < 2:
        raise ValueError(
            "Training needs at least 2 groups, one of them to decide when to stop; found that the "
            f"test rows leave only {groups[0]!r}. Use more groups, or another --split."
        )
    y = y[:, 0] if y.shape[1:] == (1,) else y
    return fit_resumably(
        estimator, draft / "network.checkpoint", problem.columns.frame(x), y, groups
    )


def _summary(problem: Problem) -> str:
    columns = problem.columns
    goal = f"Regression of {quoted(columns.targets)}"
    if problem.data.task == CLASSIFICATION:
        classes = len(problem.data.train.y.unique())
        goal = f"Classification of {quoted(columns.targets)} into {classes} classes"
    nodes = counted(len(columns.nodes) // columns.channels, "node")
    if columns.channels > 1:
        nodes += f" of {columns.channels} channels"
    return (
        f"{goal}, from {nodes}: "
        f"{problem.data.train.size:,} training rows, and {problem.data.test.size:,} test rows "
        f"({problem.held_out})."
    )


def _result(request: Request, problem: Problem, scores: Scores) -> dict[str, Any]:
    return {
        "task": problem.data.task,
        "seed": request.seed,
        "training_rows": problem.data.train.size,
        "test_rows": problem.data.test.size,
        "scores": {
            model: {
                key: None if math.isnan(value) else float(value)
                for key, value in scores.of(model).items()
            }
            for model in scores.predictions
        },
        "answer": scores.answer(),
        "notes": problem.notes,
        "sortweave": sortweave.__version__,
    }
