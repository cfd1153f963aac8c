"""Holding samples out: at random with each class in proportion, the last ones, or whole groups.

scikit-learn's splitters would choose other samples, and so change every stored run's identity.
"""

import numpy as np

from sortweave._arrays import Array
from sortweave._errors import UserValueError

SPLITS = ("random", "time", "group")


def fixed_permutation(size: int) -> Array:
    # RandomState is the one generator whose stream NumPy promises to keep.
    return np.random.RandomState(0).permutation(size)


def hold_out(  # noqa: PLR0917
    size: int,
    fraction: float,
    how: str,
    seed: int | None,
    classes: Array | None = None,
    groups: Array | None = None,
) -> tuple[Array, Array]:
    """The rows that are kept and those held out, neither empty. Groups overrule `how`.

    Without a seed the choice is fixed, and random rows come shuffled; all others are in order.
    """
    count = int(np.clip(round(fraction * size), 1, size - 1))
    shuffled = fixed_permutation if seed is None else np.random.default_rng(seed).permutation
    order = np.arange(size)
    if groups is not None:
        names, members, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        if len(names) < 2:
            raise UserValueError(
                f"Holding out groups needs at least 2; found only {names.tolist()}."
            )
        turns = shuffled(len(names))
        held = np.isin(members, turns[: 1 + np.abs(sizes[turns].cumsum()[:-1] - count).argmin()])
        if classes is not None and seed is not None:
            held = _with_every_class(held, members, classes, turns)
    elif how == "time":
        held = order >= size - count
    else:
        classes, rows = np.zeros(size, int) if classes is None else classes, shuffled(size)
        if seed is None:
            order, places = rows, _places_in_class(classes[rows])
        else:  # a class of one row stays in training
            rows = rows[classes[rows].argsort(kind="stable")]
            alone = np.bincount(classes)[classes[rows]] == 1
            places = np.where(alone, 1, _places_in_class(classes[rows]))
        held = np.isin(order, rows[places.argsort(kind="stable")[:count]])
    return order[~held], order[held]


def _with_every_class(held: Array, members: Array, classes: Array, turns: Array) -> Array:
    """Moves groups across, in turn, until both sides have each class that they can."""
    has = np.zeros((len(turns), classes.max() + 1), bool)
    has[members, classes] = True
    out = np.isin(np.arange(len(turns)), members[held])
    for group in turns[out[turns]]:
        out[group] = not (has[group] & ~has[~out].any(0)).any()
    for group in turns[~out[turns]]:
        untested = has[group] & ~has[out].any(0)
        out[group] = untested.any() and (has[~out][:, has[group]].sum(0) > 1).all()
    return out[members] if out.any() else held


def _places_in_class(classes: Array) -> Array:
    """Places that spread each class evenly over (0, 1), so that a cut takes one fraction of all."""
    sizes = np.bincount(classes)
    turns = classes.argsort(kind="stable").argsort() - (sizes.cumsum() - sizes)[classes]
    return (turns + 0.5) / sizes[classes]
