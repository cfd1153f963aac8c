"""Lists with a node and then its neighbours in each row: adjacency lists, and Cytoscape's SIF."""

import numpy as np

from sortweave._errors import UserValueError
from sortweave._io import NODES, Cells, looks_numeric
from sortweave._names import loose
from sortweave.graphs._files._edge_lists import has_edge_header
from sortweave.graphs._files._listing import Listing, ambiguous, of_pairs, whole_number

# Those that Cytoscape's manual lists, and the starts of those of Pathway Commons and OmniPath.
_RELATIONS = ("pp", "pd", "pr", "rc", "cr", "gl", "pm", "mp")
_VERBS = ("interact", "activat", "inhibit", "control", "cataly", "bind", "regulat", "in-complex")


def neighbor_list(cells: Cells, format: str = "adjacency list", first: int = 1) -> Listing:
    """The neighbours start at position `first`."""
    owners = cells.column(0)
    rows, _, neighbors = cells.columns(first).filled()
    return of_pairs(cells, format, np.stack([owners[rows], neighbors], axis=1), owners)


def sif(cells: Cells) -> Listing:
    if (short := (cells.column(1) > 0) & (cells.column(2) == 0)).any():
        raise UserValueError(
            f"Expected a node, a relation and a node in row {cells.numbers[short.argmax()]} of "
            f"{cells.path}; found {cells.row(short.argmax())}. If it is no SIF, give its format "
            "(--graph-format)."
        )
    return neighbor_list(cells, "SIF, with a relation between the nodes", 2)


def is_sif(cells: Cells, names: set[str]) -> bool:
    """Whether the second column holds relations, which are never nodes."""
    middle, third = cells.column(1), cells.column(2)
    if not middle.any() or ((middle > 0) != (third > 0)).any() or has_edge_header(cells.row(0)):
        return False
    nodes = cells.distinct(np.concatenate([cells.column(0), cells.columns(2).filled()[2]]))
    relations = cells.distinct(middle[middle > 0])
    if np.isin(relations, nodes).any():
        return False
    texts = list(map(loose, cells.text_of(relations)))
    if names.intersection(texts) or loose(cells.row(0)[1]) in ("interaction", "relation", "type"):
        return False
    if all(text in _RELATIONS or text.startswith(_VERBS) for text in texts):
        return True
    firsts = cells.column(0)
    if names:
        return bool(cells.each(lambda cell: loose(cell) in names, nodes).all())
    if any(map(looks_numeric, texts)) and not set(texts) <= {"1", "-1"}:
        return False
    if cells.each(looks_numeric, third[1:]).all():  # weights
        return False
    if np.isin(third, firsts).any():  # a chain runs through the first and the third column
        return True
    if len(relations) < len(cells.distinct(third)):
        raise ambiguous(cells.path, "edge_list", "sif")
    return False


def is_adjacency_list(cells: Cells) -> bool:
    """Whether each row starts with a new node, and all its other cells are nodes too."""
    firsts = cells.column(0)
    if (
        has_edge_header(cells.row(0))
        or not firsts.all()
        or cells.widths.max() == cells.widths.min() == 2
    ):
        return False
    if len(cells.distinct(firsts)) < len(cells):
        return False
    rows, positions, codes = cells.filled()
    keys: dict[str, int] = {}
    nodes = cells.each(lambda cell: keys.setdefault(loose(cell), len(keys)), codes, np.int32)
    widths = set(np.unique(np.bincount(rows)).tolist())
    if widths == {2} or len(np.unique(nodes[positions == 0])) < len(cells):
        return False
    strangers, numeric = ~np.isin(nodes, nodes[positions < 2]), cells.each(looks_numeric, codes)
    if (strangers & numeric).any():
        return len(widths) > 2
    if widths <= {2, 3} and numeric[positions.argmax()]:  # or is that a weight?
        all_listed = np.isin(nodes, nodes[positions == 0]).all()
        if widths == {3} and (not all_listed or len(cells.distinct(cells.column(2))) == 1):
            return False
        raise ambiguous(cells.path, "edge_list", "adjacency_list")
    return len(widths) > 1 or not strangers.any()


def counted_list(cells: Cells) -> Listing | None:
    """The number of nodes, and then a line of neighbours for each."""
    first = list(filter(None, cells.row(0))) if len(cells) else []
    size = whole_number(first[0]) if len(first) == 1 else None
    if not size or len(cells) <= size:
        return None
    NODES.check(size, cells.path)

    def number(cell: str) -> int:
        return -1 if (found := whole_number(cell)) is None or found > size else found

    rows, _, codes = cells[1:].filled()
    neighbors = cells.each(number, codes, np.int32)
    if (rows >= size).any() or (neighbors < 0).any() or (0 in neighbors and size in neighbors):
        return None
    base = int(size in neighbors)
    ids, edges = list(map(str, range(base, size + base))), np.stack([rows, neighbors - base])
    return Listing(cells.path, "adjacency list, after a count of its nodes", edges, ids)
