"""Files of coordinates: a table with a row for each node, or an electrode montage."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from sortweave._errors import UserValueError
from sortweave._io import MISSING, Options, Table, frame_table, looks_numeric, open_table
from sortweave._names import check_distinct, positions_of, tidy, words_of
from sortweave._notes import notify
from sortweave._wording import quoted
from sortweave.graphs._arrays import Array
from sortweave.graphs._files._axes import KINDS, ROLES, are_plain_axes, role_of, straight
from sortweave.graphs._graph import Graph, edge_array
from sortweave.graphs._knn import knn

_MONTAGES = (".locs", ".loc", ".eloc", ".elc", ".elp", ".bvef", ".csd", ".hpts")
_NAMING_WORDS = {
    "id",
    "index",
    "no",
    "number",
    "name",
    "label",
    "code",
    "sensor",
    "station",
    "node",
}
_ASK = "Name them with --axes, as in --axes x,y or --axes latitude=B,longitude=L."


@dataclass(frozen=True)
class Places:
    table: Table
    names: list[str] | None
    axes: list[str]
    roles: tuple[str, ...]

    def graph(self, rows: Sequence[int], neighbors: int) -> Graph:
        """The graph that joins each of these rows to its nearest. Other rows may lack
        coordinates."""
        table = Table(self.table.file, self.table.frame.iloc[list(rows)])
        values = table.numbers(self.axes, f" If these columns are not the positions: {_ASK}")
        for axis, column in zip(self.axes, values.T, strict=True):
            if np.isnan(column).any():
                raise table.fault(axis, np.isnan(column), "a coordinate", " Fill it in.")
        measure, place = KINDS.get(self.roles, ("distance", straight))
        try:
            points = place(values)
        except ValueError as error:
            raise UserValueError(f"In {quoted(self.axes)} of {table.file.path}, {error}") from None
        notify(
            f"Each node's sources are its {min(neighbors, len(rows))} nearest, by {measure} from "
            f"{quoted(self.axes)} of {table.file.path}."
        )
        edges = edge_array(knn(points.apart, neighbors))
        return Graph(edges, len(rows), positions=points.drawn)


def read_places(path: Path, nodes: Sequence[str], axes: Sequence[str], reading: Options) -> Places:
    """`nodes` are names to look for. Each of `axes` is a column, or a role and a column: x=East."""
    given = [axis.rpartition("=") for axis in axes]
    table = _read(path, reading, [column for *_, column in given])
    file = table.file
    if given:
        columns = file.find([column for *_, column in given])
        found = [role_of(role or column) for role, _, column in given]
        if unknown := [r for (r, _, _), each in zip(given, found, strict=True) if r and not each]:
            raise UserValueError(
                f"An axis must be one of {quoted(ROLES, 10)}; found {unknown[0]!r}."
            )
        kind = next((kind for kind in KINDS if sorted(kind) == sorted(map(str, found))), ())
        chosen = [columns[found.index(role)] for role in kind] or columns
    else:
        kind, chosen = _by_headings(table)
    key = _name_column(table, [name for name in file.names if name not in chosen], nodes)
    chosen = chosen or _without_headings(table, key)
    file.check_distinct(chosen)
    names = None if key is None else list(map(tidy, table.texts(key)))
    wanted = set(positions_of(nodes, list(dict.fromkeys(names or ()))))
    used = {name for place, name in enumerate(dict.fromkeys(names or ())) if place in wanted}
    check_distinct([name for name in names or () if name in used], f"The names in {path}")
    return Places(table, names, chosen, kind)


def _read(path: Path, reading: Options, expected: list[str]) -> Table:
    if path.suffix.lower() in _MONTAGES and path.is_file():
        return _montage(path)
    file = open_table(path, reading, [*expected, "x", "y", "z", "latitude", "longitude"])
    # As text, so that a name such as 001 or NA stays whole.
    return file.whole(file.names)


def _montage(path: Path) -> Table:
    try:
        import mne
    except ImportError:
        raise UserValueError(
            f"Reading the montage {path} needs MNE: pip install mne. Or save it as a "
            "table of name, x, y and z."
        ) from None
    try:
        with mne.use_log_level("error"):
            places = mne.channels.read_custom_montage(path).get_positions()["ch_pos"]
    except Exception as error:  # each of its parsers fails in its own way
        raise UserValueError(
            f"MNE could not read {path} as a montage: {error}. Save it as a table of name, x, y "
            "and z."
        ) from None
    frame = pd.DataFrame(list(places.values()), range(1, len(places) + 1), ["x", "y", "z"])
    table = frame_table(frame.assign(name=list(places)))
    table.file.path = path
    return table


def _by_headings(table: Table) -> tuple[tuple[str, ...], list[str]]:
    columns: dict[str | None, list[str]] = {}
    for name in table.file.names:
        if name not in table.file.unnamed and _is_numeric(table, name):
            columns.setdefault(role_of(name), []).append(name)
    for kind in KINDS:
        if columns.keys() >= set(kind):
            # The bare heading outranks those that only mention it, such as x_error.
            candidates = [
                [n for n in columns[r] if len(words_of(n)) == 1] or columns[r] for r in kind
            ]
            if max(map(len, candidates)) > 1:
                raise _unclear(table, [name for role in kind for name in columns[role]])
            return kind, [name for (name,) in candidates]
    return (), []


def _is_numeric(table: Table, name: str) -> bool:
    texts = table.texts(name)
    return 2 * sum(map(looks_numeric, texts)) > sum(cell not in MISSING for cell in texts)


def _whole_numbers(table: Table, name: str) -> Array | None:
    """The column, if it could number the rows."""
    with suppress(ValueError):
        values = table.numbers([name])[:, 0]
        if (values % 1 == 0).all() and len(set(values)) == len(values):
            return values
    return None


def _counts_rows(table: Table, name: str) -> bool:
    values = _whole_numbers(table, name)
    return values is not None and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def _is_naming(table: Table, name: str) -> bool:
    return name in table.file.unnamed or bool(_NAMING_WORDS.intersection(words_of(name)))


def _name_column(table: Table, columns: list[str], nodes: Sequence[str]) -> str | None:
    """The one with most of the nodes' names. If none has any, the one that looks like names."""

    def matches(name: str) -> int:
        if _is_numeric(table, name) and _whole_numbers(table, name) is None:
            return 0
        found = sum(p is not None for p in positions_of(nodes, list(map(tidy, table.texts(name)))))
        return (
            found if 2 * found > min(len(nodes), len(table)) or not _is_numeric(table, name) else 0
        )

    counts = list(map(matches, columns))
    if any(counts):
        return columns[counts.index(max(counts))]
    words = [
        n for n in columns if not _is_numeric(table, n) and len(set(table.texts(n))) == len(table)
    ]
    ids = [n for n in columns if _is_naming(table, n) and n not in table.file.unnamed]
    return next(iter(words + [name for name in ids if not _counts_rows(table, name)]), None)


def _without_headings(table: Table, key: str | None) -> list[str]:
    file = table.file
    axes = [
        n for n in file.names if n != key and _is_numeric(table, n) and not _is_naming(table, n)
    ]
    if len(axes) > 1 and axes[0] == file.names[0] and not role_of(axes[0]):
        if _counts_rows(table, axes[0]) and (len(table) > 4 or len(axes) > 3 or key):
            notify(f"Left out the first column of {file.path}, which counts its rows.")
            axes = axes[1:]
        elif _whole_numbers(table, axes[0]) is not None and (table.numbers(axes[1:]) % 1).any():
            raise _unclear(table, axes)  # the first could be an id
    if not axes or not are_plain_axes(axes):
        raise _unclear(table, axes or file.names)
    return axes


def _unclear(table: Table, columns: list[str]) -> UserValueError:
    return UserValueError(
        f"Could not tell which of the columns {quoted(columns, 8)} of {table.file.path} are "
        f"positions. {_ASK}"
    )
