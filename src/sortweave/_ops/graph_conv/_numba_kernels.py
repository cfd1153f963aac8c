"""One thread's share of the graph layer.

A few samples at a time are laid out as a row for each node. For a tile of targets, the scheme mixes
the neighbours' rows into K planes of `mixed[k][target][sample, p]`, which meet the weights while
they are still in cache. One more plane holds ones, so that the bias is a weight like the others.
The backward pass mixes them again rather than storing them.
"""

from typing import Annotated, Any, NamedTuple

from sortweave._ops._cpu._jit import Floats, Ints, at, given, helper, kernel, nothing, zero
from sortweave._ops._cpu._lanes import LANES, add, load, splat, store
from sortweave._ops._cpu._products import add_dots, product
from sortweave._ops._cpu._rows import LOAD, STORE, Signals, copy, exchange, find_columns
from sortweave._ops._cpu._transpose import transpose

# With fewer input channels than this, a product along them would leave most lanes idle.
FEW_CHANNELS = 8
# A shorter row is mixed as fast as its part of the scheme is checked.
_SHORTEST_PICKED_ROW = 32


class ConvLayout(NamedTuple):
    """What follows from the shapes. Lengths are in values."""

    in_channels: int
    out_channels: int
    kernel_size: int
    num_sources: int
    num_targets: int
    batch: int
    samples: int  # at most this many in a row
    sample_parts: int
    target_parts: int
    tile: int  # targets that are mixed at once
    strip: int  # targets whose outputs are held at once
    slot: int  # of one target in a plane
    x_stride: int
    y_stride: int
    plane: int
    floats: int  # of a part's workspace
    ints: int
    # Offsets:
    counting: Ints  # 0, 1, 2...
    x_rows: Ints
    y_rows: Ints
    planes: Ints
    features: Ints  # of each (k, p) in `mixed`, and then of the ones
    scheme_rows: Ints
    by_out_channels: Ints
    by_features: Ints


class Job(NamedTuple):
    """`y` is the output, or its gradient. A gradient that is not needed is None."""

    layout: ConvLayout
    starts: Ints  # each target's first edge, and then the number of edges
    sources: Ints
    scheme: Floats
    weight: Floats  # forward (K, P, Q) and then the bias; backward (Q, K, P)
    x: Signals
    y: Signals
    floats: Floats
    ints: Ints
    grad_x: Signals
    grad_scheme: Floats  # one for each part
    grad_weight: Floats  # the same, laid out as the forward's weight


class Weights(NamedTuple):
    to: Floats
    to_rows: Ints
    weight: Floats
    rows: Ints
    bias: Floats
    out_channels: int
    features: int


@kernel
def lay_out_weights(jobs: Annotated[Any, Weights], part: int) -> None:
    job = jobs[0]
    transpose(job.to, job.to_rows, job.weight, job.rows, job.out_channels, job.features, 4 * LANES)
    copy(at(job.to, job.features * job.out_channels), job.bias, job.out_channels)


@helper
def _fill(values: Floats, count: int, value: Any) -> None:
    for index in range(count):
        values[index] = value


@helper
def _picks(shares: Floats, degree: int, kernel_size: int, width: int, picks: Ints) -> bool:
    """Finds each edge's weight, if they are all one-hot. A write through `.data` leaves no other
    trace, so the values are read every time."""
    if width < _SHORTEST_PICKED_ROW:
        return False
    for edge in range(degree):
        row, used, pick = at(shares, edge * kernel_size), 0, 0
        for k in range(kernel_size):
            used += row[k] != 0
            pick += k * (row[k] != 0)
        if used != 1 or row[pick] != 1:
            return False
        picks[edge] = pick
    return True


@helper
def _add_row(to: Floats, source: Floats, width: int) -> None:
    """Rows have room for whole lanes."""
    for index in range(0, width, LANES):
        store(to, index, add(load(to, index), load(source, index)))


@helper
def _mix(
    job: Job, first: int, count: int, width: int, mixed: Floats, x_rows: Floats, spare: Ints
) -> None:
    """Mix each target's neighbours into its slot of each plane."""
    it, k = job.layout, job.layout.kernel_size
    for slot in range(count):
        start, into = job.starts[first + slot], at(mixed, slot * it.slot)
        degree, shares = job.starts[first + slot + 1] - start, at(job.scheme, start * k)
        neighbors, picks, used = spare, at(spare, degree), at(spare, 2 * degree)
        for edge in range(degree):
            neighbors[edge] = job.sources[start + edge] * it.x_stride
        if not _picks(shares, degree, k, width, picks):
            product(
                into, nothing(into), it.planes, k,
                shares, it.counting, it.scheme_rows, degree, x_rows, neighbors, width,
            )  # fmt: skip
            continue
        for pick in range(k):
            used[pick] = 0
        for edge in range(degree):
            to, source = at(into, it.planes[picks[edge]]), at(x_rows, neighbors[edge])
            if used[picks[edge]]:
                _add_row(to, source, width)
            else:
                copy(to, source, width)
            used[picks[edge]] = 1
        for pick in range(k):
            for index in range(0, 0 if used[pick] else width, LANES):
                store(into, it.planes[pick] + index, splat(zero(into)))


@helper
def _unmix(
    job: Job, first: int, count: int, width: int, mixed: Floats, x_rows: Floats, spare: Ints,
    grad_rows: Floats, grad_scheme: Floats,
) -> None:  # fmt: skip
    """Pass each target's part of the gradient of `mixed` on to its sources and its edges."""
    it, k = job.layout, job.layout.kernel_size
    for slot in range(count):
        start, grads = job.starts[first + slot], at(mixed, slot * it.slot)
        degree, shares = job.starts[first + slot + 1] - start, at(job.scheme, start * k)
        neighbors, picks = spare, at(spare, degree)
        for edge in range(degree):
            neighbors[edge] = job.sources[start + edge] * it.x_stride
        if given(grad_scheme):
            into = at(grad_scheme, start * k)
            add_dots(into, it.scheme_rows, x_rows, neighbors, degree, grads, it.planes, k, width)
        if not given(grad_rows):
            continue
        if _picks(shares, degree, k, width, picks):
            for edge in range(degree):
                _add_row(at(grad_rows, neighbors[edge]), at(grads, it.planes[picks[edge]]), width)
        else:
            product(
                grad_rows, grad_rows, neighbors, degree,
                shares, it.scheme_rows, it.counting, k, grads, it.planes, width,
            )  # fmt: skip


@helper
def _find_rows(table: Ints, targets: int, stride: int, samples: int, channels: int) -> None:
    for target in range(targets):
        for sample in range(samples):
            table[target * samples + sample] = target * stride + sample * channels


@kernel
def forward(jobs: Annotated[Any, Job], part: int) -> None:
    job = jobs[0]
    it, x, y = job.layout, job.x, job.y
    p, q, k = it.in_channels, it.out_channels, it.kernel_size
    mixed, mixed_rows = at(job.floats, part * it.floats), at(job.ints, part * it.ints)
    y_rows, out_rows = at(mixed, (k + 1) * it.plane), at(mixed_rows, it.tile * it.samples)
    x_rows, y_columns = at(y_rows, it.strip * it.y_stride), at(out_rows, it.tile * it.samples)
    spare = at(y_columns, it.samples * q)
    _fill(at(mixed, k * it.plane), it.plane, 1.0)

    down, across = part // it.target_parts, part % it.target_parts
    sample, end = it.batch * down // it.sample_parts, it.batch * (down + 1) // it.sample_parts
    first = it.num_targets * across // it.target_parts
    last = it.num_targets * (across + 1) // it.target_parts
    low, high = it.num_sources, 0  # the sources that these targets read
    for edge in range(job.starts[first], job.starts[last]):
        low, high = min(low, job.sources[edge]), max(high, job.sources[edge] + 1)

    while sample < end:
        samples = min(it.samples, end - sample)
        find_columns(spare, x, sample * p, samples * p, p)
        find_columns(y_columns, y, sample * q, samples * q, q)
        exchange(x_rows, at(it.x_rows, low), x, spare, samples * p, low, high - low, LOAD)
        _find_rows(mixed_rows, it.tile, it.slot, samples, p)
        _find_rows(out_rows, it.tile, it.y_stride, samples, q)
        target = held = first
        while target < last:
            count = min(it.tile, last - target)
            _mix(job, target, count, samples * p, mixed, x_rows, spare)
            outputs = at(y_rows, (target - held) * it.y_stride)
            product(
                outputs, nothing(outputs), out_rows, count * samples,
                mixed, mixed_rows, it.features, k * p + 1, job.weight, it.by_out_channels, q,
            )  # fmt: skip
            target += count
            if target == last or target - held == it.strip:
                exchange(y_rows, it.y_rows, y, y_columns, samples * q, held, target - held, STORE)
                held = target
        sample += samples


@kernel
def backward(jobs: Annotated[Any, Job], part: int) -> None:
    job = jobs[0]
    it, x, y, grad_x = job.layout, job.x, job.y, job.grad_x
    p, q, k = it.in_channels, it.out_channels, it.kernel_size
    mixed, mixed_rows = at(job.floats, part * it.floats), at(job.ints, part * it.ints)
    y_rows, out_rows = at(mixed, (k + 1) * it.plane), at(mixed_rows, it.tile * it.samples)
    x_rows, y_columns = at(y_rows, it.strip * it.y_stride), at(out_rows, it.tile * it.samples)
    by_row, spare = at(x_rows, it.num_sources * it.x_stride), at(y_columns, it.samples * q)
    grad_rows = grad_scheme = grad_weight = nothing(mixed)
    _fill(at(mixed, k * it.plane), it.plane, 1.0)
    if given(grad_x.values):
        grad_rows = at(by_row, k * it.plane * (p < FEW_CHANNELS))
    if given(job.grad_scheme):
        size = job.starts[it.num_targets] * k
        grad_scheme = at(job.grad_scheme, part * size)
        _fill(grad_scheme, size, 0.0)
    if given(job.grad_weight):
        size = (k * p + 1) * q
        grad_weight = at(job.grad_weight, part * size)
        _fill(grad_weight, size, 0.0)

    sample, end = it.batch * part // it.sample_parts, it.batch * (part + 1) // it.sample_parts
    while sample < end:
        samples = min(it.samples, end - sample)
        find_columns(spare, x, sample * p, samples * p, p)
        find_columns(y_columns, y, sample * q, samples * q, q)
        exchange(x_rows, it.x_rows, x, spare, samples * p, 0, it.num_sources, LOAD)
        _find_rows(mixed_rows, it.tile, it.slot, samples, p)
        _find_rows(out_rows, it.tile, it.y_stride, samples, q)
        if given(grad_rows):
            _fill(grad_rows, it.num_sources * it.x_stride, 0.0)
        target = 0
        while target < it.num_targets:
            count = min(it.tile, it.num_targets - target)
            grads, rows = at(y_rows, target % it.strip * it.y_stride), count * samples
            if target % it.strip == 0:
                held = min(it.strip, it.num_targets - target)
                exchange(y_rows, it.y_rows, y, y_columns, samples * q, target, held, LOAD)
            if given(grad_weight):
                _mix(job, target, count, samples * p, mixed, x_rows, spare)
                product(
                    grad_weight, grad_weight, it.by_out_channels, k * p + 1,
                    mixed, it.features, mixed_rows, rows, grads, out_rows, q,
                )  # fmt: skip
            if given(grad_scheme) or given(grad_rows):
                _unweight(it, mixed, mixed_rows, rows, grads, out_rows, job.weight, by_row)
                _unmix(
                    job, target, count, samples * p, mixed, x_rows, spare, grad_rows, grad_scheme
                )
            target += count
        if given(grad_rows):
            find_columns(spare, grad_x, sample * p, samples * p, p)
            exchange(grad_rows, it.x_rows, grad_x, spare, samples * p, 0, it.num_sources, STORE)
        sample += samples


@helper
def _unweight(
    it: ConvLayout, mixed: Floats, mixed_rows: Ints, rows: int,
    grads: Floats, out_rows: Ints, weight: Floats, by_row: Floats,
) -> None:  # fmt: skip
    """The gradient of `mixed`, from a tile's output gradients."""
    p, features = it.in_channels, it.kernel_size * it.in_channels
    if p >= FEW_CHANNELS:
        for k in range(it.kernel_size):
            product(
                at(mixed, it.planes[k]), nothing(mixed), mixed_rows, rows,
                grads, out_rows, it.counting, it.out_channels, at(weight, k * p), it.by_features, p,
            )  # fmt: skip
        return
    product(
        by_row, nothing(mixed), it.by_features, rows,
        grads, out_rows, it.counting, it.out_channels, weight, it.by_features, features,
    )  # fmt: skip
    for feature in range(features):
        to, source = at(mixed, it.features[feature]), at(by_row, feature)
        for row in range(rows):
            to[mixed_rows[row]] = source[row * features]
