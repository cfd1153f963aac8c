"""Matrix products whose rows are found through tables of offsets.

Gathering neighbours, scattering to them, sorting channels and transposing all become a choice of
table, so nothing is copied first.
"""

from sortweave._ops._cpu._jit import Floats, Ints, at, routine
from sortweave._ops._cpu._target import TARGET, TILE_ROWS
from sortweave._ops._cpu._tile import add_dots_tile, multiply_tiles, vector_lanes

# The rows and the values of `b` in one pass: few enough to stay in cache for every tile.
_DEPTH, _BLOCK_VALUES = 256, 2**14
_VECTORS, _SIDE = TARGET.tile_vectors, TARGET.dots_side


@routine
def product(
    c: Floats, start: Floats, c_rows: Ints, rows: int,
    a: Floats, a_rows: Ints, a_columns: Ints, depth: int,
    b: Floats, b_rows: Ints, width: int,
) -> None:  # fmt: skip
    """For each m below `rows` and j below `width`, `c[c_rows[m] + j]` becomes

    the sum over t below `depth` of `a[a_rows[m] + a_columns[t]] * b[b_rows[t] + j]`,

    plus `start[c_rows[m] + j]` if that is given. It may be `c` itself.
    """
    if not rows:
        return
    # Even tiles: 25 rows are five tiles of 5, not four of 6 and a slow one of 1. So too across.
    row_tiles, lanes = (rows + TILE_ROWS - 1) // TILE_ROWS, vector_lanes(c)
    height, taller = rows // row_tiles, rows % row_tiles
    panel, passes = _VECTORS * lanes, (depth + _DEPTH - 1) // _DEPTH
    steps = depth if passes < 2 else (depth + passes - 1) // passes
    block = (
        width if steps * width <= _BLOCK_VALUES else max(1, _BLOCK_VALUES // panel // steps) * panel
    )
    step = 0
    while True:
        before, count, column = c if step else start, min(steps, depth - step), 0
        while column < width:
            end = width if width - column < block + panel else column + block
            vectors = (end - column + lanes - 1) // lanes
            tiles = (vectors + _VECTORS - 1) // _VECTORS
            narrow, wider = (0, 0) if width < lanes else (vectors // tiles, vectors % tiles)
            middle, row = column + (tiles - wider) * narrow * lanes, 0
            for tile in range(row_tiles):
                own = height + (tile < taller)
                for more in range(1 + (wider > 0)):
                    arguments = (
                        c, before, at(c_rows, row), a, at(a_rows, row), at(a_columns, step),
                        b, at(b_rows, step), count,
                        middle if more else column, wider if more else tiles - wider, width,
                    )  # fmt: skip
                    multiply_tiles(own, narrow + more, arguments)
                row += own
            column = end
        if (step := step + steps) >= depth:
            return


@routine
def add_dots(
    c: Floats, c_rows: Ints, a: Floats, a_rows: Ints, rows: int,
    b: Floats, b_rows: Ints, columns: int, width: int,
) -> None:  # fmt: skip
    """`c[c_rows[m] + n]` gains the sum over j of `a[a_rows[m] + j] * b[b_rows[n] + j]`."""
    for m in range(0, rows, _SIDE):
        for n in range(0, columns, _SIDE):
            add_dots_tile(
                (
                    at(c, n),
                    at(c_rows, m),
                    a,
                    at(a_rows, m),
                    rows - m,
                    b,
                    at(b_rows, n),
                    columns - n,
                    width,
                )
            )
