"""The imputer, from Python."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.base import clone

from sortweave import estimators
from sortweave._impute._hiding import readings_to_hide
from tests.series.samples import imputer, waves, with_gaps

GAPS = with_gaps(waves())


def test_only_the_gaps_change_and_the_layout_stays():
    table = (GAPS / 3).astype({"b": "float32", "c": "Float64"}).assign(whole=np.arange(160) % 9)
    table = table.sample(frac=1, random_state=0)
    filled = imputer().fit_transform(table)
    assert filled.notna().all().all()
    assert_frame_equal(filled.where(table.notna()), table, check_exact=True)


def test_arrays_and_channels_keep_their_shape_and_type():
    values = GAPS.to_numpy(np.float32).reshape(160, 2, 2)
    filled = imputer().fit(values).transform(values)
    assert (filled.shape, filled.dtype) == (values.shape, values.dtype)
    assert np.array_equal(np.where(np.isnan(values), np.nan, filled), values, equal_nan=True)
    assert np.abs(filled - waves().to_numpy().reshape(160, 2, 2)).max() < 6


@pytest.mark.slow
def test_a_long_gap_is_filled_from_the_neighbours():
    random = np.random.default_rng(0)
    truth = random.normal(size=(400, 1)) * 5 + random.normal(size=(400, 6)) + np.arange(6) * 20
    values = truth.copy()
    values[300:, 2] = np.nan
    filled = imputer(max_epochs=25, maps=16).fit_transform(values)
    assert np.abs(filled - truth)[300:, 2].mean() < 1.5  # its own mean is 4 off


def test_both_sides_in_time_count():
    line = pd.DataFrame({"a": np.arange(100.0), "b": np.arange(100.0) % 7})
    filled = imputer().fit(line).transform(line.drop(range(40, 50)).reindex(line.index))
    assert (filled.a - line.a).abs().max() < 3  # holding the last value is 10 off


def test_empty_and_constant_sensors_get_notes_and_plain_fills():
    table = GAPS.assign(dead=np.nan, flat=with_gaps(pd.Series(3.5, GAPS.index)))
    graph = pd.DataFrame(0, table.columns, table.columns)
    graph.loc[["a", "b"], "dead"] = 1
    with pytest.warns(UserWarning, match="'dead'|'flat'"):
        filled = imputer(graph).fit_transform(table)
    assert (filled.flat == 3.5).all()
    assert np.allclose(filled.dead, (filled.a + filled.b) / 2)


def test_it_clones_saves_and_repeats(tmp_path):
    model = imputer(members=2).fit(GAPS)
    estimators.save(model, tmp_path / "model")
    for other in (estimators.load(tmp_path / "model"), clone(model).fit(GAPS)):
        assert_frame_equal(other.transform(GAPS), model.transform(GAPS), check_exact=True)
    assert_frame_equal(model.transform(waves()), waves())
    assert model.transform(GAPS[:1] * np.nan).notna().all().all()


def test_hidden_readings_copy_the_real_gaps():
    gaps = np.zeros((2_000, 5), bool)
    gaps[100:130, :2] = True
    hidden = readings_to_hide(np.where(gaps, np.nan, np.arange(2_000)[:, None]), 0)
    assert not (hidden & gaps).any()
    assert np.array_equal(hidden[:, 0], hidden[:, 1])
    assert not hidden[:, 2:].any()
    assert hidden[:, 0].sum() / (np.diff(hidden[:, 0].astype(int)) == 1).sum() > 20


def test_one_short_gap_still_gives_a_test_of_every_sensor():
    matrix = waves(2_000, 12).to_numpy(copy=True)
    matrix[100:103, 4] = np.nan
    hidden = readings_to_hide(matrix, seed=0)
    assert hidden.sum(0).min() > 50
    assert hidden.mean() < 0.06
    assert not hidden[100:103, 4].any()
