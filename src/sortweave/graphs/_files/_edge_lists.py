"""Edge lists: a row for each edge, with or without a header and weights."""

import re
from collections.abc import Collection
from pathlib import Path

from sortweave._io import looks_numeric, parse_number
from sortweave._names import loose
from sortweave.graphs._files._listing import Listing, of_pairs, whole_number

_SOURCES = {"source", "src", "from", "origin", "start", "parent", "tail"}
_TARGETS = {"target", "dst", "to", "dest", "destination", "end", "child", "head"}
_NOT_WEIGHTS = re.compile(r"id|index|dist|cost|length|time|delay|year")


def _ends(header: list[str]) -> tuple[int, int] | None:
    words = [
        set(re.split(r"[\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell).lower()))
        for cell in header
    ]
    found = [
        next((i for i, each in enumerate(words) if each & kind), None)
        for kind in (_SOURCES, _TARGETS)
    ]
    return (
        None
        if found[0] is None or found[1] is None or found[0] == found[1]
        else (found[0], found[1])
    )


def has_edge_header(row: list[str]) -> bool:
    return _ends(row) is not None


def edge_list(
    path: Path, rows: dict[int, list[str]], header: bool | None, names: Collection[str]
) -> Listing:
    rows = _without_index(rows)
    top = next(iter(rows.values()))
    if header is None:
        header = _starts_with_header(path, list(rows.values()), {loose(name) for name in names})
    source, target = (header and _ends(top)) or (0, 1)
    rows = dict(list(rows.items())[header:])
    for number, row in rows.items():
        if len(row) <= max(source, target) or not (row[source] and row[target]):
            raise ValueError(
                f"Expected two nodes in row {number} of {path}; found "
                f"{[cell for cell in row if cell]}. If it is no edge list, give its format "
                "(--graph-format)."
            )
    known = set(map(loose, names))
    if not all(loose(row[i]) in known for row in rows.values() for i in (source, target)):
        _check_numbering(path, rows, source, target)
    # A zero says that there is no edge, unless it is a distance or the like.
    weighted = {source, target} == {0, 1} and not (header and _NOT_WEIGHTS.search(loose(top[2:3])))
    zeros = {n for n, row in rows.items() if weighted and len(row) == 3 and _is_zero(row[2])}
    pairs = [(row[source], row[target]) for number, row in rows.items() if number not in zeros]
    listing = of_pairs(
        path, "edge list", pairs, (r[i] for r in rows.values() for i in (source, target))
    )
    listing.format += (
        f" with the header {top[source]}, {top[target]}" if header else " without a header"
    )
    if zeros:
        listing.notes.append(
            f"Left out {len(zeros):,} of the rows of {path}, which have a weight of 0."
        )
    return listing


def _is_zero(cell: str) -> bool:
    return 0 in (parse_number(cell, "."), parse_number(cell, ","))


def _without_index(rows: dict[int, list[str]]) -> dict[int, list[str]]:
    """pandas and R save row numbers first, under a blank name or none."""
    (first, top), *others = rows.items()
    body = [row for _, row in others]
    if (
        len(top) < 2
        or not body
        or len(body[0]) < 3
        or not all(whole_number(r[0]) is not None for r in body)
    ):
        return rows
    if all(len(row) == len(top) + 1 for row in body) and not any(map(looks_numeric, top)):
        return {first: top} | {number: row[1:] for number, row in others}
    if top[0] in ("", "Unnamed: 0") or loose(top[0]) in ("index", "id"):
        return {number: row[1:] for number, row in rows.items()}
    return rows


def _starts_with_header(path: Path, rows: list[list[str]], names: set[str]) -> bool:
    top, *body = rows
    ends = [loose(cell) for cell in top[:2]]
    others = {loose(cell) for row in body for cell in row[:2]}
    if has_edge_header(top) and not set(ends) <= others | names:
        return True
    if not body or any(map(looks_numeric, ends)):
        return False
    columns = zip(top, *(row for row in body if len(row) == len(top)), strict=True)
    if any(
        below and cell and not looks_numeric(cell) and all(map(looks_numeric, below))
        for cell, *below in columns
    ):
        return not set(ends) & (others | names)
    if set(ends) & (others | names):
        return False
    stems = {re.sub(r"[\W_]*(\d+|(?<=[\W_])[a-z]|[ab])$", "", cell) for cell in ends}
    if len(stems) == 1 and "" not in stems:  # such as gene1 and gene2
        stem = stems.pop()
        return not any(
            re.fullmatch(rf"{re.escape(stem)}[\W_]*(\d+|[a-z])", other) for other in others
        )
    if names and others <= names:
        return True
    if len({len(cell) for cell in [*ends, *others]}) == 1 or any(map(looks_numeric, top[2:3])):
        return False
    raise ValueError(
        f"The first row of {path}, {top[:2]}, could be a header or an edge. Say which, with "
        "header=True or False (--graph-header or --no-graph-header)."
    )


def _check_numbering(path: Path, rows: dict[int, list[str]], *columns: int) -> None:
    """One stray cell would turn every number into a name."""
    cells = [(number, row[i]) for number, row in rows.items() for i in columns]
    odd = [
        (number, cell)
        for number, cell in cells
        if whole_number(cell) is None and not cell.isdigit()
    ]
    fractions = [(number, cell) for number, cell in odd if looks_numeric(cell)]
    if odd := fractions or odd * (20 * len(odd) < len(cells)):
        raise ValueError(
            f"Expected a node's name or a whole number from 0 in row {odd[0][0]} of {path}, like "
            f"the others; found {odd[0][1]!r}. If it is no edge list, give its format "
            "(--graph-format)."
        )
