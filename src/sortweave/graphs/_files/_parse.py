"""From a file of any format to its listing."""

from pathlib import Path

import numpy as np

from sortweave._checks import check_choice
from sortweave._io import encoding_of, kind_of, open_text
from sortweave.graphs._files import _structured
from sortweave.graphs._files._listing import Listing
from sortweave.graphs._files._matching import Nodes
from sortweave.graphs._files._matrices import of_matrix
from sortweave.graphs._files._rows import FORMATS, Hints, parse_rows, rows_of_text


def read_listing(
    path: Path, nodes: Nodes, format: str | None, header: bool | None, base: int | None
) -> Listing:
    check_choice("format", format, (None, *FORMATS))
    check_choice("header", header, (None, True, False))
    check_choice("base", base, (None, 0, 1))
    names, count = ((), nodes) if nodes is None or isinstance(nodes, int) else (nodes, len(nodes))
    listing = parse(path, Hints(format, header, names, count))
    if not (listing.ids or listing.size):
        raise ValueError(f"Expected a graph in {path}; found no nodes.")
    return listing


def parse(path: Path, hints: Hints) -> Listing:
    kind = kind_of(path)
    if kind == "arrays":
        return _of_arrays(path, hints)
    if kind == "excel":
        from sortweave._io import as_text_rows, sheet_rows

        with sheet_rows(path, None, []) as cells:
            return parse_rows(path, dict(enumerate(as_text_rows(list(cells)), 1)), hints)
    if kind == "parquet":
        from sortweave._io import Parquet

        table = Parquet(path).whole()
        names = [name for name in table.file.names if name not in table.file.unnamed]
        rows = [names, *map(list, zip(*map(table.texts, names), strict=True))]
        return parse_rows(path, dict(enumerate(rows)), hints._replace(header=True))
    try:
        with open_text(path, encoding_of(path)) as file:
            text = file.read()
    except (UnicodeError, EOFError) as error:
        raise ValueError(f"Could not read {path} as text: {error}. Save it as UTF-8.") from None
    start = text.lstrip()[:20].lower()
    if start.startswith("%%matrixmarket"):
        return _structured.matrix_market(path, text)
    if start.startswith(("<?xml", "<graphml", "<!")):
        return _structured.graphml(path, text.lstrip())
    if start.startswith(("{", "graph [", "graph {", "digraph ", "*vertices", "strict graph")):
        raise ValueError(
            f"{path} looks like JSON, GML, DOT or Pajek, which are not read here. Open it with "
            "NetworkX, and save an edge list or use Graph.from_networkx."
        )
    return parse_rows(path, rows_of_text(path, text), hints)


def _of_arrays(path: Path, hints: Hints) -> Listing:
    from sortweave._io import as_written, load_arrays

    arrays = load_arrays(path)
    if {"format", "shape"} <= arrays.keys():
        return _structured.sparse_arrays(path, arrays)
    array = arrays.get("edge_index", next(iter(arrays.values())) if len(arrays) == 1 else None)
    if (
        array is None
        or array.ndim != 2
        or not (len(array) == array.shape[1] or min(array.shape) <= 3)
    ):
        shapes = {name: each.shape for name, each in arrays.items()}
        raise ValueError(
            f"Expected one square matrix or one array of edges in {path}; found {shapes}."
        )
    if len(array) == array.shape[1] > 3 and array.dtype.kind in "biuf":
        return of_matrix(path, np.asarray(array, dtype=float))
    if "edge_index" in arrays or len(array) == 2 < array.shape[1]:
        array, hints = array.T, hints._replace(format="edge_list")
    rows = {number: list(map(as_written, row)) for number, row in enumerate(array.tolist(), 1)}
    return parse_rows(path, rows, hints._replace(header=False))
