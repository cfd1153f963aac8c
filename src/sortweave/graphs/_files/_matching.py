"""Giving a listing its nodes: by name, by number, or as they come."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
import torch

from sortweave._checks import check_choice
from sortweave._errors import UserValueError
from sortweave._io import NODES
from sortweave._names import Nodes, loose, match_nodes, positions_of
from sortweave._notes import notify
from sortweave._wording import counted, quoted
from sortweave.graphs._arrays import Array
from sortweave.graphs._converters import unless_all_one
from sortweave.graphs._files._listing import Listing
from sortweave.graphs._graph import Graph, edge_array

Wanted = Sequence[str] | int | None

_MOST_MISSPELT, _FAIR_SHARE = 10, 0.3


def names_in_common(listing: Listing, names: Sequence[str]) -> list[str] | None:
    """The listing's ids, if they are to be matched with these names and not by position."""
    for ids in (listing.ids, listing.other_ids):
        if ids and None not in positions_of(ids, names, several=True):
            return ids
    if listing.numbers is None:
        return listing.ids
    # Numbers too large to be positions are names, and the one that matches nothing is the fault.
    some = any(place is not None for place in positions_of(listing.ids or (), names))
    return listing.ids if some and max(listing.numbers) > len(names) else None


def to_graph(
    listing: Listing, nodes: Wanted, directed: bool | None, self_loops: bool, base: int | None
) -> Graph:
    check_choice("base", base, (None, 0, 1))
    places, size, names = _places(listing, nodes, base)
    edges = places.take(listing.edges)
    if (places < 0).any():
        measured = (edges >= 0).all(0)
        edges = edges[:, measured]
        listing.weights = None if listing.weights is None else listing.weights[measured]
    if directed is not None:
        listing.directed = directed
    if listing.format.startswith(("edge", "GraphML")):
        _note_repeats(listing, edges, size)
    edges = edges if listing.directed else np.concatenate([edges, edges[::-1]], axis=1)
    if self_loops:
        edges = np.concatenate([edges, np.tile(np.arange(size), (2, 1))], axis=1)
    positions = None
    if listing.positions is not None and len(places) == size and places.min() >= 0:
        positions = listing.positions[places.argsort()]
    graph = Graph(edges, size, names=names, positions=positions)
    if listing.weights is not None and (weights := unless_all_one(listing.weights)) is not None:
        graph._weights = _weights(
            graph, edges, weights if listing.directed else np.tile(weights, 2)
        )
    return graph


def _weights(graph: Graph, edges: Array, listed: Array) -> Array:
    """The largest in magnitude: to list an edge twice, or both ways, is not to double it."""
    own, keys = (each[1] * graph.num_nodes + each[0] for each in (edge_array(graph), edges))
    # Torch's radix sort is the fastest, and a search for keys in rising order stays in the cache.
    rising, order = torch.from_numpy(keys[: len(listed)]).sort(stable=True)
    ids, listed = own.searchsorted(rising.numpy()), listed[order.numpy()].astype(float, copy=False)
    high, low = np.full(len(own), np.nan), np.full(len(own), np.nan)
    high[ids] = low[ids] = listed
    repeats = np.flatnonzero(listed != high[ids])
    np.maximum.at(high, ids[repeats], listed[repeats])
    np.minimum.at(low, ids[repeats], listed[repeats])
    return np.nan_to_num(np.where(high >= -low, high, low), copy=False, nan=1)


def _note_repeats(listing: Listing, edges: Array, size: int) -> None:
    def repeats(sources: Array, targets: Array) -> int:
        return int((np.diff(np.sort(sources * size + targets)) == 0).sum())

    exact = repeats(*edges)
    if merged := exact if listing.directed else repeats(np.minimum(*edges), np.maximum(*edges)):
        notify(
            f"Merged {counted(merged, 'row')} of {listing.path} with others for the same edge: "
            f"{exact:,} repeated and {merged - exact:,} reversed."
        )


def _places(
    listing: Listing, nodes: Wanted, base: int | None
) -> tuple[Array, int, Sequence[str] | None]:
    """The node that each of the listing's is, the number of nodes, and their names."""
    names, count = (None, nodes) if nodes is None or isinstance(nodes, int) else (nodes, len(nodes))
    if names is not None and base is None and (ids := names_in_common(listing, names)):
        return _by_name(listing, ids, names), len(names), names
    if (numbers := listing.numbers) is not None and (listing.size is None or count == listing.size):
        first = _first_number(listing, numbers, count, base)
        size = count or max(numbers, default=0) + 1 - first
        if names:
            own = Nodes(f"the numbered nodes of {listing.path}", None, size)
            match_nodes(Nodes.named("the columns", names), own)
        return np.array(numbers, dtype=np.int64) - first, size, names
    places, ids = np.arange(listing.size or 0), listing.ids
    if ids is not None and listing.size is None:
        places, ids = _one_spelling(listing, ids)
    elif ids is not None:
        places = np.arange(len(ids))
    size = len(ids) if ids is not None else len(places)
    if count is not None:
        own = Nodes(f"the nodes of {listing.path}", None if names else ids, size)
        match_nodes(Nodes("the columns", names, count), own)
    return places, size, names or ids


def _one_spelling(listing: Listing, ids: list[str]) -> tuple[Array, list[str]]:
    firsts: dict[str, str] = {}
    spellings = [firsts.setdefault(loose(name), name) for name in ids]
    if others := [name for name, first in zip(ids, spellings, strict=True) if name != first]:
        notify(f"Took {quoted(others)} in {listing.path} for nodes in another letter case.")
    numbers = {name: number for number, name in enumerate(firsts.values())}
    return np.array([numbers[name] for name in spellings], dtype=np.int64), list(numbers)


def _by_name(listing: Listing, ids: list[str], names: Sequence[str]) -> Array:
    """The column of each of the listing's nodes, or -1 for one that was not measured."""
    found = np.array([place is not None for place in positions_of(ids, names, several=True)], bool)
    # A few nodes without a column are more likely misspelt, and are refused below.
    if (~found).sum() <= _MOST_MISSPELT or found.sum() < _FAIR_SHARE * len(names):
        found[:] = True
    if absent := [name for name, kept in zip(ids, found, strict=True) if not kept]:
        notify(
            f"Left out {counted(len(absent), 'node')} of {listing.path} with no column: "
            f"{quoted(absent, 3)}."
        )
    own = Nodes.named(f"the nodes of {listing.path}", list(compress(ids, found)))
    match = match_nodes(own, Nodes.named("the columns", names), several=True)
    if match.spare:
        notify(f"{listing.path} does not name {quoted(match.spare)}: kept without neighbours.")
    places = np.full(len(ids), -1)
    places[found] = match.places
    return places


def _first_number(listing: Listing, numbers: list[int], count: int | None, base: int | None) -> int:
    low, high = min(numbers, default=0), max(numbers, default=0)
    if base is None and low > 0 and count is not None and high < count:
        raise UserValueError(
            f"The nodes of {listing.path} run from {low} to {high}, which fits {count} nodes "
            "numbered from 0 or from 1. Say which, with base=0 or base=1 (--graph-base)."
        )
    if base is None:
        base = min(low, 1)
        if base == 1:
            notify(f"The nodes of {listing.path} are numbered from 1.")
    NODES.check(high + 1 - base, listing.path)
    if low < base or high - base >= (count or high + 1):
        last = "up" if count is None else f"to {count - 1 + base}"
        raise UserValueError(
            f"Expected nodes from {base} {last} in {listing.path}; found {low} to {high}."
        )
    return base
