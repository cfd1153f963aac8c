"""A fitted forecaster or imputer as tensors and JSON."""

from dataclasses import asdict
from typing import Any

import torch
from torch import Tensor

from sortweave.data import Clock, Layout, Scale
from sortweave.estimators._encoding import Encoding
from sortweave.estimators._forecaster import ReceptiveGraphForecaster
from sortweave.estimators._imputer import ReceptiveGraphImputer
from sortweave.estimators._neighbors import Neighbors
from sortweave.estimators._ridge import LinearForecast
from sortweave.graphs import unpack_graph

SeriesModel = ReceptiveGraphForecaster | ReceptiveGraphImputer


def pack_series(model: SeriesModel, tensors: dict[str, Tensor]) -> dict[str, Any]:
    """Adds to `tensors`, and returns the rest of what only these estimators have."""
    encoding = model._encoding
    tensors |= torch.nn.ModuleList(model.networks_).state_dict(prefix="networks.")
    tensors |= {f"scale.{name}": each for name, each in encoding.scale._asdict().items()}
    tensors |= {"correlations": encoding.neighbors.correlations, "opening": encoding.opening}
    content = {
        "layout": asdict(encoding.layout),
        "clock": asdict(encoding.clock),
        "season": encoding.season,
        "periods": encoding.periods,
        "opening_tick": encoding.opening_tick,
        "window": model.window_,
        "networks": len(model.networks_),
    }
    if isinstance(model, ReceptiveGraphForecaster):
        tensors |= {
            "ridge": model._linear.weights,
            "blend": model._weights,
            "offsets": model._offsets,
        }
        content["levels"] = model._levels
    return content


def unpack_series(content: dict[str, Any], tensors: dict[str, Tensor]) -> SeriesModel:
    graph, options = unpack_graph(content["graph"], "graph.", tensors), content["options"]
    options["graph"] = graph if options["graph"] else None
    model: SeriesModel
    if forecasts := "levels" in content:
        model = ReceptiveGraphForecaster(**options)
        model._linear, model._levels = LinearForecast(tensors["ridge"]), content["levels"]
        model._weights, model._offsets = tensors["blend"], tensors["offsets"]
    else:
        model = ReceptiveGraphImputer(**options)
    model._encoding = Encoding(
        layout=Layout(**content["layout"]),
        clock=Clock(**content["clock"]),
        season=content["season"],
        periods=content["periods"],
        scale=Scale(**{name: tensors[f"scale.{name}"] for name in Scale._fields}),
        neighbors=Neighbors(graph, tensors["correlations"]),
        opening=tensors["opening"],
        opening_tick=content["opening_tick"],
    )
    model.window_, model.history_ = content["window"], content["history"]
    sizes = tensors["networks.0.input.weight"].shape[1], len(tensors["networks.0.output.bias"])
    with torch.random.fork_rng(devices=[]):
        model.networks_ = [model._network(*sizes, forecasts) for _ in range(content["networks"])]
    state = {
        k.removeprefix("networks."): t for k, t in tensors.items() if k.startswith("networks.")
    }
    torch.nn.ModuleList(model.networks_).eval().load_state_dict(state)
    return model
