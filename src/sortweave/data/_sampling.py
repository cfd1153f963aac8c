"""Splits and shuffles that never change, whatever the run's seed or the libraries' versions."""

import numpy as np

from sortweave.graphs import Array


def fixed_permutation(size: int) -> Array:
    # RandomState is the one generator whose stream NumPy promises to keep.
    return np.random.RandomState(0).permutation(size)


def stratified_split(classes: Array, count: int) -> tuple[Array, Array]:
    """The shuffled rows that remain, and `count` others with each class in its own proportion."""
    rows = fixed_permutation(len(classes))
    shuffled = classes[rows]
    # Spread each class evenly over (0, 1): any cut then takes the same fraction of every class.
    places = np.empty(len(rows))
    for label in np.unique(shuffled):
        members = shuffled == label
        places[members] = (np.arange(members.sum()) + 0.5) / members.sum()
    taken = np.zeros(len(rows), dtype=bool)
    taken[places.argsort(kind="stable")[:count]] = True
    return rows[~taken], rows[taken]
