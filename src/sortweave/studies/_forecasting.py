"""The built-in function "forecast": a forecaster's backtest on a table."""

import hashlib
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sortweave.data import data_root

_FILE_KEYS = ("table", "graph", "coordinates")


@dataclass(frozen=True, repr=False)
class DataFile:
    """It goes to the workers whole, and counts in a run's identity by its content."""

    name: str
    content: bytes

    def __repr__(self) -> str:
        return hashlib.sha256(self.content).hexdigest()


def with_files(arguments: dict[str, Any], folders: Sequence[Path], source: str) -> dict[str, Any]:
    def found(key: str, name: str) -> DataFile:
        paths = [folder / Path(name).expanduser() for folder in (*folders, data_root())]
        if path := next(filter(Path.is_file, paths), None):
            return DataFile(name, path.read_bytes())
        raise ValueError(
            f"Expected the {key} {name!r} beside the study, in the current folder or in "
            f"{data_root()}; found none. Put it there, or name another with --set {key}=FILE. "
            + source
        )

    return arguments | {k: found(k, str(arguments[k])) for k in _FILE_KEYS if arguments.get(k)}


def forecast(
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
    from sortweave import _fitting as commands

    with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):

        def written(key: str, file: DataFile) -> Path:
            path = Path(folder, key, Path(file.name).name)
            path.parent.mkdir()
            path.write_bytes(file.content)
            return path

        edges = commands.GraphFile(written("graph", graph)) if graph else None
        places = commands.CoordinatesFile(written("places", coordinates)) if coordinates else None
        meaning = commands.SeriesColumns.model_validate(columns or {})
        request = commands.SeriesRequest(
            written("table", table), meaning, edges or places, seed, model or {}
        )
        return commands.backtest_scores(request, horizon, test_share, device)
