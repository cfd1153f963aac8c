"""A fitted estimator as one safetensors file. Each kind packs what it has learned."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from sortweave._estimator._base import NetworkEstimator
from sortweave._placement import cpu_by_default
from sortweave.checkpoints import write_tensors
from sortweave.graphs import unpack_graph

SAMPLE_KIND, SERIES_KIND = "estimator", "series estimator"


def write_estimator(
    estimator: NetworkEstimator, path: Path, columns: dict[str, Any] | None
) -> None:
    """`columns` says how the table that it was fitted on was read."""
    check_is_fitted(estimator)
    tensors: dict[str, Tensor] = {}
    options = {k: _plain(v) for k, v in estimator.get_params(deep=False).items() if k != "graph"}
    content = {
        "options": options | {"graph": estimator.graph is not None},
        "history": estimator.history_,
        "columns": columns,
        **estimator._pack(tensors),
    }
    write_tensors(path, estimator._stored_kind, tensors, content)


@cpu_by_default()
def unpack_estimator(
    kind: type[NetworkEstimator], content: dict[str, Any], tensors: dict[str, Tensor]
) -> Any:
    graph, options = unpack_graph(content["graph"], "graph.", tensors), content["options"]
    estimator = kind(**options | {"graph": graph if options["graph"] else None})
    estimator.history_ = content["history"]
    with torch.random.fork_rng(devices=[]):  # building a network draws its first weights
        estimator._unpack(content, tensors, graph)
    return estimator


def with_prefix(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {prefix + name: each for name, each in tensors.items()}


def under_prefix(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {k.removeprefix(prefix): each for k, each in tensors.items() if k.startswith(prefix)}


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
