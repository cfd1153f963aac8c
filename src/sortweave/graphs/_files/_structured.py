"""Formats that say what they are: Matrix Market, GraphML, and NumPy's and SciPy's arrays."""

import io
from pathlib import Path
from typing import Any

import numpy as np

from sortweave._names import tidy
from sortweave.graphs._files._listing import Listing, check_size


def _of_sparse(path: Path, format: str, matrix: Any) -> Listing:
    from scipy import sparse

    matrix = sparse.coo_array(matrix)
    kept = (matrix.data != 0) & ~np.isnan(matrix.data)
    edges = np.stack([matrix.row[kept], matrix.col[kept]]).astype(np.int64)
    return Listing(path, format, edges, size=matrix.shape[0], directed=True)


def _check_shape(path: Path, shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or shape[0] != shape[1]:
        raise ValueError(f"The matrix in {path} must be square; found shape {shape}.")
    check_size(path, shape[0])


def matrix_market(path: Path, text: str) -> Listing:
    from scipy.io import mminfo, mmread

    content = "".join(f"{line.strip()}\n" for line in text.splitlines() if line.strip()).encode()
    try:
        rows, columns, entries, *_ = mminfo(io.BytesIO(content))
        _check_shape(path, (rows, columns))
        if entries > 2 * len(content):
            raise ValueError(f"it announces {entries:,} entries, more than it can hold")
        return _of_sparse(path, "Matrix Market", mmread(io.BytesIO(content)))
    except (ValueError, OverflowError) as error:
        raise ValueError(f"Could not read {path} as Matrix Market: {error}") from None


def sparse_arrays(path: Path, arrays: dict[str, Any]) -> Listing:
    from scipy import sparse

    _check_shape(path, tuple(arrays["shape"].tolist()))
    try:
        matrix = sparse.load_npz(path)
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)
    except (ValueError, KeyError, NotImplementedError) as error:
        raise ValueError(f"Could not read {path} as a SciPy sparse matrix: {error}") from None
    return _of_sparse(path, "SciPy sparse matrix", matrix)


def graphml(path: Path, text: str) -> Listing:
    import networkx

    if "<!ENTITY" in text:
        raise ValueError(f"{path} defines XML entities, which GraphML has no use for. Remove them.")
    try:
        network = networkx.parse_graphml(text)
    except Exception as error:
        raise ValueError(f"Could not read {path} as GraphML: {error}") from None
    numbers = {node: number for number, node in enumerate(network)}
    edges = (
        np.array([[numbers[a], numbers[b]] for a, b in network.edges()], np.int64).reshape(-1, 2).T
    )
    ids = list(map(tidy, network))
    listing = Listing(path, "GraphML", edges, ids, len(ids), network.is_directed())

    def attribute(key: str) -> list[Any] | None:
        values = [each.get(key) for each in network.nodes.values()]
        return None if None in values else values

    labels = list(map(tidy, attribute("name") or attribute("label") or ()))
    if len(set(labels)) == len(ids):
        listing.ids, listing.other_ids = labels, ids
    elif [each.removeprefix("n") for each in ids] == list(map(str, range(len(ids)))):
        listing.ids, listing.other_ids = None, ids
    for keys in [("x", "y"), ("Longitude", "Latitude")]:
        columns = [attribute(key) or [None] for key in keys]
        if all(isinstance(value, int | float) for column in columns for value in column):
            listing.positions = np.array(columns, dtype=float).T
    return listing
