"""Mesh files, through meshio."""

import io
from contextlib import redirect_stderr, redirect_stdout
from itertools import combinations
from pathlib import Path

import numpy as np

from sortweave._errors import UserValueError
from sortweave.graphs._arrays import Array
from sortweave.graphs._files._listing import Listing
from sortweave.graphs._mesh import check_vertices, polygon_sides

MESH_SUFFIXES = (".mesh", ".msh", ".obj", ".off", ".ply", ".stl", ".vtk", ".vtu")
_POLYGONS = ("vertex", "line", "triangle", "quad", "polygon")
_SOLIDS = {
    "tetra": list(combinations(range(4), 2)),
    "hexahedron": [
        pair for i in range(4) for pair in [(i, (i + 1) % 4), (i + 4, (i + 1) % 4 + 4), (i, i + 4)]
    ],
}


def mesh_listing(path: Path) -> Listing:
    try:
        import meshio
    except ImportError:
        raise UserValueError(f"Reading the mesh {path} needs meshio: pip install meshio.") from None
    said = io.StringIO()
    try:  # for a file that it cannot read, meshio may print its reason and exit
        with redirect_stdout(said), redirect_stderr(said), np.errstate(over="ignore"):
            found = meshio.read(path)
    except (Exception, SystemExit) as error:
        reason = said.getvalue() if isinstance(error, SystemExit) else str(error)
        raise UserValueError(
            f"Could not read {path} as a mesh. meshio says: {' '.join(reason.split())[:300]} If it "
            "is not damaged, export it again as PLY, or with triangles and no normals."
        ) from None
    size, edges = (
        len(found.points),
        [_sides(path, block.type, block.data, len(found.points)) for block in found.cells],
    )
    if not edges:
        raise UserValueError(
            f"Expected faces in {path}; found none. For points alone, use graphs.knn."
        )
    positions = found.points[:, :3]  # an OBJ file may have colours after them
    return Listing(path, "mesh", np.concatenate(edges, 1), size=size, positions=positions)


def _sides(path: Path, kind: str, corners: Array, size: int) -> Array:
    if kind not in (*_POLYGONS, *_SOLIDS):
        raise UserValueError(
            f"Expected polygons, tetrahedra or hexahedra in {path}; found cells of the kind "
            f"{kind!r}. Export a mesh of the first order."
        )
    check_vertices(str(path), corners, size)
    return (
        polygon_sides(corners)
        if kind in _POLYGONS
        else corners[:, _SOLIDS[kind]].reshape(-1, 2).T.astype(np.int64)
    )
