"""Holding rows out: at random, the last ones, or whole groups."""

import numpy as np

from sortweave.graphs import Array


def hold_out(
    rows: int,
    fraction: float,
    how: str,
    seed: int,
    classes: Array | None = None,
    groups: Array | None = None,
) -> tuple[Array, Array]:
    """The rows that are kept and those held out, each in their order, and neither empty."""
    generator, count = (
        np.random.default_rng(seed),
        int(np.clip(round(fraction * rows), 1, rows - 1)),
    )
    if groups is not None:
        names, members, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        if len(names) < 2:
            raise ValueError(f"Holding out groups needs at least 2; found only {names.tolist()}.")
        order = generator.permutation(len(names))
        taken = 1 + np.abs(sizes[order].cumsum()[:-1] - count).argmin()
        held = np.isin(members, order[:taken])
    elif how == "time":
        held = np.arange(rows) >= rows - count
    else:
        # Each class is spread evenly over (0, 1), so any cut takes the same fraction of every one.
        classes = np.zeros(rows, int) if classes is None else classes
        order = generator.permutation(rows)
        order = order[classes[order].argsort(kind="stable")]
        sizes = np.bincount(classes)
        turns = np.arange(rows) - (sizes.cumsum() - sizes)[classes[order]]
        # A class of one row stays in training.
        places = np.where(sizes[classes[order]] > 1, (turns + 0.5) / sizes[classes[order]], 1)
        held = np.isin(np.arange(rows), order[places.argsort(kind="stable")[:count]])
    return np.flatnonzero(~held), np.flatnonzero(held)
