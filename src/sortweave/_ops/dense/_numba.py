"""The CPU kernels: products in which one factor is mostly zeros, and the other is very wide.

The wide one is read in short runs from hundreds of rows, which a processor does not foresee. So
each kernel asks for its next runs while it works on these.
"""

from typing import Annotated, Any, NamedTuple

import torch
from torch import Tensor

from sortweave._ops._cpu._jit import Floats, Ints, at, given, helper, kernel, nothing, zero
from sortweave._ops._cpu._lanes import LANES, load, multiply_add, prefetch, splat, store
from sortweave._ops._cpu._memory import empty, indices, offsets, summed
from sortweave._ops._cpu._threads import parts_for, run
from sortweave._ops._cpu._transpose import transpose

# Four independent sums hide the latency of each.
_STRIP = 4 * LANES
# The inputs whose weights, for one strip of outputs, fit the first cache.
_TILE = 128


@helper
def _weighted_rows(
    out: Floats, start: Floats, rows: Floats, places: Ints, factors: Floats, count: int
) -> None:
    """A strip of `start`, if it is given, plus each factor times the strip at its place."""
    a = b = c = d = splat(zero(out))
    if given(start):
        a, b = load(start, 0), load(start, LANES)
        c, d = load(start, 2 * LANES), load(start, 3 * LANES)
    for entry in range(count):
        factor, row = splat(factors[entry]), at(rows, places[entry])
        a = multiply_add(factor, load(row, 0), a)
        b = multiply_add(factor, load(row, LANES), b)
        c = multiply_add(factor, load(row, 2 * LANES), c)
        d = multiply_add(factor, load(row, 3 * LANES), d)
    store(out, 0, a)
    store(out, LANES, b)
    store(out, 2 * LANES, c)
    store(out, 3 * LANES, d)


@helper
def _fetch(row: Floats, count: int) -> None:
    for index in range(0, count, LANES):
        prefetch(row, index)


class Forward(NamedTuple):
    x: Floats
    weight: Floats
    weight_rows: Ints
    tile_rows: Ints
    sums: Floats  # for each part, (strips, batch, _STRIP)
    floats: Floats
    ints: Ints
    batch: int
    inputs: int
    outputs: int
    parts: int


def forward(x: Tensor, weight: Tensor) -> Tensor:
    """`x @ weight.T`, where `x` is mostly zeros."""
    (batch, inputs), outputs = x.shape, len(weight)
    parts = parts_for(-(-inputs // _TILE))
    sums = x.new_zeros(parts, -(-outputs // _STRIP), batch, _STRIP)
    job = Forward(
        x=x.contiguous(),
        weight=weight.contiguous(),
        weight_rows=offsets(outputs, inputs),
        tile_rows=offsets(_TILE, _STRIP),
        sums=sums,
        floats=x.new_zeros(parts, _STRIP + batch, _TILE),
        ints=indices(parts, batch, _TILE + 1),
        batch=batch,
        inputs=inputs,
        outputs=outputs,
        parts=parts,
    )
    run(_forward, job, parts, x)
    return summed(sums).transpose(0, 1).flatten(1)[:, :outputs]


@kernel
def _forward(jobs: Annotated[Any, Forward], part: int) -> None:
    job = jobs[0]
    tiles, strips = (job.inputs + _TILE - 1) // _TILE, (job.outputs + _STRIP - 1) // _STRIP
    sums = at(job.sums, part * strips * job.batch * _STRIP)
    tile = at(job.floats, part * (_STRIP + job.batch) * _TILE)
    counts = at(job.ints, part * job.batch * (_TILE + 1))
    factors, places = at(tile, _STRIP * _TILE), at(counts, job.batch)
    for number in range(part * tiles // job.parts, (part + 1) * tiles // job.parts):
        first = number * _TILE
        width, found = min(_TILE, job.inputs - first), 0
        for sample in range(job.batch):
            row, before = at(job.x, sample * job.inputs + first), found
            _fetch(at(row, _TILE), _TILE)
            for column in range(width):  # without a branch, which would be mispredicted
                factors[found], places[found] = row[column], column * _STRIP
                found += row[column] != 0
            counts[sample] = found - before
        for strip in range(strips):
            rows = at(job.weight_rows, strip * _STRIP)
            height = min(_STRIP, job.outputs - strip * _STRIP)
            transpose(tile, job.tile_rows, at(job.weight, first), rows, height, width, _TILE)
            done = 0
            for sample in range(job.batch):
                if sample < height:
                    _fetch(at(job.weight, rows[sample] + first + _TILE), _TILE)
                out = at(sums, (strip * job.batch + sample) * _STRIP)
                _weighted_rows(out, out, tile, at(places, done), at(factors, done), counts[sample])
                done += counts[sample]


class Product(NamedTuple):
    starts: Ints  # of each row of the sparse matrix, among its entries
    places: Ints  # of the row of `wide` that each entry multiplies
    factors: Floats
    wide: Floats
    used_rows: Ints
    out: Floats
    used: int
    rows: int
    width: int
    parts: int


def sparse_product(sparse: Tensor, wide: Tensor) -> Tensor:
    """`sparse @ wide`, where `wide` has at least a strip of columns."""
    rows, width = len(sparse), wide.shape[1]
    row, column = sparse.nonzero(as_tuple=True)
    starts = torch.searchsorted(row.contiguous(), offsets(rows + 1, 1))
    used = column.unique() * width
    out, parts = empty(wide, (rows, width)), parts_for(width // _STRIP)
    job = Product(
        starts=starts,
        places=column * width,
        factors=sparse[row, column],
        wide=wide.contiguous(),
        used_rows=used,
        out=out,
        used=len(used),
        rows=rows,
        width=width,
        parts=parts,
    )
    run(_product, job, parts, wide)
    return out


@kernel
def _product(jobs: Annotated[Any, Product], part: int) -> None:
    job = jobs[0]
    strips = job.width // _STRIP
    first, end = part * strips // job.parts, (part + 1) * strips // job.parts
    # The last part also takes what is left over, in a strip that overlaps its neighbour.
    for strip in range(first, end + (end == strips)):
        column = min(strip * _STRIP, job.width - _STRIP)
        wide = at(job.wide, column)
        for row in range(job.rows):
            out, start = at(job.out, row * job.width + column), job.starts[row]
            _fetch(at(out, _STRIP), _STRIP)
            for used in range(row, job.used, job.rows):
                _fetch(at(wide, job.used_rows[used] + _STRIP), _STRIP)
            places, factors = at(job.places, start), at(job.factors, start)
            _weighted_rows(out, nothing(out), wide, places, factors, job.starts[row + 1] - start)
