"""The parts of a report on what the layers learned."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch

from sortweave._reports import Picture, Section, TextTable, picture
from sortweave._wording import points, with_spread
from sortweave.nn.functional import dispersion, orness
from sortweave.plots import (
    GRAPH_SIZE,
    SCHEME_SIZE,
    draw_graph,
    draw_operators,
    draw_scheme,
    operators_size,
)
from sortweave.studies._analysis import Analysis
from sortweave.studies._layers import OperatorRecord, SchemeRecord
from sortweave.studies._statistics import deviation

# The tables cover every layer; the pictures must leave a page that a browser can open.
_MOST_PICTURED = 24


@dataclass(frozen=True)
class _Layer:
    """One layer of one variant, as each finished run left it."""

    variant: str
    name: str
    first_repeat: int
    records: list[Any]

    def __str__(self) -> str:
        return f"{self.variant}, layer {self.name}, repeat {self.first_repeat}"


def layer_sections(analysis: Analysis) -> list[Section]:
    layers = list(_layers(analysis))
    owa, graph = (
        [layer for layer in layers if isinstance(layer.records[0], kind)]
        for kind in (OperatorRecord, SchemeRecord)
    )
    return [_operator_section(owa), _scheme_section(graph)]


def _layers(analysis: Analysis) -> Iterator[_Layer]:
    for sample in analysis.samples:
        found: dict[str, _Layer] = {}
        for outcome in sample.finished:
            for name, record in outcome.layers().items():
                layer = found.setdefault(name, _Layer(sample.name, name, outcome.repeat, []))
                layer.records.append(record)
        yield from found.values()


def _limit_note(layers: list[_Layer]) -> list[str]:
    return [f"The first {_MOST_PICTURED} layers are pictured."] if layers[_MOST_PICTURED:] else []


def _operator_section(layers: list[_Layer]) -> Section:
    rows = []
    for layer in layers:
        operators = torch.cat([record.operators for record in layer.records])
        highs, spreads = orness(operators), dispersion(operators)
        rows.append(
            [
                layer.variant,
                layer.name,
                "{} x {}".format(*layer.records[0].operators.shape),
                f"{highs.mean():.2f} ({highs.min():.2f} to {highs.max():.2f})",
                f"{spreads.mean():.2f} of {dispersion(torch.ones_like(operators[0])):.2f}",
                f"{sum(record.dead for record in layer.records)} of {len(operators)}",
            ]
        )
    notes = [
        "Means over all operators of all runs, with the range of orness. Orness is 1 for the "
        "maximum, 0.5 for the mean and 0 for the minimum. Dispersion is 0 when one rank has all "
        "the weight, and greatest for the mean. A dead operator has no positive raw weight, and "
        "acts as the mean.",
        *_limit_note(layers),
    ]
    headings = ["Variant", "Layer", ">Operators x ranks", ">Orness", ">Dispersion", ">Dead"]
    pictures = [
        picture(f"{layer}.", operators_size(operators), draw_operators, operators)
        for layer in layers[:_MOST_PICTURED]
        for operators in [layer.records[0].operators]
    ]
    return Section(
        "OWA operators", (), [TextTable("OWA operators", headings, rows, notes)], pictures
    )


def _scheme_section(layers: list[_Layer]) -> Section:
    rows = []
    for layer in layers:
        view = layer.records[0].view
        sizes = (view.graph.num_nodes, view.graph.num_edges, view.rows.shape[1])
        rows.append([layer.variant, layer.name, *map("{:,}".format, sizes), _changed(layer)])
    notes = [
        "An edge's dominant weight is the one with the largest absolute value in its scheme. The "
        "last column is the fraction of edges on which training changed it. Vialatte, Gripon and "
        "Coppin saw no change from a one-hot start; a uniform start has no clear dominant weight.",
        *_limit_note(layers),
    ]
    headings = ["Variant", "Layer", ">Nodes", ">Edges", ">Weights", ">Changed %"]
    pictures = [each for layer in layers[:_MOST_PICTURED] for each in _scheme_pictures(layer)]
    return Section(
        "Graph schemes", (), [TextTable("Graph schemes", headings, rows, notes)], pictures
    )


def _changed(layer: _Layer) -> str:
    fractions = [record.changed for record in layer.records]
    if not any(fractions):
        return "none" if layer.records[0].learned else "fixed"
    mean = sum(fractions) / len(fractions)
    return "under 0.01" if mean < 1e-4 else with_spread(points(mean), points(deviation(fractions)))


def _scheme_pictures(layer: _Layer) -> list[Picture]:
    view = layer.records[0].view
    about_graph = "the graph, with the sources of each ringed node coloured by dominant weight"
    return [
        picture(f"{layer}: {about_graph}.", GRAPH_SIZE, draw_graph, view),
        picture(f"{layer}: the scheme at a typical node.", SCHEME_SIZE, draw_scheme, view),
    ]
