"""Pictures of what a model's layers have learned."""

from sortweave.plots._fonts import font_families
from sortweave.plots._layout import node_places
from sortweave.plots._models import operators, ranks, schemes
from sortweave.plots._operators import draw_operators, operators_size
from sortweave.plots._scheme_view import SchemeView
from sortweave.plots._schemes import (
    GRAPH_SIZE,
    SCHEME_SIZE,
    draw_edges,
    draw_graph,
    draw_names,
    draw_scheme,
)

__all__ = ["operators", "ranks", "schemes"]
