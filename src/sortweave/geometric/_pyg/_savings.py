"""Whether a call would be faster than the original's, judged by its sizes.

Work is counted in values that a layer makes and passes back. The constants are rounded from timings
of both ways, so that a doubtful call stays with the original.
"""

from typing import NamedTuple

# What our way costs whatever the sizes, mostly in Python.
OVERHEAD, OVERHEAD_ON_ACCELERATOR = 600_000, 2**24
_MULTIPLICATIONS_A_VALUE = 128
_COPIES_OF_THE_POOL = 4


class Work(NamedTuple):
    """What is particular to one kind of layer."""

    kernel_size: int
    pool_size: int
    spared_values: int  # that the original makes and we do not
    original_rows: int  # that the original multiplies by the pool


def saving(work: Work, nodes: int, edges: int) -> int:
    # A step has three products with the pool. We make a fourth where the weights come first.
    spared_rows = 3 * work.original_rows - 4 * min(nodes, edges)
    spared_products = spared_rows * work.pool_size // _MULTIPLICATIONS_A_VALUE
    added = _COPIES_OF_THE_POOL * work.pool_size + edges * work.kernel_size // 2
    return work.spared_values + spared_products - added
