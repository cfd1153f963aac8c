"""A fitted estimator as one safetensors file."""

import os
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
import torch
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from sortweave._errors import UserTypeError
from sortweave._placement import cpu_by_default
from sortweave.checkpoints import read_tensors, write_tensors
from sortweave.data import Ranges, Scaling
from sortweave.estimators._classifier import ReceptiveGraphClassifier
from sortweave.estimators._network import DeepSignalNet
from sortweave.estimators._procedure import Design
from sortweave.estimators._regressor import ReceptiveGraphRegressor
from sortweave.estimators._scaler import Scaler
from sortweave.estimators._series_storage import SeriesModel, pack_series, unpack_series
from sortweave.graphs import Graph, pack_graph, pack_graphs, unpack_graph, unpack_graphs
from sortweave.models import arguments_of

Estimator = ReceptiveGraphClassifier | ReceptiveGraphRegressor

_KIND, _SERIES_KIND = "estimator", "series estimator"


def save(estimator: Estimator | SeriesModel, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to a file that, unlike a pickle, later releases can open safely."""
    write_estimator(estimator, Path(path).expanduser(), None)


def load(path: str | os.PathLike[str]) -> Any:
    """Read an estimator from `save`, or the `model.safetensors` of `sortweave fit`, `forecast`,
    `impute` or `check`."""
    return read_estimator(Path(path).expanduser())[0]


def write_estimator(
    estimator: Estimator | SeriesModel, path: Path, columns: dict[str, Any] | None
) -> None:
    """`columns` says how the table that it was fitted on was read."""
    if not isinstance(estimator, Estimator | SeriesModel):
        raise UserTypeError(
            "estimator must be a ReceptiveGraphClassifier, Regressor, Forecaster, Imputer or "
            f"Detector; found {type(estimator).__name__}."
        )
    check_is_fitted(estimator, "networks_" if isinstance(estimator, SeriesModel) else "network_")
    tensors: dict[str, Tensor] = {}
    options = {k: _plain(v) for k, v in estimator.get_params(deep=False).items() if k != "graph"}
    if options["deterministic"]:  # so that a release without it can open the file
        del options["deterministic"]
    content = {
        "options": options | {"graph": estimator.graph is not None},
        "graph": pack_graph(cast(Graph, estimator.graph_), "graph.", tensors),
        "history": estimator.history_,
        "columns": columns,
    }
    if isinstance(estimator, SeriesModel):
        write_tensors(path, _SERIES_KIND, tensors, content | pack_series(estimator, tensors))
    else:
        write_tensors(path, _KIND, tensors, content | _pack(estimator, tensors))


def _pack(estimator: Estimator, tensors: dict[str, Tensor]) -> dict[str, Any]:
    state = estimator.network_.state_dict().items()  # trained in float32, so nothing is lost
    tensors |= {f"network.{key}": t.float() if t.is_floating_point() else t for key, t in state}
    tensors["scaling"] = torch.from_numpy(np.stack(estimator._scaler.scaling))
    tensors["ranges"] = torch.from_numpy(np.stack(estimator._scaler.ranges))
    names = getattr(estimator, "feature_names_in_", None)
    content: dict[str, Any] = {
        "shape": estimator._shape,
        "design": estimator._design._asdict(),
        "rate": estimator._rate,
        "span": estimator._span,
        "feature_names": None if names is None else list(names),
    }
    if isinstance(
        inner := getattr(estimator.network_, "network", estimator.network_), DeepSignalNet
    ):
        arguments = arguments_of(inner)
        graphs = pack_graphs(arguments["graph"], "stages.", tensors)
        content["stages"] = {"graph": graphs, "kernel_size": arguments["kernel_size"]}
    if isinstance(estimator, ReceptiveGraphClassifier):
        content |= {
            "classes": estimator.classes_.tolist(),
            "class_type": estimator.classes_.dtype.str,
        }
    else:
        tensors["target_scaling"] = torch.from_numpy(np.stack(estimator._target_scaling))
        content["target_shape"] = estimator._target_shape
    return content


def _plain(value: Any) -> Any:
    """The value as JSON can hold it. A dict becomes pairs, and a random generator is left out."""
    if isinstance(value, dict):
        return [[_plain(key), _plain(weight)] for key, weight in value.items()]
    if isinstance(value, list | tuple | range | pd.Index):
        return list(map(_plain, value))
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, torch.device):
        return str(value)
    return value if isinstance(value, str | int | float) else None


@cpu_by_default()
def read_estimator(path: Path) -> tuple[Estimator | SeriesModel, dict[str, Any] | None]:
    remedy = "Restore it from a copy, or fit it again."
    tensors, content = read_tensors(path, _KIND, remedy, _SERIES_KIND)
    unpack = unpack_series if content["kind"] == _SERIES_KIND else _unpack
    return unpack(content, tensors), content["columns"]


def _unpack(content: dict[str, Any], tensors: dict[str, Tensor]) -> Estimator:
    graph, options = unpack_graph(content["graph"], "graph.", tensors), content["options"]
    options.setdefault("encoding", "standard")  # the only one in version 1
    options["graph"] = graph if options["graph"] else None
    estimator: Estimator
    if "classes" in content:
        if isinstance(options["class_weight"], list):
            options["class_weight"] = dict(options["class_weight"])
        estimator = ReceptiveGraphClassifier(**options)
        estimator.classes_ = np.array(content["classes"], content["class_type"])
    else:
        estimator = ReceptiveGraphRegressor(**options)
        estimator._target_scaling = Scaling(*tensors["target_scaling"].numpy())
        estimator._target_shape = tuple(content["target_shape"])
    scaling = Scaling(*tensors["scaling"].numpy())
    estimator._scaler = (
        Scaler(scaling, Ranges(*tensors["ranges"].numpy()))
        if "ranges" in tensors
        else Scaler.assuming_ranges(scaling)
    )
    estimator._shape, estimator._rate = tuple(content["shape"]), content.get("rate")
    estimator._span = content.get("span")
    estimator._design = Design(**content.get("design", {}))
    estimator.graph_, estimator.history_ = graph, content["history"]
    estimator.n_features_in_ = len(scaling.mean)
    if content["feature_names"] is not None:
        estimator.feature_names_in_ = np.array(content["feature_names"], dtype=object)
    state = {
        key.removeprefix("network."): t for key, t in tensors.items() if key.startswith("network.")
    }
    if stages := content.get("stages", {}):
        stages["graph"] = unpack_graphs(stages["graph"], "stages.", tensors)
    with torch.random.fork_rng(devices=[]):
        outputs = len(content.get("classes") or estimator._target_scaling.mean)
        estimator.network_ = (
            estimator._network(estimator._design, outputs, **stages).double().eval()
        )
    estimator.network_.load_state_dict(state)
    return estimator
