"""Encodings, gaps and readings that are unlike the others."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.inspection import permutation_importance

from sortweave import estimators, nn
from sortweave._supervised import _importance, _procedure
from sortweave._supervised._importance import node_importance
from sortweave._supervised._ranges import Ranges
from sortweave.data import hold_out
from sortweave.estimators import ReceptiveGraphClassifier, ReceptiveGraphRegressor

X = np.random.default_rng(0).normal(size=(1200, 4))
STRIPES = np.floor(4 * X[:, 0]) % 2 == 0


@pytest.mark.slow
def test_bins_are_chosen_for_thresholds_and_not_for_a_line():
    model = ReceptiveGraphClassifier(max_epochs=15, random_state=0).fit(X[:1000], STRIPES[:1000])
    assert (model.encoding_, model.score(X[1000:], STRIPES[1000:]) > 0.85) == ("bins", True)
    noisy = X[:300, 0] + np.random.default_rng(1).normal(size=300)
    assert ReceptiveGraphRegressor(random_state=0).fit(X[:300], noisy).encoding_ == "standard"


def test_a_pilot_chooses_for_a_large_table(monkeypatch, capsys):
    monkeypatch.setattr(_procedure, "_PILOT_ROWS", 500)
    model = ReceptiveGraphClassifier(max_epochs=9, verbose=True, random_state=0).fit(X, STRIPES)
    assert (model.encoding_, len(model.history_)) == ("bins", 9)
    assert "Trying quantile bins on 500 rows" in capsys.readouterr().err


@pytest.mark.parametrize("encoding", ["standard", "bins"])
def test_a_missing_reading_is_told_from_an_average_one(encoding):
    x = np.where(np.arange(4) == 0, np.where(STRIPES[:, None], np.nan, 0), X)[:400]
    model = ReceptiveGraphClassifier(encoding=encoding, max_epochs=15, random_state=0)
    assert model.fit(x[:300], STRIPES[:300]).score(x[300:], STRIPES[300:400]) > 0.95


@pytest.mark.parametrize("network", ["shallow", "deep"])
def test_bins_and_flags_are_stored(network, tmp_path):
    x = np.where(X > 1.5, np.nan, X)[:80] * [1, 1, 1, np.nan]
    model = ReceptiveGraphRegressor(network=network, encoding="bins", max_epochs=2, channels=2)
    estimators.save(model.fit(x, X[:80, 0]), tmp_path / "model")
    for same in (estimators.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert same.encoding_ == "bins"
        assert_array_equal(same.predict(x), model.predict(x))


def test_a_lone_wild_reading_is_clipped_and_recurring_ones_stay_distinct():
    x = X[:500].copy()
    x[7, 0], x[:4, 1], x[:, 2] = 1e6, -1e6, np.arange(500) == 3
    clipped = Ranges.of(x).clipped(x)
    assert clipped[7, 0] == np.delete(x[:, 0], 7).max()
    assert clipped[0, 1] == pytest.approx(x[4:, 1].min() - np.ptp(x[4:, 1]))
    assert (clipped != x).sum() == 5


def test_warnings_name_a_wild_cell_and_other_units_and_nothing_else():
    frame = pd.DataFrame(X[:200], columns=list("abcd"))
    model = ReceptiveGraphRegressor(max_epochs=1, random_state=0)
    with pytest.warns(UserWarning, match="700000 in row 5, column 'b'") as caught:
        model.fit(frame.assign(b=frame.b.mask(frame.index == 5, 7e5)), X[:200, 0])
    assert caught[0].filename == __file__
    for rows, shift in [(1, 273), (200, 4)]:
        with pytest.warns(UserWarning, match=r"outside the training range in 1 column \('c'\)"):
            model.predict(frame.assign(c=frame.c + shift)[:rows])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model.predict(pd.DataFrame(X[200:], columns=list("abcd")))


def test_both_sides_of_a_split_by_group_have_every_class():
    groups = np.arange(120) // 10
    classes = np.array([0] * 8 + [1, 1, 2, 2])[groups]
    for seed in range(30):
        kept, held = hold_out(120, 0.2, "random", seed, classes, groups)
        assert set(classes[kept]) == set(classes[held]) == {0, 1, 2}
        assert not set(groups[kept]) & set(groups[held])


def test_dropout_drops_its_fraction_and_keeps_the_mean():
    dropped = nn.QuickDropout(0.3)(torch.ones(3, 33_333))
    assert (dropped == 0).float().mean() == pytest.approx(0.3, abs=0.01)
    assert_allclose(dropped.unique(), [0, 1 / 0.7], rtol=1e-6)


def test_importance_is_the_fall_in_r2(monkeypatch):
    y = 2 * X[:, 1] + X[:, 3]
    model = ReceptiveGraphRegressor(encoding="standard", max_epochs=30, random_state=0)
    model.fit(X[:400], y[:400])
    expected = permutation_importance(model, X[400:], y[400:], random_state=0).importances_mean
    assert_allclose(node_importance(model, X[400:], y[400:], 0).mean(0), expected, 0.1, 0.01)
    monkeypatch.setattr(_importance, "MOST_SHUFFLED", 2)
    assert np.isnan(node_importance(model, X, y, 0)[0]).tolist() == [True, False, True, False]
