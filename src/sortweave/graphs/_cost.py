"""Saying beforehand what comparing every pair of very many nodes will cost."""

import time
from collections.abc import Callable

from sortweave._notes import notify
from sortweave._wording import duration
from sortweave.graphs._arrays import Array

_MANY_NODES, _TIMED_NODES = 10_000, 1_500


def announce_cost(values: Array, compare: Callable[[Array], object], pair_bytes: int = 0) -> None:
    """`compare` is timed on some of the nodes of these (samples, channels, nodes)."""
    nodes = values.shape[-1]
    if nodes < _MANY_NODES:
        return
    start = time.perf_counter()
    compare(values[..., :: nodes // _TIMED_NODES][..., :_TIMED_NODES])
    seconds = (time.perf_counter() - start) * (nodes / _TIMED_NODES) ** 2
    memory = f" and {pair_bytes * nodes**2 / 2**30:,.1f} GiB" if pair_bytes else ""
    notify(
        f"Inferring a graph compares every pair of the {nodes:,} nodes, which will take about "
        f"{duration(seconds)}{memory}. A given graph or coordinates would spare that."
    )
