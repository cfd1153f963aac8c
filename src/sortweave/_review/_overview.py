"""The gravest flag by sensor and time, as markup that needs no script."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sortweave._arrays import Array
from sortweave._reports import rendered
from sortweave._review._traces import BY_GRAVITY, Trace, gravity
from sortweave._time import Timeline

_CELLS, _MOST_COLUMNS, _MOST_ROWS = 400, 40, 100
_PASS = BY_GRAVITY.index(1)


class _Row(NamedTuple):
    name: str
    traces: list[int]
    grades: Array  # the gravest in each cell


def overview_markup(timeline: Timeline, traces: Sequence[Trace]) -> str:
    """A row for each column; or, where those are many, for each sensor."""
    by_sensor = len(traces) > _MOST_COLUMNS
    groups: dict[str, list[int]] = {}
    for number, trace in enumerate(traces):
        name = trace.sensor if by_sensor else f"{trace.channel} {trace.sensor}".strip()
        groups.setdefault(name, []).append(number)
    starts = np.unique(np.linspace(0, timeline.size, _CELLS, endpoint=False).astype(int))
    grades = np.array([np.maximum.reduceat(gravity(each.flags), starts) for each in traces])
    rows = [_Row(name, numbers, grades[numbers].max(0)) for name, numbers in groups.items()]
    worst = np.argsort([-(row.grades > _PASS).sum() for row in rows], kind="stable")
    rows = [rows[number] for number in np.sort(worst[:_MOST_ROWS])]
    edges = np.append(starts, timeline.size)
    return rendered(
        __package__,
        "overview.html",
        rows=[(row.name, row.traces, _paths(row.grades, edges)) for row in rows],
        left_out=len(groups) - len(rows),
        size=timeline.size,
        times=timeline.times()[[0, timeline.size // 2, -1]].astype(str),
    )


def _paths(grades: Array, edges: Array) -> dict[int, str]:
    """For each flag but a pass, an SVG path along the steps that have it."""
    starts = np.flatnonzero(np.append(True, grades[1:] != grades[:-1]))
    lefts, rights = edges[starts].tolist(), edges[[*starts[1:], -1]].tolist()
    paths: dict[int, str] = {}
    for grade, left, right in zip(grades[starts].tolist(), lefts, rights, strict=True):
        if grade != _PASS:
            flag = BY_GRAVITY[grade]
            paths[flag] = paths.get(flag, "") + f"M{left} 1H{right}"
    return paths
