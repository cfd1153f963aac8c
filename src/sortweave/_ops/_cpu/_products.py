"""Matrix products on flat arrays, whose rows are found through tables of offsets.

Gathering neighbours, scattering to them, sorting channels and transposing all become a choice of
table, so nothing is copied first. Nothing here checks bounds.
"""

import numpy as np

from sortweave._ops._cpu._jit import Array, helper
from sortweave._ops._cpu._tile import TILE_ROWS, multiply_tile

# The rows and the values of `b` in one pass: few enough to stay in cache for every tile.
_DEPTH = 256
_BLOCK_VALUES = 2**14
# NumPy values, because Numba would compile a function again for each Python literal.
SET, ADD = np.False_, np.True_


@helper
def offsets(count: int, stride: int) -> Array:
    table = np.empty(count, np.int64)
    for index in range(count):
        table[index] = index * stride
    return table


@helper
def product(
    c: Array,
    c_rows: Array,
    a: Array,
    a_rows: Array,
    a_columns: Array,
    b: Array,
    b_rows: Array,
    width: int,
    add: np.bool_,
) -> None:
    """For each j below `width`, `c[c_rows[m] + j]` becomes, or with `add` gains,

    the sum over t of `a[a_rows[m] + a_columns[t]] * b[b_rows[t] + j]`.
    """
    if not len(c_rows):
        return
    # Even tiles: 25 rows are five tiles of 5, not four of 6 and a slow one of 1.
    tiles = (len(c_rows) + TILE_ROWS - 1) // TILE_ROWS
    height, taller = divmod(len(c_rows), tiles)
    columns = _BLOCK_VALUES // min(max(len(b_rows), 1), _DEPTH) // 16 * 16
    for column in range(0, width, columns):
        arrays = (c[column:], c_rows, a, a_rows, a_columns, b[column:], b_rows)
        count = min(columns, width - column)
        for step in range(0, max(len(b_rows), 1), _DEPTH):
            depth, row = min(_DEPTH, len(b_rows) - step), 0
            for tile in range(tiles):
                rows = height + (tile < taller)
                multiply_tile(arrays, row, rows, step, depth, count, add or step > 0)
                row += rows


@helper
def add_dots(
    c: Array, c_rows: Array, a: Array, a_rows: Array, b: Array, b_rows: Array, width: int
) -> None:
    """`c[c_rows[m] + n]` gains the sum over j of `a[a_rows[m] + j] * b[b_rows[n] + j]`."""
    last_m, last_n = len(a_rows) - 1, len(b_rows) - 1
    # Nine sums at a time from six rows; at the edges a row stands in for the missing ones.
    for m in range(0, last_m + 1, 3):
        a0, a1, a2 = (
            a[a_rows[m] :],
            a[a_rows[min(m + 1, last_m)] :],
            a[a_rows[min(m + 2, last_m)] :],
        )
        for n in range(0, last_n + 1, 3):
            b0, b1, b2 = (
                b[b_rows[n] :],
                b[b_rows[min(n + 1, last_n)] :],
                b[b_rows[min(n + 2, last_n)] :],
            )
            s00 = s01 = s02 = s10 = s11 = s12 = s20 = s21 = s22 = c.dtype.type(0)
            for j in range(width):
                s00, s01, s02 = s00 + a0[j] * b0[j], s01 + a0[j] * b1[j], s02 + a0[j] * b2[j]
                s10, s11, s12 = s10 + a1[j] * b0[j], s11 + a1[j] * b1[j], s12 + a1[j] * b2[j]
                s20, s21, s22 = s20 + a2[j] * b0[j], s21 + a2[j] * b1[j], s22 + a2[j] * b2[j]
            sums = (s00, s01, s02, s10, s11, s12, s20, s21, s22)
            for i in range(min(3, last_m + 1 - m)):
                for k in range(min(3, last_n + 1 - n)):
                    c[c_rows[m + i] + n + k] += sums[3 * i + k]


@helper
def copy(to: Array, source: Array, count: int) -> None:
    for index in range(count):
        to[index] = source[index]


@helper
def accumulate(to: Array, source: Array, count: int) -> None:
    for index in range(count):
        to[index] += source[index]
