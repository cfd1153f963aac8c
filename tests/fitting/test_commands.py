"""`sortweave fit`, `predict` and `graph`, as a user meets them."""

import io
import json
import shutil
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file

from sortweave import data, estimators, graphs
from sortweave._notes import held_notes
from sortweave._supervised import _output
from sortweave._tables import CoordinatesFile, GraphFile
from sortweave.plots import font_families
from tests.fitting.samples import problem
from tests.helpers import FIXTURES, command, shared_file
from tests.pages import Page

X = np.random.default_rng(0).normal(size=(60, 4)).round(3)
LABELS = np.array(["007", "NA", "=1+1", "-1", "<b>é"])[X[:, 0].argsort().argsort() // 12]
TABLE = pd.DataFrame(X, columns=list("abcd")).assign(label=LABELS)
OURS = "graph network"
QUICK = "--set max_epochs=2 --quiet --out model"
TRAINED = FIXTURES / "v1" / "fitted"


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("table.csv", index=False)


def predictions(line):
    return pd.read_csv(io.StringIO(command(f"predict {line}").stdout), dtype=str, na_filter=False)


@pytest.mark.slow
def test_from_a_table_to_predictions(monkeypatch):
    printed = command("fit table.csv --target Label --set owa_features=2 --out model").stdout
    assert [line.split("  ")[0] for line in printed.splitlines()[1:7]] == [
        OURS,
        "constant guess",
        "linear model",
        "MLP",
        "boosted trees",
        "random forest",
    ]
    page = Page(Path("model/report.html"))
    assert "b" not in page.tags
    assert {*LABELS, "Predicted", "Dominant weight", "Scheme value", "Orness"} < set(
        page.picture_texts()
    )
    assert json.loads(Path("model/result.json").read_text())["answer"] in page.text

    expected = estimators.load("model/model.safetensors").predict(TABLE.iloc[:, :4])
    assert set(expected) == set(LABELS)
    other = (
        TABLE[["d", "label", "c", "b", "a"]]
        .rename(columns=str.upper)
        .assign(note="text", id=range(60))
    )
    other.to_csv("other.csv", sep=";", decimal=",", encoding="utf-16")
    monkeypatch.setattr(_output, "_PART_CELLS", 50)
    assert list(predictions("model other.csv --no-escape").prediction) == list(expected)
    full = predictions("model other.csv --probabilities --keep id")
    assert list(full) == [
        "id",
        "prediction",
        *(f"probability_{each}" for each in sorted(set(LABELS))),
    ]
    assert list(full.prediction) == [label.replace("=", "'=") for label in expected]
    assert list(full.id) == list(map(str, range(60)))
    assert np.allclose(full.iloc[:, 2:].astype(float).sum(axis=1), 1)

    before = Path("model/model.safetensors").read_bytes()
    assert "--overwrite" in command("fit table.csv --target label --out model", 2).stderr
    assert Path("model/model.safetensors").read_bytes() == before


def test_several_numbers_from_a_table_with_gaps():
    table = TABLE.copy()
    table.loc[[3, 4], "a"], table.loc[5, "d"] = np.nan, np.nan
    table.to_csv("table.csv", index=False)
    run = command(f"fit table.csv --target c,d --ignore label {QUICK}")
    assert "2 cells without a reading" in run.stderr
    assert "Left out 1 row" in run.stderr
    assert "True minus predicted" in Page(Path("model/report.html")).picture_texts()
    found = predictions("model table.csv")
    assert (list(found), len(found)) == (["prediction_c", "prediction_d"], 60)
    assert "for a classifier" in command("predict model table.csv --probabilities", 2).stderr


def test_arrays_with_channels_and_separate_labels_and_test_files():
    for name, rows in [("train", slice(40)), ("test", slice(40, None))]:
        np.save(f"{name}.npy", X[rows].reshape(-1, 2, 2))
        np.save(f"{name}-labels.npy", X[rows, 0] > 0)
    np.save("places.npy", [[0.0, 1], [2, 3]])
    files = "--labels train-labels.npy --test test.npy --test-labels test-labels.npy"
    run = command(f"fit train.npy {files} --coordinates places.npy {QUICK}")
    assert "2 nodes of 2 channels: 40 training rows, and 20 test rows" in run.stderr
    right = predictions("model test.npy").prediction == (X[40:, 0] > 0).astype(str)
    scores = json.loads(Path("model/result.json").read_text())["scores"]
    assert scores[OURS]["accuracy"] == right.mean()


def test_a_table_without_a_header_goes_by_position():
    TABLE[["label", *"abcd"]].assign(label=np.sign(X[:, 0])).to_csv(
        "bare.csv", index=False, header=False
    )
    TABLE[list("abcd")].to_csv("signals.csv", index=False, header=False)
    command(f"fit bare.csv --target 0 {QUICK}")
    assert predictions("model bare.csv --probabilities").equals(
        predictions("model signals.csv --probabilities")
    )


def test_names_that_are_numbers_are_not_taken_for_a_row():
    spectra = TABLE.set_axis(["400", "410.5", "420", "430", "label"], axis=1)
    spectra.to_csv("table.csv", index=False)
    spectra.iloc[:, 3::-1].to_csv("new.csv", index=False)
    command(f"fit table.csv --target label {QUICK}")
    assert predictions("model new.csv --probabilities").equals(
        predictions("model table.csv --probabilities")
    )


def test_a_format_version_1_model_still_predicts():
    shutil.copy(TRAINED / "table.csv", "stored.csv")
    found = predictions(f"{TRAINED} stored.csv --probabilities")
    stored = pd.read_csv(TRAINED / "predictions.csv", dtype=str, na_filter=False)
    assert found.prediction.equals(stored.prediction)
    assert np.allclose(found.iloc[:, 1:].astype(float), stored.iloc[:, 1:].astype(float))


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y %H:%M"])
@pytest.mark.parametrize("step", [1, -1])
def test_the_last_rows_in_time_are_held_out(form, step):
    table = TABLE.assign(day=pd.date_range("2020-01-01", periods=60).strftime(form))[::step]
    assert np.array_equal(problem(table, split="time").test.x, X[48:])


def test_time_by_a_numeric_column_or_by_the_rows():
    assert np.array_equal(problem(split="time").test.x, X[48:])
    assert np.array_equal(problem(TABLE.assign(t=-np.arange(60.0)), time="t").test.x, X[11::-1])


def test_a_spreadsheets_day_numbers_are_no_signal():
    found = problem(TABLE.assign(Date=45_000 - 7 * np.arange(60)), split="time")
    assert np.array_equal(found.test.x, X[11::-1])


def test_labels_that_only_look_different():
    labels = ["é", "e\u0301", "b"] * 20
    labels[2] = "b."
    found = problem(TABLE.assign(label=labels))
    assert set(found.samples.y) == {"é", "b", "b."}
    assert "Only one training row has the label 'b.'. Is it misspelt?" in found.notes


def test_groups_stay_together():
    found = problem(TABLE.assign(subject=[f"0{n % 6}" for n in range(60)]), group="Subject")
    assert found.columns.nodes == list("abcd")
    held = {0, 1, 2, 3, 4, 5} - set(map(int, found.train.groups))
    assert np.array_equal(found.test.x, X[np.isin(np.arange(60) % 6, list(held))])


@pytest.mark.slow
def test_the_test_rows_shape_nothing_in_the_model():
    changed = TABLE.copy()
    changed.loc[48:, list("abcd")] = X[48:, ::-1] * 100
    changed.to_csv("changed.csv", index=False)
    for name in ("table", "changed"):
        command(f"fit {name}.csv --target label --split time --set neighbors=2 {QUICK}-{name}")
    one, other = (load_file(f"model-{name}/model.safetensors") for name in ("table", "changed"))
    np.testing.assert_equal(one, other)


@pytest.mark.parametrize(
    "write",
    [
        lambda frame: frame[["label"]].to_csv("labels.csv", index=False),
        lambda frame: frame[["label"]].to_csv("labels.csv", index=False, header=False),
        lambda frame: frame[["label"]].to_csv("labels.csv"),
        lambda frame: frame[["name", "label"]][::-1].to_csv("labels.csv", index=False),
    ],
)
def test_labels_from_another_file(write):
    expected = problem()
    named = TABLE.assign(name=[f"row{n}" for n in range(60)])
    write(named)
    found = problem(named.drop(columns="label"), (), labels=Path("labels.csv"), ignore=["name"])
    assert np.array_equal(found.train.x, expected.train.x)
    assert list(found.train.y) == list(expected.train.y)


@pytest.mark.parametrize(
    ("values", "task"),
    [
        (X[:, 0], "regression"),
        (np.arange(60) * 3, "regression"),
        (np.arange(60) % 3, "classification"),
    ],
)
def test_the_task_follows_the_target(values, task):
    assert problem(TABLE.assign(label=values)).task == task


CHAIN = graphs.grid((3,))


@pytest.mark.parametrize(
    "text",
    [
        "from,to\nD,c\nb,a\nb,C\n",
        "from,to\nb,c\nc,d\n",
        "0,1\n1,2\n2,3\n",
        "1 2\n2 3\n",
        "1 2\n2 3\n3 4\n",
    ],
)
def test_the_target_leaves_the_graph(text):
    Path("edges.csv").write_text(text)
    found = problem(TABLE.drop(columns="label"), ["a"])
    with held_notes() as notes:
        assert found.nodes.graph(GraphFile(Path("edges.csv")), 0) == CHAIN
    assert any("Took 'a' out of the graph" in note for note in notes) == (
        text.count("\n") > 2 + ("from" in text)
    )


@pytest.mark.parametrize(
    "text",
    ["node,x,y\nD,9,0\nb,0,0\na,5,5\nc,1,0\n", "0,0\n1,0\n9,0\n", "x;y\n5;5\n0;0\n1;0\n9;0\n"],
)
def test_coordinates_by_name_or_in_order(text):
    Path("places.csv").write_text(text)
    graph = problem(TABLE.drop(columns="label"), ["a"]).nodes.graph(
        CoordinatesFile(Path("places.csv")), 2
    )
    assert graph.positions.tolist() == [[0, 0], [1, 0], [9, 0]]


@pytest.mark.parametrize(
    "forms",
    [
        {"year": "%Y", "month": "%m", "day": "%d"},
        {"ds": "%Y%m%d"},
        {"period": "%j"},
        {"Date": "%d.%m.%Y", "Clock": "%H:%M"},
    ],
)
@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("order", [np.arange(60)[::-1], np.arange(60) * 7 % 60])
def test_fit_finds_the_times_that_forecast_finds(forms, named, order):
    times = pd.date_range("2020-01-01", periods=60, freq="5h" if "Clock" in forms else "5D")
    table = TABLE.assign(**{name: times.strftime(form) for name, form in forms.items()}).iloc[order]
    found = problem(table, **{"time": ",".join(forms)} if named else {"split": "time"})
    assert found.columns.nodes == list("abcd")
    assert np.array_equal(found.test.x, X[48:])
    with warnings.catch_warnings(action="ignore"):
        assert np.array_equal(data.read_series("table.csv", ignore="label"), X)


def test_a_calendar_is_a_signal_where_nothing_needs_the_time():
    table = TABLE.assign(
        year=2020 + np.arange(60) // 12, month=1 + np.arange(60) % 12, period=X[:, 0]
    )
    assert problem(table).columns.nodes == [*"abcd", "year", "month", "period"]


def test_several_numbers_order_the_rows_one_after_another():
    table = TABLE.assign(run=np.arange(60) // 20, second=np.arange(60) % 20)[::-1]
    assert np.array_equal(problem(table, time="run,second").test.x, X[48:])


@pytest.mark.parametrize(
    ("table", "arguments", "message"),
    [
        (TABLE, "", "--target COLUMN or --labels FILE"),
        (TABLE, "--target lable", "Did you mean 'label'"),
        (TABLE, "--target a", "column 'label'.*--ignore"),
        (TABLE.assign(label="same"), "--target label", r"2 classes.*\['same'\]"),
        (
            TABLE.assign(label=[f"n{i}" for i in range(60)]),
            "--target label",
            "too many to be classes",
        ),
        (TABLE.assign(label=["oops", *X[1:, 0]]), "--target label", "found 'oops' in row 2"),
        (TABLE[:5], "--target label", "at least 10 rows"),
        (TABLE, "--target label --split group", "needs --group"),
        (TABLE.assign(s="one"), "--target label --group s", "at least 2"),
        (TABLE, "--target label --set map=3", "Did you mean 'maps'"),
        (TABLE, "--target label --set maps=0", "maps must be at least 1"),
        (
            TABLE,
            "--target label --graph edges.csv",
            "none for 'e'. Unmatched there: 'c' and 'd'",
        ),
        (TABLE, "--target label --coordinates edges.csv", "which of the columns .* are positions"),
        (TABLE, "--target label --test edges.csv", "column 'label' in edges.csv"),
        (TABLE, "--target label --graph absent.csv", "found nothing"),
        (
            TABLE.assign(day=["01/02/2020", "02/01/2020", "03/01/2020"] * 20),
            "--target label --split time",
            "day or the month first",
        ),
    ],
)
def test_a_mistake_gets_one_message_and_writes_nothing(table, arguments, message):
    table.to_csv("table.csv", index=False)
    Path("edges.csv").write_text("from,to\na,b\nb,e\n")
    (line,) = command(f"fit table.csv {arguments} {QUICK}", 2).stderr.splitlines()
    assert pd.Series([line]).str.contains(f"^Error: .*{message}").item(), line
    assert not Path("model").exists()


def test_predict_names_a_missing_column():
    TABLE.drop(columns="b").to_csv("less.csv", index=False)
    assert (
        "among the columns of less.csv; found none for 'b'"
        in command(f"predict {TRAINED} less.csv", 2).stderr
    )


def test_the_graph_command_says_how_a_file_was_read():
    Path("edges.csv").write_text("a,b\na,b\nb,a\na,a\nb,c\nd,e\n")
    assert command("graph edges.csv").stdout.splitlines() == [
        "Format:     edge list without a header, read as undirected",
        "Entries:    6, with 1 self-loop",
        "Nodes:      5: 'a', 'b', 'c' and 2 others",
        "Edges:      3 undirected; 11 in a layer, with directions and self-loops",
        "Degrees:    1 to 2 other sources a node, median 1",
        "Components: 2; the largest has 3 nodes, and 0 are alone",
        "Picture:    runs/edges.png",
        "Merged 2 rows of edges.csv with others for the same edge: 1 repeated and 1 reversed.",
    ]
    assert Path("runs/edges.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("name", "target", "rows", "nodes"),
    [("sensor_readings_24.data", "OUTPUT", 5456, 24), ("hungary_chickenpox.csv", "PEST", 522, 19)],
)
def test_real_tables(name, target, rows, nodes):
    found = problem(None, [target], shared_file(f"signals/{name}"), split="time")
    assert (len(found.train) + len(found.test), len(found.columns.nodes)) == (rows, nodes)


def test_the_real_brain_images():
    names = [f"{kind}_{split}_vol16_1_5.npy" for split in ("train", "test") for kind in "Xy"]
    x, y, x_test, y_test = (shared_file(f"signals/pines/{name}") for name in names)
    found = problem(None, (), x, labels=y, test=x_test, test_labels=y_test)
    assert (found.train.x.shape, found.test.x.shape) == (
        (1949, 369),
        (1010, 369),
    )
    assert (found.test.y == "False").mean() == pytest.approx(0.801, abs=5e-4)
    assert (
        found.nodes.graph(CoordinatesFile(x.with_name("coords_sphere.npy")), 7).num_edges == 7 * 369
    )


def test_the_deep_network_is_fitted_reported_and_used():
    command(f"fit table.csv --target label --set network=deep {QUICK}")
    assert "Each weight stands for one direction" in Path("model/report.html").read_text("utf-8")
    assert estimators.load("model/model.safetensors").network == "deep"
    assert len(command("predict model table.csv").stdout.splitlines()) == 61


@pytest.mark.slow
@pytest.mark.parametrize("gap", ["NA,NA,NA,NA", ",,,", '"","","",""'])
def test_a_sample_with_no_reading_keeps_its_row(gap):
    command(f"fit table.csv --target label {QUICK}")
    Path("new.csv").write_text(f"a,b,c,d\n1,2,3,4\n{gap}\n\n4,3,2,1\n")
    assert len(predictions("model new.csv")) == 3


def test_names_in_chinese_are_drawn_if_a_font_has_them():
    if not font_families()[1:]:
        pytest.skip("needs a font for Chinese, such as Noto Sans CJK")
    Path("edges.csv").write_text("from,to\n北京,東京\n", encoding="utf-8")
    assert "Glyph" not in command("graph edges.csv").stderr


def test_one_name_on_several_ignored_columns():
    noted = TABLE.assign(one="x", other="y").rename(columns={"one": "note", "other": "note"})
    assert problem(noted, ignore=["note"]).columns.nodes == list("abcd")
    with pytest.raises(ValueError, match=r"'note' more than once.*--ignore"):
        problem(noted)
