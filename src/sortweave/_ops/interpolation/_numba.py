"""The CPU backend: one pass forwards in time and one backwards, over all columns at once."""

from math import inf
from typing import Annotated, Any, NamedTuple

from torch import Tensor

from sortweave._ops._cpu._jit import Floats, at, helper, kernel, zero
from sortweave._ops._cpu._threads import parts_for, run


class Job(NamedTuple):
    x: Floats
    values: Floats
    before: Floats
    after: Floats
    scratch: Floats  # for each part and column, the nearest reading and the rows to it
    batch: int
    rows: int
    first: int  # of the rows that are wanted
    wanted: int
    columns: int
    parts: int


@helper
def _start(nearest: Floats, distance: Floats, columns: int) -> None:
    for column in range(columns):
        nearest[column], distance[column] = 0, inf


@helper
def _step(x: Floats, nearest: Floats, distance: Floats, columns: int) -> None:
    for column in range(columns):
        reading, earlier, rows = x[column], nearest[column], distance[column]
        seen = reading == reading
        nearest[column] = reading if seen else earlier
        distance[column] = zero(x) if seen else rows + 1


@helper
def _copy(source: Floats, into: Floats, columns: int) -> None:
    for column in range(columns):
        into[column] = source[column]


@helper
def _join(values: Floats, before: Floats, ends: Floats, after: Floats, columns: int) -> None:
    for column in range(columns):
        start, end, way = values[column], ends[column], before[column]
        way /= way + after[column]
        values[column] = start + way * (end - start) if way == way else end


@kernel
def _sweep(pointer: Annotated[Any, Job], part: int) -> None:
    job = pointer[0]
    columns = job.columns
    nearest = at(job.scratch, 2 * part * columns)
    distance = at(nearest, columns)
    for sample in range(part * job.batch // job.parts, (part + 1) * job.batch // job.parts):
        x, out = at(job.x, sample * job.rows * columns), (sample * job.wanted - job.first) * columns
        _start(nearest, distance, columns)
        for row in range(job.first + job.wanted):
            _step(at(x, row * columns), nearest, distance, columns)
            if row >= job.first:
                _copy(nearest, at(job.values, out + row * columns), columns)
                _copy(distance, at(job.before, out + row * columns), columns)
        _start(nearest, distance, columns)
        for row in range(job.rows - 1, job.first - 1, -1):
            _step(at(x, row * columns), nearest, distance, columns)
            if row < job.first + job.wanted:
                place = out + row * columns
                _copy(distance, at(job.after, place), columns)
                _join(at(job.values, place), at(job.before, place), nearest, distance, columns)


def interpolated(x: Tensor, rows: range) -> tuple[Tensor, Tensor, Tensor]:
    x, parts, columns = x.contiguous(), parts_for(len(x)), x[0, 0].numel()
    values, before, after = (x.new_empty(len(x), len(rows), *x.shape[2:]) for _ in range(3))
    job = Job(
        x=x,
        values=values,
        before=before,
        after=after,
        scratch=x.new_empty(2 * parts * columns),
        batch=len(x),
        rows=x.shape[1],
        first=rows.start,
        wanted=len(rows),
        columns=columns,
        parts=parts,
    )
    run(_sweep, job, parts, x)
    return values, before, after
