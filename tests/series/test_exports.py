"""Exports as they come: long tables, several files, flags, units, comments and other frames."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import sortweave
from sortweave import UserError, data
from sortweave.estimators import ReceptiveGraphDetector
from tests.helpers import command
from tests.series.samples import forecaster, imputer, waves, with_gaps
from tests.series.test_commands import text_of
from tests.series.test_files import QUICK, printed

pytestmark = [
    pytest.mark.usefixtures("no_drawing"),
    pytest.mark.filterwarnings("ignore::UserWarning"),
]

WIDE = waves(96, 3, start="2024-01-30")
BOTH = pd.concat({"temp": WIDE, "co2": (10 * WIDE).round(1)}, axis=1)
IMPUTE = f"{QUICK} --out m"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(table, **options):
    table.to_csv("t.csv", index=table.index.name is not None)
    return data.read_series("t.csv", **options)


def assert_same(found, expected):
    assert set(found.columns) == set(expected.columns)
    assert list(found.index) == list(expected.index)
    assert np.allclose(found[expected.columns], expected, equal_nan=True)


def long(frame, *keys):
    return frame.rename_axis(columns=list(keys)).melt(ignore_index=False).reset_index()


def off_the_clock(table):
    late = np.random.default_rng(0).integers(0, 900, len(table))
    return table.assign(time=table.time + pd.to_timedelta(late, "s")).sort_values("time")


@pytest.mark.parametrize(
    ("key", "names"),
    [("sensor_id", [11, 12, 13]), ("Station", [1, 2, 3]), ("box", [4, 5, 6]), ("where", "xyz")],
)
def test_stations_that_share_no_time_stay_apart(key, names):
    expected = WIDE.set_axis(list(map(str, names)), axis=1)
    table = off_the_clock(long(expected, key))
    assert_same(read(table.assign(lat=table[key].map(hash) % 7 / 9), resample="1h"), expected)


def test_stations_that_share_no_time_are_refused_with_a_step_that_suits_them():
    with pytest.raises(UserError, match="resample='1h'"):
        read(off_the_clock(long(WIDE, "site")))


def test_a_sensor_that_is_spelled_otherwise_is_the_same():
    table = long(WIDE, "site")
    table.loc[1:3, "site"] = ["A ", "a.", "\uff41"]
    assert_same(read(table, resample="2h"), WIDE.resample("2h").mean())


def test_each_channel_has_its_own_unit():
    table = long(BOTH, "parameter", "site")
    units = table.parameter.map({"temp": " °C", "co2": " ppm"})
    assert_same(read(table.assign(value=table.value.astype(str) + units)), BOTH)


def test_a_column_of_words_or_of_readings_is_no_key():
    table = WIDE.assign(sensor=np.arange(96) % 17 // 3)
    assert_same(read(table), table)
    words = {"sky": np.repeat(["clear", "rain"] * 4, 12), "type": np.repeat(list("pqr"), 32)}
    with pytest.raises(UserError, match="found text in 'sky' and 'type'"):
        read(WIDE.assign(**words), resample="2h")


@pytest.mark.parametrize("keys", [("parameter", "site"), ("kenn", "ort"), ("variable", "room")])
@pytest.mark.parametrize("resample", [None, "2h", "off the clock"])
def test_two_keys_are_sites_and_channels(keys, resample):
    table = long(BOTH, *keys)[["time", keys[1], keys[0], "value"]]
    table["unit"] = table[keys[0]].map({"temp": "degC", "co2": "ppm"})
    if resample == "off the clock":
        if keys[0] == "kenn":  # nothing says which is which, so the user is asked
            with pytest.raises(UserError, match="`sensor`"):
                read(off_the_clock(table), resample="2h")
        given = {"sensor": "ort,kenn"} if keys[0] == "kenn" else {}
        found = read(off_the_clock(table), resample="2h", **given)
    else:
        found = read(table, resample=resample)
    assert_same(found, BOTH.resample("2h").mean() if resample else BOTH)


def test_rows_that_a_number_tells_apart_are_not_averaged():
    table = long(BOTH.set_axis(BOTH.columns.set_levels([0.5, 2.5], level=0), axis=1), "z1", "site")
    with pytest.raises(UserError, match="differ in 'z1'") as refusal:
        read(table, resample="2h")
    (advice,) = re.findall("sensor='(.*?)'", str(refusal.value))
    assert read(table, resample="2h", sensor=advice).shape == (48, 6)


@pytest.mark.slow
def test_a_table_with_two_keys_is_written_as_it_came():
    table = long(BOTH, "parameter", "site").assign(qc=1)
    table.loc[5:8, "value"], table.loc[20, "value"] = -9999, np.nan
    table.drop(300).to_csv("t.csv", index=False)
    command("check t.csv --set max_epochs=1 --out c")
    cleaned, given = text_of("c/cleaned.csv"), text_of("t.csv")
    assert_frame_equal(cleaned.drop(columns="value"), given.drop(columns="value"))
    assert ((cleaned.value == given.value) | (cleaned.value == "")).all()
    assert (cleaned.value[5:9] == "").all()
    command(f"impute c/cleaned.csv {IMPUTE}")
    filled = pd.read_csv("m/filled.csv", parse_dates=["time"])
    assert (list(filled), len(filled)) == (list(table), len(table))
    found = filled.pivot(index="time", columns=["parameter", "site"], values="value")
    assert np.allclose(found[BOTH.columns], BOTH, rtol=0.5)
    assert command("predict m c/cleaned.csv").stdout == Path("m/filled.csv").read_text()


def write(tables):
    for name, table in tables.items():
        (path := Path("in", name)).parent.mkdir(parents=True, exist_ok=True)
        table.to_csv(path, index=table.index.name is not None)


def site(name, rows=slice(None)):
    return BOTH.xs(name, axis=1, level=1)[rows]


JANUARY, FEBRUARY = slice(48), slice(48, None)
MONTHS = {"2024-01": JANUARY, "2024-02": FEBRUARY}
FOLDERS = {
    "sites": ({f"{s}.csv": site(s) for s in "abc"}, BOTH),
    "months": ({"jan.csv": WIDE[JANUARY], "feb.csv": WIDE[FEBRUARY].iloc[:, ::-1]}, WIDE),
    "downloads that overlap": ({"export.csv": WIDE[:80], "export (1).csv.gz": WIDE[9:]}, WIDE),
    "both": ({f"{s}_{m}.csv": site(s, r) for s in "abc" for m, r in MONTHS.items()}, BOTH),
    "folders": ({f"{s}/{m}.csv": site(s, r) for s in "abc" for m, r in MONTHS.items()}, BOTH),
    "columns": ({"1.csv": WIDE[["a"]], "2.csv": WIDE[["b", "c"]].rename_axis("Date")}, WIDE),
    "named inside": ({f"{i}.csv": site(s).assign(station=s) for i, s in enumerate("abc")}, BOTH),
    "channels": ({f"{c}.csv": long(BOTH[c], "site") for c in ("temp", "co2")}, BOTH),
}


@pytest.mark.parametrize("kind", FOLDERS)
def test_a_folder_or_several_files_are_one_series(kind):
    tables, expected = FOLDERS[kind]
    write(tables)
    assert_same(data.read_series([Path("in", name) for name in tables]), expected)
    write({"stations.csv": pd.DataFrame({"station": list("abc"), "lat": [1.5, 2.5, 3.5]})})
    Path("in/README.txt").write_text("Our network\nhas three stations, in all")
    assert_same(data.read_series("in"), expected)
    assert_same(data.read_series("in", resample="3h"), expected.resample("3h").mean())


def test_the_user_may_say_whether_files_are_sensors():
    write({"a.csv": site("a", JANUARY), "b.csv": site("b", FEBRUARY)})
    assert data.read_series("in").shape == (96, 2)
    assert data.read_series("in", sensor="file").shape == (96, 4)
    write({f"{s}.csv": site(s) for s in "ab"})
    assert_same(data.read_series("in", ignore="file", resample="1h"), (site("a") + site("b")) / 2)


def test_each_sheet_is_a_site():
    with pd.ExcelWriter("t.xlsx") as book:
        for name in "abc":
            site(name).to_excel(book, sheet_name=name)
        pd.DataFrame({"station": list("abc"), "lat": 1.5}).to_excel(book, sheet_name="about")
    assert_same(data.read_series("t.xlsx"), BOTH)
    assert_same(data.read_series("t.xlsx", sheet="b"), site("b"))


def test_a_fault_names_its_file_and_files_that_disagree_are_refused():
    write(
        {
            "2024-01.csv": WIDE[JANUARY],
            "2024-02.csv": WIDE[FEBRUARY].astype(object).replace(WIDE.a.iloc[50], "x"),
        }
    )
    with pytest.raises(UserError, match=r"'x' in row 4 \(2024-02.csv\)"):
        data.read_series("in")
    write({"2024-02.csv": WIDE[40:] + 1})
    assert "is repeated" in command(f"impute in {IMPUTE}", 2).stderr


def test_a_command_takes_a_folder_and_its_model_one_file_of_it(tmp_path):
    write({f"{s}.csv": with_gaps(site(s)) for s in "abc"})
    command(f"forecast '{tmp_path / 'in'}' --horizon 2 {IMPUTE}")
    assert tmp_path.name not in Path("m/result.json").read_text()
    whole = Path("m/forecast.csv").read_text()
    assert command("predict m in/a.csv in/b.csv in/c.csv").stdout == whole
    assert set(printed("predict m in/b.csv").file) == set("abc")


@pytest.mark.parametrize("top", ["{}", "Logger 7, exported {1}\n{0}", "\ufeff{}"])
@pytest.mark.parametrize("units", ["", ",m,m,m\n"])
def test_files_that_were_joined_end_to_end(top, units):
    def text(number, rows):
        header, body = WIDE[rows].to_csv().split("\n", 1)
        return f"{top.format(header, number)}\n{units}{body}"

    Path("t.csv").write_text(text(1, slice(60)) + text(2, slice(50, None)), "utf-8")
    assert_same(data.read_series("t.csv"), WIDE)


def test_influxdb_s_annotations_are_passed_over():
    top = (
        "#group,false,false,true,true,false,false,true,true,true\n"
        "#datatype,string,long,dateTime:RFC3339,dateTime:RFC3339,dateTime:RFC3339,double,string,"
        "string,string\n#default,_result,,,,,,,,\n"
        ",result,table,_start,_stop,_time,_value,_field,_measurement,location\n"
    )
    span = "2024-01-01T00:00:00Z,2024-03-01T00:00:00Z"
    tables = [
        "".join(f",,{n},{span},{t:%FT%TZ},{v},{c},air,{s}\n" for t, v in BOTH[c, s].items())
        for n, (c, s) in enumerate(BOTH)
    ]
    Path("t.csv").write_text("\n".join(top + each for each in tables))
    assert_same(data.read_series("t.csv"), BOTH.tz_localize("UTC"))


@pytest.mark.parametrize(
    "comment",
    ["# See https://example.org/data?a=1,b=2,c=3,d", '#units,m,m,m\n# 5" mast', "# x\n" * 300],
)
def test_comment_lines_are_passed_over(comment):
    lines = WIDE.to_csv().splitlines()
    Path("t.csv").write_text(
        "\n".join([comment, *lines[:30], "# new, battery", *lines[30:], "#end"])
    )
    assert_same(data.read_series("t.csv"), WIDE)


@pytest.mark.parametrize(("form", "sep"), [("{} °C", ","), ("{}%", ","), ("{} µg/m3", ";")])
def test_a_unit_in_every_cell(form, sep):
    cells = WIDE.map(lambda x: form.format(str(x).replace(".", "," if sep == ";" else ".")))
    cells.to_csv("t.csv", sep=sep)
    assert_same(data.read_series("t.csv"), WIDE)
    cells.iloc[7, 0] = "12 psi"
    with pytest.raises(UserError, match=r"'12 psi' in row 9.*one unit"):
        read(cells)


@pytest.mark.parametrize("below", [3, 70])
def test_a_detection_limit_is_named_with_a_way_that_keeps_its_rows(below):
    cells, expected = WIDE.astype(object), WIDE.copy()
    cells.iloc[:below, 0], expected.iloc[:below, 0] = "<0.5", 0.25
    with pytest.raises(UserError, match=r"'<0.5'.*detection limit.*below_limit='half'"):
        read(cells)
    assert_same(read(cells, below_limit="half"), expected)


BAD = np.arange(96) % 10 == 3
BESIDE = {
    "a_flag": np.where(BAD, 4, 1),
    "b_qc": BAD,
    "QC c": np.where(BAD, "bad", "good"),
    "c_valid": (~BAD).astype(int),
    "Remarks": np.where(BAD, "checked", None),
    "entry_id": np.arange(96) + 700,
}


def test_flags_and_counters_are_no_sensors_and_pass_through():
    table = with_gaps(WIDE).assign(**BESIDE, pump_status=BAD * 1.0, air_quality=BAD * 2.0)
    assert list(read(table)) == [*"abc", "pump_status", "air_quality"]
    command(f"impute t.csv {IMPUTE}")
    assert_frame_equal(text_of("m/filled.csv")[list(BESIDE)], text_of("t.csv")[list(BESIDE)])
    for model in (imputer(), ReceptiveGraphDetector(max_epochs=1)):
        found = model.fit_transform(table)
        assert list(model.feature_names_in_) == [*"abc", "pump_status", "air_quality"]
        assert list(found) == list(table)
        assert_frame_equal(found[list(BESIDE)], table[list(BESIDE)])


def test_a_step_keeps_its_worst_flag_and_its_last_count():
    WIDE.assign(**BESIDE)[::-1].to_csv("t.csv")
    command(f"impute t.csv --resample 2h {IMPUTE}")
    found, bad = pd.read_csv("m/filled.csv"), BAD.reshape(-1, 2).any(1)
    assert list(found.entry_id) == list(range(701, 796, 2))
    for name, worst in {"a_flag": 4, "b_qc": True, "QC c": "bad", "c_valid": 0}.items():
        assert list(found[name] == worst) == list(bad)


def test_a_column_that_is_named_is_read_whatever_its_heading():
    table = WIDE.assign(a_flag=BAD * 1.0)
    assert "a_flag" in imputer().fit(read(table, value="a,a_flag")).feature_names_in_
    assert "a_flag" in forecaster(past_covariates=["a_flag"]).fit(table).feature_names_in_


@pytest.mark.parametrize("layout", [lambda t: t, lambda t: long(t, "site")])
@pytest.mark.slow
def test_an_absent_sensor_has_no_readings(layout):
    read(layout(WIDE))
    command(f"forecast t.csv --horizon 2 {IMPUTE}")
    read(layout(WIDE.assign(c=np.nan)))
    expected = command("predict m t.csv").stdout
    read(layout(WIDE.drop(columns="c")))
    found = command("predict m t.csv")
    assert found.stdout == expected
    assert "Found nothing for 'c'" in found.stderr
    model = sortweave.estimators.load("m/model.safetensors")
    assert_frame_equal(model.predict(WIDE[["a", "b"]]), model.predict(WIDE.assign(c=np.nan)))


def test_predict_has_the_flags_that_its_advice_names():
    read(WIDE)
    command(f"impute t.csv {IMPUTE}")
    WIDE.assign(c="ERR").to_csv("t.csv")
    flags = re.findall(r"--[a-z-]+", command("predict m t.csv", 2).stderr)
    assert "--missing" in flags
    assert all(flag in command("predict --help").stdout for flag in flags)
    assert printed("predict m t.csv --missing ERR").c.between(20, 80).all()


@pytest.mark.slow
def test_polars_and_xarray_keep_their_times_and_names():
    polars, xarray = map(pytest.importorskip, ("polars", "xarray"))
    flat, both = forecaster().fit(WIDE), forecaster().fit(BOTH)
    cube = BOTH.to_numpy().reshape(96, 2, 3).transpose(2, 0, 1)
    axes = {"station": list("abc"), "time": WIDE.index, "variable": ["temp", "co2"]}
    array = xarray.DataArray(cube, axes, list(axes))
    frame = polars.from_pandas(WIDE.reset_index())
    others = {
        flat: [
            frame,
            frame.with_columns(polars.col("time").cast(polars.String)),
            array.sel(variable="temp"),
            xarray.Dataset.from_dataframe(WIDE),
        ],
        both: [array, array.to_dataset("variable")],
    }
    for model, tables in others.items():
        for table in tables:
            assert_same(model.predict(table), model.predict(WIDE if model is flat else BOTH))
    assert list(imputer().fit(frame).feature_names_in_) == list("abc")
    with pytest.raises(UserError, match=r"collect\(\)"):
        flat.predict(frame.lazy())


def test_a_frame_s_column_of_unix_times_is_no_sensor():
    table = WIDE.reset_index(drop=True).assign(ts=1_700_000_000 + 60 * np.arange(96))
    with pytest.raises(UserError, match=r"set_index\('ts'\)"):
        imputer().fit(table)


@pytest.mark.parametrize("flags", ["", "--ignore Units", "--resample 2h"])
def test_added_rows_have_what_describes_their_sensor(flags):
    rows = long(WIDE, "site").assign(qc="A")
    rows = rows.assign(Units=rows.site.map({"a": "cm", "b": "m", "c": "ft"}), lat=51.5)
    rows.drop(index=[*range(10, 14), 120]).to_csv("t.csv", index=False)
    command(f"impute t.csv {flags} {IMPUTE}")
    filled = pd.read_csv("m/filled.csv")
    assert list(filled.Units) == list(filled.site.map({"a": "cm", "b": "m", "c": "ft"}))
    assert (filled.lat == 51.5).all()
    assert filled.qc.isna().sum() == (2 if "resample" in flags else 5)


def test_added_rows_have_their_channels_unit():
    rows = long(BOTH, "parameter", "site")
    rows["unit"] = rows.parameter.map(units := {"temp": "degC", "co2": "ppm"})
    rows.drop(index=[10, 11, 298, 400]).to_csv("t.csv", index=False)
    command(f"impute t.csv {IMPUTE}")
    filled = pd.read_csv("m/filled.csv")
    assert len(filled) == len(rows)
    assert list(filled.unit) == list(filled.parameter.map(units))


def test_a_sensor_is_named_as_most_rows_spell_it():
    rows = long(WIDE, "site")
    rows.loc[0, "site"] = "A."
    assert_same(read(rows), WIDE)


def test_repeated_times_are_not_blamed_on_the_column_that_was_read():
    with pytest.raises(UserError, match=r"repeated\. If it is a long table"):
        read(long(WIDE, "site").drop(columns="site").sort_values("time"))


@pytest.mark.parametrize("word", ["ND", "<LOD", "bdl"])
def test_a_reading_below_a_limit_that_is_not_given(word):
    table = WIDE.astype(object).mask(WIDE < 42, word)
    with pytest.raises(UserError, match=r"detection limit.* below_limit='zero'"):
        read(table)
    assert_same(read(table, below_limit="zero"), WIDE.mask(WIDE < 42, 0))


def test_a_code_near_the_readings_is_found_where_nothing_else_is_negative():
    table = (WIDE - 50).clip(0).round(1).assign(degrees=(WIDE.a / 4 - 10).round().clip(0))
    coded = table.copy()
    coded.iloc[10:14] = -1
    found = read(coded)
    assert found[list(WIDE)].isna().sum().tolist() == [4, 4, 4]
    assert found.degrees.min() == -1
