"""`evaluate`: the one way from an estimator and its data to a verdict."""

from collections.abc import Mapping
from typing import Any

from sortweave._check import CheckJob, ReceptiveGraphDetector
from sortweave._errors import UserTypeError
from sortweave._forecast import ForecastJob, ReceptiveGraphForecaster
from sortweave._impute import ImputeJob, ReceptiveGraphImputer
from sortweave._notes import collected_notes
from sortweave._placement import cpu_by_default
from sortweave._supervised import ReceptiveGraphClassifier, ReceptiveGraphRegressor, SampleJob
from sortweave._verdict import Job, Request
from sortweave._wording import kind_of
from sortweave.evaluation._evaluation import Evaluation

_JOBS: dict[type, type[Job]] = {
    ReceptiveGraphClassifier: SampleJob,
    ReceptiveGraphRegressor: SampleJob,
    ReceptiveGraphForecaster: ForecastJob,
    ReceptiveGraphImputer: ImputeJob,
    ReceptiveGraphDetector: CheckJob,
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
            are groups, or a frame has a column such as `patient_id`; "time" if the rows are timed,
            or each is much like the one before; and otherwise "random". A split by time also
            validates by time. A frame's ids and times are never signals.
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
    request = Request(
        X=X,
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
    with collected_notes() as notes, cpu_by_default():
        findings = job_of(estimator)(estimator, request).run()
    return Evaluation(findings.estimator, findings.title, findings.cautions, list(notes), findings)


def job_of(estimator: Any) -> type[Job]:
    job = next((job for kind, job in _JOBS.items() if isinstance(estimator, kind)), None)
    if job is None:
        raise UserTypeError(
            "estimator must be a ReceptiveGraphClassifier, Regressor, Forecaster, Imputer or "
            f"Detector; found {kind_of(estimator)}. To score another model beside one of those, "
            "pass it as baselines={'its name': model}."
        )
    return job
