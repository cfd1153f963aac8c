"""The built-in functions "forecast" and "check": one model's evaluation on a table."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sortweave._errors import UserValueError
from sortweave._notes import collected_notes
from sortweave.data import data_root

_FILE_KEYS = ("table", "graph", "coordinates")


@dataclass(frozen=True, repr=False)
class DataFile:
    """A file as it was read. It goes to the workers so, and counts in an identity by its bytes."""

    content: Any
    sha256: str

    def __repr__(self) -> str:
        return self.sha256


def with_files(arguments: dict[str, Any], folders: Sequence[Path], source: str) -> dict[str, Any]:
    """A built-in function's arguments, with each file's name replaced by what the file holds."""
    from sortweave._io import Options
    from sortweave._tables import CoordinatesFile, GraphFile, SeriesColumns, read_series_table
    from sortweave.estimators import ReceptiveGraphForecaster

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
    columns = SeriesColumns.model_validate(arguments.get("columns") or {})
    series = read_series_table(paths["table"], columns, Options())
    contents: dict[str, Any] = {"table": (series.frame, series.covariate_options)}
    neighbors = (arguments.get("model") or {}).get(
        "neighbors", ReceptiveGraphForecaster().neighbors
    )
    if "graph" in paths:
        contents["graph"] = series.nodes.graph(GraphFile(paths["graph"]), neighbors)
    elif "coordinates" in paths:
        contents["coordinates"] = series.nodes.graph(
            CoordinatesFile(paths["coordinates"]), neighbors
        )
    return arguments | {
        key: DataFile(contents.get(key), hashlib.sha256(path.read_bytes()).hexdigest())
        for key, path in paths.items()
    }


def forecast(
    *,
    seed: int,
    device: str,
    table: DataFile,
    horizon: int,
    graph: DataFile | None = None,
    coordinates: DataFile | None = None,
    columns: dict[str, Any] | None = None,
    model: dict[str, Any] | None = None,
    test_share: float = 0.2,
) -> dict[str, float]:
    """`columns` has been used to read the table. A study compares variants, so no baseline runs."""
    from sortweave.estimators import ReceptiveGraphForecaster
    from sortweave.evaluation import FORECAST_BASELINES, evaluate

    (series, covariates), edges = table.content, graph or coordinates
    forecaster = ReceptiveGraphForecaster(
        edges and edges.content,
        horizon=horizon,
        device=device,
        random_state=seed,
        **covariates,
        **model or {},
    )
    with collected_notes(quiet=True):
        evaluation = evaluate(
            forecaster, series, test_share=test_share, baselines=dict.fromkeys(FORECAST_BASELINES)
        )
    scores, band = evaluation.scores.iloc[0], evaluation.to_dict()["band"]
    coverage = {"coverage": band["coverage"]} if band else {}
    return {"mae": scores["mae"], "rmse": scores["rmse"], **coverage}


def check(
    *,
    seed: int,
    device: str,
    table: DataFile,
    graph: DataFile | None = None,
    coordinates: DataFile | None = None,
    columns: dict[str, Any] | None = None,
    model: dict[str, Any] | None = None,
    test_share: float = 0.05,
) -> dict[str, float]:
    """`test_share` of the readings are made faulty."""
    from sortweave.estimators import ReceptiveGraphDetector
    from sortweave.evaluation import CHECKING_BASELINES, evaluate

    (series, _), edges = table.content, graph or coordinates
    detector = ReceptiveGraphDetector(
        edges and edges.content, device=device, random_state=seed, **model or {}
    )
    with collected_notes(quiet=True):
        evaluation = evaluate(
            detector, series, test_share=test_share, baselines=dict.fromkeys(CHECKING_BASELINES)
        )
    scores = evaluation.scores.iloc[0]
    return {
        "estimate_error": evaluation.to_dict()["estimate_error"],
        "average_precision": scores["average_precision"],
        "recall": scores["recall"],
    }


BUILT_IN: dict[str, Callable[..., Any]] = {"forecast": forecast, "check": check}
