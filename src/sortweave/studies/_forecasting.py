"""The built-in functions "forecast" and "check": one model's evaluation on a table."""

import hashlib
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import sortweave
from sortweave._errors import UserValueError, checking_input
from sortweave._notes import held_notes
from sortweave.data import data_root
from sortweave.graphs import Graph

_FILE_KEYS = ("table", "graph", "coordinates")


@cache
def method_digest() -> str:
    """Of sortweave's own code. It is the method of these runs, so an upgrade makes new ones."""
    files = sorted(Path(sortweave.__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()


def with_files(
    function: Callable[..., Any], arguments: dict[str, Any], folders: Sequence[Path], source: str
) -> dict[str, Any]:
    """A built-in function's arguments, with each file's name replaced by what the file holds."""
    from sortweave._io import Options
    from sortweave._tables import CoordinatesFile, GraphFile, SeriesColumns, read_series_table
    from sortweave.estimators import ReceptiveGraphDetector, ReceptiveGraphForecaster

    def found(key: str, name: str) -> Path:
        paths = [folder / Path(name).expanduser() for folder in (*folders, data_root())]
        if path := next(filter(Path.is_file, paths), None):
            return path
        raise UserValueError(
            f"Expected the {key} {name!r} beside the study, in the current folder or in "
            f"{data_root()}; found none. Put it there, or name another with --set {key}=FILE. "
            + source
        )

    paths = {key: found(key, str(arguments[key])) for key in _FILE_KEYS if arguments.get(key)}
    if "table" not in paths:
        return arguments
    kind = ReceptiveGraphForecaster if function is forecast else ReceptiveGraphDetector
    with checking_input():
        columns = SeriesColumns.model_validate(arguments.get("columns") or {})
        neighbors = kind(**arguments.get("model") or {}).neighbors
    with held_notes():  # a study reports scores alone
        table = read_series_table(paths["table"], columns, Options())
        contents: dict[str, Any] = {"table": table.frame, "columns": table.covariate_options}
        for key, file in [("graph", GraphFile), ("coordinates", CoordinatesFile)]:
            if key in paths:
                contents[key] = table.nodes.graph(file(paths[key]), neighbors)
    return arguments | contents


def forecast(
    *,
    seed: int,
    device: str,
    table: Any,
    horizon: int,
    graph: Graph | None = None,
    coordinates: Graph | None = None,
    columns: dict[str, Any] | None = None,
    model: dict[str, Any] | None = None,
    test_share: float = 0.2,
) -> dict[str, float]:
    """By now `columns` has only what reading the table left of it: the covariates' names."""
    from sortweave.estimators import ReceptiveGraphForecaster

    forecaster = ReceptiveGraphForecaster(
        graph or coordinates,
        horizon=horizon,
        device=device,
        random_state=seed,
        **columns or {},
        **model or {},
    )
    result, scores = _evaluated(forecaster, table, test_share)
    coverage = {"coverage": result["band"]["coverage"]} if result["band"] else {}
    return {"mae": scores["mae"], "rmse": scores["rmse"], **coverage}


def check(
    *,
    seed: int,
    device: str,
    table: Any,
    graph: Graph | None = None,
    coordinates: Graph | None = None,
    columns: dict[str, Any] | None = None,
    model: dict[str, Any] | None = None,
    test_share: float = 0.05,
) -> dict[str, float]:
    """`test_share` of the readings are made faulty."""
    from sortweave.estimators import ReceptiveGraphDetector

    detector = ReceptiveGraphDetector(
        graph or coordinates, device=device, random_state=seed, **model or {}
    )
    result, scores = _evaluated(detector, table, test_share)
    return {
        "estimate_error": result["estimate_error"],
        "average_precision": scores["average_precision"],
        "recall": scores["recall"],
    }


def _evaluated(estimator: Any, table: Any, test_share: float) -> tuple[dict[str, Any], Any]:
    """The result, and the estimator's own scores. A study needs no baselines."""
    from sortweave.evaluation import evaluate, job_of

    baselines = dict.fromkeys(job_of(estimator).baseline_names)
    with held_notes():
        evaluation = evaluate(estimator, table, test_share=test_share, baselines=baselines)
    return evaluation.to_dict(), evaluation.scores.iloc[0]


BUILT_IN: dict[str, Callable[..., Any]] = {"forecast": forecast, "check": check}
