"""Both products, with the tiles of the target that is named, on this processor."""

import itertools
import sys
from typing import Annotated, Any, NamedTuple

import torch

from sortweave._ops._cpu import _target

_target.TARGET = getattr(_target, sys.argv[1])

from sortweave._ops._cpu._jit import Floats, Ints, kernel  # noqa: E402
from sortweave._ops._cpu._memory import offsets  # noqa: E402
from sortweave._ops._cpu._products import add_dots, product  # noqa: E402
from sortweave._ops._cpu._threads import run  # noqa: E402


class Job(NamedTuple):
    c: Floats
    start: Floats
    a: Floats
    b: Floats
    dots: Floats
    wide_rows: Ints
    deep_rows: Ints
    counting: Ints
    rows: int
    depth: int
    width: int


@kernel
def both(jobs: Annotated[Any, Job], part: int):
    j = jobs[0]
    wide, deep = j.wide_rows, j.deep_rows
    product(j.c, j.start, wide, j.rows, j.a, deep, j.counting, j.depth, j.b, wide, j.width)
    add_dots(j.dots, deep, j.c, wide, j.rows, j.b, wide, j.depth, j.width)


shapes = [*itertools.product(range(1, 8), [0, 7], range(1, 146)), (13, 300, 100), (25, 25, 523)]
for dtype, (rows, depth, width) in itertools.product((torch.float32, torch.float64), shapes):
    # Small whole numbers add up exactly. The column past the end must stay as it is.
    a, b, c, dots = (
        torch.randint(-2, 3, shape).to(dtype)
        for shape in [(rows, depth), (depth, width + 1), (rows, width + 1), (rows, depth)]
    )
    adding, expected = (rows + width) % 2, c.clone()
    expected[:, :-1] = a @ b[:, :-1] + adding * c[:, :-1]
    expected_dots = dots + expected[:, :-1] @ b[:, :-1].T
    tables = offsets(max(rows, depth), width + 1), offsets(rows, depth), offsets(depth, 1)
    run(both, Job(c, c if adding else None, a, b, dots, *tables, rows, depth, width), 1, c)
    assert torch.equal(c, expected), (dtype, rows, depth, width)
    assert torch.equal(dots, expected_dots), (dtype, rows, depth, width)
