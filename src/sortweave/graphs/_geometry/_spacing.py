"""How far apart positions typically are."""

import numpy as np
from scipy.spatial import KDTree

from sortweave.graphs._arrays import Array

# Of the neighbours that a full box would have. Below this, the sites are scattered points.
_LEAST_FILLING = 0.75


def spacing(positions: Array) -> float:
    """About the side of a cell that holds one node. On a lattice it is the step."""
    points = np.unique(positions, axis=0)
    if len(points) < 2:
        return 1.0
    rank = min(2 * points.shape[1], len(points) - 1)
    return float(np.median(KDTree(points).query(points, [rank + 1])[0]))


def lattice_spacings(positions: Array) -> Array | None:
    """The step along each axis, if the positions fill a part of a lattice on those axes."""
    shifted = positions - positions.min(0)
    extents = shifted.max(0)
    gaps = np.diff(np.sort(shifted, axis=0), axis=0)
    smallest = np.where(gaps > 1e-6 * extents, gaps, np.inf).min(0)
    steps = extents / np.round(extents / smallest)
    sites = np.round(shifted / steps)
    if np.abs(shifted / steps - sites).max() > 0.01:
        return None
    return steps if well_filled(sites) else None


def well_filled(sites: Array) -> bool:
    """Whether whole-numbered sites have nearly as many neighbours as in a full box."""
    tree = KDTree(np.unique(sites, axis=0))
    pairs = (tree.count_neighbors(tree, 1.01) - tree.n) / 2
    in_full_box = len(sites) * (1 - 1 / (np.ptp(sites, axis=0) + 1)).sum()
    return bool(pairs >= _LEAST_FILLING * in_full_box)
