"""Files as people hand them to the commands, and the folders that those write."""

import errno
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sortweave import data, graphs
from sortweave.training import Trainer
from tests.fitting.test_commands import TABLE, command
from tests.fitting.test_folder import contents, failing
from tests.series.samples import imputer, waves, with_gaps

pytestmark = pytest.mark.usefixtures("no_drawing")

QUICK = "--set members=1 --set max_epochs=1 --set maps=4 --set blocks=1 --set scheme=free"
FORECAST, IMPUTE = f"forecast t.csv --horizon 2 {QUICK} --out m", f"impute t.csv {QUICK} --out m"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def printed(line):
    return pd.read_csv(io.StringIO(command(line).stdout))


@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M", "%m/%d/%Y %H:%M"])
def test_a_new_file_s_dates_are_read_on_their_own_evidence(form):
    waves(120, start="2024-01-15").to_csv("t.csv", date_format=form)
    command(FORECAST)
    waves(72, start="2024-06-01").to_csv("new.csv", date_format="%d/%m/%Y %H:%M")
    assert printed("predict m new.csv").time[0] == "2024-06-04 00:00:00"
    assert "at steps of 1 hour, from 2024-06-01" in command("predict m new.csv").stderr


def test_a_day_that_could_be_either_needs_its_format():
    waves(120).to_csv("t.csv")
    command(FORECAST)
    waves(24, start="2024-06-01").to_csv("new.csv", date_format="%d/%m/%Y %H:%M")
    assert '--time-format "%d/%m/%Y %H:%M"' in command("predict m new.csv", 2).stderr
    found = printed("predict m new.csv --time-format '%d/%m/%Y %H:%M'")
    assert found.time[0] == "2024-06-02 00:00:00"


def test_the_format_and_the_step_are_stored_and_the_own_columns_are_written():
    times = (table := waves(720, freq="10min")).index
    parts = {"yr": times.year, "doy": times.day_of_year, "hhmm": 100 * times.hour + times.minute}
    table.assign(**parts).to_csv("t.csv", index=False)
    flags = "--time yr,doy,hhmm --time-format '%Y %j %H%M' --resample 1h"
    said = command(f"{FORECAST} {flags}")
    assert "120 rows at steps of 1 hour, from 2024-01-01 00:00:00 to" in said.stderr
    assert "The season is 24 rows, or 1 day" in said.stdout
    assert command("predict m t.csv").stdout == Path("m/forecast.csv").read_text()
    assert pd.read_csv("m/forecast.csv")[list(parts)].values.tolist() == [
        [2024, 6, 0],
        [2024, 6, 100],
    ]
    command(f"check t.csv {flags} --out c --set max_epochs=1")
    assert np.allclose(pd.read_csv("c/cleaned.csv")[list("abcd")], table.resample("1h").mean())


def test_epidemiological_weeks_have_no_break_and_added_rows_keep_their_columns():
    weeks = [
        (year, week + 1)
        for year, count in [(2014, 53), (2015, 52), (2016, 20)]
        for week in range(count)
    ]
    table = pd.DataFrame(weeks, columns=["YEAR", "WEEK"]).assign(
        REGION="North", CASES=waves(125).a.to_numpy()
    )
    table = pd.concat([table, table.assign(REGION="South", CASES=table.CASES + 1)])
    table.drop(60).to_csv("t.csv", index=False)
    command(f"{IMPUTE} --add-rows")
    filled = pd.read_csv("m/filled.csv").sort_values(["REGION", "YEAR", "WEEK"])
    assert filled.iloc[:, :3].values.tolist() == table.iloc[:, :3].values.tolist()


@pytest.mark.parametrize("times", [["year", "month", "day"], ["ds"], ["period"]])
def test_fit_finds_the_times_that_forecast_does(times):
    days = pd.date_range("2020-01-01", periods=len(TABLE))
    cells = {
        "year": days.year,
        "month": days.month,
        "day": days.day,
        "ds": days,
        "period": range(len(days)),
    }
    TABLE.assign(**{name: cells[name] for name in times})[::-1].to_csv("t.csv", index=False)
    said = command("fit t.csv --target label --split time --set max_epochs=1 --out m").stderr
    assert f"Time goes by {times[0]!r}" in said
    assert not set(times) & set(pd.read_csv("m/importance.csv").iloc[:, 0])


@pytest.mark.slow
def test_windows_are_cut_from_averaged_steps():
    table = waves(600, freq="s").assign(label=np.arange(600) // 60 % 2)
    table.to_csv("t.csv", date_format="%j/%Y %H%M%S")
    flags = "--time time --time-format '%j/%Y %H%M%S' --resample 3s --window 4"
    command(f"fit t.csv --target label {flags} --set max_epochs=1 --out m")
    found = printed("predict m t.csv --probabilities")
    assert list(found.last_row) == list(range(13, 602, 12))
    table.resample("3s").mean().to_csv("means.csv", date_format="%j/%Y %H%M%S")
    assert np.allclose(
        printed("predict m means.csv --probabilities").iloc[:, -1], found.iloc[:, -1]
    )


def test_text_beside_the_readings_is_named_once_and_passed_over_by_predict():
    table = waves(100, 2).assign(agency="USGS", a_by="A", b_by="P")
    table.to_csv("t.csv")
    said = command(FORECAST, 2).stderr
    assert "'agency', 'a_by' and 'b_by'" in said
    assert "--value a,b" in said
    assert "Left out 'agency', 'a_by' and 'b_by'" in command(f"{FORECAST} --value a,b").stderr
    table[["a", "b"]].to_csv("t.csv")
    command(f"{FORECAST} --overwrite")
    table.to_csv("t.csv")
    assert command("predict m t.csv").stdout == Path("m/forecast.csv").read_text()


def test_a_layout_that_is_refused_gets_its_true_cause():
    lines = waves(300, 2).to_csv(sep="\t").splitlines()
    Path("t.csv").write_text("\n".join([*lines[:250], lines[250] + "\t\t", *lines[251:]]))
    assert "Row 251 of t.csv ends in 2 spare separators" in command(FORECAST, 2).stderr
    Path("t.csv").write_text("\n".join(["latitude\tlongitude\theight", "52.5\t13.4\t38", *lines]))
    assert "--header-row 3" in command(FORECAST, 2).stderr


def test_marks_for_missing_are_noticed_in_one_column_and_in_a_masked_array():
    table = waves(100).assign(pressure=lambda frame: frame.a + 960, wave=lambda frame: frame.a / 40)
    table.iloc[:70, -1] = 99
    table.to_csv("t.csv")
    with pytest.warns(UserWarning, match=r"Took 99 \(70 cells\) for missing in 'wave'"):
        data.read_series("t.csv")
    gaps = with_gaps(waves(100)).to_numpy()
    masked = np.ma.masked_equal(np.nan_to_num(gaps, nan=-999), -999)
    assert np.array_equal(imputer().fit_transform(masked), imputer().fit_transform(gaps))


def test_our_own_output_is_read_again():
    with_gaps(waves(100, 2)).set_axis(["-10cm", "=b"], axis=1).assign(flag="-").to_csv("t.csv")
    command(f"{IMPUTE} --ignore flag")
    assert set(pd.read_csv("m/filled.csv").flag) == {"-"}
    assert command("predict m m/filled.csv").stdout == Path("m/filled.csv").read_text()


def test_empty_rows_at_the_end_get_no_prediction():
    TABLE.to_csv("t.csv", index=False)
    command("fit t.csv --target label --set max_epochs=1 --out m")
    head, one, two = TABLE.drop(columns="label")[:2].to_csv(index=False).splitlines()
    empty = "," * head.count(",")
    Path("new.csv").write_text("\n".join([head, one, empty, two, empty, empty, ""]))
    assert len(printed("predict m new.csv")) == 3


@pytest.mark.parametrize(
    ("start", "name"),
    [
        (b"CDF\x01", "netCDF file.*xarray"),
        (b"\x89HDF\r\n", "HDF5.*h5py"),
        (b"0".ljust(168) + b"01.02.0304.05.06", "EDF.*MNE"),
        (b"\xffBIOSEMI", "BDF.*MNE"),
        (b"\0\0\0d\0\0\0\x1f", "FIF.*MNE"),
    ],
)
def test_a_format_that_is_not_read_is_refused_by_name(start, name):
    Path("recording").write_bytes(start + bytes(300))
    with pytest.raises(ValueError, match=name):
        data.read_series("recording")


def test_tuples_are_whole_names_or_refused():
    Path("g.txt").write_text("(0, 0) (0, 1) 0.5\n(0, 1) (1, 1) 0.5\n")
    with pytest.raises(ValueError, match="part of a tuple"):
        graphs.read("g.txt")
    Path("g.txt").write_text("(0, 0);(0, 1);0.5\n(0, 1);(1, 1);0.5\n")
    assert list(graphs.read("g.txt").names) == ["(0, 0)", "(0, 1)", "(1, 1)"]


def test_an_exported_mesh_is_read_or_gets_meshio_s_reason():
    points = "".join(f"v {x} {y} 0 1 0.5 0\n" for x in (0, 1) for y in (0, 1))
    Path("m.obj").write_text(points + "f 1 2 3\nf 2 3 4\n")
    assert graphs.read("m.obj").positions.shape == (4, 3)
    Path("m.obj").write_text(points + "vn 0 0 1\nf 1//1 2//1 3//1\n")
    with pytest.raises(ValueError, match=r"meshio says: .*obj:vn"):
        graphs.read("m.obj")
    Path("m.off").write_text("OFF\n4 1 0\n0 0 0\n1 0 0\n1 1 0\n0 1 0\n4 0 1 2 3\n")
    with pytest.raises(ValueError, match=r"meshio says: .*triangular"):
        graphs.read("m.off")


def test_neither_the_input_nor_a_user_s_draft_is_deleted():
    with_gaps(waves(100)).to_csv("t.csv")
    command(IMPUTE)
    before = contents("m")
    again = f"{FORECAST} --overwrite"
    assert "would replace m/filled.csv" in command(again.replace("t.csv", "m/filled.csv"), 2).stderr
    Path("m/.draft").mkdir()
    Path("m/.draft/thesis.txt").write_text("mine")
    for line in (again, "train digits-graph --set data.train_limit=20 --out m --overwrite"):
        assert "thesis.txt is in the way" in command(line, 2).stderr
    assert (contents("m"), Path("m/.draft/thesis.txt").read_text()) == (before, "mine")


@pytest.mark.slow
@pytest.mark.parametrize("held", ["filled.csv", "report.html", "result.json"])
def test_a_file_that_is_open_elsewhere_leaves_the_whole_old_result(held, monkeypatch):
    with_gaps(waves(100)).to_csv("t.csv")
    command(IMPUTE)
    before, real = contents("m"), {name: getattr(Path, name) for name in ("replace", "unlink")}

    def refusing(name):
        def call(*paths, **options):
            if Path("m", held) in paths:
                raise PermissionError(errno.EACCES, "Access is denied")
            return real[name](*paths, **options)

        return call

    with monkeypatch.context() as patch:
        for name in real:
            patch.setattr(Path, name, refusing(name))
        assert (
            f"{held}: Access is denied, so the old result stays"
            in command(f"{FORECAST} --overwrite", 2).stderr
        )
    assert contents("m") == before
    command(f"{FORECAST} --overwrite")
    assert set(contents("m")) == {"result.json", *json.loads(contents("m")["result.json"])["files"]}


def test_too_much_or_a_clash_exits_with_its_cause(monkeypatch):
    waves(300).to_csv("t.csv")
    assert "Give a shorter --window" in command(f"{IMPUTE} --window 100000", 2).stderr
    with monkeypatch.context() as patch:
        failing(
            patch, Trainer, "_run_epoch", RuntimeError("DefaultCPUAllocator: can't allocate memory")
        )
        assert "the memory ran out" in command(FORECAST, 2).stderr
    waves(300).rename(columns={"b": "a_q0.1"}).to_csv("t.csv")
    assert "two columns called 'a_q0.1'" in command(FORECAST, 2).stderr
