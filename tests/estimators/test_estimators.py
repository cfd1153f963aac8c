from functools import partial

import networkx
import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import gaussian_filter1d
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from sortweave import estimators, graphs, nn
from sortweave._supervised import _estimator
from sortweave.data import hold_out
from sortweave.estimators import ReceptiveGraphClassifier, ReceptiveGraphRegressor

QUICK = {"max_epochs": 2, "random_state": 0}


def outputs(model, x):
    return model._outputs(model._new_inputs(x))


def signals(rows, nodes=8, seed=0):
    """A random walk along a chain, and whether it is rough between its second and third nodes."""
    x = np.random.default_rng(seed).normal(size=(rows, nodes)).cumsum(1)
    return x, np.where(np.abs(x[:, 2] - x[:, 1]) > 0.67, "rough", "smooth")


X, Y = signals(60)
FRAME = pd.DataFrame(X, columns=list("abcdefgh"))


@pytest.mark.slow
@parametrize_with_checks([ReceptiveGraphClassifier(), ReceptiveGraphRegressor()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.slow
def test_it_learns_what_a_linear_model_cannot():
    model = ReceptiveGraphClassifier(graphs.grid((8,)), random_state=0).fit(*signals(600))
    assert model.score(*signals(500, seed=1)) > 0.85


def test_a_hundred_rows_suffice_for_several_outputs_in_their_own_units():
    def targets(x):
        return np.stack([1e6 + 1e3 * x[:, 0], 1e-4 * (x[:, 3] - x[:, 7]), 0 * x[:, 0] + 7], axis=1)

    (train, _), (test, _) = signals(100), signals(200, seed=1)
    model = ReceptiveGraphRegressor(random_state=0).fit(train * 1e-3 + 5, targets(train))
    assert model.score(test * 1e-3 + 5, targets(test)) > 0.85
    assert (model.predict(test * 1e-3 + 5)[:, 2] == 7).all()


def test_the_weights_are_those_of_the_best_epoch(monkeypatch):
    monkeypatch.setattr(_estimator, "hold_out", lambda *_: (np.arange(40), np.arange(40, 60)))
    noise = np.random.default_rng(1).normal(size=60)
    model = ReceptiveGraphRegressor(random_state=0, learning_rate=0.01).fit(X, noise)
    losses = [epoch["validation_loss"] for epoch in model.history_]
    assert np.argmin(losses) + 5 < len(losses) < model.max_epochs
    assert np.mean((model.predict(X) - noise)[40:] ** 2) / noise[:40].var() == pytest.approx(
        min(losses), 1e-4
    )


def test_every_kind_of_graph_is_matched_to_the_columns():
    shuffled = list("hcafbdge")
    network = networkx.Graph([*zip("abcdefg", "bcdefgh", strict=True)])
    table = networkx.to_pandas_adjacency(network, shuffled)
    chain = graphs.grid((8,))
    named = graphs.Graph.from_adjacency(table.to_numpy(), names=[name.upper() for name in shuffled])
    for given in (chain, np.eye(8, k=1) + np.eye(8, k=-1), network, table, named):
        assert ReceptiveGraphClassifier(given, **QUICK).fit(FRAME, Y).graph_ == chain
    with pytest.warns(UserWarning, match="no column for 'H'"):
        assert ReceptiveGraphRegressor(named, **QUICK).fit(
            FRAME.iloc[:, :7], X[:, 7]
        ).graph_ == graphs.grid((7,))
    with pytest.raises(ValueError, match=r"found none for 'z'\. Unmatched there: 'A'"):
        ReceptiveGraphClassifier(named).fit(FRAME.rename(columns={"a": "z"}), Y)
    with pytest.raises(ValueError, match="as many as X's columns: 8; found 3"):
        ReceptiveGraphClassifier(graphs.grid((3,))).fit(X, Y)


def test_an_inferred_graph_ignores_scale_and_sign():
    x = signals(3000)[0][:, [0, 1, 6, 7]] * [1, -1e3, 1e-3, 1]
    model = ReceptiveGraphRegressor(neighbors=2, max_epochs=1).fit(x, x[:, 0])
    assert model.graph_ == graphs.Graph.from_adjacency(np.kron(np.eye(2), np.ones((2, 2))))


def test_channels_come_as_an_axis_or_side_by_side():
    cube = ReceptiveGraphClassifier(owa_features=3, **QUICK).fit(X.reshape(-1, 2, 4), Y)
    flat = ReceptiveGraphClassifier(owa_features=3, channels=2, **QUICK).fit(X, Y)
    assert_array_equal(cube.predict_proba(torch.tensor(X).view(-1, 2, 4)), flat.predict_proba(X))
    assert (cube.graph_.num_nodes, type(cube.network_.first[-1])) == (4, nn.OWA)
    with pytest.raises(ValueError, match=r"\(2, 4\) channels and nodes; found \(4, 2\)"):
        cube.predict(X.reshape(-1, 4, 2))


def test_the_rows_that_decide_when_to_stop_shape_nothing_else():
    options = {"validation_split": "time", "neighbors": 2, "max_epochs": 1, "random_state": 0}
    other = np.concatenate([X[:51], 100 * X[51:, ::-1] + 7])
    for kind, y, changed in [
        (ReceptiveGraphRegressor, X[:, 0], other[:, 0]),
        (partial(ReceptiveGraphClassifier, class_weight="balanced"), Y, [*Y[:51], *["rough"] * 9]),
    ]:
        one, two = kind(**options).fit(X, y), kind(**options).fit(other, changed)
        assert one.graph_ == two.graph_
        assert torch.equal(outputs(one, X), outputs(two, X))
        assert_array_equal(one.predict(X), two.predict(X))


def test_a_gap_stands_for_the_training_mean():
    model, row = (
        ReceptiveGraphRegressor(validation_split="time", **QUICK).fit(X, X[:, 0]),
        X[:1].copy(),
    )
    row[0, 2] = X[:51, 2].mean()
    assert_allclose(model.predict(np.where(np.arange(8) == 2, np.nan, row)), model.predict(row))


def test_in_a_pipeline_and_a_grid_search_without_touching_torchs_state():
    state = torch.get_rng_state()
    pipeline = make_pipeline(StandardScaler(), ReceptiveGraphClassifier(graphs.grid((8,)), **QUICK))
    grid = {"receptivegraphclassifier__owa_features": [0, 2]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(FRAME, Y)
    assert set(search.predict(FRAME)) <= set(Y)
    assert torch.equal(torch.get_rng_state(), state)


def test_splits():
    classes = np.repeat([0, 1, 2], [80, 19, 1])
    _, held = hold_out(100, 0.2, "random", 0, classes)
    assert np.bincount(classes[held], minlength=3).tolist() == [16, 4, 0]
    assert hold_out(100, 0.2, "random", 1, classes)[1].tolist() != held.tolist()
    assert hold_out(10, 0.2, "time", 0)[1].tolist() == [8, 9]
    groups = np.arange(100) % 10
    kept, held = hold_out(100, 0.2, "random", 0, classes, groups)
    assert (len(held), set(groups[kept]) & set(groups[held])) == (20, set())


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (ReceptiveGraphClassifier(class_weight={True: 2}, owa_features=2, **QUICK), Y == "rough"),
        (ReceptiveGraphClassifier(graphs.grid((8,)), **QUICK), pd.Series(Y)),
        (ReceptiveGraphClassifier(network="deep", **QUICK), Y),
        (ReceptiveGraphRegressor(maps=np.int64(3), validation_fraction=0, **QUICK), X[:, :2]),
    ],
)
def test_saving_and_loading(model, y, tmp_path):
    estimators.save(model.fit(FRAME, y), tmp_path / "model")
    loaded = estimators.load(tmp_path / "model")
    assert_array_equal(loaded.predict(FRAME), model.predict(FRAME), strict=True)
    assert torch.equal(outputs(loaded, FRAME), outputs(model, FRAME))
    assert loaded.get_params() == model.get_params()


def test_both_have_the_same_defaults():
    own = ReceptiveGraphRegressor().get_params() | {"class_weight": None}
    assert ReceptiveGraphClassifier().get_params() == own


def pulses(rows, seed=0):
    """Smooth noise on a chain of shuffled nodes, with a spike up or down somewhere on it."""
    random = np.random.default_rng(seed)
    x, up = gaussian_filter1d(random.normal(size=(rows, 40)), 2, axis=1), random.random(rows) < 0.5
    x[np.arange(rows), random.integers(2, 38, rows)] += np.where(up, 0.4, -0.4)
    return x[:, np.random.default_rng(0).permutation(40)], up


@pytest.mark.slow
def test_the_deep_network_finds_a_pattern_wherever_it_is():
    model = ReceptiveGraphClassifier(network="deep", maps=8, max_epochs=25, random_state=0)
    assert model.fit(*pulses(600)).score(*pulses(300, seed=1)) > 0.9
    assert model.graph_.num_edges == graphs.grid((40,)).num_edges


@pytest.mark.parametrize("shape", [(2, 1), (3, 2), (34, 3)])
def test_the_deep_network_takes_tiny_tables(shape):
    x = np.random.default_rng(0).normal(size=shape).cumsum(1)
    model = ReceptiveGraphRegressor(network="deep", validation_fraction=0.03, **QUICK)
    assert np.isfinite(model.fit(x, x[:, 0]).predict(x)).all()


def test_options_that_trials_refuse_leave_a_fitted_model_as_it_was():
    model = ReceptiveGraphClassifier(encoding="bins", **QUICK).fit(FRAME, Y)
    expected = model.predict_proba(FRAME)
    with pytest.raises(ValueError, match="Trials have one network"):
        model.fit(np.ones((len(Y), 2, 10, 3)), Y)
    assert np.array_equal(model.predict_proba(FRAME), expected)
