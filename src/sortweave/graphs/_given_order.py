"""Telling whether rows for a graph's edges come in its own order, or in that of the user's data."""

import hashlib

import numpy as np

from sortweave._errors import UserValueError
from sortweave.graphs._arrays import Array


class GivenOrder:
    """The order of the edges in the data that a graph was made from, where it is not the graph's.

    Bare rows do not say which order they are in, so it accepts only those that it has seen.
    """

    def __init__(self, ids: Array, attributes: list[Array]) -> None:
        """`ids` has each given edge's place in the graph, and each attribute a row for each."""
        self._order = ids.argsort()
        self._given = {_digest(rows) for rows in attributes}
        self._sorted = {_digest(rows[self._order]) for rows in attributes}

    def note_sorted(self, rows: Array) -> None:
        self._sorted.add(_digest(rows))

    def sorted_rows(self, name: str, rows: Array) -> Array:
        digest, reordered = _digest(rows), rows[self._order]
        if digest in self._given:
            return reordered
        if digest in self._sorted or np.array_equal(rows, reordered):
            return rows
        raise UserValueError(
            f"Each row of {name} must belong to a known edge; found a graph that sorts its edges "
            "differently from its data, so the rows could be in either order. Sort the data "
            "before you make the graph and the rows: data = data.sort(sort_by_row=False)."
        )


def _digest(rows: Array) -> bytes:
    return hashlib.sha256(rows.astype(np.float32).tobytes()).digest()
