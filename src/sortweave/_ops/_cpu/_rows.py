"""Some channels of some samples of a tensor as one contiguous row for each node, and back."""

from typing import NamedTuple

from torch import Tensor

from sortweave._ops._cpu._jit import Floats, Ints, at, helper, routine
from sortweave._ops._cpu._lanes import LANES, load, store, whole_lanes
from sortweave._ops._cpu._transpose import transpose


class Signals(NamedTuple):
    """A tensor (B, C, extra, nodes), which has B * extra samples."""

    values: Floats
    extra: int
    batch_stride: int
    channel_stride: int
    extra_stride: int
    node_stride: int


ABSENT = Signals(None, 1, 0, 0, 0, 0)


def signals(x: Tensor | None) -> Signals:
    """The memory layout of (B, C, *extra, nodes). An output in either order is never copied."""
    if x is None:
        return ABSENT
    if 1 not in (x.stride(1), x.stride(-1)) and x.shape[1] * x.shape[-1] > 1:
        x = x.contiguous()
    if x.ndim == 3:
        batch, channel, node = x.stride()
        return Signals(x, 1, batch, channel, 0, node)
    x = x.flatten(2, -2)
    return Signals(x, x.shape[2], *x.stride())


def row_stride(length: int) -> int:
    """An odd number of cache lines, or rows a power of two apart would evict each other."""
    return whole_lanes(length) | LANES


@helper
def find_columns(table: Ints, x: Signals, first: int, count: int, channels: int) -> None:
    """Where `count` columns start in `x`, if they are numbered by sample and then by channel."""
    sample, channel, done = first // channels, first % channels, 0
    while done < count:
        start = sample // x.extra * x.batch_stride + sample % x.extra * x.extra_stride
        own = min(channels - channel, count - done)
        for index in range(own):
            table[done + index] = start + (channel + index) * x.channel_stride
        sample, channel, done = sample + 1, 0, done + own


@helper
def copy(to: Floats, source: Floats, count: int) -> None:
    if count < LANES:
        for index in range(count):
            to[index] = source[index]
        return
    for index in range(0, count - LANES, LANES):
        store(to, index, load(source, index))
    store(to, count - LANES, load(source, count - LANES))


LOAD, STORE = 0, 1


@routine
def exchange(
    rows: Floats, node_rows: Ints, x: Signals, columns: Ints, count: int,
    first_node: int, nodes: int, way: int,
) -> None:  # fmt: skip
    """Copy between `rows[node_rows[n] + i]` and column i of `x` at the node `first_node + n`."""
    values, node_stride = at(x.values, first_node * x.node_stride), x.node_stride
    if node_stride == 1:  # a few of the tensor's rows at a time, from end to end
        if way == STORE:
            transpose(values, columns, rows, node_rows, nodes, count, LANES)
        else:
            transpose(rows, node_rows, values, columns, count, nodes, nodes)
        return
    first = 0
    while first < count:
        run = 1
        while first + run < count and columns[first + run] == columns[first] + run:
            run += 1
        for node in range(nodes):
            row = at(rows, node_rows[node] + first)
            own = at(values, columns[first] + node * node_stride)
            copy(own if way == STORE else row, row if way == STORE else own, run)
        first += run
