"""What every report is made of: tables, pictures, a page and CSV."""

from typing import TYPE_CHECKING

from sortweave._lazy import lazy_getattr
from sortweave._reports._csv import as_text, to_csv, to_long_csv
from sortweave._reports._table import TextTable

if TYPE_CHECKING:
    from sortweave._reports._graphs import draw_on_graph, graph_facts
    from sortweave._reports._losses import draw_losses
    from sortweave._reports._page import (
        Picture,
        Section,
        pack_section,
        page,
        rendered,
        unpack_section,
    )
    from sortweave._reports._pictures import COLORS, MAKER, drawing, picture

# Matplotlib takes half a second to import, and `predict` needs none of it.
__getattr__ = lazy_getattr(
    __name__,
    {
        "_graphs": ["draw_on_graph", "graph_facts"],
        "_losses": ["draw_losses"],
        "_page": ["Picture", "Section", "pack_section", "page", "rendered", "unpack_section"],
        "_pictures": ["COLORS", "MAKER", "drawing", "picture"],
    },
)
