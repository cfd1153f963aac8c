"""Graphs on meshes."""

import numpy as np

from sortweave._errors import UserTypeError, UserValueError
from sortweave.graphs._arrays import Array, Values, as_numbers, as_positions
from sortweave.graphs._graph import Graph


def mesh(faces: Values, positions: Values | None = None) -> Graph:
    """Join the vertices along the sides of each face, both ways, and give each its self-loop.

    For a mesh file, use `read`.

    Args:
        faces: Shape (faces, corners): each polygon's vertices, from 0 and in order around it.
        positions: Shape (vertices, dimensions). Without them, the last vertex is the largest named.
    """
    corners = as_numbers("faces", faces)
    if corners.ndim != 2 or corners.shape[1] < 2 or not len(corners):
        raise UserValueError(f"faces must have shape (faces, corners); found {corners.shape}.")
    if len(corners) in (3, 4) and corners.shape[1] > 8:
        raise UserValueError(
            f"faces must have shape (faces, corners); found {corners.shape}, which looks like "
            "PyTorch Geometric's `face`. Transpose it."
        )
    if corners.dtype.kind not in "iu":
        raise UserTypeError(f"faces must hold integers; found values of type {corners.dtype}.")
    points = None if positions is None else as_positions(positions)
    size = int(corners.max()) + 1 if points is None else len(points)
    check_vertices("faces", corners, size)
    edges, loops = polygon_sides(corners), np.tile(np.arange(size), (2, 1))
    return Graph(np.concatenate([edges, edges[::-1], loops], 1), size, positions=points)


def polygon_sides(corners: Array) -> Array:
    return np.stack([corners.ravel(), np.roll(corners, -1, 1).ravel()]).astype(np.int64)


def check_vertices(what: str, corners: Array, size: int) -> None:
    if (outside := (corners < 0) | (corners >= size)).any():
        face, corner = np.argwhere(outside)[0]
        raise UserValueError(
            f"Each corner in {what} must be a vertex from 0 to {max(size, 1) - 1}; found "
            f"{corners[face, corner]} in face {face}. Number the vertices from 0."
        )
