"""An inspection and its faults, as the review shows them."""

from collections.abc import Sequence

import numpy as np

from sortweave._arrays import Array
from sortweave._check._column import column_of, peer_groups
from sortweave._check._faults import Fault, Faults
from sortweave._check._grades import FAIL, MISSING, PASS, SUSPECT
from sortweave._check._inspection import Inspection
from sortweave._check._runs import joined, rows_of, runs_of
from sortweave._quantities import Counter
from sortweave._review import ShownFault, Trace
from sortweave.graphs import Graph, edge_array

_MOST_NEIGHBORS, _SAMPLED_STEPS = 5, 1_000


def traces_of(found: Inspection, graph: Graph) -> list[Trace]:
    """One for each column that the table has, in the order of their places."""
    series, layout = found.series, found.series.layout
    numbers, groups = _trace_numbers(found), peer_groups(series)
    sources, sample = _sources(graph, layout.sensors), _standard_sample(series.values)
    traces = []
    for place in np.flatnonzero(numbers >= 0).tolist():
        column, (channel, sensor) = column_of(series, place), divmod(place, len(layout.sensors))
        peers = np.flatnonzero((groups == groups[place]) & (numbers >= 0))
        peers = peers[peers != place]
        own = peers[sources[peers % len(layout.sensors), sensor]]
        offered = own if len(own) else peers
        closest = np.argsort(-sample[offered] @ sample[place], kind="stable")[:_MOST_NEIGHBORS]
        trace = Trace(
            sensor=layout.sensors[sensor],
            channel=layout.targets[channel],
            kind=column.quantity.kind,
            readings=column.readings,
            rises=column.signal if isinstance(column.quantity, Counter) else None,
            estimates=found.estimates[:, place],
            flags=np.ascontiguousarray(found.flags[:, place]),
            neighbors=numbers[offered[closest]].tolist(),
            has_sources=bool(len(own)),
        )
        traces.append(trace)
    return traces


def _trace_numbers(found: Inspection) -> Array:
    """For each place; -1 where a sensor lacks the channel."""
    is_column = found.series.places.ravel() >= 0
    return np.where(is_column, is_column.cumsum() - 1, -1)


def _sources(graph: Graph, sensors: Sequence[str]) -> Array:
    """A mask of (source, sensor). The graph may lack some sensors, and have others."""
    numbers = {name: number for number, name in enumerate(sensors)}
    names = graph.names or sensors[: graph.num_nodes]
    edges = np.array([numbers.get(name, -1) for name in names])[edge_array(graph)]
    is_source = np.zeros((len(sensors), len(sensors)), bool)
    is_source[*edges[:, (edges >= 0).all(0)]] = True
    return is_source


def _standard_sample(values: Array) -> Array:
    """Some steps as (columns, steps), such that the product of two rows is their correlation."""
    sample = values[:: max(len(values) // _SAMPLED_STEPS, 1)]
    sample = np.ma.masked_invalid(sample.reshape(len(sample), -1).T)
    centered = sample - sample.mean(1, keepdims=True)
    return (centered / np.sqrt((centered**2).sum(1, keepdims=True))).filled(0)


def shown_faults(found: Inspection, faults: Faults) -> list[ShownFault]:
    numbers = _trace_numbers(found)
    roughness = np.nan_to_num([each.jump / each.width for each in found.habits], nan=9)
    shown, rejected = [], [each for each in faults.each if each.flag == PASS]
    for fault, row in zip(faults.each, faults.table.itertuples(), strict=True):
        places = fault.group.places[numbers[fault.group.places] >= 0]
        # A group's fault shows best in the smoothest of the columns that have a reading there.
        best = np.lexsort([roughness[places], found.flags[fault.first, places] == MISSING])[0]
        each = ShownFault(
            id=row.id,
            sensor=row.sensor,
            channel=row.channel,
            kind=row.kind,
            flag=row.flag,
            reason=row.reason,
            marked=row.decided_by == "mark",
            ongoing=row.ongoing,
            trace=int(numbers[places[best]]),
            first=int(fault.first),
            last=int(fault.last),
            stretches=_stretches(fault, found.flags, rejected),
            until=fault.until,
        )
        shown.append(each)
    return shown


def _stretches(fault: Fault, flags: Array, rejected: list[Fault]) -> list[list[int]]:
    """What a verdict on a fault applies to, given all the flags.

    A fault may join a few spikes over days. To accept it must not empty the readings between them,
    and to reject it must not clear another fault that lies among them.
    """
    if not len(fault.steps):
        return []
    first, last = fault.steps[[0, -1]].tolist()
    if len(fault.steps) == last + 1 - first:
        return [[first, last]]
    flags = flags[first : last + 1, fault.group.places]
    present = np.flatnonzero((flags != MISSING).any(1))
    own = np.isin(first + present, fault.steps)
    if not fault.marked:
        between = rows_of(joined(runs_of(own)))
        own[between] |= ~np.isin(flags[present[between]], (SUSPECT, FAIL)).any(1)
        for other in rejected:
            meets = other.first <= last and other.last >= first
            if meets and np.isin(fault.group.places, other.group.places).all():
                own &= ~np.isin(first + present, other.steps)
    return (first + present[runs_of(own) - [0, 1]]).tolist()
