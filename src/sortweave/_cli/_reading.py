"""The options that settle how a file is read."""

from pathlib import Path
from typing import Annotated, Any

import typer

_AMBIGUOUS = "For a file that is ambiguous"


def option(*names: str, metavar: str | None = None, help: str, panel: str | None = None) -> Any:
    return typer.Option(
        *names, metavar=metavar, help=help, rich_help_panel=panel, show_default=False
    )


TableFile = Annotated[
    Path, typer.Argument(metavar="TABLE", help="CSV, TSV, Excel, Parquet, NPY or NPZ.")
]
Separator = Annotated[
    str | None, option(metavar="S", help="A character, tab or space.", panel=_AMBIGUOUS)
]
Decimal = Annotated[
    str | None, option(metavar="D", help="The decimal mark: . or ,", panel=_AMBIGUOUS)
]
HeaderRow = Annotated[
    int | None,
    typer.Option(
        metavar="N",
        min=0,
        help="The row with the names, from 1; 0 for none.",
        rich_help_panel=_AMBIGUOUS,
    ),
]
Sheet = Annotated[str | None, option(metavar="NAME", help="A workbook's sheet.", panel=_AMBIGUOUS)]
Encoding = Annotated[str | None, option(metavar="NAME", help="Such as cp1250.", panel=_AMBIGUOUS)]
Directed = Annotated[
    bool | None,
    option(
        "--directed/--undirected", help="By default lists are undirected, and matrices as given."
    ),
]
GraphFormat = Annotated[
    str | None,
    option(metavar="F", help="edge_list, adjacency_table or adjacency_list.", panel=_AMBIGUOUS),
]
GraphHeader = Annotated[
    bool | None,
    option(
        "--graph-header/--no-graph-header", help="Whether a list has a header.", panel=_AMBIGUOUS
    ),
]
GraphBase = Annotated[
    int | None, option(metavar="N", help="The first node's number: 0 or 1.", panel=_AMBIGUOUS)
]
