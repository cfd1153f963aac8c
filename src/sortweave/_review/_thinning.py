"""Which steps of a long series the page holds.

Each bin of steps keeps its lowest reading, its highest, and one with its gravest flag, so no spike
is lost. What is left of the budget keeps every step of the latest days and around the faults.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from sortweave._arrays import Array
from sortweave._review._traces import ShownFault, Trace, gravity

GAP = np.dtype("<u2")  # from one kept step to the next
_WIDEST_BIN = np.iinfo(GAP).max // 2
_FEWEST_BINS = 50
_BINS_SHARE = 0.25  # of the budget would keep one step of each bin; most bins keep two
_LATEST_SHARE = 0.4  # of what the bins leave goes to the latest days, before any fault
_MARGIN, _LONGEST_WHOLE = 36, 500  # steps beside a fault; a longer fault keeps its two ends
_GRAVEST = 200  # faults whose neighbours come before the readings of lesser faults


def kept_steps(traces: Sequence[Trace], faults: Sequence[ShownFault], budget: int) -> Array:
    """A mask of (traces, steps), whose cells take about `budget` bytes at most."""
    size = len(traces[0].flags)
    costs = np.array([_bytes_of_step(trace) for trace in traces])
    if costs.sum() * size <= budget:
        return np.ones((len(traces), size), bool)
    costs += GAP.itemsize
    # A counter has the extremes of both its totals and its rises.
    bin_cost = costs @ [1 if trace.rises is None else 2 for trace in traces]
    bins = max(_BINS_SHARE * budget / bin_cost, _FEWEST_BINS)
    width = min(int(np.ceil(size / bins)), _WIDEST_BIN)
    kept = np.zeros((len(traces), size), bool)
    for row, trace in zip(kept, traces, strict=True):
        row[_extremes(trace, width)] = True
    left = budget - costs @ [np.count_nonzero(row) for row in kept]

    latest = size - max(int(_LATEST_SHARE * left / costs.sum()), 0)
    left -= costs @ (~kept[:, latest:]).sum(1)
    kept[:, latest:] = True
    for number, steps in _around_faults(traces, faults):
        cells = kept[number, steps]
        if (cost := costs[number] * (len(cells) - np.count_nonzero(cells))) > left:
            break
        left -= cost
        cells[:] = True
    kept[:, max(latest - max(left // costs.sum(), 0), 0) :] = True
    return kept


def _bytes_of_step(trace: Trace) -> int:
    """A byte for the flag, and four for each number."""
    return 9 if trace.rises is None else 13


def _extremes(trace: Trace, width: int) -> Array:
    """The steps that stand for their bins."""
    starts = np.arange(0, len(trace.flags), width)

    def in_bins(values: Array) -> Array:
        return np.pad(values, (0, -len(values) % width), "edge").reshape(-1, width)

    found = []
    for values in (trace.readings, trace.rises):
        if values is not None:
            binned = in_bins(values)
            # These two take NaN for the other side's infinity.
            found += [np.fmin(binned, np.inf).argmin(1), np.fmax(binned, -np.inf).argmax(1)]
    grades, rows = in_bins(gravity(trace.flags)), np.arange(len(starts))
    gravest = grades.argmax(1)
    shown = grades[rows, found].max(0) == grades[rows, gravest]
    return np.append(starts + np.array(found), (starts + gravest)[~shown])


def _around_faults(
    traces: Sequence[Trace], faults: Sequence[ShownFault]
) -> Iterator[tuple[int, slice]]:
    """Stretches of traces, the most wanted first."""

    def own(some: Sequence[ShownFault]) -> Iterator[tuple[int, slice]]:
        return ((fault.trace, steps) for fault in some for steps in _windows(fault))

    def neighbors(some: Sequence[ShownFault]) -> Iterator[tuple[int, slice]]:
        return ((other, steps) for trace, steps in own(some) for other in traces[trace].neighbors)

    for some in (faults[:_GRAVEST], faults[_GRAVEST:]):
        yield from own(some)
        yield from neighbors(some)


def _windows(fault: ShownFault) -> list[slice]:
    spans = [(fault.first, fault.last)]
    if fault.last - fault.first > _LONGEST_WHOLE:
        spans = [(fault.first, fault.first), (fault.last, fault.last)]
    return [slice(max(first - _MARGIN, 0), last + _MARGIN + 1) for first, last in spans]
