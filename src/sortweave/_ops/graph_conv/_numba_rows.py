"""A few samples of (B, C, nodes) as one contiguous row for each node, and back."""

from typing import NamedTuple

from sortweave._ops._cpu._jit import Array, helper
from sortweave._ops._cpu._products import copy
from sortweave._ops._cpu._transpose import transpose

_LINE = 16


class Signals(NamedTuple):
    """A tensor (B, C, extra, nodes) without gaps. It has B * extra samples."""

    values: Array
    channels: int
    extra: int
    nodes: int
    channels_last: bool


@helper
def row_stride(length: int) -> int:
    """An odd number of cache lines, or rows a power of two apart would evict each other."""
    return ((length + _LINE - 1) // _LINE | 1) * _LINE


@helper
def _start(x: Signals, sample: int) -> int:
    return (sample // x.extra * x.channels * x.extra + sample % x.extra) * x.nodes


@helper
def load_rows(rows: Array, stride: int, x: Signals, first: int, samples: int) -> None:
    """`rows[n * stride + b * C + c] = x[first + b, c, n]`"""
    values = x.values[first * x.channels * x.nodes :]
    if not x.channels_last and x.extra > 1:
        for b in range(samples):
            own = x.values[_start(x, first + b) :]
            transpose(rows[b * x.channels :], stride, own, x.extra * x.nodes, x.channels, x.nodes)
        return
    if not x.channels_last:
        transpose(rows, stride, values, x.nodes, samples * x.channels, x.nodes)
        return
    for b in range(samples):
        for n in range(x.nodes):
            copy(
                rows[n * stride + b * x.channels :],
                values[(b * x.nodes + n) * x.channels :],
                x.channels,
            )


@helper
def store_rows(rows: Array, stride: int, x: Signals, first: int, samples: int) -> None:
    """The reverse of `load_rows`."""
    values = x.values[first * x.channels * x.nodes :]
    if not x.channels_last and x.extra > 1:
        for b in range(samples):
            own = x.values[_start(x, first + b) :]
            transpose(own, x.extra * x.nodes, rows[b * x.channels :], stride, x.nodes, x.channels)
        return
    if not x.channels_last:
        transpose(values, x.nodes, rows, stride, x.nodes, samples * x.channels)
        return
    for b in range(samples):
        for n in range(x.nodes):
            copy(
                values[(b * x.nodes + n) * x.channels :],
                rows[n * stride + b * x.channels :],
                x.channels,
            )
