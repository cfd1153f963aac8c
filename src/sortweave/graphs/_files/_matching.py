"""Giving a listing its nodes: by name, by number, or as they come."""

from collections.abc import Sequence

import numpy as np

from sortweave._checks import suggestion
from sortweave._names import loose, positions_of, unmatched
from sortweave._wording import counted, quoted
from sortweave.graphs._arrays import Array
from sortweave.graphs._files._listing import Listing, check_size
from sortweave.graphs._graph import Graph

Nodes = Sequence[str] | int | None


def names_in_common(listing: Listing, names: Sequence[str]) -> list[str] | None:
    """The listing's ids, if they are to be matched with these names and not by position."""
    known = set(map(loose, names))
    candidates = [ids for ids in (listing.ids, listing.other_ids) if ids]
    for ids in candidates:
        if known.issuperset(map(loose, ids)):
            return ids
    return None if listing.numbers is not None else listing.ids


def to_graph(
    listing: Listing, nodes: Nodes, directed: bool | None, self_loops: bool, base: int | None
) -> Graph:
    """What a reader should know is added to the listing's notes."""
    places, size, names = _places(listing, nodes, base)
    edges = places[listing.edges]
    if directed is not None:
        listing.directed = directed
    rows = edges if listing.directed else np.sort(edges, axis=0)
    _note_repeats(listing, edges[0] * size + edges[1], rows[0] * size + rows[1])
    edges = edges if listing.directed else np.concatenate([edges, edges[::-1]], axis=1)
    if self_loops:
        edges = np.concatenate([edges, np.tile(np.arange(size), (2, 1))], axis=1)
    positions = None
    if listing.positions is not None and len(places) == size:
        positions = listing.positions[places.argsort()]
    return Graph(edges, size, names=names, positions=positions)


def _note_repeats(listing: Listing, as_written: Array, as_read: Array) -> None:
    if (merged := len(as_read) - len(np.unique(as_read))) and listing.format.startswith(
        ("edge", "GraphML")
    ):
        exact = len(as_written) - len(np.unique(as_written))
        listing.notes.append(
            f"Merged {counted(merged, 'row')} of {listing.path} with others for the same edge: "
            f"{exact:,} repeated and {merged - exact:,} reversed."
        )


def _places(
    listing: Listing, nodes: Nodes, base: int | None
) -> tuple[Array, int, Sequence[str] | None]:
    """The node that each of the listing's is, the number of nodes, and their names."""
    names, count = (None, nodes) if nodes is None or isinstance(nodes, int) else (nodes, len(nodes))
    if names is not None and base is None and (ids := names_in_common(listing, names)):
        return _by_name(listing, ids, names), len(names), names
    if (numbers := listing.numbers) is not None:
        first = _first_number(listing, numbers, count, base)
        size = count or max(numbers, default=0) + 1 - first
        return np.array(numbers, dtype=np.int64) - first, size, names
    places, ids = np.arange(listing.size or 0), listing.ids
    if ids is not None and listing.size is None:
        places, ids = _one_spelling(listing, ids)
    elif ids is not None:
        places = np.arange(len(ids))
    size = len(ids) if ids is not None else len(places)
    if count not in (None, size):
        raise ValueError(
            f"Expected {counted(count or 0, 'node')} in {listing.path}; found {size:,}."
        )
    if count is not None and ids is not None:
        listing.notes.append(f"With no names to match, the nodes of {listing.path} keep its order.")
    return places, size, names or ids


def _one_spelling(listing: Listing, ids: list[str]) -> tuple[Array, list[str]]:
    firsts: dict[str, str] = {}
    spellings = [firsts.setdefault(loose(name), name) for name in ids]
    if others := [name for name, first in zip(ids, spellings, strict=True) if name != first]:
        listing.notes.append(
            f"Took {quoted(others)} in {listing.path} for nodes in another letter case."
        )
    numbers = {name: number for number, name in enumerate(firsts.values())}
    return np.array([numbers[name] for name in spellings], dtype=np.int64), list(numbers)


def _by_name(listing: Listing, ids: list[str], names: Sequence[str]) -> Array:
    places = positions_of(ids, names, several=True)
    strangers, unused = unmatched(ids, names, places)
    if strangers:
        theirs = f" No edge names {quoted(unused)}." if unused else ""
        raise ValueError(
            f"Each node of {listing.path} must be among the columns; found {quoted(strangers)}, "
            f"which {'are' if strangers[1:] else 'is'} "
            f"not.{theirs}{suggestion(strangers[0], unused)}"
        )
    if unused:
        listing.notes.append(
            f"{listing.path} does not name {quoted(unused)}: kept without neighbours."
        )
    return np.array(places, dtype=np.int64)


def _first_number(listing: Listing, numbers: list[int], count: int | None, base: int | None) -> int:
    low, high = min(numbers, default=0), max(numbers, default=0)
    if base is None and low > 0 and count is not None and high < count:
        raise ValueError(
            f"The nodes of {listing.path} run from {low} to {high}, which fits {count} nodes "
            "numbered from 0 or from 1. Say which, with base=0 or base=1 (--graph-base)."
        )
    if base is None:
        base = min(low, 1)
        listing.notes += [f"The nodes of {listing.path} are numbered from 1."] * base
    check_size(listing.path, high + 1 - base)
    if low < base or high - base >= (count or high + 1):
        last = "up" if count is None else f"to {count - 1 + base}"
        raise ValueError(
            f"Expected nodes from {base} {last} in {listing.path}; found {low} to {high}."
        )
    return base
