"""The options that settle how a file is read."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sortweave._errors import UserValueError

if TYPE_CHECKING:
    from sortweave._io import Options
    from sortweave._tables import CoordinatesFile, GraphFile

_AMBIGUOUS = "For a file that is ambiguous"


def option(*names: str, metavar: str | None = None, help: str, panel: str | None = None) -> Any:
    return typer.Option(
        *names, metavar=metavar, help=help, rich_help_panel=panel, show_default=False
    )


TableFile = Annotated[
    Path, typer.Argument(metavar="TABLE", help="CSV, TSV, Excel, Parquet, NPY, NPZ, MAT or ARFF.")
]
ModelFolder = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The model's folder.", show_default="runs/TABLE")
]
Overwrite = Annotated[bool, option("--overwrite", help="Replace the model in the folder.")]
Ignored = Annotated[
    list[str] | None, option(metavar="COLUMN", help="Not a signal. May be repeated.")
]
TimeFormat = Annotated[
    str | None,
    option(
        metavar="CODES", help='How the times are written, as in "%Y %j %H%M".', panel=_AMBIGUOUS
    ),
]
Resample = Annotated[
    str | None, option(metavar="STEP", help="Average the readings into steps, such as 10min.")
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
    option(
        metavar="F", help="edge_list, adjacency_table, adjacency_list or sif.", panel=_AMBIGUOUS
    ),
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
GraphPath = Annotated[
    Path | None, option("--graph", metavar="FILE", help="The edges; by default inferred.")
]
Coordinates = Annotated[
    Path | None, option(metavar="FILE", help="A row for each node, to join the nearest.")
]
Axes = Annotated[
    str | None,
    option(metavar="COLUMNS", help="The positions among the coordinates: x,y", panel=_AMBIGUOUS),
]


def listed_names(text: str | None) -> list[str]:
    return [name.strip() for name in (text or "").split(",") if name.strip()]


def graph_source(
    graph: Path | None,
    coordinates: Path | None,
    reading: "Options",
    *,
    axes: str | None,
    directed: bool | None,
    format: str | None,
    header: bool | None,
    base: int | None,
) -> "GraphFile | CoordinatesFile | None":
    from sortweave._tables import CoordinatesFile, GraphFile

    if graph and coordinates:
        raise UserValueError("Give --graph or --coordinates; found both.")
    if axes and not coordinates:
        raise UserValueError("--axes needs --coordinates; found none.")
    if coordinates:
        return CoordinatesFile(coordinates, listed_names(axes), reading.for_other_files())
    if graph is None:
        return None
    return GraphFile(graph, directed, format, header, base, reading.for_other_files())
