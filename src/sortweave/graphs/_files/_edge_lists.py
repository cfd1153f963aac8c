"""Edge lists: a row for each edge, with or without a header and weights."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from sortweave._errors import UserValueError
from sortweave._io import Cells, looks_numeric
from sortweave._names import loose, words_of
from sortweave._notes import notify
from sortweave.graphs._arrays import Array
from sortweave.graphs._files._listing import Listing, of_pairs, whole_number

_SOURCES = {"source", "src", "from", "origin", "start", "parent", "tail"}
_TARGETS = {"target", "dst", "to", "dest", "destination", "end", "child", "head"}
_WEIGHTS = (
    {"weight", "weights", "w", "wt"},
    {"confidence", "score", "strength", "similarity", "correlation", "affinity", "count", "value"},
)
_DISTANCES = re.compile(r"dist\w*|cost|length|km|miles?|meters?|metres?")
_NOT_WEIGHTS = re.compile(
    r"ids?|idx|index|\w*time\w*|delay|year|date|type|label|class|group|key|layer|lag|[pq]|[pq]val\w*|fdr"
)
_PRESENCE = {
    *("is", "has", "connected", "connection", "edge", "link", "linked", "adjacent", "adjacency"),
    *("exists", "present", "active", "enabled", "neighbor", "neighbour"),
}
_YES, _NO = {"1", "1.0", "true", "yes"}, {"0", "0.0", "false", "no"}
_TELLING_ROWS = 2_000


def _ends(header: list[str]) -> tuple[int, int] | None:
    words = list(map(words_of, header))
    source, target = (
        next((i for i, each in enumerate(words) if kind.intersection(each)), None)
        for kind in (_SOURCES, _TARGETS)
    )
    return None if source is None or target is None or source == target else (source, target)


def has_edge_header(row: list[str]) -> bool:
    return _ends(row) is not None


def edge_list(cells: Cells, header: bool | None, names: Collection[str]) -> Listing:
    cells, known = _without_index(cells), set(map(loose, names))
    top = cells.row(0)
    if header is None:
        header = _starts_with_header(cells, known)
    ends = (header and (_ends(top) or _around_relation(top))) or (0, 1)
    cells = cells[int(header) :]
    if (
        header
        and len(cells)
        and not any(cells.row(0)[i].strip("-") for i in ends if i < cells.widths[0])
    ):
        notify(f"Passed over row {cells.numbers[0]} of {cells.path}, as units.")
        cells = cells[1:]
    pairs = np.stack([cells.column(i) for i in ends], axis=1)
    if not (whole := pairs.all(1)).all():
        index = int(whole.argmin())
        raise UserValueError(
            f"Expected two nodes in row {cells.numbers[index]} of {cells.path}; found "
            f"{list(filter(None, cells.row(index)))}. If it is no edge list, give its format "
            "(--graph-format)."
        )
    first = cells.text_of(pairs[0]) if len(cells) else []
    if cut := [name for name in first if name.count("(") != name.count(")") and "(" in name[:1]]:
        raise UserValueError(
            f"Expected two nodes in row {cells.numbers[0]} of {cells.path}; found {cut[0]!r}, "
            "which looks like part of a tuple. Write the list with a separator that no name holds, "
            "as with NetworkX's write_edgelist(delimiter=';')."
        )
    if not (known and cells.each(lambda cell: loose(cell) in known, pairs).all()):
        _check_numbering(cells, pairs)
    said = f"with the header {top[ends[0]]}, {top[ends[1]]}" if header else "without a header"
    listing = of_pairs(cells, f"edge list {said}", pairs)
    if header:
        cells = _without_absent(listing, cells, top)
    _weigh(listing, cells, top if header else None, ends)
    return listing


def _around_relation(header: list[str]) -> tuple[int, int] | None:
    middle = words_of(header[1]) if len(header) > 2 else ()
    kinds = {"relation", "relationship", "interaction", "predicate", "type"}
    return (0, 2) if middle and kinds.issuperset(middle) else None


def _without_absent(listing: Listing, cells: Cells, header: list[str]) -> Cells:
    """Leave out the rows in which a column such as `connected` says no. Their nodes stay."""
    for position, name in enumerate(header):
        if _PRESENCE.issuperset(words_of(name) or [""]) and _is_switch(cells, position):
            absent = cells.each(lambda cell: loose(cell) in _NO, cells.column(position))
            notify(f"Left out {absent.sum():,} of the rows of {cells.path}, by their {name!r}.")
            listing.edges, cells = listing.edges[:, ~absent], cells[~absent]
    return cells


def _weigh(listing: Listing, cells: Cells, header: list[str] | None, ends: tuple[int, int]) -> None:
    """Weigh the edges by the column that the header calls a weight, or by the only other one."""

    def numbers(position: int) -> Array:
        return cells.amounts(cells.column(position))

    if header is None:
        if len(cells) and cells.widths.max() == 3:
            listing.drop_zeros(numbers(2))
        return
    others = {i: words_of(name) for i, name in enumerate(header) if i not in ends and name}
    distances = [i for i, words in others.items() if any(map(_DISTANCES.fullmatch, words))]
    possible = [
        i
        for i, words in others.items()
        if i not in distances and not any(map(_NOT_WEIGHTS.fullmatch, words))
    ]
    named = ([i for i in possible if kind.intersection(others[i])] for kind in _WEIGHTS)
    found = next(filter(None, named), possible if len(others) == 1 else [])
    if len(found) == 1:
        listing.drop_zeros(numbers(found[0]))
    elif switches := [header[i] for i in found or possible if _is_switch(cells, i)]:
        raise UserValueError(
            f"Cannot tell whether the rows of {cells.path} with a 0 or a no in {switches[0]!r} are "
            "edges. To leave them out, name that column 'connected'. To keep them, delete it."
        )
    if not found and len(distances) == 1 and ((lengths := numbers(distances[0])) >= 0).all():
        listing.weights = lengths if np.isfinite(lengths).all() else None


def _is_switch(cells: Cells, position: int) -> bool:
    """Whether a column says yes or no, and some row says no."""
    said = set(map(loose, cells.text_of(cells.distinct(cells.column(position))))) - {""}
    return bool(said & _NO) and said <= _NO | _YES


def _without_index(cells: Cells) -> Cells:
    """pandas and R save row numbers first, under a blank name or none."""
    top, body = cells.row(0), cells[1:]
    if len(top) < 2 or not len(body) or body.widths[0] < 3:
        return cells
    unnamed = (body.widths == len(top) + 1).all() and not any(map(looks_numeric, top))
    if not (unnamed or top[0] in ("", "Unnamed: 0") or loose(top[0]) in ("index", "id")):
        return cells
    if not body.each(lambda cell: whole_number(cell) is not None, body.column(0)).all():
        return cells
    cut = np.ones(len(cells), np.int32)
    cut[0] = not unnamed
    return replace(cells, starts=cells.starts + cut, widths=cells.widths - cut)


def _starts_with_header(cells: Cells, names: set[str]) -> bool:
    top, *body = cells[:_TELLING_ROWS].rows()
    ends = [loose(cell) for cell in top[:2]]
    below = cells.distinct(np.concatenate([cells[1:].column(0), cells[1:].column(1)]))
    others = set(map(loose, cells.text_of(below[below > 0])))
    if has_edge_header(top) and not set(ends) <= others | names:
        return True
    if not body or any(map(looks_numeric, ends)):
        return False
    if set(ends) & (others | names):
        return False
    columns = zip(top, *(row for row in body if len(row) == len(top)), strict=True)
    if _around_relation(top) or any(
        rest and cell and not looks_numeric(cell) and all(map(looks_numeric, rest))
        for cell, *rest in columns
    ):
        return True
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
    raise UserValueError(
        f"The first row of {cells.path}, {top[:2]}, could be a header or an edge. Say which, with "
        "header=True or False (--graph-header or --no-graph-header)."
    )


def _check_numbering(cells: Cells, pairs: Array) -> None:
    """One stray cell would turn every number into a name."""
    odd = cells.each(lambda cell: not cell.isdigit() and whole_number(cell) is None, pairs)
    fractions = odd.copy()
    fractions[odd] = cells.each(looks_numeric, pairs[odd])
    if fractions.any() or 0 < 20 * odd.sum() < odd.size:
        place = int((fractions if fractions.any() else odd).argmax())
        row, (cell,) = cells.numbers[place // 2], cells.text_of(pairs.ravel()[[place]])
        raise UserValueError(
            f"Expected a node's name or a whole number from 0 in row {row} of {cells.path}, like "
            f"the others; found {cell!r}. If it is no edge list, give its format "
            "(--graph-format)."
        )
