"""From a file of any format to its listing."""

from itertools import chain
from pathlib import Path

import numpy as np

from sortweave import _io
from sortweave._checks import check_choice
from sortweave._errors import UserValueError
from sortweave._notes import notify
from sortweave.graphs._files import _sparse
from sortweave.graphs._files._listing import Hints, Listing
from sortweave.graphs._files._matrices import of_matrix
from sortweave.graphs._files._meshes import MESH_SUFFIXES, mesh_listing
from sortweave.graphs._files._networks import network_listing
from sortweave.graphs._files._rows import FORMATS, listing_of


def read_listing(path: Path, hints: Hints) -> Listing:
    check_choice("format", hints.format, (None, *FORMATS))
    check_choice("header", hints.header, (None, True, False))
    readers = {"arrays": _of_arrays, "excel": _of_sheet, "parquet": _of_table, "text": _of_text}
    if path.suffix.lower() in MESH_SUFFIXES and hints.format is None and path.is_file():
        listing = mesh_listing(path)
    else:
        file = _io.InputFile(path)
        listing = readers[_io.kind_of(file)](file, hints)
    if not (listing.ids or listing.size):
        raise UserValueError(f"Expected a graph in {path}; found no nodes.")
    if listing.mirrored:
        notify(f"One triangle of {path} is blank, so it mirrors the other.")
    return listing


def _of_text(file: _io.InputFile, hints: Hints) -> Listing:
    source = _io.Source(file, hints.reading)
    with source.text() as text:
        if text.read(200).lstrip().lower().startswith("%%matrixmarket"):
            return _sparse.matrix_market(source)
    return network_listing(source, _io.opening(source)) or listing_of(
        _io.read_cells(source, hints.reading.separator, hints.names), hints
    )


def _of_sheet(file: _io.InputFile, hints: Hints) -> Listing:
    rows = _io.text_rows(_io.read_sheet(file, hints.reading.sheet))
    return listing_of(_io.cells_of(file.path, enumerate(rows, 1)), hints)


def _of_table(source: _io.InputFile, hints: Hints) -> Listing:
    file, path = _io.open_table(source, hints.reading), source.path
    _io.EDGES.check(file.most_rows, path)
    names = [name for name in file.names if name not in file.unnamed]
    parts = (zip(*map(part.texts, names), strict=True) for part in file.parts((), 2**16))
    rows = chain([names], chain.from_iterable(parts))
    return listing_of(_io.cells_of(path, enumerate(rows)), hints._replace(header=True))


def _of_arrays(file: _io.InputFile, hints: Hints) -> Listing:
    arrays, path = _io.load_arrays(file), file.path
    if {"format", "shape"} <= arrays.keys():
        return _sparse.sparse_arrays(path, arrays)
    wide = [name for name, each in arrays.items() if each.ndim == 2]
    squares = [name for name in wide if len(set(arrays[name].shape)) == 1]
    found = ["edge_index"] if "edge_index" in wide else squares or wide
    if len(found) != 1 or not (squares or min(arrays[found[0]].shape) <= 3):
        shapes = {name: each.shape for name, each in arrays.items()}
        raise UserValueError(
            f"Expected one square matrix or one array of edges in {path}; found {shapes}."
        )
    array = arrays[found[0]]
    if len(arrays) > 1 and found != ["edge_index"]:
        notify(f"Read {found[0]!r} of {path}, and none of its other arrays.")
    if hasattr(array, "toarray"):
        return _sparse.of_sparse(path, "sparse matrix", array)
    if len(array) == array.shape[1] > 3 and array.dtype.kind in "biuf":
        return of_matrix(path, array if array.dtype.kind == "f" else array.astype(np.float32))
    if found == ["edge_index"] or len(array) == 2 < array.shape[1]:
        array, hints = array.T, hints._replace(format="edge_list")
    _io.EDGES.check(len(array), path)
    rows = (list(map(_io.as_written, row.tolist())) for row in np.asarray(array))
    return listing_of(_io.cells_of(path, enumerate(rows, 1)), hints._replace(header=False))
