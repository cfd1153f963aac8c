"""A few samples of (B, C, nodes) as one contiguous row for each node, and back."""

from typing import NamedTuple

import numpy as np

from sortweave._ops._cpu._jit import Array, helper
from sortweave._ops._cpu._products import copy

_LINE = 16
_NODE_BLOCK = 64
OUTWARD, INWARD = np.False_, np.True_


class Signals(NamedTuple):
    """A tensor (B, C, nodes) whose nodes, or else whose channels, are adjacent in memory."""

    values: Array
    sample_stride: int
    channel_stride: int
    node_stride: int
    channels: int
    nodes: int


@helper
def row_stride(length: int) -> int:
    """An odd number of cache lines, or rows a power of two apart would evict each other."""
    return ((length + _LINE - 1) // _LINE | 1) * _LINE


@helper
def transfer(
    x: Signals, first: int, samples: int, rows: Array, stride: int, into_rows: np.bool_
) -> None:
    """Copy between `x[first + b, c, n]` and `rows[n * stride + b * C + c]`, either way."""
    for block in range(0, x.nodes, _NODE_BLOCK):
        count = min(_NODE_BLOCK, x.nodes - block)
        for b in range(samples):
            outside = x.values[(first + b) * x.sample_stride + block * x.node_stride :]
            inside = rows[block * stride + b * x.channels :]
            if x.node_stride != 1:
                for n in range(count):
                    there, here = outside[n * x.node_stride :], inside[n * stride :]
                    copy(here if into_rows else there, there if into_rows else here, x.channels)
                continue
            for c in range(x.channels):
                along, across = outside[c * x.channel_stride :], inside[c::stride]
                if into_rows:
                    for n in range(count):
                        across[n] = along[n]
                else:
                    for n in range(count):
                        along[n] = across[n]
