"""Giving each node of a connected graph a site on a square lattice, and judging the fit."""

import heapq
import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sortweave.graphs._arrays import Array
from sortweave.graphs._geometry._frames import nearest_rotation

Site = tuple[int, ...]


class Sites(NamedTuple):
    places: Array  # (nodes, dimensions), distinct whole numbers from 0
    periods: Array  # of each axis that closes into a ring, and otherwise 0
    fit: float  # 1 if every node has the same pattern of edges, as far as the border allows


def wrapped(steps: Array, periods: Array) -> Array:
    """The shorter way round each ring."""
    return steps - periods * np.round(steps / np.where(periods > 0, periods, np.inf))


def find_sites(edges: Array, guides: Array, steps: Array, judged: Array) -> Sites:
    """Lay out the nodes of `edges`, which run both ways and have no loops.

    `guides` are some of the edges, with rough `steps`. The fit is that of the `judged` edges.
    """
    chosen, units, trust = _unit_steps(guides, _along_axes(guides[1], steps))
    places = _grown(edges, guides[:, chosen], units, trust)
    places -= places.min(0)
    sides = places.max(0) + 1
    taken = places[guides[0, chosen]] - places[guides[1, chosen]]
    seams = ((taken == units * (1 - sides)).all(1)[:, None] & (units > 0)).sum(0)
    periods = sides * (2 * seams > len(places) / sides)
    return Sites(places, periods, _fit(places, places[judged[0]] - places[judged[1]], periods))


def _along_axes(targets: Array, steps: Array) -> Array:
    """Turn and scale the steps so that each node's shortest are about one unit along an axis."""
    dimensions, lengths = steps.shape[1], np.linalg.norm(steps, axis=1)
    order = np.lexsort((lengths, targets))
    ranks = np.arange(len(order)) - np.searchsorted(targets[order], targets[order])
    steps = steps / (np.median(lengths[order[ranks < dimensions + 1]]) or 1)
    short = steps[order[ranks < 2 * dimensions]]
    short = short / (np.linalg.norm(short, axis=1, keepdims=True) + 1e-12)
    # Quartimax: fourth powers add up to the most along the axes. Several starts avoid a saddle.
    turns = nearest_rotation(np.random.RandomState(0).randn(4, dimensions, dimensions))
    for _ in range(50):
        turns = nearest_rotation(short.T @ (short @ turns) ** 3)
    return steps @ turns[((short @ turns) ** 4).sum((1, 2)).argmax()]


def _unit_steps(edges: Array, steps: Array) -> tuple[Array, Array, Array]:
    """The edges that both of their ends take for one step along an axis; that step; how surely."""
    axes = np.abs(steps).argmax(1)
    units = np.eye(steps.shape[1], dtype=int)[axes] * np.where(steps < 0, -1, 1)
    errors = np.square(steps - units).sum(1)
    order, directions = errors.argsort(kind="stable"), 2 * axes + (units.sum(1) > 0)
    best = (
        order[np.unique((end * 2 * steps.shape[1] + directions)[order], return_index=True)[1]]
        for end in edges
    )
    chosen = np.intersect1d(*best)
    return chosen, units[chosen], np.exp(-2 * errors[chosen])


def _grown(edges: Array, unit_edges: Array, units: Array, trust: Array) -> Array:
    """Lay the nodes like a jigsaw: next is the one that its placed neighbours agree on most."""
    size, dimensions = edges.max() + 1, units.shape[1]
    votes, neighbors = defaultdict(list), defaultdict(list)
    for (source, target), unit, weight in zip(unit_edges.T.tolist(), units, trust, strict=True):
        votes[target].append((source, unit, weight))
    for source, target in edges.T.tolist():
        neighbors[target].append(source)
    sites: dict[int, Site] = {}
    taken: set[Site] = set()
    support: dict[tuple[int, Site], float] = defaultdict(float)
    first = int(np.bincount(unit_edges[1], trust, minlength=1).argmax())
    queue = [(0.0, first, (0,) * dimensions)]
    while queue:
        priority, node, site = heapq.heappop(queue)
        if node in sites or (site in taken and priority < 0):
            continue
        sites[node] = site = next(each for each in _around(site) if each not in taken)
        taken.add(site)
        for other, unit, weight in votes[node]:
            if other not in sites:
                offer = other, tuple((unit + site).tolist())
                support[offer] += weight
                heapq.heappush(queue, (-support[offer], *offer))
        for other in neighbors[node]:  # as a last resort, any free site nearby
            if other not in sites:
                heapq.heappush(queue, (1.0, other, site))
    return np.array([sites[node] for node in range(size)])


def _around(site: Site) -> Iterator[Site]:
    """Every site in ever larger boxes, the nearest first."""
    for reach in itertools.count():
        box = itertools.product(range(-(2**reach // 2), 2**reach // 2 + 1), repeat=len(site))
        for step in sorted(box, key=lambda step: sum(s * s for s in step)):
            yield tuple(a + b for a, b in zip(site, step, strict=True))


def _fit(places: Array, taken: Array, periods: Array) -> float:
    """The F1 score of the edges against the short offsets that most nodes have, where they can."""
    sides = 3 * (places.max(0) + 1)
    strides = np.cumprod([1, *sides[:-1]])
    short = np.abs(wrapped(taken, periods)).sum(1) <= len(taken) / len(places)
    offsets, counts = np.unique(taken[short] @ strides, return_counts=True)
    keys, found, expected = places @ strides, 0, 0
    for index in counts.argsort()[::-1][:400]:
        possible = np.isin(keys + offsets[index], keys).sum()
        if 2 * counts[index] > possible:
            found, expected = found + counts[index], expected + possible
    return float(2 * found / (len(taken) + expected))
