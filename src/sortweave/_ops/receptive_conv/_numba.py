"""The fused CPU backend: each thread takes its own targets through the whole layer.

An edge gives two rows, its scheme's and its source's. For a tile of targets, the outer products of
those rows are summed into `mixed`, which meets the weights while it is still in cache. Rows are
read where they lie, and nothing is stored for each edge.
"""

from typing import Annotated, Any, NamedTuple

from torch import Tensor

from sortweave._ops._cpu._jit import Compiled, Floats, Ints, at, given, helper, kernel, nothing
from sortweave._ops._cpu._memory import empty, indices, offsets, summed
from sortweave._ops._cpu._products import add_dots, product
from sortweave._ops._cpu._rows import row_stride
from sortweave._ops._cpu._threads import parts_for, run
from sortweave._ops.receptive_conv._edges import BatchEdges
from sortweave._ops.receptive_conv._form import Operands, Partials, Wanted

# Targets that are mixed before one product with the weights, and edges that are unmixed at once.
_TILE = 48
# With fewer input channels than this, a product along them would leave most lanes idle.
_FEW_CHANNELS = 8
# Each thread sums its own gradient for `x`. Beyond two copies, they hold at most so many values.
_MOST_COPIED_VALUES = 2**25
_LEAST_WORK_A_THREAD = 2**19


class Sorting(NamedTuple):
    given_sources: Ints
    given_targets: Ints
    num_edges: int
    num_targets: int
    places: Ints  # zeros, one for each target
    targets: Ints
    starts: Ints
    edges: Ints
    sources: Ints
    reached: Ints  # one number


def _counting_sort(jobs: Annotated[Any, Sorting], part: int) -> None:
    job = jobs[0]
    for edge in range(job.num_edges):
        job.places[job.given_targets[edge]] += 1
    reached = start = 0
    for target in range(job.num_targets):
        degree, job.places[target] = job.places[target], start
        if degree:
            job.targets[reached], job.starts[reached] = target, start
            reached += 1
            start += degree
    job.starts[reached], job.reached[0] = start, reached
    for edge in range(job.num_edges):
        place = job.places[job.given_targets[edge]]
        job.places[job.given_targets[edge]] += 1
        job.edges[place], job.sources[place] = edge, job.given_sources[edge]


_sort = Compiled(_counting_sort, needs_routines=False)


class ByTarget(NamedTuple):
    targets: Tensor  # those that have edges
    starts: Tensor  # of each of those among the sorted edges, and then the number of edges
    edges: Tensor  # each sorted edge's place in the order given
    sources: Tensor


def _by_target(edges: BatchEdges) -> ByTarget:
    count = len(edges.targets)
    most = min(count, edges.num_targets)
    job = Sorting(
        given_sources=edges.sources,
        given_targets=edges.targets,
        num_edges=count,
        num_targets=edges.num_targets,
        places=indices(edges.num_targets).zero_(),
        targets=indices(most),
        starts=indices(most + 1),
        edges=indices(count),
        sources=indices(count),
        reached=indices(1),
    )
    run(_sort, job, 1, edges.targets)
    return ByTarget(job.targets[: int(job.reached)], job.starts, job.edges, job.sources)


class Factor(NamedTuple):
    """The scheme or `x`, as one side of each edge's outer product."""

    values: Floats
    rows: Ints  # the offset of each sorted edge's row
    width: int
    partial: Floats
    part_stride: int  # between the threads' copies of the partial, or 0 if they share one


class Job(NamedTuple):
    """`mixed` has a row of `left.width * right.width` features for each target in a tile. A partial
    that is not wanted is None."""

    left: Factor
    right: Factor
    starts: Ints
    y: Floats
    y_rows: Ints
    of_y: Floats
    weight: Floats  # (features, Q)
    transposed: Floats  # (Q, features), where the left or the right partial is wanted
    of_weight: Floats  # one for each part
    targets: int
    out_channels: int
    parts: int
    workspace: Floats
    part_stride: int
    # Offsets:
    counting: Ints  # 0, 1, 2...
    by_right: Ints
    by_features: Ints
    by_out_channels: Ints


@helper
def _mix(job: Job, first: int, count: int, mixed: Floats) -> None:
    left, right = job.left, job.right
    for slot in range(count):
        start, end = job.starts[first + slot], job.starts[first + slot + 1]
        product(
            at(mixed, job.by_features[slot]), nothing(mixed), job.by_right, left.width,
            left.values, job.counting, at(left.rows, start), end - start,
            right.values, at(right.rows, start), right.width,
        )  # fmt: skip


@helper
def _unmix(job: Job, part: int, start: int, end: int, unmixed: Floats, spare: Floats) -> None:
    """Pass one target's row back to both factors of each of its edges."""
    left, right = job.left, job.right
    if given(left.partial):
        add_dots(
            at(left.partial, part * left.part_stride), at(left.rows, start),
            right.values, at(right.rows, start), end - start,
            unmixed, job.by_right, left.width, right.width,
        )  # fmt: skip
    if not given(right.partial):
        return
    # Through `spare`, because a product cannot add to one row twice, as repeated edges do.
    for first in range(start, end, _TILE):
        count = min(_TILE, end - first)
        product(
            spare, nothing(spare), job.by_right, count,
            left.values, at(left.rows, first), job.counting, left.width,
            unmixed, job.by_right, right.width,
        )  # fmt: skip
        for edge in range(count):
            total = at(right.partial, part * right.part_stride + right.rows[first + edge])
            term = at(spare, job.by_right[edge])
            for index in range(right.width):
                total[index] += term[index]


@kernel
def _partials(jobs: Annotated[Any, Job], part: int) -> None:
    job = jobs[0]
    features, q = job.left.width * job.right.width, job.out_channels
    mixed = at(job.workspace, part * job.part_stride)
    spare, end = at(mixed, job.by_features[_TILE]), job.targets * (part + 1) // job.parts
    for first in range(job.targets * part // job.parts, end, _TILE):
        count, y_rows = min(_TILE, end - first), at(job.y_rows, first)
        if given(job.of_y) or given(job.of_weight):
            _mix(job, first, count, mixed)
        if given(job.of_y):
            product(
                job.of_y, nothing(mixed), y_rows, count,
                mixed, job.by_features, job.counting, features, job.weight, job.by_out_channels, q,
            )  # fmt: skip
        if given(job.of_weight):
            own = at(job.of_weight, part * features * q)
            product(
                own, own, job.by_out_channels, features,
                mixed, job.counting, job.by_features, count, job.y, y_rows, q,
            )  # fmt: skip
        if given(job.transposed):
            product(
                mixed, nothing(mixed), job.by_features, count,
                job.y, y_rows, job.counting, q, job.transposed, job.by_features, features,
            )  # fmt: skip
            for slot in range(count):
                start, stop = job.starts[first + slot], job.starts[first + slot + 1]
                _unmix(job, part, start, stop, at(mixed, job.by_features[slot]), spare)


def _parts(operands: Operands, targets: int, wanted: Wanted) -> int:
    x, scheme, weight, _ = operands
    work = targets * weight.numel() + scheme.numel() * x.shape[1]
    parts = parts_for(min(targets, 1 + work // _LEAST_WORK_A_THREAD))
    return min(parts, max(2, _MOST_COPIED_VALUES // x.numel())) if wanted.x else parts


def _transposed(weight: Tensor, stride: int) -> Tensor:
    rows = weight.new_empty(weight.shape[2], stride)
    features = rows[:, : weight.shape[0] * weight.shape[1]].unflatten(1, weight.shape[:2])
    features.copy_(weight.permute(2, 0, 1))
    return rows


def partials(operands: Operands, edges: BatchEdges, wanted: Wanted) -> Partials:
    x, scheme, weight, y = operands
    (k, p, q), tables = weight.shape, edges.tables(_by_target)
    parts = _parts(operands, len(tables.targets), wanted)

    def zeros(*shape: int) -> Tensor:
        return empty(x, shape).zero_()

    of_x = zeros(parts, *x.shape) if wanted.x else None
    of_scheme = zeros(*scheme.shape) if wanted.scheme else None
    of_y = zeros(*y.shape) if wanted.y else None
    left = Factor(_values(scheme, wanted.mixing or wanted.x), tables.edges * k, k, of_scheme, 0)
    right = Factor(
        _values(x, wanted.mixing or wanted.scheme), tables.sources * p, p, of_x, x.numel()
    )
    if swapped := p < min(k, _FEW_CHANNELS):  # the vectors run along the right factor
        left, right, weight = right, left, weight.transpose(0, 1)
    of_weight = zeros(parts, *weight.shape) if wanted.weight else None
    stride = row_stride(k * p)
    part_stride = row_stride(_TILE * (stride + right.width))
    job = Job(
        left=left,
        right=right,
        starts=tables.starts,
        y=_values(y, wanted.unmixing or wanted.weight),
        y_rows=tables.targets * q,
        of_y=of_y,
        weight=_values(weight, wanted.y),
        transposed=_transposed(weight, stride) if wanted.unmixing else None,
        of_weight=of_weight,
        targets=len(tables.targets),
        out_channels=q,
        parts=parts,
        workspace=empty(x, (parts, part_stride)),
        part_stride=part_stride,
        counting=offsets(max(k * p, q), 1),
        by_right=offsets(max(left.width, _TILE), right.width),
        by_features=offsets(max(q, _TILE + 1), stride),
        by_out_channels=offsets(k * p, q),
    )
    run(_partials, job, parts, x)
    if of_weight is not None:
        of_weight = summed(of_weight).transpose(0, 1) if swapped else summed(of_weight)
    return Partials(None if of_x is None else summed(of_x), of_scheme, of_weight, of_y)


def _values(operand: Tensor, read: bool) -> Tensor | None:
    return operand.contiguous() if read else None
