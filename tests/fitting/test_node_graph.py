"""Coordinates and graph objects are matched to columns by name, and say when they cannot be."""

import sys

import networkx
import numpy as np
import pandas as pd
import pytest

from sortweave import graphs
from sortweave._io import Options, open_table
from sortweave._notes import held_notes
from sortweave._tables import CoordinatesFile, TableNodes
from sortweave.estimators import ReceptiveGraphRegressor
from tests.helpers import shared_file

ABCD = list("ABCD")
POINTS = {
    "A": (0.1, 1.0, 0.0),
    "C": (-1.0, 0.1, 0.0),
    "D": (-1.0, -0.2, 0.0),
    "B": (-0.1, 1.0, 0.0),
}


def rows(form, points=POINTS):
    return "".join(
        form.format(n + 1, name, *p) + "\n" for n, (name, p) in enumerate(points.items())
    )


def nearest(tmp_path, content, name="places.txt", columns=ABCD, axes=()):
    (tmp_path / name).write_text(content)
    nodes = TableNodes(columns, True, [])
    with held_notes() as notes:
        graph = nodes.graph(CoordinatesFile(tmp_path / name, axes), 2)
    return [source for source, target in graph.edge_index.T.tolist() if source != target], list(
        notes
    )


ELC = "UnitPosition mm\nNumberPositions= 4\nPositions\n" + rows("{2} {3} {4}") + "Labels\n"
PAIRED = {
    "bids.tsv": "name\tx\ty\tz\ttype\n"
    + rows("{1}\t{2}\t{3}\t{4}\tcup")
    + "REF\tn/a\tn/a\tn/a\tclip\n",
    "bids.txt": "name x y z type\n" + rows("{1} {2} {3} {4} cup") + "REF n/a n/a n/a clip\n",
    "name last.csv": "X (mm),Y (mm),impedance,label\n" + rows("{2},{3},{0}00,{1}"),
    "besa.txt": "Site Theta Phi\nA -92 -85\nB 92 85\nC -92 -5\nD -92 10\n",
    "horizontal.csv": "name,azimuth,elevation\nA,179,0\nB,-179,0\nC,150,0\nD,140,0\n",
    "date line.csv": "lon,lat,site\n179,60,A\n-179,60,B\n170,60,C\n165,60,D\n",
    "far north.csv": "site,lat,lon\nA,80,0\nB,80,8\nC,77,0\nD,75,0\n",
    "cap.sfp": "FidNz 0 9 0\n" + rows("{1} {2} {3} {4}"),
    "cap.xyz": rows("{0} {2} {3} {4} {1}"),
    "cap.ced": "Number\tlabels\ttheta\tradius\tX\tY\tZ\ttype\t\n"
    + rows("{0}\t{1}\t{0}0\t0.5\t{2}\t{3}\t{4}\t\t"),
    "cap.locs": "1 175 0.5 A\n2 90 0.5 C\n3 60 0.5 D\n4 -175 0.5 B\n",
    "cap.elc": ELC + rows("{1}"),
    "components.csv": "name,PC1,PC2,PC3\n" + rows("{1},{2},{3},{4}"),
}


@pytest.mark.parametrize("name", PAIRED)
def test_the_nearest_node(tmp_path, name):
    assert nearest(tmp_path, PAIRED[name], name)[0] == [1, 0, 3, 2]


def test_ids_are_no_coordinates(tmp_path):
    content = "index,sensor_id,latitude,longitude\n0,9,1,1.5\n1,007,5,5\n2,8,1,1\n3,500,5,5.5\n"
    found, notes = nearest(tmp_path, content, columns=["7", "500", "8", "9"])
    assert found == [1, 0, 3, 2]
    assert "great-circle distance from 'latitude' and 'longitude'" in notes[-1]


def test_rows_without_names_go_by_position_and_say_so(tmp_path):
    found, notes = nearest(tmp_path, "x,y\n0,0\n5,5\n0,1\n5,6\n")
    assert found == [2, 3, 0, 1]
    assert notes[0].startswith("With no names to match")


@pytest.mark.parametrize(
    ("header", "axes"),
    [("name,age,east,north", ["east", "north"]), ("name,age,p,q", ["longitude=p", "lat=q"])],
)
def test_a_flag_settles_unclear_columns(tmp_path, header, axes):
    content = f"{header}\n" + rows("{1},{0}0,{2},{3}")
    with pytest.raises(ValueError, match=r"which of the columns 'age'.*--axes"):
        nearest(tmp_path, content)
    assert nearest(tmp_path, content, axes=axes)[0] == [1, 0, 3, 2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PAIRED["bids.tsv"].replace("A\t0.1", "A\tn/a"), "a coordinate in column 'x'.*row 2"),
        (PAIRED["bids.tsv"].replace("A\t", "E\t"), "none for 'A'"),
        (PAIRED["bids.tsv"].replace("REF", "A"), "'A' more than once"),
        (PAIRED["date line.csv"].replace("lon,lat", "lat,lon"), "swapped"),
        ("id,x,y\n51,0,0\n52,0,1\n53,1,1\n54,1,0\n", "none for 'A'"),
        ("51,0.5,0\n52,0,1\n59,1,1\n54,1,0\n", "--axes"),
    ],
)
def test_a_fault_is_named(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        nearest(tmp_path, content)


def test_a_montage_names_the_package_that_it_needs(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "mne", None)
    with pytest.raises(ValueError, match="pip install mne"):
        nearest(tmp_path, PAIRED["cap.locs"], "cap.locs")


@pytest.mark.parametrize(
    ("table", "places", "shape"),
    [
        ("los-loop/los_speed.csv", "los-loop/graph_sensor_locations.csv", (2016, 207)),
        ("aqi36/pm25_missing.txt", "aqi36/pm25_latlng.txt", (8759, 36)),
    ],
)
def test_real_series_and_their_locations(table, places, shape):
    table = open_table(shared_file(f"series/{table}"), Options()).whole()
    names = [name for name in table.file.names if name != "datetime"]
    assert table.numbers(names).shape == shape
    graph = TableNodes(names, True, []).graph(CoordinatesFile(shared_file(f"series/{places}")), 4)
    kilometres = (graph.positions[graph.edge_index].diff(dim=0)[0]).norm(dim=1)
    assert 0.1 < kilometres.median() < 10


def fitted(graph, columns):
    x = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 4)), columns=columns)
    model = ReceptiveGraphRegressor(graph, max_epochs=1).fit(x, x.sum(axis=1))
    assert model.predict(x).shape == (20,)
    return model.graph_


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    "columns", [[501, 502, 503, 504], [1, 2, 3, 4], [3, 1, 0, 2], [0, 1, 2, 3]]
)
def test_numbers_are_names_too(columns):
    a, b, c, d = columns
    network = networkx.Graph([(c, d), (a, b), (b, c)])
    assert fitted(network, columns) == graphs.grid((4,))
    assert fitted(networkx.to_pandas_adjacency(network), columns) == graphs.grid((4,))


def test_a_match_by_position_says_so():
    with pytest.warns(UserWarning, match="no names to match"):
        assert fitted(graphs.grid((4,)), ABCD) == graphs.grid((4,))
