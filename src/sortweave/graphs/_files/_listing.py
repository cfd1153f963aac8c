"""A graph as a file lists it, before its nodes are matched to anything."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from sortweave._names import tidy
from sortweave.graphs._arrays import Array

MOST_NODES = 10_000_000
_WHOLE = re.compile(r"(0|[1-9]\d{0,30})([.,]0+)?|\d\.\d+e\+\d\d")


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
    notes: list[str] = field(default_factory=list)

    @property
    def numbers(self) -> list[int] | None:
        """The ids as numbers, if they all are."""
        if self.ids is None or self.size is not None:
            return None
        numbers = list(map(whole_number, self.ids))
        return None if None in numbers else [n for n in numbers if n is not None]


def whole_number(cell: str) -> int | None:
    """Also 3.0, and 3.000e+00 as NumPy saves it. 007 is a name."""
    if not (found := _WHOLE.fullmatch(cell)):
        return None
    return int(found[1]) if found[1] else int(float(cell)) if float(cell).is_integer() else None


def of_pairs(
    path: Path, format: str, pairs: Iterable[Sequence[str]], alone: Iterable[str] = ()
) -> Listing:
    """Nodes are kept in the order in which they first appear."""
    numbers: dict[str, int] = {}
    for name in alone:
        numbers.setdefault(tidy(name), len(numbers))
    ends = [numbers.setdefault(tidy(name), len(numbers)) for pair in pairs for name in pair]
    return Listing(path, format, np.array(ends, dtype=np.int64).reshape(-1, 2).T, list(numbers))


def check_size(path: Path, nodes: int) -> None:
    if nodes > MOST_NODES:
        raise ValueError(
            f"A graph file may have up to {MOST_NODES:,} nodes; found that {path} needs {nodes:,}. "
            "If its numbers are identifiers, give the nodes' names to match them with."
        )
