"""A graph as a file lists it, before its nodes are matched to anything."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from sortweave._errors import UserValueError
from sortweave._io import EDGES, NODES, Cells, Options
from sortweave._names import tidy
from sortweave._notes import notify
from sortweave.graphs._arrays import Array

_WHOLE = re.compile(r"(0|[1-9]\d{0,30})([.,]0+)?|\d\.\d+e\+\d\d")


class Hints(NamedTuple):
    """What is known about a graph file before it is read."""

    nodes: Sequence[str] | int | None = None
    format: str | None = None
    header: bool | None = None
    reading: Options = Options()

    @property
    def names(self) -> Sequence[str]:
        return () if self.nodes is None or isinstance(self.nodes, int) else self.nodes

    @property
    def size(self) -> int | None:
        return self.nodes if self.nodes is None or isinstance(self.nodes, int) else len(self.nodes)


@dataclass
class Listing:
    path: Path
    format: str
    edges: Array  # (2, rows): positions in `ids`, or among `size` nodes
    ids: list[str] | None = None  # as written: names or numbers
    size: int | None = None  # where the format fixes the nodes and their order
    directed: bool = False  # as it is read, unless the caller says otherwise
    other_ids: list[str] | None = None  # a second set of names, such as GraphML's labels
    positions: Array | None = None
    weights: Array | None = None  # of each row
    mirrored: bool = False  # a matrix that had one triangle blank

    def __post_init__(self) -> None:
        EDGES.check(self.edges.shape[1], self.path)

    @cached_property
    def numbers(self) -> list[int] | None:
        """The ids as numbers, if they all are. Of fixed nodes, only if they count them."""
        numbers = [number for id in self.ids or () if (number := whole_number(id)) is not None]
        if self.ids is None or len(numbers) < len(self.ids):
            return None
        counts = (list(range(first, first + len(numbers))) for first in (0, 1))
        return numbers if self.size is None or sorted(numbers) in counts else None

    def drop_zeros(self, weights: Array) -> None:
        """A weight of 0 says that there is no edge."""
        if zeros := int((weights == 0).sum()):
            notify(f"Left out {zeros:,} of the rows of {self.path}, which have a weight of 0.")
            self.edges, weights = self.edges[:, weights != 0], weights[weights != 0]
        finite = np.isfinite(weights)
        self.weights = weights if finite.all() else None
        if finite.any() and not finite.all():
            notify(
                f"Kept no weights of {self.path}, since {(~finite).sum():,} of them are not finite "
                "numbers. Correct those to keep them."
            )


def whole_number(cell: str) -> int | None:
    """The whole number in a cell, also as 3.0, or 3.000e+00 as NumPy saves it. 007 is a name."""
    if cell.isdecimal() and "1" <= cell[0] <= "9" and len(cell) < 20:  # the usual case, quickly
        return int(cell)
    if not (found := _WHOLE.fullmatch(cell)):
        return None
    return int(found[1]) if found[1] else int(float(cell)) if float(cell).is_integer() else None


def of_pairs(cells: Cells, format: str, pairs: Array, first: Array | None = None) -> Listing:
    """The listing of (rows, 2) coded cells. Nodes are ordered as in `first`, then as in these."""
    codes = pd.unique(pairs.ravel())
    codes = codes if first is None else pd.unique(np.concatenate([first, codes]))
    NODES.check(len(codes), cells.path)
    numbers: dict[str, int] = {}
    nodes = np.zeros(len(cells.texts), np.int32)
    nodes[codes] = [numbers.setdefault(tidy(name), len(numbers)) for name in cells.text_of(codes)]
    return Listing(cells.path, format, nodes[pairs].T, list(numbers))


def ambiguous(path: Path, one: str, other: str) -> UserValueError:
    return UserValueError(
        f"{path} could be in the format {one!r} or {other!r}. Say which, with format= "
        "(--graph-format)."
    )
