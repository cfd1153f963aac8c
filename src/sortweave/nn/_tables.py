"""What a model's layers learned, as data frames. pandas loads on first use."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from sortweave._errors import UserValueError
from sortweave.graphs import edge_array
from sortweave.nn._models import check_model, copy_of
from sortweave.nn._owa import OWA
from sortweave.nn._receptive_graph_conv import ReceptiveGraphConv

if TYPE_CHECKING:
    import pandas as pd


def scheme_table(model: torch.nn.Module) -> "pd.DataFrame":
    """A row for each edge of each receptive graph layer, in the order of its `edge_index`.

    The columns are `layer`, `source` and `target`, by name where the graph has names; `dominant`,
    the weight of the largest magnitude; and the scheme's values `weight_0`, `weight_1` and so on.
    """
    import pandas as pd

    tables = []
    for name, layer in _layers(model, ReceptiveGraphConv).items():
        graph, scheme = layer.graph, layer.scheme.detach().cpu()
        sources, targets = edge_array(graph)
        if graph.names:
            names = np.array(graph.names, dtype=object)
            sources, targets = (
                names[sources],
                names[targets] if graph.num_targets == len(names) else targets,
            )
        edges = {
            "layer": name,
            "source": sources,
            "target": targets,
            "dominant": dominant_weights(scheme).numpy(),
        }
        values = pd.DataFrame(
            scheme.to(torch.promote_types(scheme.dtype, torch.float32)).numpy()
        ).add_prefix("weight_")
        tables.append(pd.concat([pd.DataFrame(edges), values], axis=1))
    return pd.concat(tables, ignore_index=True)


def dominant_weights(scheme: Tensor) -> Tensor:
    return scheme.detach().abs().argmax(1).cpu()


def rank_table(model: torch.nn.Module, batches: Iterable[Any]) -> "pd.DataFrame":
    """How often each channel takes each rank, in each OWA layer of a model in evaluation mode.

    The columns are `layer`, `channel`, `rank` from 0 for the top, `count`, and the `fraction` of
    the samples, or under `per_position` of the real positions.

    Args:
        model: Any model with OWA layers. A copy of it is run.
        batches: Such as a `DataLoader`. Each is an input, a pair of an input and its target, or a
            dict of the model's keywords.
    """
    import pandas as pd

    _layers(model, OWA)
    model = copy_of(model).eval()
    layers, counts = _layers(model, OWA), dict[str, Tensor]()

    def count(name: str, layer: OWA, arguments: Any, keywords: Any) -> None:
        ranking, size = layer._ranking(*arguments, **keywords).cpu(), layer.in_channels
        found = (ranking * size + torch.arange(size)).flatten().bincount(minlength=size * size)
        counts[name] = counts.get(name, 0) + found.view(size, size)

    for name, layer in layers.items():
        layer.register_forward_pre_hook(partial(count, name), with_kwargs=True)
    device = next(iter(layers.values())).weight.device
    with torch.no_grad():
        for batch in [batches] if isinstance(batches, Tensor) else batches:
            inputs = batch[0] if isinstance(batch, tuple | list) else batch
            inputs = tree_map_only(
                Tensor,
                lambda each: each.to(device),
                dict(inputs) if isinstance(inputs, Mapping) else inputs,
            )
            model(**inputs) if isinstance(inputs, dict) else model(inputs)
    if not counts:
        raise UserValueError("Expected a batch that reaches an OWA layer; found none.")
    tables = []
    for name, found in counts.items():
        channels, ranks = np.indices(found.shape).reshape(2, -1)
        table = pd.DataFrame(
            {"layer": name, "channel": channels, "rank": ranks, "count": found.flatten().numpy()}
        )
        tables.append(table.assign(fraction=table["count"] / int(found[0].sum())))
    return pd.concat(tables, ignore_index=True)


def _layers(model: torch.nn.Module, kind: type) -> dict[str, Any]:
    check_model(model)
    if layers := {name: each for name, each in model.named_modules() if isinstance(each, kind)}:
        return layers
    raise UserValueError(
        f"Expected a layer of the kind {kind.__name__}; found none in this {type(model).__name__}."
    )
