"""The forecaster, from Python."""

import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from pandas.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from sortweave import estimators, graphs
from sortweave._forecast._history import History
from sortweave._series import SeriesNet
from sortweave.evaluation import evaluate
from tests.helpers import LargestTensor
from tests.series.samples import backtest, forecaster, waves, with_gaps

WAVES = waves()


@pytest.fixture(scope="module")
def model():
    return forecaster(members=2).fit(WAVES)


def test_it_finds_the_season_and_continues_the_times(model):
    later = waves(163)
    found = model.predict(WAVES)
    assert (model.season_, model.window_, model.graph_.names) == (24, 24, tuple("abcd"))
    assert found.index.equals(later.index[-3:])
    assert (found - later).abs().mean().mean() < 1.5  # the last value is 4 off


def test_the_order_of_rows_and_columns_does_not_matter(model):
    shuffled = WAVES.sample(frac=1, random_state=0)[list("cadb")]
    assert_frame_equal(model.predict(shuffled), model.predict(WAVES)[list("cadb")])


@pytest.mark.parametrize("shape", [(160, 4), (160, 2, 2)])
def test_arrays_keep_their_shape(shape):
    values = WAVES.to_numpy().reshape(shape)
    model = forecaster(horizon=30).fit(values)
    assert (
        model.predict(values).shape
        == model.predict_quantiles(values)[0.9].shape
        == (30, *shape[1:])
    )
    assert (
        np.abs(model.predict(values) - waves(190).to_numpy()[160:].reshape(30, *shape[1:])).mean()
        < 2
    )


def test_quantiles_never_cross_and_hold_what_they_say():
    levels, series = (0.9, 0.1, 0.49, 0.5, 0.51), waves(900, 6)
    model = forecaster(quantiles=levels).fit(series[:600])
    test = backtest(model, with_gaps(series, 0.02), 600)
    assert list(test.quantiles) == sorted(levels)
    assert (np.diff(list(test.quantiles.values()), axis=0) >= 0).all()
    assert np.array_equal(test.quantiles[0.5], test.point)
    seen = ~np.isnan(test.truth)
    assert (test.truth < test.quantiles[0.1])[seen].mean() == pytest.approx(0.1, abs=0.04)
    assert (test.truth > test.quantiles[0.9])[seen].mean() == pytest.approx(0.1, abs=0.04)


@pytest.mark.slow
@pytest.mark.parametrize("horizon", [3, 30])  # within a season, and beyond it
def test_a_backtest_sees_nothing_from_its_origin_on(horizon):
    series = with_gaps(waves(260).assign(wind=np.arange(260) % 7))
    model = forecaster(horizon=horizon, past_covariates=["wind"])
    changed = series.copy()
    changed.iloc[210:] = series[210:] * -3
    own = {"mean": lambda history, rows: np.tile(history.mean(), (rows, 1)), "twin": model}
    one, other = (evaluate(model, x, test_share=60 / 260, baselines=own) for x in (series, changed))
    ours, theirs = (each.predictions.drop(columns="truth") for each in (one, other))
    before = ours.origin < series.index[210]
    assert list(ours.origin[before].unique()) == list(series.index[199:210])
    assert len(ours.columns) == 4 + len(one.scores) + 2 > 13
    assert_frame_equal(ours[before], theirs[before], check_exact=True)
    assert (ours[~before] != theirs[~before]).any()[["graph network", "last value", "mean"]].all()
    assert np.allclose(ours["twin"], ours["graph network"])
    last = ours[ours.origin == series.index[209]].pivot(index="time", columns="sensor")
    assert (one.estimator.predict(series[:210]) - last["graph network"]).abs().max().max() < 1e-4


@pytest.mark.parametrize("horizon", [3, 24, 30])
def test_in_training_no_feature_holds_a_target(horizon):
    model, origin = forecaster(horizon=horizon).fit(WAVES), torch.tensor([50])

    def features(series):
        signals = model.preprocessor_.signals(model._read(series))
        past = History(signals, model.window_, horizon, hindsight=True)
        return [*past.network_inputs(origin), *past.table(origin)]

    changed = WAVES.copy()
    changed.iloc[50 : 50 + horizon] += 100
    assert all(map(torch.equal, features(WAVES), features(changed)))


@pytest.mark.slow
def test_an_inferred_graph_follows_a_signal_that_only_travels():
    values = np.random.default_rng(0).normal(size=(500, 12))
    for sensor in range(1, 12):
        values[1:, sensor] = values[:-1, sensor - 1] + 0.1 * values[1:, sensor]
    model = forecaster(horizon=1, neighbors=2, max_epochs=25, maps=16).fit(values[:400])
    assert {(n - 1, n) for n in range(1, 12)} <= set(map(tuple, model.graph_.edge_index.T.tolist()))
    test = backtest(model, values, 400)
    assert model.season_ is None
    assert np.abs(test.point - test.truth)[..., 1:].mean() < 0.3  # 0.8 without the neighbour


def test_a_given_graph_is_kept_unless_it_is_dense():
    ring = graphs.Graph([[0, 1, 2, 3], [1, 2, 3, 0]], 4, names=list("dcba"))
    edges = forecaster(ring, scheme="free").fit(WAVES).graph_.edge_index.T.tolist()
    assert [edge for edge in edges if edge[0] != edge[1]] == [[1, 0], [2, 1], [3, 2], [0, 3]]
    with pytest.warns(UserWarning, match="40 edges a sensor. Kept the 9"):
        assert forecaster(np.ones((40, 40))).fit(waves(60, 40).to_numpy()).graph_.num_edges == 360


def test_the_diffusion_layer_is_two_steps_of_a_walk_each_way():
    adjacency = np.eye(4) + np.eye(4, k=1) + np.eye(4, k=3)
    sizes = {"maps": 2, "blocks": 1, "kernel_size": 1, "owa_features": 0, "dropout": 0}
    graph = graphs.Graph.from_adjacency(adjacency)
    layer = SeriesNet(graph, 1, 1, spreads=False, layer="diffusion", **sizes).blocks[0][0]
    dense = torch.zeros(4, 4, 5).index_put(tuple(layer.graph.edge_index), layer.scheme).numpy()
    along, against = adjacency / adjacency.sum(0), adjacency.T / adjacency.sum(1)
    expected = np.stack([np.eye(4), along, against, along @ along, against @ against], 2)
    assert np.allclose(dense / dense[0, 0, 0], expected)


def test_a_covariate_that_is_known_in_advance_is_used():
    series = waves(303).assign(open=np.random.default_rng(1).integers(2, size=303))
    series[list("abcd")] += 30 * series[["open"]].to_numpy()
    model = forecaster(future_covariates="OPEN", max_epochs=10).fit(series[:300])
    found = model.predict(series[:300], series[["open"]])
    assert list(found) == list("abcd")
    assert (found - series).abs().max().max() < 6
    assert_frame_equal(model.predict(series[:300], series["open"].to_numpy()[300:, None]), found)
    with pytest.raises(ValueError, match=r"needs 'open' for each of the 3 rows.*14:00"):
        model.predict(series[:300], series[:302])


def test_empty_constant_and_late_sensors_spoil_nothing():
    series = WAVES.assign(dead=np.nan, flat=7.25, late=WAVES.a.where(np.arange(160) > 100))
    with pytest.warns(UserWarning, match="'dead'|'flat'") as notes:
        found = forecaster().fit(series).predict(series)
    assert len(notes) == 2
    assert (found.flat == 7.25).all()
    assert found.notna().all().all()
    assert (found - waves(163)).abs().mean().mean() < 1.5


def test_a_break_is_named_and_counts_as_missing(model):
    broken = WAVES.drop(WAVES.index[150:155])
    with pytest.warns(UserWarning, match="no row for 5 steps of its last 24"):
        assert_frame_equal(model.predict(broken), model.predict(broken.reindex(WAVES.index)))
    with pytest.warns(UserWarning, match="5 steps of 1 hour, in 1 break"):
        forecaster().fit(broken)


def test_a_series_without_times_has_a_phase_only_by_its_index(recwarn):
    series = WAVES.reset_index(drop=True)
    model = forecaster().fit(series)
    assert list(model.predict(series[7:]).index) == [160, 161, 162]
    assert np.allclose(model.predict(series.to_numpy()[:99]), model.predict(series[:99]))
    assert not [each for each in recwarn if "season" in str(each.message)]
    with pytest.warns(UserWarning, match="place in the season is unknown"):
        model.predict(series[7:].reset_index(drop=True))


def test_counts_stay_positive_and_large_offsets_stay_exact():
    counts = np.random.default_rng(0).poisson(np.exp((WAVES - 55) / 3))
    assert forecaster().fit(counts).predict_quantiles(counts)[0.1].min() == 0
    plain, shifted = (forecaster().fit(each).predict(each) for each in (WAVES, WAVES + 1e9))
    assert np.allclose(shifted - 1e9, plain, atol=1e-2)


@pytest.mark.slow
def test_windows_are_never_all_made():
    series = waves(2_000, 20)
    with LargestTensor() as largest:
        forecaster(window=400, max_epochs=1, horizon=1, batch_size=64).fit(series)
    assert largest.bytes < 2_000 * 20 * 400 * 4 / 3


def test_it_clones_pickles_saves_and_repeats(model, tmp_path):
    estimators.save(model, tmp_path / "model")
    loaded = estimators.load(tmp_path / "model")
    assert (loaded.get_params(), loaded.history_) == (model.get_params(), model.history_)
    for other in (loaded, pickle.loads(pickle.dumps(model)), clone(model).fit(WAVES)):
        assert_frame_equal(
            other.predict_quantiles(WAVES)[0.9],
            model.predict_quantiles(WAVES)[0.9],
            check_exact=True,
        )
    with pytest.raises(NotFittedError):
        clone(model).predict(WAVES)


@pytest.mark.slow
@pytest.mark.parametrize("rows", range(14, 22))
def test_the_fewest_rows_suffice(rows):
    assert forecaster(members=3).fit(WAVES[:rows]).predict(WAVES[:rows]).notna().all().all()


@pytest.mark.parametrize(
    ("options", "series", "message"),
    [
        ({}, WAVES[:13], "horizon of 3 needs at least 14 rows"),
        ({}, pd.concat([WAVES, WAVES[5:6]]), "05:00:00 is repeated"),
        ({}, WAVES.rename({WAVES.index[5]: pd.Timestamp("2024-01-01 05:25")}), "05:25:00 between"),
        ({}, WAVES.reset_index(), r"set_index\('time'\)"),
        ({}, WAVES.a, "table of one column"),
        ({}, WAVES * 0, "all are empty or constant"),
        ({}, WAVES.assign(b=np.inf), "row 0 of 'b'"),
        ({"quantiles": [10, 90]}, WAVES, "between 0 and 1"),
        ({"past_covariates": ["e"]}, WAVES, "none for 'e'"),
        ({"season": 160}, WAVES, "season of 160 rows needs more"),
        ({"horizon": 0}, WAVES, "horizon must be at least 1"),
    ],
)
def test_a_fit_is_refused_with_its_cause(options, series, message):
    with pytest.raises((ValueError, TypeError), match=message):
        forecaster(**options).fit(series)


@pytest.mark.parametrize(
    ("history", "message"),
    [
        (WAVES[:23], "window of 24 rows; found 23"),
        (WAVES.assign(e=1), "not fitted on 'e'"),
        (WAVES.to_numpy(), "fitted on dates without a zone; found row numbers"),
        (WAVES[::2], "1 hour apart; found them at least 2 hours"),
        (WAVES * np.nan, "a reading in its last 24 rows"),
    ],
)
def test_a_history_is_refused_with_its_cause(model, history, message):
    with pytest.raises(ValueError, match=message):
        model.predict(history)
