"""States as loggers write them are read, and are written back in their own words."""

import io

import numpy as np
import pandas as pd
import pytest

from sortweave import UserError, data
from tests.helpers import command
from tests.quantities import samples
from tests.series.samples import forecaster, imputer
from tests.series.test_commands import QUICK

pytestmark = [
    pytest.mark.usefixtures("no_drawing"),
    pytest.mark.filterwarnings("ignore::UserWarning"),
]

RANDOM = np.random.default_rng(0)
NUMBERS = samples.frame(
    np.hstack([samples.pump(RANDOM, 96, 2), samples.temperature(RANDOM, 96, 1)])
)
NUMBERS = samples.with_stretches_hidden(NUMBERS, RANDOM, 0.08, (1, 4))


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def worded(off="OFF", on="ON"):
    words = {"a": NUMBERS.a.map({0: off, 1: on}), "b": NUMBERS.b.map({0: "closed", 1: "open"})}
    return NUMBERS.assign(**words)


def texts(source):
    return pd.read_csv(source, dtype=str, keep_default_na=False)


@pytest.mark.parametrize("words", ["OFF ON", "FALSE TRUE", "Stopped Running", "Aus Ein", "N Y"])
@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ","}])
def test_a_switch_is_0_and_1(words, options):
    worded(*words.split()).to_csv("t.csv", **options)
    assert np.array_equal(data.read_series("t.csv"), NUMBERS, equal_nan=True)


def test_marks_and_codes_beside_words_and_a_table_of_nothing_else():
    worded().fillna({"a": "-9999", "b": "unavailable"})[["a", "b"]].to_csv("t.csv")
    with pytest.raises(UserError, match="If that text means missing"):
        data.read_series("t.csv")
    found = data.read_series("t.csv", missing=["unavailable", 0])
    assert np.array_equal(found, NUMBERS[["a", "b"]], equal_nan=True)


@pytest.mark.parametrize("flags", ["", "--resample 2h"])
def test_commands_write_a_wide_tables_own_words(flags):
    worded("false", "true").to_csv("t.csv", sep=";", decimal=",")
    command(f"impute t.csv {flags} {QUICK} --out filled")
    command(f"forecast t.csv --horizon 3 {flags} {QUICK} --out next")
    filled, ahead = texts("filled/filled.csv"), texts("next/forecast.csv")
    assert set(filled.a) == {"false", "true"} >= {*ahead.a, *ahead["a_q0.9"]}
    assert set(filled.b) == {"closed", "open"} >= {*ahead.b, *ahead["b_q0.1"]}
    assert np.isfinite(filled.c.astype(float)).all()
    assert texts(io.StringIO(command("predict next t.csv").stdout)).equals(ahead)


@pytest.mark.parametrize("keys", [["tag"], ["site", "parameter"]])
def test_a_long_table_may_hold_words_and_numbers_in_one_column(keys):
    rows = worded().melt(ignore_index=False, var_name=keys[-1]).dropna()
    if keys[1:]:
        rows = pd.concat([rows.assign(site=site) for site in ("east", "west")])
    rows.to_csv("t.csv")
    command(f"impute t.csv {QUICK} --out filled")
    filled = texts("filled/filled.csv")
    values = filled.groupby(keys[-1]).value.agg(set)
    assert (values.a, values.b) == ({"OFF", "ON"}, {"closed", "open"})
    assert np.isfinite(np.array(list(values.c), float)).all()
    assert len(filled) == NUMBERS.dropna(how="all").size * len(keys)


def test_other_words_are_states_if_the_advice_is_followed_and_keep_their_numbers():
    programs = np.array(["rinse", "spin", "wash"])[np.arange(96) // 4 % 3]
    table = NUMBERS[["c"]].assign(program=programs)
    table.iloc[[9, 50], 1] = np.nan
    table.to_csv("t.csv")
    assert "--quantity program=state" in command("impute t.csv", 2).stderr
    command(f"impute t.csv --quantity program=state {QUICK} --out filled")
    assert list(texts("filled/filled.csv").program) == list(programs)
    table[4:12].to_csv("new.csv")
    assert (
        list(texts(io.StringIO(command("predict filled new.csv").stdout)).program[4:])
        == ["wash"] * 4
    )
    table.replace("spin", "dry").to_csv("new.csv")
    assert "found 'dry' in row 6" in command("predict filled new.csv", 2).stderr


@pytest.mark.parametrize("words", [("Off", "On"), (False, True)])
def test_a_frame_gets_its_own_words_back(words):
    table = worded(*words)
    filled, plain = imputer().fit_transform(table), imputer().fit_transform(NUMBERS)
    assert list(filled.a) == [words[int(each)] for each in plain.a]
    assert filled.c.equals(plain.c)
    assert set(forecaster().fit(table).predict(table).b) <= {"closed", "open"}
