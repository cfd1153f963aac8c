"""Pictures in the reports' style."""

import base64
import io
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from sortweave._reports._page import Picture
from sortweave.plots import font_families

# Okabe and Ito's colours, which stay distinct under colour blindness.
COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
_STYLE: dict[str, Any] = {
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.prop_cycle": cycler(color=COLORS),
    "legend.frameon": False,
    "text.parse_math": False,
    "svg.fonttype": "none",  # the browser has fonts for more scripts than Matplotlib does
    "svg.hashsalt": "sortweave",
}
MAKER = "Drawn by sortweave"  # in the metadata of each picture


def picture(
    caption: str, size: tuple[float, float], draw: Callable[..., None], *arguments: Any
) -> Picture:
    """What `draw(figure, *arguments)` draws, in the report's style."""
    svg = base64.b64encode(drawing("svg", size, draw, *arguments)).decode()
    return Picture(caption, f"data:image/svg+xml;base64,{svg}")


def drawing(
    format: str, size: tuple[float, float], draw: Callable[..., None], *arguments: Any
) -> bytes:
    content, style = io.BytesIO(), _STYLE | {"font.family": font_families()}
    metadata = {"Creator": MAKER, "Date": None} if format == "svg" else {"Creator": MAKER}
    with matplotlib.style.context(["default", style]), warnings.catch_warnings():
        warnings.filterwarnings("ignore" if format == "svg" else "once", "Glyph .* missing")
        figure = Figure(size, layout="constrained")
        draw(figure, *arguments)
        figure.savefig(content, format=format, dpi=160, metadata=metadata)
    return content.getvalue()
