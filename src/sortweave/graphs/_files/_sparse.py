"""Sparse matrices, through SciPy: Matrix Market and NPZ."""

import io
from pathlib import Path
from typing import Any

import numpy as np

from sortweave._errors import UserValueError
from sortweave._io import EDGES, NODES, Source
from sortweave.graphs._files._listing import Listing


def of_sparse(path: Path, format: str, matrix: Any) -> Listing:
    from scipy import sparse

    _check_shape(path, matrix.shape)
    matrix = sparse.coo_array(matrix)
    kept = (matrix.data != 0) & ~np.isnan(matrix.data)
    edges = np.stack([matrix.row[kept], matrix.col[kept]]).astype(np.int64)
    weights = abs(matrix.data[kept]) if matrix.dtype.kind == "c" else matrix.data[kept]
    listing = Listing(path, format, edges, size=matrix.shape[0], directed=True)
    listing.drop_zeros(weights.astype(float))
    return listing


def _check_shape(path: Path, shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or shape[0] != shape[1]:
        raise UserValueError(f"The matrix in {path} must be square; found shape {shape}.")
    NODES.check(shape[0], path)


def matrix_market(source: Source) -> Listing:
    from scipy.io import mminfo, mmread

    path, lines = source.path, io.BytesIO()
    EDGES.check(source.lines - 1_000, path)
    with source.text() as file:
        lines.writelines(f"{line.strip()}\n".encode() for line in file if line.strip())
    content = lines.getvalue()
    try:
        rows, columns, entries, *_ = mminfo(io.BytesIO(content))
        _check_shape(path, (rows, columns))
        if entries > 2 * len(content):
            raise UserValueError(f"it announces {entries:,} entries, more than it can hold")
        return of_sparse(path, "Matrix Market", mmread(io.BytesIO(content)))
    except (ValueError, OverflowError) as error:
        raise UserValueError(f"Could not read {path} as Matrix Market: {error}") from None


def sparse_arrays(path: Path, arrays: dict[str, Any]) -> Listing:
    from scipy import sparse

    _check_shape(path, tuple(arrays["shape"].tolist()))
    try:
        matrix = sparse.load_npz(path)
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)
    except (ValueError, KeyError, NotImplementedError) as error:
        raise UserValueError(f"Could not read {path} as a SciPy sparse matrix: {error}") from None
    return of_sparse(path, "SciPy sparse matrix", matrix)
