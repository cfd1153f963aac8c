"""What every report is made of: tables, pictures, a page and CSV."""

from sortweave._reports._csv import as_text, to_csv, to_long_csv
from sortweave._reports._graphs import draw_on_graph, graph_facts
from sortweave._reports._page import COLORS, Picture, Section, drawing, page, picture
from sortweave._reports._table import TextTable

__all__ = [
    "COLORS",
    "Picture",
    "Section",
    "TextTable",
    "as_text",
    "draw_on_graph",
    "drawing",
    "graph_facts",
    "page",
    "picture",
    "to_csv",
    "to_long_csv",
]
