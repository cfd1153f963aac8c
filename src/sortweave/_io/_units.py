"""Cells that hold more than a number: a unit, or a limit that the reading lies beyond."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sortweave._io._text import MISSING

# What a reading below a detection limit counts as, in parts of the limit.
BELOW_LIMIT = {"half": 0.5, "limit": 1.0, "zero": 0.0}

_PARTS = re.compile(
    r"(?P<beyond>[<>\u2264\u2265]?)=? ?(?P<currency>[$\u20ac\u00a3\u00a5]?) ?"
    r"(?P<number>[+\-\u2212]?(?:\d[\d.,']*(?:\s\d{3}[\d.,]*)*|[.,]\d+)(?:[eE][+\-]?\d+)?)\s?"
    r"(?P<unit>(?:[^\W\d_]|[%\u00b0\u2030\u2103\u2109$\u20ac\u00a3])"
    r"[^\s,;:]{0,11}(?: [^\s\d]\S{0,5})?)?"
)
_UNDETECTED = re.compile(r"(?i)n\.?d\.?|bdl|< ?(lo[dqr]|m?dl|rl)|not detected")
_MULTIPLIERS = {"k", "K", "m", "M", "B", "G", "bn"}  # as in 950 and 1.2k


class Parts(NamedTuple):
    number: str
    unit: str = ""
    beyond: str = ""  # such as <


def parts_of(cell: str) -> Parts | None:
    """None for a cell that is no number, with or without a unit."""
    if not (found := _PARTS.fullmatch(cell.strip())):
        return None
    beyond = found["beyond"].replace("\u2264", "<").replace("\u2265", ">")
    return Parts(found["number"], found["currency"] + (found["unit"] or ""), beyond)


def is_undetected(cell: object) -> bool:
    """Whether it says that a reading lay below a limit, and not what that was."""
    return isinstance(cell, str) and bool(_UNDETECTED.fullmatch(cell.strip()))


def units_of(cells: Sequence[str], counts: NDArray[np.int64]) -> list[str]:
    """The units of a column's distinct cells, the commonest first, if most of its rows have one."""
    rows: dict[str | None, int] = {}
    for cell, count in zip(cells, counts.tolist(), strict=True):
        if cell.strip() not in MISSING:
            unit = parts.unit if (parts := parts_of(cell)) else None
            rows[unit] = rows.get(unit, 0) + count
    units = sorted(filter(None, rows), key=lambda unit: -rows[unit])
    most = 2 * sum(rows[unit] for unit in units) > sum(rows.values())
    return units if most and not ("" in rows and _MULTIPLIERS.intersection(units)) else []
