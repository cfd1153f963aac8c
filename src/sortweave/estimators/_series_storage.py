"""A fitted forecaster, imputer or detector as tensors and JSON."""

from dataclasses import asdict
from typing import Any

import torch
from torch import Tensor

from sortweave.data import Clock, Layout, RobustScale, Scale
from sortweave.estimators._autoregression import Autoregression
from sortweave.estimators._calibration import Calibration
from sortweave.estimators._detector import ReceptiveGraphDetector
from sortweave.estimators._encoding import Encoding
from sortweave.estimators._forecaster import ReceptiveGraphForecaster
from sortweave.estimators._guards import Guards
from sortweave.estimators._imputer import ReceptiveGraphImputer
from sortweave.estimators._neighbors import Neighbors
from sortweave.estimators._ridge import LinearForecast
from sortweave.estimators._sources import Sources
from sortweave.estimators._suspicion import Norms
from sortweave.graphs import Graph, pack_graph, unpack_graph

SeriesModel = ReceptiveGraphForecaster | ReceptiveGraphImputer | ReceptiveGraphDetector


def pack_series(model: SeriesModel, tensors: dict[str, Tensor]) -> dict[str, Any]:
    """Adds to `tensors`, and returns the rest of what only these estimators have."""
    tensors |= torch.nn.ModuleList(model.networks_).state_dict(prefix="networks.")
    content = _pack_encoding(model._encoding, tensors)
    if isinstance(model, ReceptiveGraphDetector):
        tensors |= _prefixed("robust_scale.", model._scale._asdict())
        tensors |= _prefixed("calibration.", model._calibration._asdict())
        tensors |= _prefixed("norms.", model._norms._asdict())
        tensors["usual_spreads"] = model._usual_spreads
        return content | {"detector": True}
    content |= {"window": model.window_, "networks": len(model.networks_), "scheme": model._scheme}
    if model._offsets is not None:
        tensors["offsets"] = model._offsets
    if isinstance(model, ReceptiveGraphForecaster):
        tensors |= {"ridge": model._linear.weights, "blend": model._weights}
        content["levels"] = model._levels
        if model._guards:
            tensors |= _prefixed("guards.", model._guards._asdict())
        if model._autoregression:
            parts = model._autoregression._asdict()
            content["power"] = parts.pop("power")
            tensors |= _prefixed("autoregression.", parts)
    return content


def unpack_series(content: dict[str, Any], tensors: dict[str, Tensor]) -> SeriesModel:
    graph, options = unpack_graph(content["graph"], "graph.", tensors), content["options"]
    options["graph"] = graph if options["graph"] else None
    encoding = _unpack_encoding(content, tensors, graph)
    if "detector" in content:
        detector = ReceptiveGraphDetector(**options)
        detector._encoding, detector.history_ = encoding, content["history"]
        return _with_tensors(detector, tensors)
    options.setdefault("scheme", "free")  # the only one in version 1
    model: ReceptiveGraphForecaster | ReceptiveGraphImputer
    if "levels" in content:
        model = ReceptiveGraphForecaster(**options)
        model._linear, model._levels = LinearForecast(tensors["ridge"]), content["levels"]
        model._weights = tensors["blend"]
        if guards := _under("guards.", tensors):
            model._guards = Guards(**guards)
        if parts := _under("autoregression.", tensors):
            model._autoregression = Autoregression(content["power"], **parts)
    else:
        model = ReceptiveGraphImputer(**options)
    if spreads := "offsets" in tensors:
        model._offsets = tensors["offsets"]
    model._encoding = encoding
    model.window_, model.history_ = content["window"], content["history"]
    model._scheme, state = content.get("scheme", "free"), _under("networks.", tensors)
    features, outputs = state["0.input.weight"].shape[1], len(state["0.output.bias"])
    with torch.random.fork_rng(devices=[]):
        model.networks_ = [
            model._network(model._scheme, features, outputs, spreads=spreads)
            for _ in range(content["networks"])
        ]
    torch.nn.ModuleList(model.networks_).eval().load_state_dict(state)
    return model


def _with_tensors(model: ReceptiveGraphDetector, tensors: dict[str, Tensor]) -> SeriesModel:
    model._scale = RobustScale(**_under("robust_scale.", tensors))
    model._calibration = Calibration(**_under("calibration.", tensors))
    model._norms = Norms(**_under("norms.", tensors))
    model._usual_spreads = tensors["usual_spreads"]
    with torch.random.fork_rng(devices=[]):
        model.networks_ = [model._network().eval()]
    model.networks_[0].load_state_dict(_under("networks.0.", tensors))
    return model


def _pack_encoding(encoding: Encoding, tensors: dict[str, Tensor]) -> dict[str, Any]:
    tensors |= _prefixed("scale.", encoding.scale._asdict())
    tensors |= {"correlations": encoding.neighbors.correlations, "opening": encoding.opening}
    content = {
        "layout": asdict(encoding.layout),
        "clock": asdict(encoding.clock),
        "season": encoding.season,
        "periods": encoding.periods,
        "opening_tick": encoding.opening_tick,
        "follows_wall_clock": encoding.follows_wall_clock,
        "week": encoding.week,
        "stands_in": encoding.stands_in,
    }
    if encoding.jump_limits is not None:
        tensors["jump_limits"] = encoding.jump_limits
    if encoding.sources:
        parts = dict(vars(encoding.sources))
        content["sources"] = pack_graph(parts.pop("graph"), "sources_graph.", tensors)
        tensors |= _prefixed("sources.", parts)
    return content


def _unpack_encoding(content: dict[str, Any], tensors: dict[str, Tensor], graph: Graph) -> Encoding:
    sources = None
    if "sources" in content:
        chosen = unpack_graph(content["sources"], "sources_graph.", tensors)
        sources = Sources(chosen, **_under("sources.", tensors))
    return Encoding(
        layout=Layout(**content["layout"]),
        clock=Clock(**content["clock"]),
        season=content["season"],
        periods=content["periods"],
        scale=Scale(**_under("scale.", tensors)),
        neighbors=Neighbors(graph, tensors["correlations"]),
        opening=tensors["opening"],
        opening_tick=content["opening_tick"],
        sources=sources,
        jump_limits=tensors.get("jump_limits"),
        follows_wall_clock=content.get("follows_wall_clock", False),
        week=content.get("week"),
        stands_in=content.get("stands_in", True),
    )


def _prefixed(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {prefix + name: each for name, each in tensors.items()}


def _under(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {k.removeprefix(prefix): each for k, each in tensors.items() if k.startswith(prefix)}
