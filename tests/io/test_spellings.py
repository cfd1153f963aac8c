"""One table and one graph in many spellings: each reads back the same, or is refused."""

import csv
import gzip
import io
import warnings

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from sortweave import graphs
from sortweave._io import Options, open_table
from sortweave._tables import signal_columns

NAMES = ["Hall", "Room # 1", "a;1", "x|y", "Zoë", "Doe, J", "773869"]
X = np.random.default_rng(0).normal(50, 20, (12, len(NAMES))).round(2)
PAIRS = [(0, 1), (1, 2), (2, 3), (3, 4), (4, 5), (5, 6), (0, 3)]

spellings = st.fixed_dictionaries(
    {
        "separator": st.sampled_from(",;\t|"),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "ending": st.sampled_from(["\n", "\r\n", "\r"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        "decimal": st.sampled_from(".,"),
        **dict.fromkeys(["title", "index", "gap", "padded", "packed", "upper"], st.booleans()),
    }
)


def write(path, header, rows, how):
    header = [name.upper() for name in header] if how["upper"] else header
    rows = [
        [
            str(cell).replace(".", how["decimal"]) if isinstance(cell, float) else cell
            for cell in row
        ]
        for row in rows
    ]
    rows = [header, *rows]
    if how["index"]:
        rows = [[str(number - 1) if number else "", *row] for number, row in enumerate(rows)]
    if how["padded"]:
        rows = [[*row, ""] for row in rows]
    if how["gap"]:
        rows.insert(5, [])
    if how["title"]:
        rows[:0] = [["Saved by the lab"], []]
    writer = csv.writer(
        text := io.StringIO(),
        delimiter=how["separator"],
        quoting=how["quoting"],
        lineterminator=how["ending"],
    )
    writer.writerows(rows)
    content = text.getvalue().encode(how["encoding"])
    path.write_bytes(gzip.compress(content) if how["packed"] else content)
    return path


@settings(max_examples=150)
@given(spellings, st.booleans(), st.booleans())
def test_a_table(tmp_path_factory, how, units, totals):
    rows = [["mph"] * len(NAMES)] * (units and not how["index"]) + X.tolist()
    rows += [X.sum(0).round(2).tolist()] * (totals and not how["index"])
    path = write(tmp_path_factory.getbasetemp() / "table", NAMES, rows, how)
    table = open_table(path, Options()).whole()
    nodes = signal_columns(table, [])
    assert list(map(str.casefold, nodes)) == list(map(str.casefold, NAMES))
    assert np.array_equal(table.numbers(nodes), X)


@settings(max_examples=150)
@given(spellings, st.sampled_from(["list", "weighted", "matrix"]), st.booleans())
def test_a_graph(tmp_path_factory, how, form, with_nodes):
    matrix = np.zeros((len(NAMES),) * 2)
    matrix[tuple(np.transpose(PAIRS))] = 0.5
    header, rows = ["from", "to"], [[NAMES[a], NAMES[b]] for a, b in PAIRS]
    if form == "weighted":
        header += ["kind", "weight"]
        rows = [[*row, "road", 0.5] for row in rows] + [[NAMES[0], NAMES[6], "road", 0.0]]
    elif form == "matrix":
        header, rows, how = NAMES, (matrix + matrix.T).tolist(), how | {"index": False}
    path = write(tmp_path_factory.getbasetemp() / "graph", header, rows, how)
    with warnings.catch_warnings(action="ignore"):
        graph = graphs.read(path, nodes=NAMES if with_nodes else None, self_loops=False)
    assert graph == graphs.Graph.from_adjacency(matrix + matrix.T)
    assert list(map(str.casefold, graph.names)) == list(map(str.casefold, NAMES))
