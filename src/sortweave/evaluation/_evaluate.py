"""`evaluate`: the one way from an estimator and its data to a verdict."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

from sklearn.base import clone

from sortweave._checks import check_choice, check_flag, check_int, check_number
from sortweave._errors import UserTypeError, UserValueError
from sortweave._notes import collected_notes
from sortweave._placement import cpu_by_default
from sortweave._wording import option
from sortweave.data import SPLITS
from sortweave.estimators import (
    ReceptiveGraphClassifier,
    ReceptiveGraphDetector,
    ReceptiveGraphForecaster,
    ReceptiveGraphImputer,
    ReceptiveGraphRegressor,
    seed_of,
)
from sortweave.evaluation._checking_job import CheckingJob
from sortweave.evaluation._evaluation import Evaluation
from sortweave.evaluation._filling_job import FillingJob
from sortweave.evaluation._forecast_job import ForecastJob
from sortweave.evaluation._job import Job, Request
from sortweave.evaluation._sample_job import SampleJob

_JOBS: dict[type, type[Job]] = {
    ReceptiveGraphClassifier: SampleJob,
    ReceptiveGraphRegressor: SampleJob,
    ReceptiveGraphForecaster: ForecastJob,
    ReceptiveGraphImputer: FillingJob,
    ReceptiveGraphDetector: CheckingJob,
}


def evaluate(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    split: str | None = None,
    folds: int | None = None,
    test: tuple[Any, ...] | None = None,
    test_share: float | None = None,
    baselines: Mapping[str, Any] | None = None,
    refit: bool = False,
    graph_control: bool = False,
) -> Evaluation:
    """Fit an estimator and its baselines, score them on held-out data, and say which is ahead.

    A classifier or a regressor is tested on held-out samples, a forecaster on the last rows, an
    imputer on readings that are hidden from it, and a detector on faults that are planted in copies
    of the series. The estimator is copied, and stays as it is. Its `random_state`,
    or 0 if it has none, fixes the split and the baselines too.

    Args:
        estimator: One of the five in `sortweave.estimators`.
        X, y: What its `fit` takes. A series has no `y`.
        groups: The group of each sample, such as its subject. Whole groups are held out.
        split: "random", "time" for the last samples, or "group". By default it is "group" if there
            are groups, and otherwise "random". A split by time also validates by time.
        folds: Cross-validate in that way, in so many folds.
        test: Data to test on, in place of holding any out: `(X, y)` or `(X, y, groups)`. For an
            imputer it is `(series, truth)`, and the gaps that `truth` has readings for are scored.
            For a detector it is `(series, marks)`, with 1 for a faulty reading and 0 for others.
        test_share: The fraction of the samples, or of a forecaster's rows, to test on. By default
            0.2. For a detector it is the share of readings to make faulty, by default 0.05.
        baselines: More baselines, by name. Each is a scikit-learn estimator; for an imputer, a
            transformer or `f(series) -> filled`; for a forecaster, `f(history, horizon) -> rows` or
            another of ours; for a detector, `f(series) -> scores` or another of ours. A built-in
            baseline's name replaces it, and None leaves it out. One that fails is named among the
            cautions, and the others are still scored.
        refit: Also fit on all the data, and keep that model. A forecaster's report then shows
            what it expects after the last row.
        graph_control: Also fit the same network without the graph's help, and report the gap: for
            a series with no graph, and for samples with the graph's nodes shuffled.
    """
    with collected_notes() as notes, cpu_by_default():
        job = _job(
            estimator,
            X,
            y=y,
            groups=groups,
            split=split,
            folds=folds,
            test=test,
            test_share=test_share,
            baselines=baselines,
            refit=refit,
            graph_control=graph_control,
        )
        findings = job.run()
    return Evaluation(findings.estimator, findings.title, findings.cautions, list(notes), findings)


def describe(estimator: Any, X: Any, **options: Any) -> str:
    """What `evaluate` would do with these arguments. It checks them, and trains nothing."""
    with collected_notes(quiet=True), cpu_by_default():
        return _job(estimator, X, **options).summary


def _job(
    estimator: Any,
    X: Any,
    *,
    baselines: Mapping[str, Any] | None = None,
    refit: bool = False,
    **options: Any,
) -> Job:
    job = next((job for kind, job in _JOBS.items() if isinstance(estimator, kind)), None)
    if job is None:
        raise UserTypeError(
            "estimator must be a ReceptiveGraphClassifier, Regressor, Forecaster, Imputer or "
            f"Detector; found {_kind_of(estimator)}. To score another model beside one of those, "
            "pass it as baselines={'its name': model}."
        )
    given = {
        name: value for name, value in options.items() if value is not None and value is not False
    }
    if unfit := [name for name in given if name not in job.options]:
        raise UserValueError(
            f"{option(unfit[0])} is not for {job.noun}, which takes only "
            f"{', '.join(map(option, job.options))}. Leave it out."
        )
    _check_options(given)
    check_flag("refit", refit)
    if not isinstance(baselines, Mapping | None):
        raise UserTypeError(
            f"baselines must be a dict from names to models; found {_kind_of(baselines)}. Write "
            "baselines={'its name': model}."
        )
    state = estimator.random_state
    seed = int(state or 0) if isinstance(state, Integral | None) else seed_of(state)
    request = Request(
        estimator=clone(estimator).set_params(random_state=seed),
        X=X,
        y=given.get("y"),
        groups=given.get("groups"),
        split=given.get("split"),
        folds=given.get("folds"),
        test=given.get("test"),
        test_share=given.get("test_share", job.usual_test_share),
        baselines=baselines or {},
        refit=refit,
        graph_control=bool(given.get("graph_control")),
    )
    return job(request)


def _check_options(given: dict[str, Any]) -> None:
    check_flag("graph_control", given.get("graph_control", False))
    if "split" in given:
        check_choice(option("split"), given["split"], SPLITS)
    if "folds" in given:
        check_int(option("folds"), given["folds"], 2)
    if (
        "test_share" in given
        and not 0 < (share := check_number(option("test_share"), given["test_share"])) < 1
    ):
        raise UserValueError(f"{option('test_share')} must be between 0 and 1; found {share:g}.")
    if len(ways := [option(n) for n in ("folds", "test", "test_share") if n in given]) > 1:
        raise UserValueError(f"Give {ways[0]} or {ways[1]}; found both.")


def _kind_of(value: Any) -> str:
    if isinstance(value, type):
        return f"the class {value.__name__}, without the brackets that make one"
    return f"a {type(value).__name__}"
